"""Every language, and the ways to look one up. Nothing else imports a language's folder."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from ..model.edits import Edit
from ..model.recipes import Runner
from ..model.results import without_number
from .language import Language
from .recognised import RECOGNISED
from .tests import Code

if TYPE_CHECKING:
    from .checks import Checker
    from .snippets import Snippets

# In the order in which they are tried on a project. `make` comes last, since it takes any project.
_FOLDERS = ("python", "rust", "go", "node", "java", "ruby", "php", "cmake", "make")

ECOSYSTEMS: dict[str, Language] = {name: import_module(f".{name}", __package__).LANGUAGE for name in _FOLDERS}
ANY_PROJECT = ECOSYSTEMS["make"]  # follows the workflow of a project that no other can install
LANGUAGES = tuple(sorted((*ECOSYSTEMS.values(), *RECOGNISED), key=lambda language: language.rank))
_UNKNOWN = Language("a command")
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def language_of_source(path: str) -> Language | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :])


def language_of(path: str) -> Language | None:
    """Returns the language of a source file, manifest or lock file. Other files may be data for any language."""
    return next((language for language in LANGUAGES if language.owns(path)), None)


def owner_of(kind: str) -> Language:
    """Returns the language of a runner's kind, or one with no parts for an unknown kind."""
    return next((each for each in ECOSYSTEMS.values() if kind in each.runners), _UNKNOWN)


def language_run_by(runner: Runner) -> Language:
    """Returns the language whose environment the runner uses."""
    return ECOSYSTEMS[runner.recipe.ecosystem] if runner.recipe else owner_of(runner.kind)


def in_any_language(pattern_of: Callable[[Language], str], flags: int = 0) -> re.Pattern[str]:
    """Joins one pattern of each language, for text whose language is not known."""
    return re.compile("|".join(map(pattern_of, LANGUAGES)), flags)


def command_for_tests(runner: Runner, tests: Sequence[str]) -> str | None:
    """A command for just these tests, where the runner can select them."""
    return None if runner.parts else owner_of(runner.kind).tests.command_for(runner, tests)


def selects_by_file(runner: Runner | None) -> bool:
    """Whether to select whole files, since the runner runs nothing at all if one named test cannot be found."""
    return runner is not None and runner.kind in owner_of(runner.kind).tests.by_file


def with_earlier_tests(edit: Edit) -> str | None:
    """Returns the new code with the old tests, if the edit rewrites tests that are inside a source file."""
    return code_of(edit.path).with_earlier_tests(edit)


def code_of(path: str) -> Code:
    return (language_of_source(path) or _UNKNOWN).tests.code


def file_named_by(test: str, exists: Callable[[str], bool] = lambda path: True) -> str:
    """The file that a test's id starts with, if any."""
    name = without_number(test)
    return next(filter(None, (each.tests.code.file_of(name, exists) for each in ECOSYSTEMS.values())), "")


def can_be_imported(path: str) -> bool:
    """Whether a loader can import this file with no build."""
    return any(each.load and path.endswith(each.load.importable) for each in ECOSYSTEMS.values())


def all_snippets() -> list[Snippets]:
    return [each.snippets for each in ECOSYSTEMS.values() if each.snippets]


def snippets_for(path: str) -> Snippets | None:
    """Returns the part that can write and run a test file of this name."""
    return next((each for each in all_snippets() if path.endswith(each.suffixes)), None)


def checkers() -> tuple[Checker, ...]:
    """Every language's linters, formatters and type checkers."""
    return tuple(checker for language in LANGUAGES for checker in language.lint)
