"""Files that a build added to a worktree, kept so that they can be copied into others."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from .worktree_restore import folders_above

_RELOCATED_BYTES = 4 << 20


class Damaged(Exception):
    """A stored file is gone, or has changed in size."""


@dataclass(frozen=True)
class Layer:
    id: str
    store: str  # the folder that holds the files
    sizes: dict[str, int] = field(default_factory=dict)  # by path, from the worktree's folder
    folders: tuple[str, ...] = ()  # parents first
    made_in: str = ""  # the worktree that it was built in, whose real path the sandbox may expose
    located: tuple[str, ...] = ()  # the files that contain that path, which `copy` rewrites

    def only(self, is_wanted: Callable[[str], object]) -> Layer:
        sizes = {path: size for path, size in self.sizes.items() if is_wanted(path)}
        folders = [path for path in self.folders if is_wanted(f"{path}/")]
        return replace(self, sizes=sizes, folders=tuple(sorted({*folders, *folders_above([*sizes, *folders])})))

    def beside(self, files: Collection[str], folders: Collection[str]) -> Layer:
        """Returns the layer without the entries that collide with a revision's files and folders.

        A file of the revision might be a link out of the worktree, so nothing may be written through it.
        """
        kept: dict[str, None] = {"": None}
        for path in self.folders:
            if path not in files and path.rpartition("/")[0] in kept:
                kept[path] = None
        sizes = {
            path: size
            for path, size in self.sizes.items()
            if path.rpartition("/")[0] in kept and path not in files and path not in folders
        }
        return replace(self, sizes=sizes, folders=tuple(kept)[1:])

    def copy(self, paths: Iterable[str], root: Path) -> None:
        for path in self.folders:
            if not os.path.lexists(f"{root}/{path}"):
                os.mkdir(f"{root}/{path}")
        located = set(self.located) if self.made_in != str(root) else ()
        for path in paths:
            source, target = f"{self.store}/{path}", f"{root}/{path}"
            try:
                status = os.lstat(source)
                if status.st_size != self.sizes[path]:
                    raise Damaged(path)
                if stat.S_ISLNK(status.st_mode):
                    link = os.readlink(source)
                    os.symlink(link.replace(self.made_in, str(root)) if path in located else link, target)
                    continue
                if path in located:
                    Path(target).write_bytes(Path(source).read_bytes().replace(os.fsencode(self.made_in), bytes(root)))
                else:
                    shutil.copyfile(source, target)
            except FileNotFoundError:
                raise Damaged(path) from None
            os.chmod(target, status.st_mode & 0o777)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def take_layer(
    root: Path, store: Path, tracked: Collection[str], *, relocatable: bool, tops: Iterable[str] = ("cache", "code")
) -> Layer:
    """Moves every untracked file under these folders of the worktree to `store`."""
    sizes: dict[str, int] = {}
    folders, located = [], []
    for path, status in walk(root, tops, skip=("code/.git",)):
        source = f"{root}/{path}"
        if stat.S_ISDIR(status.st_mode):
            folders.append(path)
            os.makedirs(f"{store}/{path}")
        elif path not in tracked and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            if stat.S_ISREG(status.st_mode) and not status.st_mode & 0o400:
                os.chmod(source, 0o600)
            if relocatable and _mentions_folder(source, status, bytes(root)):
                located.append(path)
            os.rename(source, f"{store}/{path}")
            sizes[path] = status.st_size
    # A folder that is there only for tracked files must go when a PR deletes them.
    only_for_tracked = folders_above(tracked) - folders_above(sizes)
    kept = {*folders} - only_for_tracked
    return Layer(
        os.urandom(8).hex(), str(store), sizes, tuple(sorted(kept | folders_above(kept))), str(root), tuple(located)
    )


def walk(root: Path, tops: Iterable[str], skip: Collection[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Yields each path and its status, parents first, following no link. Resets folder modes, which builds change."""
    pending = [top for top in tops if os.path.lexists(f"{root}/{top}")]
    while pending:
        if (path := pending.pop()) in skip:
            continue
        status = os.lstat(f"{root}/{path}")
        if stat.S_ISDIR(status.st_mode):
            os.chmod(f"{root}/{path}", 0o755)
            pending += [f"{path}/{name}" for name in os.listdir(f"{root}/{path}")]
        yield path, status


def _mentions_folder(path: str, status: os.stat_result, folder: bytes) -> bool:
    """Whether a link or text file contains `folder`, as scripts and .pth files do. Binaries are left alone."""
    if stat.S_ISLNK(status.st_mode):
        return folder in os.fsencode(os.readlink(path))
    content = Path(path).read_bytes() if status.st_size < _RELOCATED_BYTES else b""
    return folder in content and b"\0" not in content
