"""Which command runs a project's tests. It comes from config or the base branch, never from a PR."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

ReadText = Callable[[str], str | None]

MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
NODE_KINDS = ("npm", "pnpm", "yarn", "bun")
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
            pattern = "|".join(f"^{name.rpartition('.')[2]}$" for name in tests)
            return f"go test -v -run {shlex.quote(pattern)} ./..."
        return None


def configured_runner(command: str, base: str) -> Runner:
    words = [word.rpartition("/")[2] for word in shlex.split(command)]
    kind = next(
        (kind for kind in ("pytest", "unittest", *NODE_KINDS, "cargo", "go", "make") if kind in words), "custom"
    )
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
        found = manager, "bun run test" if manager == "bun" else f"{manager} test"
    else:
        found = python or _make_runner(files, read)
    return Runner(*found, base) if found else None


def pinned_files(runner: Runner, read_base: ReadText, read_ours: ReadText) -> dict[str, str]:
    """Files to put back so that `npm test` or `make test` still means what the base branch says."""
    if runner.kind in NODE_KINDS:
        wanted, manifest = _scripts(read_base("package.json")), read_ours("package.json")
        scripts = _scripts(manifest)
        if manifest and scripts and any(scripts.get(name) != wanted.get(name) for name in _TEST_SCRIPTS):
            kept = {name: line for name, line in scripts.items() if name not in _TEST_SCRIPTS}
            restored = {name: wanted[name] for name in _TEST_SCRIPTS if name in wanted}
            return {"package.json": json.dumps(json.loads(manifest) | {"scripts": kept | restored})}
    if runner.kind == "make":
        for name in MAKEFILES:
            if (original := read_base(name)) and _test_rules(original) != _test_rules(read_ours(name) or ""):
                return {name: original}
    return {}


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
        if all(not folder or f"{folder}/__init__.py" in files for folder in folders):
            return "unittest", "python3 -m unittest discover -v"
        if len(folders) == 1:
            return "unittest", f"python3 -m unittest discover -v -s {shlex.quote(folders.pop())}"
    return "pytest", "python3 -m pytest"


def _make_runner(files: Collection[str], read: ReadText) -> tuple[str, str] | None:
    targets = {target for name in MAKEFILES if name in files for target in _MAKE_RULE.findall(read(name) or "")}
    return ("make", f"make {'test' if 'test' in targets else 'check'}") if targets else None


def _test_rules(makefile: str) -> list[str]:
    return [match[0] for match in _MAKE_RULE.finditer(makefile)]


def _scripts(manifest: str | None) -> dict[str, str]:
    try:
        return dict(json.loads(manifest or "")["scripts"])
    except (ValueError, KeyError, TypeError):
        return {}
