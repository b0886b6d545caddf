"""Every ecosystem, in the order in which they are asked whether a project is theirs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..model.recipes import Runner
from .cmake.language import CMake
from .go.language import Go
from .make.language import Make
from .node.language import Node
from .project import Project
from .protocol import Ecosystem
from .python.language import Python
from .rust.language import Rust
from .snippets import Snippets

if TYPE_CHECKING:
    from .checks import Checker

ECOSYSTEMS: dict[str, Ecosystem] = {each.name: each for each in (Python(), Rust(), Go(), Node(), CMake(), Make())}


def owner_of(kind: str) -> Ecosystem:
    """Returns the ecosystem of a runner's kind, or the default `Ecosystem` for an unknown kind."""
    return next((each for each in ECOSYSTEMS.values() if kind in each.kinds), Ecosystem())


def command_for_tests(runner: Runner, tests: Sequence[str]) -> str | None:
    """A command for just these tests, where the runner can select them."""
    return owner_of(runner.kind).select(runner, tests)


def command_for_file(project: Project, path: str, source: str, test: str) -> str | None:
    language = next((each for each in languages() if path.endswith(each.suffixes)), None)
    return language.command(path, source, test, project) if language else None


def languages() -> list[Snippets]:
    """Returns the `Snippets` of each ecosystem that can turn pasted code into a test."""
    return [language for each in ECOSYSTEMS.values() if (language := each.snippets())]


def checkers() -> tuple[Checker, ...]:
    """Every language's linters, formatters and type checkers."""
    from .go.lint import CHECKERS as GO
    from .node.lint import CHECKERS as NODE
    from .python.lint import CHECKERS as PYTHON
    from .rust.lint import CHECKERS as RUST

    return (*PYTHON, *NODE, *GO, *RUST)
