"""A worktree's throw-away `.git`: enough for `git describe`, `status` and `ls-files`, with no way to the mirror."""

from __future__ import annotations

import os
import shutil
from functools import cached_property
from pathlib import Path

from .mirror import Mirror

_MOST_COMMITS = 10_000
_MOST_FILES_WITH_CONTENT = 1000  # in a larger tree, copying every blob would cost more than the checkout
_CONFIG = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n[gc]\n\tauto = 0\n"


class History:
    """The commits and tags behind one base."""

    def __init__(self, mirror: Mirror, base: str) -> None:
        self._mirror = mirror
        self._base = base
        self._pack: dict[str, bytes] = {}

    @cached_property
    def _commits(self) -> dict[str, list[str]]:
        """Newest first, each with its date and then its parents."""
        listing = self._mirror.git("rev-list", "--timestamp", "--parents", f"--max-count={_MOST_COMMITS}", self._base)
        return {words[1]: [words[0], *words[2:]] for words in map(str.split, listing.splitlines())}

    @cached_property
    def tags(self) -> dict[str, str]:
        """The object that each tag's ref names."""
        listing = self._mirror.git("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags")
        return {words[0]: words[1] for words in map(str.split, listing.splitlines()) if words[-1] in self._commits}

    def write(self, folder: Path, revision: str, index: Path, file_count: int) -> None:
        """HEAD is the base, or a commit of `revision`'s files on top of it."""
        packs = folder / "objects/pack"
        for part in (packs, folder / "refs/heads", folder / "hooks"):
            part.mkdir(parents=True)
        self._write_commits(packs)
        head, tree = self._base, f"{revision}^{{tree}}"
        if revision != head:
            date = f"{self._commits[head][0]} +0000"
            head = self._mirror.commit(tree, [head], "The change under test", author="pr-jangler", date=date)
        options = ["--filter=blob:none"] if file_count > _MOST_FILES_WITH_CONTENT else []
        own = self._mirror.run(
            "pack-objects",
            "-q",
            "--revs",
            "--stdout",
            "--window=0",
            *options,
            stdin=f"{head}\n--shallow {head}\n".encode(),
        )
        self._mirror.run("index-pack", "--stdin", str(packs / "pack-head.pack"), stdin=own.stdout)
        refs = {"refs/heads/main": head} | self.tags
        (folder / "packed-refs").write_bytes(os.fsencode("".join(f"{target} {ref}\n" for ref, target in refs.items())))
        if cut := [name for name, (_, *parents) in self._commits.items() if not self._commits.keys() >= set(parents)]:
            (folder / "shallow").write_text("".join(f"{name}\n" for name in cut))
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        (folder / "config").write_text(_CONFIG)
        shutil.move(index, folder / "index")

    def _write_commits(self, packs: Path) -> None:
        if self._pack:
            for name, content in self._pack.items():
                (packs / name).write_bytes(content)
            return
        names = "".join(f"{name}\n" for name in (*self._commits, *self.tags.values()))
        self._mirror.run("pack-objects", "-q", "--window=0", str(packs / "pack"), stdin=names.encode())
        self._pack = {path.name: path.read_bytes() for path in packs.iterdir()}
