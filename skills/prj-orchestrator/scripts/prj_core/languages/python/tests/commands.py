"""The command that runs a Python project's tests."""

from __future__ import annotations

import ast
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from pathlib import PurePosixPath

from ....formats.shell import and_chain, in_folder, split_options, words
from ....formats.source import Source
from ....model.recipes import Runner
from ...tasks import ProgramCall, exports
from .. import LANGUAGE
from ..syntax import parse
from ..tasks.session import Session

PYTEST = "python3 -m pytest"
_PYTEST_CONFIG = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt", "requirements-test.txt")
_SCRIPT = re.compile(r"(?:\./)?((?:[\w-]+/)*(?:run_?tests|manage)\.py)")
_SELECTS_BY_PATTERN = re.compile(
    r"(?:\w+=\S+ )*python3 (?:-m unittest|(?:-m django|\S*manage\.py) test)(?: [^;&|<>#\n]*)?"
)
_KEPT_OPTIONS = ("-c", "-p", "-o", "--ds", "--ignore", "--ignore-glob", "--deselect", "--doctest-glob", "--import-mode")
_SETTINGS = ("--rootdir", "--confcutdir", "--config-file", "--override-ini", "--asyncio-mode", "-W")
_FOR_A_WHOLE_RUN = re.compile(r"--(?:cov|doctest|junit|pyargs|$)")
_TAKES_A_VALUE = (
    "--cov",
    "--cov-config",
    "--cov-report",
    "--junitxml",
    "--junit-xml",
    "--rootdir",
    "--basetemp",
    "-W",
    "-k",
    "-m",
)


def test_files(source: Source) -> list[str]:
    pattern = re.compile(r"(.*/)?(test_[^/]*|tests?|[^/]*_tests?)\.py")
    return sorted(path for path in source.files if path.endswith(".py") and pattern.fullmatch(path))


def by_layout(source: Source) -> Runner | None:
    if not (tests := test_files(source)):  # a project may have its own pattern for their names
        is_set_up = any("python_files" in source.text(name) for name in source.present("pytest.ini", *_PYTEST_CONFIG))
        return Runner("pytest", PYTEST) if is_set_up else None
    sample = "" if _mentions_pytest(source) else "\n".join(map(source.text, tests[:5]))
    folders = {path.rpartition("/")[0] for path in tests}
    is_plain_unittest = "unittest" in sample and not re.search(r"pytest|^def test", sample, re.M)
    if is_plain_unittest and all(path.rpartition("/")[2].startswith("test") for path in tests):
        # unittest's discovery descends only into packages.
        above = {str(parent) for path in tests for parent in PurePosixPath(path).parents} - {"."}
        if all(f"{folder}/__init__.py" in source.files for folder in above):
            return Runner("unittest", "python3 -m unittest discover -v")
        if len(folders) == 1 and f"{min(folders)}/__init__.py" not in source.files:
            return Runner("unittest", f"python3 -m unittest discover -v -s {shlex.quote(folders.pop())}")
    return Runner("pytest", PYTEST)


def inside(folder: str, runner: Runner | None) -> Runner | None:
    return runner and replace(runner, command=in_folder(folder, runner.command))


def of_sessions(source: Source, sessions: Collection[Session]) -> Runner | None:
    folder = next((each.folder for each in sessions if each.commands), "")
    lines = [line for each in sessions for line in each.commands]
    return inside(folder, as_declared(source.under(folder), lines)) if lines else None


def as_in_ci(source: Source, calls: Sequence[ProgramCall]) -> list[Runner]:
    """Returns a runner for each folder, set of variables and marker that CI tests with."""
    groups: dict[tuple[str, tuple[str, ...], str], list[str]] = {}
    for call in calls:
        if re.search(LANGUAGE.test_commands, line := " ".join(call.words)) and call.words[0] not in ("tox", "nox"):
            marker = "".join(re.findall(LANGUAGE.widening_option, line))
            groups.setdefault((call.folder, variables_of([call]), marker), []).append(line)
    shared = set.intersection(*(set(variables) for _, variables, _ in groups)) if groups else set()
    found = []
    for (folder, variables, marker), lines in groups.items():
        if runner := as_declared(source.under(folder), lines):
            command = " ".join(
                [
                    *(each for each in variables if each not in shared),
                    runner.command,
                    "" if marker in runner.command else marker,
                ]
            ).strip()
            found.append(replace(runner, command=in_folder(folder, command)))
    return found


def variables_of(calls: Sequence[ProgramCall]) -> tuple[str, ...]:
    """Returns the variables that all the calls share, as `NAME=value`."""
    per_call = [
        tuple(
            exports({name: value for name, value in call.variables.items() if value and not re.search(r"[$`{]", value)})
        )
        for call in calls
    ]
    return tuple(each for first in per_call[:1] for each in first if all(each in others for others in per_call))


def joined(runners: Sequence[Runner]) -> Runner | None:
    return replace(runners[0], command=" && ".join(each.command for each in runners)) if runners else None


def as_declared(source: Source, declared: Iterable[str]) -> Runner | None:
    """Derives a runner from the lines that tox, nox or CI runs, without their wrappers and coverage options."""
    commands = [words(line) for line in declared]
    pytests = [found for command in commands if (found := _after(command, "pytest", "py.test")) is not None]
    if pytests:
        return Runner("pytest", " ".join([PYTEST, *map(shlex.quote, _pytest_arguments(source, pytests))]))
    if not _mentions_pytest(source):
        commands += [
            [name, "test"] if "manage" in name else [name] for name in ("runtests.py", "tests/runtests.py", "manage.py")
        ]
    for command in commands:
        script = next(
            (match for word in command if (match := _SCRIPT.fullmatch(word)) and match[1] in source.files), None
        )
        script_arguments = _after(command, script[0]) or [] if script else []
        if script and ("test" in script_arguments or not script[1].endswith("manage.py")):
            return Runner(
                "django" if "django" in source.text(script[1]) else "custom",
                shlex.join(["python3", script[1], *_plain(script_arguments)]),
            )
        if (arguments := _after(command, "django-admin", "django")) and arguments[0] == "test":
            return Runner("django", shlex.join(["python3", "-m", "django", *_plain(arguments)]))
        if (arguments := _after(command, "unittest")) is not None:
            return Runner(
                "unittest", shlex.join(["python3", "-m", "unittest", *(_plain(arguments) or ["discover"]), "-v"])
            )
    return None


def select(runner: Runner, tests: Sequence[str]) -> str | None:
    tests = list(dict.fromkeys(tests))
    # Only a chain's first command is used. A test that fails only in a later one is then rerun with the whole suite.
    first, *others = and_chain(runner.command)
    if runner.kind == "pytest" and not re.search(r"[;&|]", first) and all(PYTEST in each for each in others):
        # We strip absolute paths from output, so a parameter id with a `/` may be wrong. Run all that test's cases.
        named = dict.fromkeys(re.sub(r"(::[^\[]*)\[.*/.*", r"\1", name) for name in tests)
        return f"{without_paths(first)} {shlex.join(named)}"
    if _SELECTS_BY_PATTERN.fullmatch(runner.command):
        by_test = ([f"{each}.*" for each in module_names(name)] if name.endswith(".py") else [name] for name in tests)
        return f"{runner.command} {shlex.join(word for names in by_test for name in names for word in ('-k', name))}"
    return None


def for_files(runner: Runner, source: Source, files: Sequence[str]) -> str | None:
    """Returns the command for these files. Unlike `select` it keeps every option, so tests fail as in the suite."""
    if re.search(r"[;&|<>#\n]", runner.command):
        return None
    if runner.kind == "unittest" and " -k" not in runner.command:
        return select(runner, files)
    if runner.kind != "pytest" or not (program := re.match(r".*?\bpy\.?test(?= |$)", runner.command)):
        return None
    valued = (*_KEPT_OPTIONS, *_SETTINGS, *_TAKES_A_VALUE)
    kept = [
        word
        for previous, word in pairwise(["", *words(runner.command[program.end() :])])
        if previous in valued or not (word == "." or source.holds(word.removeprefix("./")))
    ]
    return f"{program[0]} {shlex.join([*kept, *files])}"


def module_names(path: str) -> list[str]:
    """Returns every dotted name that the file could have, since any parent folder may be on the import path."""
    parts = path.removesuffix(".py").split("/")
    return [".".join(parts[start:]) for start in range(len(parts))]


def without_paths(command: str) -> str:
    """Returns the pytest command with only the options that every run needs. Its paths would select the whole suite."""
    if not (program := re.match(r".*\bpy\.?test(?= |$)", command)):
        return command
    given, valued = words(command[program.end() :]), (*_KEPT_OPTIONS, *_SETTINGS)
    kept = [word for pair in pairwise(split_options(given)) if pair[0] in valued for word in pair]
    last = list(takewhile(lambda word: word.startswith("--"), reversed(given)))  # trailing, so none takes a path
    kept += [
        word for word in reversed(last) if word.partition("=")[0] not in valued and not _FOR_A_WHOLE_RUN.match(word)
    ]
    return " ".join([program[0], *map(shlex.quote, kept)])


def _mentions_pytest(source: Source) -> bool:
    return bool(source.named("pytest.ini", "conftest.py")) or any(
        "pytest" in source.text(name) for name in source.present(*_PYTEST_CONFIG)
    )


def _after(command: list[str], *programs: str) -> list[str] | None:
    for index, word in enumerate(command):
        if word in ("install", "add"):
            break
        if (word in programs or word.rpartition("/")[2] in programs) and command[index - 1 : index] not in (
            ["--with"],
            ["-e"],
        ):
            rest = command[index + 1 :]
            return rest[: next((at for at, each in enumerate(rest) if each[:1] in ("|", ">", ";")), len(rest))]
    return None


def _plain(arguments: list[str]) -> list[str]:
    line = re.sub(
        r"(?:--testrunner|--verbosity)[ =]\S+|(?:--parallel|-v)(?:[ =](?:\d+|auto))?(?!\S)|--failfast",
        "",
        shlex.join(arguments),
    )
    return [word for word in words(line) if not re.search(r"[${]", word)]


def _custom_options(source: Source) -> dict[str, bool]:
    """The options that the project adds to pytest, and whether each takes a value."""
    trees = filter(None, (parse(source.text(path)) for path in source.named("conftest.py")))
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {
        str(name.value): not re.search("store_(?:true|false|const)", ast.unparse(call))
        for call in calls
        if getattr(call.func, "attr", "") == "addoption"
        for name in call.args
        if isinstance(name, ast.Constant)
    }


def _pytest_arguments(source: Source, invocations: list[list[str]]) -> list[str]:
    """Merges several pytest invocations into one that runs all of their tests."""
    options: list[str] = []
    paths: list[list[str]] = []
    custom_options, added = _custom_options(source), []
    for arguments in invocations:
        rest = split_options(arguments)
        paths.append([])
        is_first = len(paths) == 1
        while rest:
            word = rest.pop(0)
            if word in (*_KEPT_OPTIONS, *_TAKES_A_VALUE) and rest and not rest[0].startswith("-"):
                value = rest.pop(0)
                # Keep a filter only if it excludes tests that CI never runs, such as network tests.
                leaves_out = (
                    word in ("-k", "-m") and value.startswith("not ") and all(value in each for each in invocations)
                )
                is_kept = is_first and (word in _KEPT_OPTIONS or leaves_out)
                options += [word, value] if is_kept and not re.search(r"[${]", value) else []
            elif custom_options.get(word) and rest:
                value = rest.pop(0)
                added += [f"{word}={value}"] if is_first and not re.search(r"[${]", value) else []
            elif (word == "--doctest-modules" or word in custom_options) and is_first:
                (added if word in custom_options else options).append(word)
            elif not word.startswith("-") and word and source.holds(word.removeprefix("./")):
                paths[-1].append(word)
    return [*options, *(dict.fromkeys(path for each in paths for path in each) if all(paths) else ()), *added]
