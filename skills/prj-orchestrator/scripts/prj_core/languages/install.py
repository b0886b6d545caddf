"""A language's `install` part: the ways to install a project, and the shell lines for each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..formats.source import Source
from ..formats.workflows import Step
from ..model.recipes import Assets, Plan, Recipe, Unavailable
from .packages import Packages
from .tasks import ProgramCall


@dataclass(frozen=True)
class CiJob:
    """What a language needs to know about the CI job that tests a project. Folders are relative to the install folder.

    With no such job, only `folder` is set.
    """

    folder: str = ""  # the package to test, in a workspace
    file: str = ""
    actions: tuple[Step, ...] = ()  # its steps that use an action
    installs: tuple[ProgramCall, ...] = ()  # the calls that match `Installer.commands`
    prepares: tuple[ProgramCall, ...] = ()  # the other calls before the tests; every recipe also runs them
    calls: tuple[ProgramCall, ...] = ()  # the test programs that it finally runs
    commands: tuple[tuple[str, str], ...] = ()  # the folder and text of each command that leads to `calls`
    inside_tests: tuple[str, ...] = ()  # the steps that `commands` run before the runner, from the repository's root
    before_tests: tuple[str, ...] = ()  # its installing and preparing steps as written, from the repository's root
    installing: tuple[str, ...] = ()  # the install steps among `before_tests`


@dataclass(frozen=True)
class Installer:
    """How one language installs projects. The defaults build no environment. A `toolchain` is `probe`'s output."""

    # Returns the project's recipes, likeliest first. Each `Source` here is rooted at the package's workspace, or
    # else at the package. A plan's lines and paths, and a recipe's commands, are relative to the same folder.
    recipes: Callable[[Source, CiJob], Iterable[Recipe]] = lambda source, ci: ()
    # Turns a recipe into a plan for `source`. `revealed` is the output of `Plan.reveal`, if run. May raise Unavailable.
    plan: Callable[[Recipe, Source, Source, str, str | None], Plan] = lambda recipe, source, base, toolchain, revealed: (
        Plan("")
    )
    probe: str = ":"  # prints the toolchain that the sandbox has
    # The range of the toolchain's versions that each manifest allows.
    limits: Callable[[Source], Mapping[str, str]] = lambda source: {}
    too_old: str = "(?!)"  # matches the error for a project or dependency that needs a newer toolchain
    not_fetched: str = "(?!)"  # matches the error for a package that is missing while offline
    dependency_files: str = "(?!)"  # matches the paths that may declare dependencies
    # False if a revision with these changed paths can reuse the install that `Plan.warm` made.
    needs_install: Callable[[Source, Source, Sequence[str]], bool] = lambda warmed, source, changed: True
    needs_help: str = ""  # tells a model what a recipe's `needs` may hold
    commands: str = "(?!)"  # matches a command that fetches or installs packages
    # Installs its packages for a project in another language, which builds its assets with them.
    for_assets: Callable[[Source, CiJob], Assets | None] = lambda source, ci: None
    members: Callable[[Source], Collection[str]] = lambda source: ()  # the folders of a workspace's packages
    packages: Packages = field(default_factory=Packages)


def refuse_changed_lock(source: Source, base: Source, names: Sequence[str]) -> None:
    """Raises Unavailable if the PR changes a lock file that the recipe ignores: its new versions would go untested."""
    for name in base.present(*names):
        if source.content(name) != base.content(name):
            raise Unavailable(f"it changes {name}, which cannot be installed here even as the base has it")
