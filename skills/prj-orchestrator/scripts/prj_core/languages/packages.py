"""A language's registries and fetched packages, inspected so that an untrusted PR cannot fetch and print a private one."""

from __future__ import annotations

import base64
import netrc
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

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


@dataclass(frozen=True)
class Packages:
    """The defaults suit a language that fetches nothing. A `folder` contains a worktree's code and cache."""

    settings: tuple[str, ...] = ()  # the operator's variables that a scheduled run also needs
    access: Callable[[Mapping[str, str], Path], Access] = lambda environ, home: Access()
    # The operator's settings without access to private packages, or None if no registry is left.
    public_access: Callable[[Mapping[str, str], Path, PublicRegistries], Access | None] = lambda environ, home, public: (
        None
    )
    default_registries: str = ""  # a shell line that prints them, ignoring this machine's settings
    no_binary: str = "(?!)"  # matches a careful fetch's error when it would have had to run code
    # The names of all the packages that a run in `folder` could read, spelled as in `Plan.names`.
    installed: Callable[[Path], set[str]] = lambda folder: set()
    # Returns the `names` that are known, without fetching, to come from a public registry.
    known_public: Callable[[Collection[str], Access, Plan, PublicRegistries], set[str]] = (
        lambda names, access, plan, public: set()
    )
    # Maps each installed package that needs a newer toolchain to the reason and the remedy.
    too_new: Callable[[Path, str], dict[str, str]] = lambda folder, toolchain: {}


def server_of(url: str) -> str:
    """Returns the host and port as written. It also accepts npm's `//host/path`."""
    return _without_login(url).partition("/")[0]


def read_fetched(path: Path) -> str:
    """Reads an untrusted file. Returns an empty string for a symlink or a huge file."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < _LARGEST_READ:
            return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def read_setting_file(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def with_logins(access: Access, environ: Mapping[str, str], home: Path) -> Access:
    """Adds what the registry URLs imply: their local folders, their passwords, and only their entries of .netrc."""
    known: dict[str, tuple[str, str, str]] = {}
    with suppress(OSError, netrc.NetrcParseError):
        known = netrc.netrc(environ.get("NETRC", home / ".netrc")).hosts
    urls = [urlsplit(url) for url in access.registries]
    logins = {host: known[host] for parsed in urls if (host := parsed.hostname) in known}
    lines = "".join(
        f"machine {host} login {user} password {password}\n" for host, (user, _, password) in logins.items()
    )
    pairs = [(parsed.username, parsed.password or "") for parsed in urls if parsed.username]
    pairs += [(user, password) for user, _, password in logins.values()]
    secrets = [
        form
        for user, password in pairs
        for form in (
            password or user,
            unquote(password or user),
            base64.b64encode(unquote(f"{user}:{password}").encode()).decode(),
        )
    ]
    folders = [Path(unquote(parsed.path)) for parsed in urls if parsed.scheme in ("file", "")]
    # A local index links to files outside its `simple` folder.
    folders = [folder.parent if folder.name == "simple" else folder for folder in folders if folder.is_absolute()]
    return replace(
        access,
        files={**access.files, **({".netrc": lines} if lines else {})},
        readable=(*access.readable, *folders),
        secrets=(*access.secrets, *secrets),
    )


def _without_login(url: str) -> str:
    return re.sub(r"^[\w+]*:?//(?:[^/]*@)?", "", url).rstrip("/") + "/"
