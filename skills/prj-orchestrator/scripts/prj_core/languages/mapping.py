"""A language's `map` part: which tests can run separately, which files they use, and which an edit could affect."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Collection, Sequence
from typing import ClassVar

from ..formats.source import Source
from ..model.edits import Edit, Touch
from ..model.recipes import Runner
from ..pack import PAYLOADS

# The name sorts first among the reports, so truncated output loses the results before it loses the trace.
TRACE = "0.map.trace"


class Mapper:
    """A *part* is the smallest unit that can run alone: a test file or a package. Paths are from the repository's root.

    The trace has a fact on each line, such as `loads shop.py`. `policy/selection.py` explains the special ones.
    """

    sees_reads: ClassVar[bool] = False  # it notes `reads PATH` and `lists FOLDER`, so a document can be mapped too

    def parts(self, base: Source, test_files: Collection[str]) -> Collection[str]:
        """Returns the suite's parts. `test_files` are the files named in the base's results."""
        return test_files

    def command(self, runner: Runner, base: Source, parts: Sequence[str]) -> str | None:
        """The suite's command, with all its options, for just these parts. Their paths are relative to its folder."""
        raise NotImplementedError

    def tracing(self, base: Source, folder: str, parts: Sequence[str]) -> str:
        """Shell lines to run before the command, which starts in `folder`."""
        raise NotImplementedError

    def noting_state(self) -> str:
        """Shell lines that write only the trace's `leaves` facts."""
        return ""

    def touch(self, edit: Edit, base: Source) -> Touch | None:
        """Returns the facts that mark a test as affected by an added or edited source file. None if any test may be."""
        raise NotImplementedError

    def is_unseen(self, fact: str, base: Source) -> bool:
        """Whether a run with this fact may depend on files that its trace does not name."""
        return False


def readers(path: str, *, is_new: bool) -> set[str]:
    """Returns the trace facts which show that a run reads this file as data, or would notice that it was added."""
    folders = [path.rsplit("/", up)[0] for up in range(1, path.count("/") + 1)]
    return {f"reads {path}", *([f"asks {path}", "lists .", *(f"lists {each}" for each in folders)] if is_new else ())}


def touch_of_tests(edit: Edit) -> Touch:
    """Returns the `Touch` for an edited test file that is a part by itself. Other tests may call its helpers."""
    facts = readers(edit.path, is_new=not edit.old) | {f"calls {edit.path}"}
    return Touch(facts, part=edit.path)


def seen_from(folder: str, parts: Sequence[str]) -> list[str]:
    return [posixpath.relpath(part, folder or ".") for part in parts]


def installing(name: str, folder: str) -> str:
    """Shell lines that write a tracer to `folder`, with a `map-paths` file that locates the tree and the trace."""
    program = shlex.quote((PAYLOADS / "map_hooks" / name).read_text(encoding="utf-8"))
    return f"""mkdir -p "{folder}"; printf %s {program} >"{folder}/{name}"
printf '%s\\n%s' "$(pwd -P)" "$PRJ_HOOKS/reports/{TRACE}" >"{folder}/map-paths" """
