"""Building with CMake. The base's build is kept, so a run compiles only what its revision changes."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from ...formats.source import Source
from ...model.recipes import Plan, Recipe
from ...records import digest
from ..install import CiJob, Installer
from .tests import BUILD, COMMAND

_DEFINES_TESTS = re.compile(r"\b(?:enable_testing|add_test|include *\( *CTest|\w+_discover_tests)\b", re.I)
_OPTION = re.compile(r"\b(?:cmake_dependent_)?option *\(\s*(\w+)", re.I)
_NOT_THE_SUITE = re.compile(
    r"FUZZ|BENCH|PERF|COV|SAN|VALGRIND|CUDA|DISABLE|SKIP|NO_|SYSTEM|INSTALL|WERROR|STACK|32", re.I
)


def _recipes(source: Source, ci: CiJob) -> Iterator[Recipe]:
    lists = [source.text(path) for path in source.named("CMakeLists.txt")[:100]]
    if "CMakeLists.txt" not in source.files or not any(map(_DEFINES_TESTS.search, lists)):
        return
    options = sorted({name for text in lists for name in _OPTION.findall(text) if not _NOT_THE_SUITE.search(name)})
    for_tests = tuple(f"-D{name}=ON" for name in options if re.search(r"TEST(S|ING)?$", name, re.I))
    in_ci = re.findall(r"-D *(\w+)(?::BOOL)?=(?:ON|On|on|TRUE|1)\b", " ".join(ci.before_tests))
    needs = tuple(dict.fromkeys([*for_tests, *(f"-D{name}=ON" for name in in_ci if name in options)]))
    yield Recipe("cmake", "ctest", COMMAND, needs, ("CMakeLists.txt",), is_essential=True)
    yield Recipe("cmake", "ctest", COMMAND, for_tests, ("CMakeLists.txt",), is_fallback=True, is_essential=True)


def _plan(recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
    options = shlex.join(need for need in recipe.needs if need.startswith("-D"))
    build = f'cmake -S . -B {BUILD} {options} && cmake --build {BUILD} --parallel "$(getconf _NPROCESSORS_ONLN)"'
    return Plan(digest(toolchain, options), warm=build, install=build, keeps=rf"{BUILD}/")


def _limits(source: Source) -> dict[str, str]:
    oldest = re.search(r"cmake_minimum_required\s*\(\s*VERSION\s+(\d+\.\d+)", source.text("CMakeLists.txt"), re.I)
    return {"CMakeLists.txt": f">={oldest[1]}"} if oldest else {}


INSTALLER = Installer(
    _recipes,
    _plan,
    probe="cmake --version; cc --version; c++ --version",
    limits=_limits,
    too_old=r'CMake [\d.]+ or higher is required|requires\s+the\s+language\s+dialect\s+"\w+"',
    commands=r"(?:cmake|ninja)\b",
    needs_help="`-DNAME=VALUE`",
)
