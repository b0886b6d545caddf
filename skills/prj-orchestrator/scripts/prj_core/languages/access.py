"""Helpers that every ecosystem uses to read the operator's registry settings."""

from __future__ import annotations

import base64
import netrc
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..model.recipes import Access


def read_setting_file(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def with_logins(access: Access, environ: Mapping[str, str], home: Path) -> Access:
    """Adds what the registry URLs imply: their local folders, their passwords, and only their entries of .netrc."""
    known: dict[str, tuple[str, str, str]] = {}
    with suppress(OSError, netrc.NetrcParseError):
        known = netrc.netrc(environ.get("NETRC", home / ".netrc")).hosts
    places = [urlsplit(url) for url in access.registries]
    logins = {host: known[host] for place in places if (host := place.hostname) in known}
    lines = "".join(f"machine {host} login {user} password {word}\n" for host, (user, _, word) in logins.items())
    pairs = [(place.username, place.password or "") for place in places if place.username]
    pairs += [(user, word) for user, _, word in logins.values()]
    secrets = [
        form
        for user, word in pairs
        for form in (word or user, unquote(word or user), base64.b64encode(unquote(f"{user}:{word}").encode()).decode())
    ]
    folders = [Path(unquote(place.path)) for place in places if place.scheme in ("file", "")]
    # A local index links to files outside its `simple` folder.
    folders = [folder.parent if folder.name == "simple" else folder for folder in folders if folder.is_absolute()]
    return replace(
        access,
        files={**access.files, **({".netrc": lines} if lines else {})},
        readable=(*access.readable, *folders),
        secrets=(*access.secrets, *secrets),
    )
