"""Maps each Python function to the test files that call it, with `map_hooks/prj_map.py`."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterator, Sequence

from ...formats.source import Source
from ...model.edits import Edit, Touch
from ...model.recipes import Runner
from .. import paths
from ..mapping import Mapper, installing, readers, touch_of_tests
from .changed_code import Function
from .syntax import parse
from .tests import commands

_FOLDER = "$TMPDIR/.prj-map"


class PythonMapper(Mapper):
    sees_reads = True

    def command(self, runner: Runner, base: Source, parts: Sequence[str]) -> str | None:
        return commands.for_files(runner, base, parts)

    def tracing(self, base: Source, folder: str, parts: Sequence[str]) -> str:
        return f'{self.noting_state()}\n: >"{_FOLDER}/follow"'

    def noting_state(self) -> str:
        """Installs the tracer in a folder that stays on the PYTHONPATH of the tests' subprocesses."""
        return f"""{installing("prj_map.py", _FOLDER)}
rm -f "{_FOLDER}/follow"
sed 's/prj_report/prj_map/; s/0x0307/0x0308/' "$PRJ_HOOKS/sitecustomize.py" >"{_FOLDER}/sitecustomize.py"
export PYTHONPATH="$PRJ_HOOKS:{_FOLDER}${{PYTHONPATH#"$PRJ_HOOKS"}}" """

    def touch(self, edit: Edit, base: Source) -> Touch | None:
        path, name = edit.path, posixpath.basename(edit.path).removesuffix(".py")
        if paths.is_test_file(path):
            return touch_of_tests(edit)
        if not path.endswith(".py") or (">>>" in edit.new and ">>>" not in edit.old):  # it may gain its first doctest
            return None
        if path not in base.files:
            is_special = name.startswith("__") or name.endswith("customize")
            return None if is_special else Touch(readers(path, is_new=True) | {f"imports {name}"})
        old, new = parse(edit.old), parse(edit.new)
        if old is None or new is None:
            return None
        before, after = list(_take_bodies(old)), list(_take_bodies(new))
        if ast.dump(old) != ast.dump(new):  # what is left runs on import
            return None
        changed = (line for (line, body), (_, other) in zip(before, after, strict=True) if body != other)
        return Touch({f"reads {path}", *(f"calls {path}:{line}" for line in changed)}, f"loads {path}")


def _take_bodies(node: ast.AST) -> Iterator[tuple[int, list[str]]]:
    """Empties each outermost function, and yields its line and what it held."""
    for inner in ast.iter_child_nodes(node):
        if isinstance(inner, Function):
            yield inner.lineno, list(map(ast.dump, inner.body))
            # Calling a generator does not run its body, so a change to or from a generator counts as a new signature.
            is_generator = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(inner))
            inner.body = [ast.Pass()] if is_generator else []
        else:
            yield from _take_bodies(inner)


MAPPER = PythonMapper()
