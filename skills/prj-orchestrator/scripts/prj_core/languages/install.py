"""A language's `install` part: the ways to install a project, and the shell lines that carry one out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ..formats.source import Source
from ..model.recipes import Plan, Recipe, Unavailable
from .packages import Packages


@dataclass(frozen=True)
class Installer:
    """The defaults build no environment. A `toolchain` is what `probe` printed."""

    # The ways to install and test the project, likeliest first.
    recipes: Callable[[Source], Iterable[Recipe]] = lambda source: ()
    # Carries out a recipe for `source`. `revealed` is what `Plan.reveal` printed, if it has run. May raise Unavailable.
    plan: Callable[[Recipe, Source, Source, str, str | None], Plan] = lambda recipe, source, base, toolchain, revealed: (
        Plan("")
    )
    probe: str = ":"  # prints the toolchain that the sandbox has
    # How the toolchain falls short of what the project asks for, if it does. The tests may still run.
    mismatch: Callable[[Source, str], str] = lambda source, toolchain: ""
    too_old: str = "(?!)"  # matches its tools' refusal of a project or a dependency that is newer than they are
    dependency_files: str = "(?!)"  # matches the paths that may declare dependencies
    # False if the install that `Plan.warm` made also serves a revision with these changed paths.
    needs_install: Callable[[Source, Source, Sequence[str]], bool] = lambda warmed, source, changed: True
    needs_help: str = ""  # tells a model what a recipe's `needs` may hold
    packages: Packages = field(default_factory=Packages)


def refuse_changed_lock(source: Source, base: Source, names: Sequence[str]) -> None:
    """Raises Unavailable if the PR changes a lock file that the recipe ignores: its new versions would go untested."""
    for name in base.present(*names):
        if source.content(name) != base.content(name):
            raise Unavailable(f"it changes {name}, which cannot be installed here even as the base has it")
