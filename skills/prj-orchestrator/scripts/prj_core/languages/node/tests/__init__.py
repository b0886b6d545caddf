"""A package's `test` script, and the hooks that make the runners behind it write reports."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable, Collection, Sequence

from ....formats.source import Source
from ....formats.syntax import child, last_line_of, line_of, parse, walk
from ....model.recipes import Runner
from ....pack import PAYLOADS
from ...shell_scripts import changed_test_scripts
from ...tests import Code, Failures, Layout, ParsedReport, Reports, Tests, around
from ..install.managers import by_lock_file
from ..outline import FUNCTIONS
from ..scripts import command_without_script, has_tests, run_script, scripts_of, test_scripts
from . import console, reports

_NAME_EACH_TEST = {"jest": "--verbose", "vitest": "--reporter=verbose"}
_CAPTURE = """if command -v node >"$PRJ_HOOKS/node-path"; then
  cp "$PRJ_HOOKS/prj-node.sh" "$PRJ_HOOKS/bin/node" && chmod +x "$PRJ_HOOKS/bin/node" && PATH="$PRJ_HOOKS/bin:$PATH"
fi
if command -v pnpm >"$PRJ_HOOKS/pnpm-path"; then
  cp "$PRJ_HOOKS/prj-pnpm.sh" "$PRJ_HOOKS/bin/pnpm" && chmod +x "$PRJ_HOOKS/bin/pnpm" && hash -r
fi
export npm_config_update_notifier=false pnpm_config_verify_deps_before_run=false"""


def _runner(source: Source) -> Runner | None:
    """Returns the `test` script's runner. jest and vitest get a verbose flag, in case our hook cannot be loaded."""
    if not has_tests(scripts := scripts_of(source)):
        direct = "package.json" in source.files and command_without_script(source)
        return Runner(by_lock_file(source), direct) if direct else None
    manager = by_lock_file(source)
    last = re.split(r"[;&|]", scripts["test"])[-1].split()  # arguments reach only a script's last command
    flag = next((flag for program, flag in _NAME_EACH_TEST.items() if program in last), None)
    command = run_script(manager, "test")
    return Runner(manager, f"{command}{' --' if manager == 'npm' else ''} {flag}" if flag else command)


def _select(runner: Runner, tests: Sequence[str]) -> str | None:
    files = [_file_of(test, lambda path: True) or "" for test in tests]
    start = runner.recipe.for_files if runner.recipe else ""
    is_plain = all(re.fullmatch(r"\w[\w./-]*", file) for file in files)  # the runners read each as a pattern
    return " ".join([start, *dict.fromkeys(files)]) if start and is_plain else None


def _pinned_files(base: Source, source: Source, command: str) -> dict[str, str]:
    wanted, scripts, manifest = scripts_of(base), scripts_of(source), source.json("package.json")
    names = test_scripts(wanted, command)
    restored = {name: line for name, line in wanted.items() if name in names}
    pinned = changed_test_scripts("\n".join(restored.values()), base, source)
    is_readable = manifest or source.text("package.json").strip() == "{}"
    if is_readable and any(scripts.get(name) != wanted.get(name) for name in names):
        kept = {name: line for name, line in scripts.items() if name not in names}
        pinned["package.json"] = json.dumps(manifest | {"scripts": kept | restored}, indent=2) + "\n"
    return pinned


def _read_report(name: str, text: str, output: str) -> ParsedReport:
    reader = {"vitest": reports.vitest, "points": reports.points}.get(name.rpartition(".")[2], reports.tap)
    # If a runner starts a child, as tap does for coverage, the child's TAP bypasses our hook and is in the output.
    return ParsedReport(list(reader(text)) or list(reader(output)))


def _settings_keys(base: Source, path: str) -> list[tuple[str, ...]]:
    scripts = test_scripts(scripts_of(base, posixpath.dirname(path)))
    return [("jest",), ("mocha",), ("ava",), ("tap",), ("vitest",), *(("scripts", name) for name in scripts)]


def _named_tests(source: Source, folder: str) -> list[str]:
    """Returns the files that a package's `test` script gives to node."""
    named = re.findall(r"\bnode +([\w./-]+)", scripts_of(source, folder).get("test", ""))
    return list(source.present(*(posixpath.normpath(posixpath.join(folder, name)) for name in named)))


def _file_of(test: str, exists: Callable[[str], bool]) -> str | None:
    """Returns the file that starts a test's id. It must exist, since a suite's title may look like a file name."""
    first = test.partition(" > ")[0]
    return first if re.fullmatch(r"\S+\.[cm]?[jt]sx?", first) and exists(first) else None


def _failing_when_called(path: str, text: str, lines: Collection[int]) -> str | None:
    root = parse(path, text)
    functions = list(walk(root, *FUNCTIONS)) if root else []
    chosen = around(functions, lambda node: range(line_of(node), last_line_of(node) + 1), lines)
    source, pieces, done = text.encode(), [], 0
    for body in filter(None, (child(each, "body") for each in chosen)):
        if body.start_byte >= done:  # else it is nested in the previous body
            pieces += [source[done : body.start_byte], b'{ throw new Error("garbled"); }']
            done = body.end_byte
    return b"".join([*pieces, source[done:]]).decode() if pieces else None


TESTS = Tests(
    _runner,
    select=_select,
    pinned_files=_pinned_files,
    shared_files=("package.json",),
    settings_line=r'"(?:pre|post)?test"\s*:|"jest"\s*: *\{',
    settings_keys=_settings_keys,
    reports=Reports(
        PAYLOADS / "node_hooks",
        _CAPTURE,
        read_report=_read_report,
        read_console=console.read_console,
        guess_from_console=console.ticks,
        no_tests="[#ℹ] tests 0$",
    ),
    failures=Failures(
        heading=r" {0,40}not ok \d+ - (.*)|  ● (.*)",
        end=r" {0,40}ok \d+ - ",
        failed_check=r"^(?:error:)? {0,40}(expect\(.*)",
        cannot_start=(
            r"Cannot find (?:module|package)|ERR_MODULE_NOT_FOUND|ERR_REQUIRE_ESM|Test suite failed to run"
            r"|Failed to load url|Failed Suites|# Unhandled error between tests"
        ),
    ),
    layout=Layout(
        _named_tests,
        runs_any_name=lambda source, folder, files: any("test" in name for name in scripts_of(source, folder)),
    ),
    code=Code(
        r"[xf]?(?:it|test)(?:\.(?:skip|only|todo))?\(\s*['\"`]([^'\"`]{1,200})",
        search="(it|test)[.(]",
        openings=("('{title}'", '("{title}"', "(`{title}`"),
        skip=r"\b(?:it|test|describe|t)\.(?:skip|only|todo)\b|\bx(?:it|test|describe)\(|\bskip: *true",
        singles_out=r"\.only\b|\bf(?:it|describe)\(|\bonly: *true",
        file_of=_file_of,
        failing_when_called=_failing_when_called,
    ),
)
