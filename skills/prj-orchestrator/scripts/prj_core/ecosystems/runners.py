"""Which command runs a project's tests. It comes from config or the base branch, never from a PR."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

ReadText = Callable[[str], str | None]

MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
NODE_KINDS = ("npm", "pnpm", "yarn", "bun")
_NAME_EACH_TEST = {"jest": "--verbose", "vitest": "--reporter=verbose"}
_TEST_SCRIPTS = ("pretest", "test", "posttest")
_PYTEST_CONFIG = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt", "requirements-test.txt")
_MAKE_RULE = re.compile(r"^(test|check)[ \t]*:(?!=).*(?:\n\t.*)*", re.M)


@dataclass(frozen=True)
class Runner:
    kind: str  # pytest, unittest, npm, pnpm, yarn, bun, cargo, go, make or custom
    command: str
    base: str = ""  # the commit that it was detected on

    def command_for(self, tests: Sequence[str]) -> str | None:
        """A command for just these tests, where the runner can select them."""
        if self.kind == "pytest" and not re.search(r"[;&|]", self.command):
            # Paths in the configured command would bring the whole suite back.
            program = re.match(r".*?\bpy\.?test\b\S*", self.command)
            return f"{program[0] if program else self.command} {shlex.join(tests)}"
        if self.kind == "unittest" and self.command.startswith("python3 -m unittest discover"):
            return f"{self.command} {shlex.join(word for name in tests for word in ('-k', name))}"
        if self.command == "go test -v ./...":
            pattern = "|".join(dict.fromkeys(f"^{go_test_function(name) or name}$" for name in tests))
            return f"go test -v -run {shlex.quote(pattern)} ./..."
        return None


def go_test_function(name: str) -> str | None:
    """From `package.TestName/subtest`. Both the package and the subtest may hold dots and slashes."""
    match = re.search(r"\.((?:Test|Example|Fuzz)\w*)(?:/|$)", name)
    return match[1] if match else None


def configured_runner(command: str, base: str) -> Runner:
    words = [word.rpartition("/")[2] for word in shlex.split(command)]
    # The first that is named: `make pytest` is make's.
    kind = next(
        (word for word in words if word in ("pytest", "unittest", *NODE_KINDS, "cargo", "go", "make")), "custom"
    )
    if kind == "unittest" and "-m unittest" in command and not re.search(r"[;&|<>#]| -v| --verbose| -q", command):
        command += " -v"  # or it names only failures, and a red base would look as if nothing passed
    return Runner(kind, command, base)


def detect_runner(files: Collection[str], read: ReadText, base: str = "") -> Runner | None:
    """Runners with a manifest at the root come first; loose Python tests and then make are the fallbacks."""
    scripts = _scripts(read("package.json")) if "package.json" in files else {}
    python = _python_runner(files, read)
    found: tuple[str, str] | None
    if python and any(name in files for name in ("pyproject.toml", "setup.py", "pytest.ini")):
        found = python
    elif "Cargo.toml" in files:
        found = "cargo", "cargo test --no-fail-fast"
    elif "go.mod" in files:
        found = "go", "go test -v ./..."
    elif "test" in scripts and "no test specified" not in str(scripts["test"]):
        manager = next((name for lock, name in PACKAGE_MANAGERS.items() if lock in files), "npm")
        found = manager, _node_command(manager, str(scripts["test"]))
    else:
        found = python or _make_runner(files, read)
    return Runner(*found, base) if found else None


def pinned_files(runner: Runner, read_base: ReadText, read_ours: ReadText) -> dict[str, str]:
    """Files to put back so that `npm test` or `make test` still means what the base branch says."""
    if runner.kind in NODE_KINDS:
        wanted, manifest = _scripts(read_base("package.json")), read_ours("package.json")
        scripts = _scripts(manifest)
        if (ours := _manifest(manifest)) is not None and any(
            scripts.get(name) != wanted.get(name) for name in _TEST_SCRIPTS
        ):
            kept = {name: line for name, line in scripts.items() if name not in _TEST_SCRIPTS}
            restored = {name: wanted[name] for name in _TEST_SCRIPTS if name in wanted}
            return {"package.json": json.dumps(ours | {"scripts": kept | restored})}
    if runner.kind == "make":
        original = next(filter(None, map(read_base, MAKEFILES)), "")
        used = next((name for name in MAKEFILES if read_ours(name) is not None), "Makefile")  # make takes the first
        if original and _test_rules(original) != _test_rules(read_ours(used) or ""):
            return {used: original}
    return {}


def _node_command(manager: str, script: str) -> str:
    """By default jest and vitest name files, not tests. Arguments reach only a script's last command."""
    command = "bun run test" if manager == "bun" else f"{manager} test"
    last = re.split(r"[;&|]", script)[-1].split()
    flag = next((flag for program, flag in _NAME_EACH_TEST.items() if program in last), None)
    return f"{command}{' --' if manager == 'npm' else ''} {flag}" if flag else command


def _python_runner(files: Collection[str], read: ReadText) -> tuple[str, str] | None:
    tests = sorted(path for path in files if re.fullmatch(r"(.*/)?(test_[^/]*|tests?|[^/]*_test)\.py", path))
    if not tests:
        return None
    mentions_pytest = any(path.endswith(("pytest.ini", "conftest.py")) for path in files) or any(
        "pytest" in (read(name) or "") for name in _PYTEST_CONFIG if name in files
    )
    sample = "" if mentions_pytest else "\n".join(read(path) or "" for path in tests[:5])
    folders = {path.rpartition("/")[0] for path in tests}
    is_plain_unittest = "unittest" in sample and not re.search(r"pytest|^def test", sample, re.M)
    if is_plain_unittest and all(path.rpartition("/")[2].startswith("test") for path in tests):
        # Discovery goes down only through packages.
        above = {str(parent) for path in tests for parent in PurePosixPath(path).parents} - {"."}
        if all(f"{folder}/__init__.py" in files for folder in above):
            return "unittest", "python3 -m unittest discover -v"
        if len(folders) == 1 and f"{min(folders)}/__init__.py" not in files:
            return "unittest", f"python3 -m unittest discover -v -s {shlex.quote(folders.pop())}"
    return "pytest", "python3 -m pytest"


def _make_runner(files: Collection[str], read: ReadText) -> tuple[str, str] | None:
    targets = {target for name in MAKEFILES if name in files for target in _MAKE_RULE.findall(read(name) or "")}
    return ("make", f"make {'test' if 'test' in targets else 'check'}") if targets else None


def _test_rules(makefile: str) -> list[str]:
    return [match[0] for match in _MAKE_RULE.finditer(makefile)]


def _manifest(text: str | None) -> dict[str, Any] | None:
    try:
        manifest = json.loads((text or "").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None


def _scripts(text: str | None) -> dict[str, str]:
    scripts = (_manifest(text) or {}).get("scripts")
    return scripts if isinstance(scripts, dict) else {}
