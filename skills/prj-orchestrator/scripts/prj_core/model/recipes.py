"""How a project is installed and tested: what a language works out, and an environment carries out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# A need: for the base, no release that is newer than its last commit, whose time a fetch has as $PRJ_AS_OF.
AS_OF_THE_BASE = "releases as of the base"
CHECK_TOOLS = "checks"  # the folder of $PRJ_CACHE that a linter is fetched into


class Unavailable(Exception):
    """This machine lacks what the project needs. The message has the cause and the remedy."""


@dataclass(frozen=True)
class Recipe:
    """One way to test a project, read from its base branch."""

    ecosystem: str
    kind: str  # the runner's
    command: str
    needs: tuple[str, ...] = ()  # names such as `group tests`, which each revision fills in for itself
    origin: tuple[str, ...] = ()  # the files that it was read from
    steps: tuple[str, ...] = ()  # `command` taken apart, so that one red step does not hide the rest
    checks: tuple[str, ...] = ()  # those of the steps that lint or build, and run no test
    variables: tuple[str, ...] = ()  # NAME=value, as shell words
    is_fallback: bool = False  # tried only while no test has passed under another
    mends_failures: bool = False  # of no use where tests were only skipped
    is_essential: bool = False  # with no build, the tests would miss some of the code
    is_proposed: bool = False  # by a model, whose choice of packages is trusted no more than a stranger's
    is_idle: bool = False  # the base runs with no environment; only a PR that changes the dependencies needs one


@dataclass(frozen=True)
class Runner:
    kind: str  # pytest, unittest, django, npm, pnpm, yarn, bun, cargo, go, ctest, make or custom
    command: str
    base: str = ""  # the commit that it was detected on
    recipe: Recipe | None = None  # None runs with whatever the machine has
    note: str = ""  # why there is no environment, where one was wanted
    timeout: float = 0  # in seconds, where a run gets less than the configured time
    head: str = ""  # the PR's newest commit, whose history a worktree shows
    vouched: tuple[str, ...] = ()  # revisions whose lists of dependencies a trusted person wrote or acked


@dataclass(frozen=True)
class Plan:
    """How one revision's dependencies are had. Shell lines keep their files under $PRJ_CACHE.

    `fetch` has the network, in the base's tree with `files` laid over it. Everything after it is offline.
    """

    key: str  # the same for revisions that can share an environment
    files: Mapping[str, bytes | None] = field(default_factory=dict)  # data only: never code, nor a tool's settings
    fetch: str = ""
    careful_fetch: str = ""  # for a stranger's files, where `fetch` could run something that they choose
    public_fetch: str = ""  # `careful_fetch` without the base's own `registries`, where the line names those
    names: frozenset[str] = frozenset()  # the packages that it asks for by name
    registries: tuple[str, ...] = ()  # those that the base's own files name
    sources: frozenset[str] = frozenset()  # addresses, other than a package's name in a registry
    build: str = ""  # the dependencies' own install scripts
    warm: str = ""  # run once on the base, for its products and compiler caches
    install: str = ""  # of the revision's own code; no test runs if it fails
    prepare: tuple[str, ...] = ()  # likewise, but the tests run all the same
    activate: str = ""  # before every offline line
    keeps: str = "(?!)"  # matches those paths in the tree that hold dependencies
    tool: Plan | None = None  # a package manager that the machine lacks
    reveal: str = ""  # prints what only the project's code can tell; the plan is then made again with that


@dataclass(frozen=True)
class Access:
    """What the operator has set up for reaching registries. Only a fetch sees it."""

    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # in the fetch's own home folder
    readable: tuple[Path, ...] = ()
    registries: tuple[str, ...] = ()  # URLs
    secrets: tuple[str, ...] = ()
