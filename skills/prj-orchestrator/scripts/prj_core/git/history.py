"""A worktree's throw-away `.git`: the real commits of the base and of one PR, with no link to the mirror.

The mirror holds every PR, so a run never sees it. Nearly all history is in a snapshot, which is packed once and stays
in a reused worktree like any other unchanged file. Each run adds a small pack of the newer commits.
"""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from .. import locks
from ..files import remove_tree, write_atomic
from ..workspace import Workspace
from .layers import Layer
from .mirror import Mirror
from .worktree_restore import folders_above

_PACKS = "code/.git/objects/pack"
_MOST_COMMITS_SINCE_SNAPSHOT = 100
_MOST_SNAPSHOT_BYTES = 512 << 20
# The first that fits is used: everything, then without large old files, then without any old file.
_FILTERS = ("--no-filter", "--filter=blob:limit=256k", "--filter=blob:none")
_SNAPSHOTS_KEPT, _IN_USE_SECONDS = 3, 3600
_CONFIG = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n[gc]\n\tauto = 0\n"


class History:
    """The commits and tags behind one base."""

    def __init__(self, workspace: Workspace, mirror: Mirror, base: str) -> None:
        self._workspace = workspace
        self._mirror = mirror
        self._base = base
        self._found: Path | None = None

    @cached_property
    def tags(self) -> dict[str, str]:
        """Maps each tag that is reachable from the base to its object id."""
        listing = self._mirror.git(
            "for-each-ref", f"--merged={self._base}", "--format=%(refname) %(objectname)", "refs/tags"
        )
        return dict(line.rpartition(" ")[::2] for line in listing.split("\n") if line)

    def layer(self) -> Layer:
        """Returns the snapshot's packs as a layer, which must be copied into a worktree before `write` is called."""
        snapshot = self._snapshot()
        sizes = {f"{_PACKS}/{path.name}": path.stat().st_size for path in (snapshot / _PACKS).iterdir()}
        return Layer(snapshot.name, str(snapshot), sizes, tuple(sorted(folders_above(sizes))))

    def write(self, folder: Path, revision: str, pull_head: str, index: Path) -> None:
        """Writes the rest of `.git`, for a checkout of `revision`. `pull_head` is empty for the base alone."""
        snapshot, head = self._snapshot(), self._head(revision, pull_head)
        packed = (snapshot / "tips").read_text().split()
        if tips := {head, self._base, *self.tags.values()}.difference(packed):
            self._pack(folder / "objects/pack", [*tips, f"^{packed[0]}"])
        for part in (folder / "refs/heads", folder / "hooks"):
            part.mkdir(parents=True)
        refs = {"refs/heads/main": head} | self.tags
        (folder / "packed-refs").write_bytes(os.fsencode("".join(f"{target} {ref}\n" for ref, target in refs.items())))
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        (folder / "config").write_text(f'{_CONFIG}[remote "origin"]\n\turl = {self._mirror.repo.url}\n')
        shutil.move(index, folder / "index")

    def bytes_added(self, revision: str, pull_head: str) -> int:
        """Returns the bytes that a PR adds to a worktree: its checked-out files plus its packed commits."""
        before, after = (self._mirror.git("ls-tree", "-r", "-l", each).split("\n") for each in (self._base, revision))
        sizes = (row.split()[3] for row in {*after}.difference(before) if row)
        return sum(int(size) for size in sizes if size.isdigit()) + self._packed_bytes(pull_head, f"^{self._base}")

    def _head(self, revision: str, pull_head: str) -> str:
        """Returns the PR's head if it has `revision`'s tree, or else a merge commit with the head's author and message."""
        real = pull_head or self._base
        if revision == real:
            return real
        tree = self._mirror.tree_of(revision)
        headers, _, message = self._mirror.content(real).partition(b"\n\n")
        if headers.startswith(f"tree {tree}".encode()):
            return real
        lines = [f"tree {tree}".encode(), *(f"parent {each}".encode() for each in dict.fromkeys((self._base, real)))]
        lines += [line for line in headers.split(b"\n") if line.startswith((b"author ", b"committer ", b"encoding "))]
        commit = b"\n".join([*lines, b"", message])
        return self._mirror.git("hash-object", "-w", "-t", "commit", "--literally", "--stdin", stdin=commit)

    def _snapshot(self) -> Path:
        if not (self._found and (self._found / "tips").is_file()):
            with locks.hold(self._workspace.locks / "history.lock", wait_seconds=3600, what="the packed history"):
                newest_first = sorted(self._workspace.histories.glob("*"), key=os.path.getmtime, reverse=True)
                self._found = next(filter(self._can_build_on, newest_first), None) or self._take_snapshot()
                os.utime(self._found)
                for old in newest_first[_SNAPSHOTS_KEPT - 1 :]:
                    if time.time() - old.stat().st_mtime > _IN_USE_SECONDS:
                        remove_tree(old)
        os.utime(self._found)
        return self._found

    def _can_build_on(self, snapshot: Path) -> bool:
        """Whether the snapshot is of a recent ancestor of the base. Any other has commits that runs must not see."""
        with suppress(OSError, ValueError, IndexError):
            span = f"{(snapshot / 'tips').read_text().split()[0]}...{self._base}"
            counts = self._mirror.run("rev-list", "--left-right", "--count", span, allow=(0, 128)).stdout
            foreign, since = map(int, counts.split())
            return not foreign and since <= _MOST_COMMITS_SINCE_SNAPSHOT and any((snapshot / _PACKS).iterdir())
        return False

    def _take_snapshot(self) -> Path:
        """Packs the base's history. The file `tips` lists its commit and tags, and is written last to mark success."""
        snapshot, tips = self._workspace.histories / os.urandom(8).hex(), [self._base, *self.tags.values()]
        fitting = (each for each in _FILTERS[:-1] if self._packed_bytes(each, self._base) <= _MOST_SNAPSHOT_BYTES)
        (snapshot / _PACKS).mkdir(parents=True)
        try:
            self._pack(snapshot / _PACKS, tips, chosen := next(fitting, _FILTERS[-1]))
            if chosen != _FILTERS[0]:  # the base's own files are always included
                self._pack(snapshot / _PACKS, [f"{self._base}^{{tree}}"])
            write_atomic(snapshot / "tips", "\n".join(tips))
        except BaseException:
            remove_tree(snapshot)
            raise
        return snapshot

    def _packed_bytes(self, *arguments: str) -> int:
        return int(self._mirror.git("rev-list", "--objects", "--disk-usage", *arguments))

    def _pack(self, folder: Path, revisions: Iterable[str], only: str = _FILTERS[0]) -> None:
        """Packs the revisions, reusing the mirror's deltas and spending no time on finding new ones."""
        listing, options = "".join(f"{revision}\n" for revision in revisions).encode(), ["--revs"]
        if only != _FILTERS[0]:  # pack-objects accepts a filter only with --stdout
            walk = self._mirror.run("rev-list", "--objects", "--no-object-names", only, "--stdin", stdin=listing)
            listing, options = walk.stdout, []
        options += ["-q", "--window=0", "--delta-base-offset"]
        self._mirror.run("pack-objects", *options, str(folder / "pack"), stdin=listing)
