"""CMake, with ctest. The base's build is kept, so a run compiles only what its revision changes."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence

from ...formats.source import Source
from ...model.recipes import Plan, Recipe, Runner, Unavailable
from ...records import digest
from ..protocol import Ecosystem
from ..workflows import jobs

_BUILD = "build-prj"  # in the tree, since tests often look for their data from there
_COMMAND = f"ctest --test-dir {_BUILD} --output-on-failure"
_DEFINES_TESTS = re.compile(r"\b(?:enable_testing|add_test|include *\( *CTest|\w+_discover_tests)\b", re.I)
_OPTION = re.compile(r"\b(?:cmake_dependent_)?option *\(\s*(\w+)", re.I)
_NOT_THE_SUITE = re.compile(
    r"FUZZ|BENCH|PERF|COV|SAN|VALGRIND|CUDA|DISABLE|SKIP|NO_|SYSTEM|INSTALL|WERROR|STACK|32", re.I
)


class CMake(Ecosystem):
    name = "cmake"
    kinds = ("ctest",)
    manifests = ("CMakeLists.txt",)
    test_commands = r"(?<![\w-])ctest\b"
    probe = "cmake --version; cc --version; c++ --version"
    needs_help = "`-DNAME=VALUE`"

    def recipes(self, source: Source) -> Iterator[Recipe]:
        lists = [source.text(path) for path in source.named("CMakeLists.txt")[:100]]
        if "CMakeLists.txt" not in source.files or not any(map(_DEFINES_TESTS.search, lists)):
            return
        options = sorted({name for text in lists for name in _OPTION.findall(text) if not _NOT_THE_SUITE.search(name)})
        for_tests = tuple(f"-D{name}=ON" for name in options if re.search(r"TEST(S|ING)?$", name, re.I))
        in_ci = [
            (job.file, f"-D{name}=ON")
            for job in jobs(source)
            for name in re.findall(r"-D *(\w+)(?::BOOL)?=(?:ON|On|on|TRUE|1)\b", " ".join(job.commands))
            if name in options
        ]
        needs = tuple(dict.fromkeys([*for_tests, *(option for _, option in in_ci)]))
        origin = ("CMakeLists.txt", *dict.fromkeys(file for file, _ in in_ci))
        yield Recipe(self.name, "ctest", _COMMAND, needs, origin, is_essential=True)
        yield Recipe(self.name, "ctest", _COMMAND, for_tests, origin[:1], is_fallback=True, is_essential=True)

    def plan(self, recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
        if "cmake version" not in toolchain:
            raise Unavailable("cmake is not on PATH. Install CMake 3.21 or later")
        options = shlex.join(need for need in recipe.needs if need.startswith("-D"))
        build = f'cmake -S . -B {_BUILD} {options} && cmake --build {_BUILD} --parallel "$(getconf _NPROCESSORS_ONLN)"'
        return Plan(digest(toolchain, options), warm=build, install=build, keeps=rf"{_BUILD}/")

    def select(self, runner: Runner, tests: Sequence[str]) -> str | None:
        pattern = "|".join(f"^{re.escape(name)}$" for name in tests)
        return f"{_COMMAND} -R {shlex.quote(pattern)}" if runner.command == _COMMAND else None

    def with_report(self, command: str) -> str:
        return command.replace(_COMMAND, f'{_COMMAND} --output-junit "$PRJ_HOOKS/reports/ctest.xml"')
