"""pytest and unittest."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import replace

from ....model.recipes import Runner
from ....pack import PAYLOADS
from ...tests import Code, Failures, Layout, Reports, Tests, around
from ..syntax import meaning, parse, span
from . import commands, console

# If the hook is not loaded, as under tox, -r makes pytest print a line for each test.
_CAPTURE = (
    'export PYTHONPATH="$PRJ_HOOKS${PYTHONPATH:+:$PYTHONPATH}" '
    'PYTEST_ADDOPTS="-rfEpxX --continue-on-collection-errors --maxfail=0 --color=no"'
)
_SETTINGS: dict[str, list[tuple[str, ...]]] = {
    "pyproject.toml": [("tool", "pytest"), ("tool", "tox")],
    "setup.cfg": [("tool:pytest",)],
}


def _as_configured(runner: Runner) -> Runner:
    """Adds -v to a plain unittest command. Without it only failures are listed, so nothing would seem to pass."""
    command = runner.command
    is_plain = "-m unittest" in command and not re.search(r"[;&|<>#]| -v| --verbose| -q", command)
    return replace(runner, command=f"{command} -v") if runner.kind == "unittest" and is_plain else runner


def _file_of(test: str, exists: Callable[[str], bool]) -> str | None:
    first = re.split(r"\[|::| > ", test, maxsplit=1)[0]
    return first if re.fullmatch(r"[^:\s]+\.py", first) else None


def _failing_when_called(path: str, text: str, lines: Collection[int]) -> str | None:
    if not (path.endswith(".py") and (tree := parse(text))):
        return None
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for function in around(functions, span, lines):
        function.body.insert(0, ast.parse("raise RuntimeError('garbled')").body[0])
    return ast.unparse(tree) if functions else None


TESTS = Tests(
    commands.by_layout,
    _as_configured,
    commands.select,
    by_file=("pytest",),
    shared_files=tuple(_SETTINGS),
    settings_line=r"\[tool[.:](?:pytest|tox)|addopts|testpaths",
    settings_keys=lambda base, path: _SETTINGS[posixpath.basename(path)],
    reports=Reports(
        PAYLOADS / "python_hooks",
        _CAPTURE,
        read_console=lambda lines, has_report: () if has_report else (*console.pytest(lines), *console.unittest(lines)),
        no_tests=r"Ran 0 tests|=* ?no tests ran|=* ?\d+ (?:skipped|deselected) in ",
    ),
    failures=Failures(
        heading=r"_+ (.{1,300}?) _+$|(?:FAIL|ERROR): (\w+) \(",
        end=r"=+ (?:short test summary|warnings summary)|-+ Captured |Ran \d+ tests? in ",
        failed_check=r"^E +(.*)",
        cannot_start=r"fixture '\w+' not found|^ERROR: (?:file or directory )?not found|No module named|async def functions are not natively",
    ),
    layout=Layout(runs_any_name=lambda source, folder, files: False),
    code=Code(
        r"(?:async )?def (test\w*)",
        search="def test",
        openings=("def {function}(",),
        skip=r"pytest\.(?:mark\.)?(?:skip|xfail|importorskip)|@(?:unittest\.)?(?:skip|expectedFailure)|\.skipTest\(|\bSkipTest\b",
        file_of=_file_of,
        module_names=commands.module_names,
        meaning=meaning,
        failing_when_called=_failing_when_called,
    ),
)
