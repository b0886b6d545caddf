"""Maps each JavaScript or TypeScript file to the test files that load it, with `map_hooks/prj-map.cjs`."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from ...formats.source import Source
from ...formats.syntax import child, parse, walk
from ...model.edits import Edit, Touch
from ...model.recipes import Runner
from .. import paths
from ..mapping import Mapper, installing, readers, touch_of_tests
from .outline import FUNCTIONS
from .tests import TESTS


class NodeMapper(Mapper):
    sees_reads = True

    def command(self, runner: Runner, base: Source, parts: Sequence[str]) -> str | None:
        return TESTS.select(runner, parts)

    def tracing(self, base: Source, folder: str, parts: Sequence[str]) -> str:
        preload = r'export NODE_OPTIONS="--require \"$PRJ_HOOKS/prj-map.cjs\" $NODE_OPTIONS"'
        return f"{installing('prj-map.cjs', '$PRJ_HOOKS')}\n{preload}"

    def touch(self, edit: Edit, base: Source) -> Touch | None:
        path, loads = edit.path, f"loads {edit.path}"
        if paths.is_test_file(path):
            tests = touch_of_tests(edit)
            return tests._replace(facts={*tests.facts, loads})
        if path not in base.files:  # a new file may shadow another, as `a.js` does `a.ts` or `a/index.js`
            stem = posixpath.splitext(path)[0]
            is_alone = not any(
                each.startswith((f"{stem}.", f"{stem}/")) and not paths.is_test_file(each) for each in base.files
            )
            return Touch(readers(path, is_new=True)) if is_alone and "__mocks__" not in path else None
        before = _outside_functions(path, edit.old)
        is_inside = before is not None and before == _outside_functions(path, edit.new)
        return Touch({loads, f"reads {path}"}, loads) if is_inside else None

    def is_unseen(self, fact: str, base: Source) -> bool:
        """True if the run loaded a script that is not in the repository, and so was built from unknown files."""
        return fact.startswith("loads ") and fact.removeprefix("loads ") not in base.files


def _outside_functions(path: str, text: str) -> list[bytes] | None:
    if (root := parse(path, text)) is None:
        return None
    source, pieces, done = text.encode(), [], 0
    for body in filter(None, (child(each, "body") for each in walk(root, *FUNCTIONS))):
        if body.start_byte >= done:  # else it is nested in the previous body
            pieces.append(source[done : body.start_byte])
            done = body.end_byte
    return [*pieces, source[done:]]


MAPPER = NodeMapper()
