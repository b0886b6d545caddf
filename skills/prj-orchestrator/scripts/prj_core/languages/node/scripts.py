"""What a package's scripts really run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import islice

from ...formats.shell import and_chain, words
from ...formats.source import Source
from ...formats.tables import table

Scripts = Mapping[str, str]

RUNNERS = re.compile(
    r"(?<![\w.-])(?:jest|vitest|_?mocha|ava|tap|tape|jasmine|uvu|qunit|borp|lab|bun test|--test|(?:scripts|craco) test)(?![\w./-])"
)
_OUT_OF_REACH = re.compile(
    r"\b(?:karma|playwright|cypress|wtr|web-test-runner|testem|wdio|deno|zuul|airtap|puppeteer|audit|codecov|coveralls)\b"
)
_CALL = re.compile(
    r"(?!bun test\b)(?:npm|pnpm|yarn|bun|node)(?: -s| --silent)? (?:(?:run|run-script|--run)(?: -s| --silent)? )?([\w:.@/-]+)"
)
INSTALLS_AND_TESTS = re.compile(r"npm (?:install(?:-ci)?-test|clean-install-test|[cs]?it)(?: |$)")
BUN_TEST = "bun test"  # bun's own runner, even where there is a `test` script
_INSTALLED_RUNNERS = {"vitest": "npx vitest run", "jest": "npx jest", "mocha": "npx mocha"}
_TEST_FILE = re.compile(r"(?:[._](?:test|spec)|(?:^|/)test/[^/]+)\.[cm]?[jt]sx?$")
_RUN_ALL = ("npm-run-all", "run-s", "run-p", "npm-run-all2")
_PNPM_PATTERN = re.compile(r"run /\^([\w:-]+)(?:\.[*+])?/")
_DEEPEST, _MOST_STEPS = 6, 40


def scripts_of(source: Source, folder: str = "") -> dict[str, str]:
    declared = table(source.json(posixpath.normpath(posixpath.join(folder, "package.json"))), "scripts")
    return {name: line for name, line in declared.items() if isinstance(line, str)}


def run_script(manager: str, name: str) -> str:
    return f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"


def reached(line: str, scripts: Scripts) -> list[str]:
    """Returns the names of the scripts that a line calls, directly or not."""
    found: list[str] = []
    pending = [line]
    while pending:
        text = pending.pop()
        for name in (*_CALL.findall(text), *(run_all(text, scripts) or ())):
            for each in (f"pre{name}", name, f"post{name}"):
                if name in scripts and each in scripts and each not in found:
                    found.append(each)
                    pending.append(scripts[each])
    return found


def test_scripts(scripts: Scripts, command: str = "") -> set[str]:
    """Returns the scripts that lead from `test` or the command to a runner. Build scripts are code under test."""
    leading = [
        name
        for name in reached(f"npm test\n{command}", scripts)
        if "test" in name or RUNNERS.search(spelled_out(scripts[name], scripts))
    ]
    return {"pretest", "test", "posttest", *leading}


def spelled_out(line: str, scripts: Scripts) -> str:
    return "\n".join([line, *(scripts[name] for name in reached(line, scripts))])


def steps_of(manager: str, name: str, scripts: Scripts) -> list[str]:
    """Splits a script into its commands, dropping those that need a browser, another runtime or the network."""
    steps = list(islice(_steps(manager, name, scripts, 0), _MOST_STEPS + 1))
    if len(steps) > _MOST_STEPS:  # run whole, so that no step's failure is lost
        return [run_script(manager, name)]
    texts = {step: spelled_out(step, scripts) for step in steps}
    return [step for step in steps if RUNNERS.search(texts[step]) or not _OUT_OF_REACH.search(texts[step])]


def _steps(manager: str, name: str, scripts: Scripts, depth: int) -> Iterator[str]:
    lines = [scripts[each] for each in (f"pre{name}", name, f"post{name}") if each in scripts]
    parts = [part for line in lines for part in and_chain(line)]
    is_one_command = len(parts) == 1 and not called(parts[0], scripts)
    if (
        is_one_command
        or depth > _DEEPEST
        or (depth and not RUNNERS.search(spelled_out(run_script(manager, name), scripts)))
    ):
        yield run_script(manager, name)
        return
    for part in parts:
        if names := called(part, scripts):
            for each in names:
                yield from _steps(manager, each, scripts, depth + 1)
        else:
            yield part


def called(command: str, scripts: Scripts) -> list[str]:
    """The scripts that a command runs, if it does nothing else."""
    call = _CALL.fullmatch(command)
    return [call[1]] if call and call[1] in scripts else run_all(command, scripts) or []


def run_all(line: str, scripts: Scripts) -> list[str] | None:
    program, *arguments = words(line) or [""]
    if program == "pnpm" and len(arguments) == 2 and (pattern := _PNPM_PATTERN.fullmatch(" ".join(arguments))):
        return [name for name in scripts if name.startswith(pattern[1])]
    if program not in _RUN_ALL or any(re.search(r"[ &|;]", word) for word in arguments):
        return None
    return [
        name
        for word in arguments
        for name in scripts
        if fnmatchcase(name, word) and ("**" in word or name.count(":") == word.count(":"))
    ]


def has_tests(scripts: Scripts) -> bool:
    return "test" in scripts and "no test specified" not in scripts["test"]


def command_without_script(source: Source) -> str:
    """The test command of a package with no `test` script: a runner that it installs, or the one that its tests import."""
    files = [path for path in source.files if _TEST_FILE.search(path) and "node_modules/" not in path]
    if has_tests(scripts_of(source)) or not files:
        return ""
    installed = table(source.json("package.json"), "devDependencies")
    imported = set(re.findall(r"""["'](bun|node):test["']""", "".join(map(source.text, files[:5]))))
    if "bun" not in imported and (runner := next((name for name in _INSTALLED_RUNNERS if name in installed), "")):
        return _INSTALLED_RUNNERS[runner]
    if imported == {"node"}:
        return "node --test"
    return BUN_TEST if imported or source.present("bun.lock", "bun.lockb", "bunfig.toml") else ""
