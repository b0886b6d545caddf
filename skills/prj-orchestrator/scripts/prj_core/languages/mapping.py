"""A language's `map` part: which tests can be run apart, what such a run uses, and what an edit could disturb."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Collection, Sequence
from typing import ClassVar

from ..formats.source import Source
from ..model.edits import Edit, Touch
from ..model.recipes import Runner
from ..pack import PAYLOADS

# Its name sorts first, so output that is cut short loses the results before it loses any of this.
TRACE = "0.map.trace"


class Mapper:
    """A *part* is the least that can be run by itself: a test file, or a package. Paths start at the repository's root.

    The trace has a fact on each line, such as `loads shop.py`. `policy/selection.py` explains the special ones.
    """

    sees_reads: ClassVar[bool] = False  # it notes `reads PATH` and `lists FOLDER`, so a document can be mapped too

    def parts(self, base: Source, test_files: Collection[str]) -> Collection[str]:
        """`test_files` are those that the base's results name."""
        return test_files

    def command(self, runner: Runner, base: Source, parts: Sequence[str]) -> str | None:
        """The suite's command for just these parts, with all its options. Here, paths start where the command does."""
        raise NotImplementedError

    def tracing(self, base: Source, folder: str, parts: Sequence[str]) -> str:
        """Shell lines to run before the command, which starts in `folder`."""
        raise NotImplementedError

    def noting_state(self) -> str:
        """Shell lines that write only the trace's `leaves` facts."""
        return ""

    def touch(self, edit: Edit, base: Source) -> Touch | None:
        """For one of the language's source files, added or edited. None if it could affect any test."""
        raise NotImplementedError

    def is_unseen(self, fact: str, base: Source) -> bool:
        """Whether a run with this fact may depend on files that its trace does not name."""
        return False


def readers(path: str, *, is_new: bool) -> set[str]:
    """The facts of a run that would notice this file as data."""
    folders = [path.rsplit("/", up)[0] for up in range(1, path.count("/") + 1)]
    return {f"reads {path}", *([f"asks {path}", "lists .", *(f"lists {each}" for each in folders)] if is_new else ())}


def touch_of_tests(edit: Edit) -> Touch:
    """For a test file, in a language where each is a part. Other tests may call its helpers."""
    facts = readers(edit.path, is_new=not edit.old) | {f"calls {edit.path}"}
    return Touch(facts, part=edit.path)


def seen_from(folder: str, parts: Sequence[str]) -> list[str]:
    return [posixpath.relpath(part, folder or ".") for part in parts]


def installing(name: str, folder: str) -> str:
    """Shell lines that put a tracer in `folder`, beside the paths of the tree and of the trace."""
    program = shlex.quote((PAYLOADS / "map_hooks" / name).read_text(encoding="utf-8"))
    return f"""mkdir -p "{folder}"; printf %s {program} >"{folder}/{name}"
printf '%s\\n%s' "$(pwd -P)" "$PRJ_HOOKS/reports/{TRACE}" >"{folder}/map-paths" """
