"""A revision's files, including those of its submodules, and the parts that could not be fetched."""

from __future__ import annotations

import os
import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlsplit

from ..errors import Deferred
from ..records import digest
from ..text import one_line
from ..workspace import Workspace
from .mirror import Mirror

GITLINK = "160000"
_SKIPPED = "none"  # stands in for a URL: git does not check out a submodule with `update = none`
_DEEPEST, _MOST = 4, 200
_ADDRESS = re.compile(  # an http, git or ssh URL, or `git@host:path`. Captures the host and the path
    r"(?:(?:https?|git|ssh)://(?:git@)?|git@)([\w.-]+)(?::\d+(?=/))?[:/]((?:[\w.~/+-]|%20)+)", re.ASCII
)
_OUTAGE = re.compile(
    r"error: (?:429|5\d\d)|timed out|timeout|could not resolve|failed to connect|early EOF|reset by", re.I
)


@dataclass
class Contents:
    entries: dict[str, str] = field(default_factory=dict)  # path -> `MODE TYPE ID`
    of_submodules: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # a submodule's path -> why
    elsewhere: set[str] = field(default_factory=set)  # submodules missing because the base does not use their host
    in_lfs: list[str] = field(default_factory=list)  # patterns

    @property
    def gaps(self) -> tuple[str, ...]:
        submodules = [f"the submodule {path} ({why})" for path, why in self.missing.items()]
        return (*submodules, *([f"the Git LFS content of {', '.join(self.in_lfs[:10])}"] if self.in_lfs else []))


class Submodules:
    """Fetches submodules at depth 1, into a repository separate from the mirror."""

    def __init__(self, workspace: Workspace, mirror: Mirror) -> None:
        self._workspace = workspace
        self._mirror = mirror
        self._refused: set[tuple[str, str]] = set()

    @cached_property
    def _store(self) -> Mirror:
        return Mirror(self._workspace, self._mirror.repo, self._workspace.submodules)

    def contents(self, entries: dict[str, str], revision: str, base: str, *, trusted: bool = False) -> Contents:
        """Lists the revision's files, and fetches its submodules.

        Unless `trusted`, a submodule must be on the repository's own host, or on a host that the base uses.
        """
        found = Contents(entries)
        for path in [path for path in found.entries if path.endswith(".gitattributes")][:_MOST]:
            patterns = re.findall(r"^([^#\s]\S*)\s.*\bfilter=lfs\b", self._mirror.read_text(revision, path) or "", re.M)
            found.in_lfs += [posixpath.join(posixpath.dirname(path), pattern) for pattern in patterns]
        if any(entry.startswith(GITLINK) for entry in found.entries.values()):
            url = self._mirror.repo.url
            known = {urlsplit(each).netloc for each in (url, *_addresses(self._mirror, base, url).values())}
            self._add(found, "", found.entries, _addresses(self._mirror, revision, url), None if trusted else known)
        return found

    def _add(
        self,
        found: Contents,
        above: str,
        entries: dict[str, str],
        urls: dict[str, str],
        hosts: set[str] | None,
        depth: int = 1,
    ) -> None:
        links = [(path, entry[-40:]) for path, entry in entries.items() if entry.startswith(GITLINK)]
        for position, (path, commit) in enumerate(links):
            if urls.get(path) == _SKIPPED:
                continue
            if depth > _DEEPEST or position >= _MOST:
                found.missing[above + path] = "there are too many"
            elif not (url := urls.get(path)):
                found.missing[above + path] = ".gitmodules gives no web address for it"
            elif hosts is not None and urlsplit(url).netloc not in hosts and not self._has(url, commit):
                found.missing[above + path] = f"the base does not use {urlsplit(url).netloc}"
                found.elsewhere.add(above + path)
            elif not self._fetch(url, commit):
                found.missing[above + path] = "it is private, or its commit is gone"
            else:
                inner = self._store.list_entries(commit)
                found.of_submodules |= {f"{above}{path}/{name}": entry for name, entry in inner.items()}
                self._add(found, f"{above}{path}/", inner, _addresses(self._store, commit, url), hosts, depth + 1)

    def _has(self, url: str, commit: str) -> bool:
        return bool(self._store.resolve([_ref(url, commit)]))

    def _fetch(self, url: str, commit: str) -> bool:
        if (url, commit) in self._refused:
            return False
        if self._has(url, commit):
            return True
        done = self._store.fetch_anonymously(url, "--depth=1", f"{commit}:{_ref(url, commit)}")
        if (
            not done.ok
            and (done.stopped or _OUTAGE.search(done.output))
            and urlsplit(url).netloc == self._mirror.repo.host
        ):
            raise Deferred(f"git could not fetch a submodule ({one_line(done.output)}). It will be tried again.")
        if not done.ok:
            self._refused.add((url, commit))
        return done.ok


def _ref(url: str, commit: str) -> str:
    """The ref for a fetched commit. It includes the URL, since another URL may not have the same commit."""
    return f"refs/submodules/{commit}-{digest(url)}"


def https_address(url: str, parent: str) -> str:
    """Converts a web or ssh URL to https. Returns "" for others, since git would read local folders or run helpers."""
    if url.startswith(("./", "../")):
        parent_url = urlsplit(parent)
        url = f"https://{parent_url.netloc}{posixpath.normpath(f'{parent_url.path}/{url}')}"
    match = _ADDRESS.fullmatch(url)
    if not match or ".." in match[2]:
        return ""
    if url.startswith("https://"):
        return url
    return f"https://{'github.com' if match[1] == 'ssh.github.com' else match[1]}/{match[2].lstrip('/')}"


def _addresses(repository: Mirror, revision: str, parent: str) -> dict[str, str]:
    listing = repository.run(
        "config", "--no-includes", "-z", "--list", f"--blob={revision}:.gitmodules", allow=(0, 1, 128)
    )
    settings = dict(row.partition("\n")[::2] for row in os.fsdecode(listing.stdout).split("\0"))
    names = [key.removesuffix(".path") for key in settings if key.endswith(".path")]
    return {
        settings[f"{name}.path"].rstrip("/"): _SKIPPED
        if settings.get(f"{name}.update") == _SKIPPED
        else https_address(settings.get(f"{name}.url", ""), parent)
        for name in names
    }
