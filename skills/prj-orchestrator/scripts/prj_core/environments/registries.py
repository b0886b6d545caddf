"""Keeping private packages from strangers.

A stranger's PR may have any release of a package that the base uses. Any other package must come from a fetch that
can reach only public registries.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..languages.packages import Packages, PublicRegistries, server_of
from ..model.recipes import Access, Plan
from ..sandbox.fetch_proxy import host_of
from ..text import one_line, some_of
from .fetch import registry_hosts
from .store import BuildFailed, Fault


@dataclass(frozen=True)
class BaseUse:
    """What the base already uses. A stranger's PR may use it too."""

    packages: frozenset[str]
    hosts: frozenset[str]


@dataclass(frozen=True)
class Route:
    access: Access
    hosts: frozenset[str] | None  # all that may be reached; None for any


class MayBePrivate(BuildFailed):
    def __init__(self, names: Collection[str]) -> None:
        self.names = frozenset(names)
        shown = some_of([one_line(name, 100) for name in sorted(names)])
        super().__init__(
            Fault.NEEDS_TRUST, f"it needs {shown}, which the base does not use and which may be a private package"
        )


class Registries:
    """The registries that a stranger's fetch may reach."""

    def __init__(self, packages: Packages, plan: Plan, used: BaseUse, public: PublicRegistries) -> None:
        self._packages, self._plan, self._used, self._public = packages, plan, used, public
        self._access = packages.access(os.environ, Path.home())
        self._public_access = self._packages.public_access(os.environ, Path.home(), public)
        self._private = [url for url in (*self._access.registries, *plan.registries) if not public.holds(url)]

    @property
    def whole_route(self) -> Route:
        defaults = map(host_of, self._public.defaults)
        return Route(self._access, frozenset({*registry_hosts(self._access), *self._used.hosts, *defaults}))

    def public_route(self, *, can_refuse_hosts: bool) -> Route | None:
        """Returns None if the private registries cannot be kept out of a fetch, or no public one is left."""
        if (access := self._public_access) is None:
            return None
        shares_a_server = not {*map(server_of, self._private)}.isdisjoint(map(server_of, self._public.mirrors))
        if shares_a_server or not (can_refuse_hosts or all(map(self._public.holds, self._plan.registries))):
            return None
        return Route(access, frozenset(self.whole_route.hosts or ()) - {*map(host_of, self._private)})

    def refuse_new(self, names: Collection[str]) -> None:
        """After a `whole_route` fetch, raises MayBePrivate for a package that the base lacks and that may be private."""
        if not self._private and self._public_access == self._access:
            return
        new = set(names) - self._used.packages
        if new := new - self._packages.known_public(new, self._access, self._plan, self._public):
            raise MayBePrivate(new)
