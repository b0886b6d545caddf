"""How a project is installed and tested: what a language works out, and an environment carries out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .services import KINDS

# A recipe's need: for the base, fetch no release newer than its last commit. A fetch gets that time as $PRJ_AS_OF.
AS_OF_THE_BASE = "releases as of the base"
REGISTRY_ONLY = "registry-only"  # another: go without the base's packages from other hosts, which may be out of reach
CHECK_TOOLS = "checks"  # the folder of $PRJ_CACHE that a linter is fetched into
CHECK_CACHE = "check-cache"  # and the one for what it has worked out before


class Unavailable(Exception):
    """This machine lacks what the project needs. The message has the cause and the remedy."""


@dataclass(frozen=True)
class Tool:
    """A program that a project wants at some version."""

    name: str  # as conda-forge names it, such as `nodejs`
    versions: tuple[str, ...] = ()  # any of these will do, and the first is best; empty for any version
    asked_by: str = ""  # the file or setting that names it
    limits: tuple[str, ...] = ()  # ranges that the manifests demand, all of which must hold


@dataclass(frozen=True)
class Prefix:
    """The copy of a tool that a run uses. The machine's usual copy needs no `activate` and no `mounts`."""

    name: str
    version: str
    program: str  # its path inside the sandbox
    activate: str = ""  # shell lines that put it on PATH
    mounts: tuple[tuple[str, str], ...] = ()  # each path on this machine, and where the sandbox shows it
    is_downloaded: bool = False
    instead_of: str = field(default="", compare=False)  # the request that it does not meet


@dataclass(frozen=True)
class Service:
    """A server that the tests expect on the loopback."""

    kind: str  # such as `postgres`
    version: str = ""
    port: int = 0  # 0 for its usual one
    user: str = ""
    password: str = ""
    database: str = ""
    hosts: tuple[str, ...] = ()  # other names by which the tests reach it
    root_password: str = ""  # MySQL's, which is apart from its user's
    takes_any_login: bool = False  # the tests' login is not known
    replica_set: str = ""  # MongoDB's. A Redis that has one is a sentinel, and watches a master by this name
    is_cluster: bool = False  # a Redis cluster, whose one node holds every slot
    extensions: tuple[str, ...] = ()  # conda-forge's packages, such as `pgvector`
    scripts: tuple[str, ...] = ()  # run on its new database: SQL, or shell if they begin with #!

    @property
    def family(self) -> str:
        return KINDS[self.kind].family

    @property
    def listens_on(self) -> int:
        return self.port or KINDS[self.kind].port

    def __str__(self) -> str:
        return f"{self.kind}{self.version and ':'}{self.version} on port {self.listens_on}"


@dataclass(frozen=True)
class Assets:
    """Another language's packages, with which a project builds its assets."""

    ecosystem: str
    needs: tuple[str, ...]
    folder: str = ""


@dataclass(frozen=True)
class Recipe:
    """One way to test a project, read from its base branch."""

    ecosystem: str
    kind: str  # as in `Runner.kind`
    command: str
    needs: tuple[str, ...] = ()  # such as `group tests`; each revision resolves them from its own files
    origin: tuple[str, ...] = ()  # the files that it was read from
    steps: tuple[str, ...] = ()  # `command` split up, so that one failing step does not hide the rest
    checks: tuple[str, ...] = ()  # the steps that only lint or build
    variables: tuple[str, ...] = ()  # NAME=value, as shell words
    folder: str = ""  # where it is installed. `needs` are relative to this, and commands to the repository's root
    generate: tuple[str, ...] = ()  # steps that must run before the project's own code can be installed
    prepare: tuple[str, ...] = ()  # steps that run after that, and before the tests
    tools: tuple[Tool, ...] = ()  # those that the workflow or the operator names; version files are read later
    services: tuple[Service, ...] = ()
    locales: tuple[str, ...] = ()
    assets: Assets | None = None
    left_out: tuple[str, ...] = ()  # the workflow's steps and services that we go without
    for_files: str = ""  # runs only the test files that are appended to it, from the folder that `command` starts in
    follows_ci: bool = False  # `command` runs the test steps of the job in `origin`, directly or as they are written
    is_fallback: bool = False  # tried only if no test has passed under an earlier recipe
    is_only_for_failures: bool = False  # it cannot mend skips, so it is not tried once few tests fail
    skips_the_build: bool = False  # it tests the source in place, and so is tried even where no build works
    is_essential: bool = False  # without its build, the tests would miss some of the code
    is_proposed: bool = False  # a model proposed it, so its packages are as untrusted as a stranger's
    needs_no_environment: bool = False  # on the base; a PR that changes the dependencies still gets one

    @property
    def for_assets(self) -> Recipe | None:
        if not (assets := self.assets):
            return None
        return Recipe(assets.ecosystem, "", "", assets.needs, folder=assets.folder, tools=self.tools)


@dataclass(frozen=True)
class Runner:
    kind: str  # one of a language's `runners`, such as pytest; or "custom" for any other command
    command: str
    base: str = ""  # the commit that it was detected on
    recipe: Recipe | None = None  # None runs with whatever the machine has
    note: str = ""  # why there is no environment, if one was wanted
    suites: tuple[str, ...] = field(default=(), compare=False)  # the names of those that it was chosen for
    parts: tuple[Runner, ...] = ()  # set if it stands for several runners. It then has the first one's recipe


@dataclass(frozen=True)
class Plan:
    """The shell lines that install one revision's dependencies. They keep their files under $PRJ_CACHE.

    `fetch` runs with the network, in the base's tree with `files` laid over it. Everything after it is offline.
    """

    key: str  # the same for revisions that can share an environment
    files: Mapping[str, bytes | None] = field(default_factory=dict)  # data only, apart from `runs_changed`
    fetch: str = ""
    careful_fetch: str = ""  # used for an untrusted PR, if `fetch` could run code that the PR chooses
    public_fetch: str = ""  # `careful_fetch` without the base's own `registries`, if it names them
    names: frozenset[str] = frozenset()  # the packages that it requests by name
    registries: tuple[str, ...] = ()  # the registries that the base's own files name
    sources: frozenset[str] = frozenset()  # dependency sources other than a package name in a registry
    runs_changed: tuple[str, ...] = ()  # files that differ from the base's, and that `fetch` would run as code
    build: str = ""  # runs the dependencies' own install scripts
    warm: str = ""  # run once on the base, for its build output and compiler caches
    install: str = ""  # installs the revision's own code; no test runs if this fails
    prepare: tuple[str, ...] = ()  # like `install`, but the tests run even if these fail
    activate: str = ""  # runs before every offline line
    keeps: str = "(?!)"  # matches those paths in the tree that hold dependencies
    generates: bool = False  # `install` makes files from others, so any change may need it again
    folder: str = ""  # the one that its language made it for
    prefixes: tuple[Prefix, ...] = ()  # the toolchains that all its lines run with
    tool: Plan | None = None  # installs a package manager that the machine lacks
    reveal: str = ""  # prints metadata that only the project's code can give; the plan is then remade with it


@dataclass(frozen=True)
class Access:
    """The operator's settings and credentials for registries. Only a fetch sees them."""

    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # in the fetch's own home folder
    readable: tuple[Path, ...] = ()
    registries: tuple[str, ...] = ()  # URLs
    secrets: tuple[str, ...] = ()
