"""The interface for inspecting fetched packages, so that an untrusted PR cannot fetch and print a private one."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from ..model.recipes import Access, Plan

_LARGEST_READ = 16 << 20


@dataclass(frozen=True)
class PublicRegistries:
    """The registries known to be public. Any other may hold private packages, even if it needs no password."""

    defaults: tuple[str, ...] = ()  # where the package manager goes when nothing is configured
    mirrors: tuple[str, ...] = ()  # prj_public_mirrors

    def holds(self, url: str) -> bool:
        is_default = "@" not in url and server_of(url) in map(server_of, self.defaults)
        return is_default or self.is_mirror(url)

    def is_mirror(self, url: str) -> bool:
        return any(_without_login(url).startswith(_without_login(mirror)) for mirror in self.mirrors)


class Packages:
    """The defaults suit a language that fetches nothing. A `folder` contains a worktree's code and cache."""

    default_registries: ClassVar[str] = ""  # a shell line that prints them, ignoring this machine's settings

    def installed(self, folder: Path) -> set[str]:
        """Returns the names of all the packages that a run in `folder` could read, spelled as in `Plan.names`."""
        return set()

    def public_access(self, environ: Mapping[str, str], home: Path, public: PublicRegistries) -> Access | None:
        """Returns the operator's settings without access to private packages, or None if no registry is left."""
        return None

    def known_public(self, names: Collection[str], access: Access, plan: Plan, public: PublicRegistries) -> set[str]:
        """Returns those of `names` that can be seen, without fetching, to come from a public registry."""
        return set()

    def too_new(self, folder: Path, toolchain: str) -> dict[str, str]:
        """Maps each installed package that needs a newer toolchain to the reason and the remedy."""
        return {}


def server_of(url: str) -> str:
    """Returns the host and port as written. It also accepts npm's `//host/path`."""
    return _without_login(url).partition("/")[0]


def read_fetched(path: Path) -> str:
    """Reads an untrusted file. Returns an empty string for a symlink or a huge file."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < _LARGEST_READ:
            return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def _without_login(url: str) -> str:
    return re.sub(r"^[\w+]*:?//(?:[^/]*@)?", "", url).rstrip("/") + "/"
