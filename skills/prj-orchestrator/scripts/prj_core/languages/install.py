"""A language's `install` part: the ways to install a project, and the shell lines that carry one out."""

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
    """What a language needs to know of the job that tests a project. Folders are relative to where it is installed.

    With no such job, only `folder` is set.
    """

    folder: str = ""  # the package to test, in a workspace
    file: str = ""
    actions: tuple[Step, ...] = ()  # its steps that use an action
    installs: tuple[ProgramCall, ...] = ()  # the calls that match `Installer.commands`
    prepares: tuple[ProgramCall, ...] = ()  # what else runs before the tests. Those steps are added to every recipe
    calls: tuple[ProgramCall, ...] = ()  # the test programs that it finally runs
    commands: tuple[tuple[str, str], ...] = ()  # the commands that start those, each after its folder
    inside_tests: tuple[
        str, ...
    ] = ()  # what those commands prepare before they call a runner, from the repository's root
    before_tests: tuple[str, ...] = ()  # its installing and preparing steps as written, from the repository's root
    installing: tuple[str, ...] = ()  # those of them that install


@dataclass(frozen=True)
class Installer:
    """The defaults build no environment. A `toolchain` is what `probe` printed."""

    # The ways to install and test the project, likeliest first. Each `Source` here starts at the root of the
    # package's workspace, or else at the package. So do a plan's lines and paths, and a recipe's commands.
    recipes: Callable[[Source, CiJob], Iterable[Recipe]] = lambda source, ci: ()
    # Carries out a recipe for `source`. `revealed` is what `Plan.reveal` printed, if it has run. May raise Unavailable.
    plan: Callable[[Recipe, Source, Source, str, str | None], Plan] = lambda recipe, source, base, toolchain, revealed: (
        Plan("")
    )
    probe: str = ":"  # prints the toolchain that the sandbox has
    # The range of the toolchain's versions that each manifest allows.
    limits: Callable[[Source], Mapping[str, str]] = lambda source: {}
    too_old: str = "(?!)"  # matches its tools' refusal of a project or a dependency that is newer than they are
    not_fetched: str = "(?!)"  # matches its tools' complaint that a package is missing, and that they are offline
    dependency_files: str = "(?!)"  # matches the paths that may declare dependencies
    # False if the install that `Plan.warm` made also serves a revision with these changed paths.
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
