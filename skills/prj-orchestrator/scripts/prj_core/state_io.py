"""The only reader and writer of state.json.

Readers take no lock, since the file is replaced atomically. A writer holds the lock for one short
read-modify-write, never across a test run or a GitHub call.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from . import clock, locks
from .errors import Misconfigured
from .files import write_atomic
from .queue.lifecycle import follow_base_and_prerequisites
from .queue.state import VERSION, State
from .runlog import RunLog
from .workspace import Workspace

IsAlias = Callable[[str], bool]  # whether the given name is another name of our repository

_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_PLAIN_SAVES = 3  # saves before the per-entry cache is used; one heartbeat makes no more, and is faster without it


def load_state(path: Path, repo: str) -> State:
    """Reads the state without changing any file. If state.json is damaged or missing, reads the last good copy."""
    return _load(path, repo)[0]


def save_state(path: Path, state: State, encode: Callable[[dict[str, Any]], str] = _compact) -> bytes:
    """Writes the state, and keeps the old file as the last good copy. Call it only under `Store.transaction`'s lock."""
    state.data["last_updated"] = clock.stamp()
    staged = path.with_name(".state.json.previous")
    with suppress(OSError):  # nothing to keep yet, or a file system without hard links
        staged.unlink(missing_ok=True)
        os.link(path, staged)
    write_atomic(path, content := encode(state.data).encode())
    with suppress(FileNotFoundError):
        os.replace(staged, _last_good_copy(path))
    return content


class _Encoder:
    """Caches each entry's JSON until the entry is replaced, so a drain does not re-encode the queue at every step."""

    def __init__(self) -> None:
        self._saves = 0
        self._texts: dict[str, tuple[dict[str, Any], str]] = {}

    def __call__(self, data: dict[str, Any]) -> str:
        self._saves += 1
        if self._saves <= _PLAIN_SAVES:
            return _compact(data)
        texts = {key: self._entries(value) if key == "prs" else _compact(value) for key, value in data.items()}
        return "{" + ",".join(f"{_compact(key)}:{text}" for key, text in texts.items()) + "}"

    def _entries(self, entries: dict[str, dict[str, Any]]) -> str:
        texts = []
        for key, raw in entries.items():
            if (cached := self._texts.get(key)) is None or cached[0] is not raw:
                cached = self._texts[key] = raw, f"{_compact(key)}:{_compact(raw)}"
            texts.append(cached[1])
        return "{" + ",".join(texts) + "}"


class Store:
    def __init__(
        self, workspace: Workspace, repo: str, log: RunLog, *, read_only: bool, is_alias: IsAlias | None = None
    ) -> None:
        self._is_alias = is_alias
        self._path = workspace.state_file
        self._repo = repo
        self._log = log
        self._read_only = read_only
        self._encode = _Encoder()
        self._cached: tuple[bytes, State] | None = None
        self.rider: Callable[[State], None] | None = None  # a small change to apply in the next transaction

    def read(self) -> State:
        """Returns a private copy. Entries are replaced and never edited in place, so copies can share them."""
        return self._read()[0]

    @contextmanager
    def transaction(self, by: str = "") -> Iterator[State]:
        """Yields the state under the lock, and saves it on a clean exit, except in a dry run.

        `by` names the skill or cause that the run log shows for each phase change.
        """
        if self._read_only:
            yield self.read()
            return
        with locks.hold(self._path.with_name("state.json.lock"), wait_seconds=120, what="state.json"):
            state, repair = self._read()
            yield state
            if self.rider:
                self.rider(state)
            follow_base_and_prerequisites(state)
            if repair:
                self._back_up_before_repair(repair)
            self._cached = (save_state(self._path, state, self._encode), state.copy())
            self.rider = None
        for number, source, target in state.moves:
            self._log.write("transition", pr=number, source=source, target=target, by=by)

    def _read(self) -> tuple[State, str]:
        content = _content(self._path)
        if self._cached and self._cached[0] == content:
            return self._cached[1].copy(), ""
        state, repair = _load(self._path, self._repo, content, self._is_alias)
        if content and not repair:
            self._cached = (content, state.copy())
        return state, repair

    def _back_up_before_repair(self, repair: str) -> None:
        kept = self._path.with_name(f"state.json.{repair}-{clock.now():%Y%m%dT%H%M%S}-{os.urandom(2).hex()}")
        if (content := _content(self._path)) is not None:
            write_atomic(kept, content)
            if repair == "damaged":
                self._path.unlink()  # or it would become the last good copy
        self._log.write("state-repaired", cause=repair, kept=kept.name if content is not None else None)


def _last_good_copy(path: Path) -> Path:
    return path.with_name("state.json.bak")


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _load(path: Path, repo: str, content: bytes | None = None, is_alias: IsAlias | None = None) -> tuple[State, str]:
    """Returns the state, and the reason (if any) to back up the file on disk before overwriting it."""
    content = _content(path) if content is None else content
    data = _parse(content, repo, is_alias)
    repair = ""
    if data is None:
        data = _parse(_content(_last_good_copy(path)), repo, is_alias)
        if data is None:
            return State.empty(repo), "" if content is None else "damaged"
        # The backup is one transaction behind, so force a full sweep of GitHub.
        data |= {"sweep_wanted": True, "last_full_sweep_at": None}
        repair = "damaged"
    if data["version"] != VERSION:
        from .queue.migrations import migrate

        return State(migrate(data)), repair or f"v{data['version']}"
    return State(data), repair


def _parse(content: bytes | None, repo: str, is_alias: IsAlias | None) -> dict[str, Any] | None:
    try:
        data = json.loads(content or b"")
    except ValueError:
        return None
    if not isinstance(data, dict) or "version" not in data:
        return None
    data["version"] = str(data["version"])
    if data["version"] not in (VERSION, "1.0"):
        raise Misconfigured(
            f"state.json has format {data['version']}, and this release reads up to {VERSION}. Upgrade PR Jangler."
        )
    owner = str(data.get("repo") or repo)
    is_ours = repo.lower() in (owner.lower(), f"{repo.lower().partition('/')[0]}/{owner.lower()}")
    if not (is_ours or (is_alias and is_alias(owner))):
        raise Misconfigured(
            f"state.json belongs to {owner}, but prj_repo is {repo}. Use another project root, or correct prj_repo."
        )
    entries = data.get("prs")
    if not isinstance(entries, dict) or not all(type(raw) is dict and "phase" in raw for raw in entries.values()):
        return None
    return data
