"""Nothing that one run leaves reaches the next, or stays on the disk."""

import mmap
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from prj_core.config.values import repo
from prj_core.git import worktree_restore
from prj_core.git.mirror import Mirror
from prj_core.workspace import Workspace
from support.worktrees import checkout

pytestmark = pytest.mark.on_disk

FILES = {"top": b"1", "src/a": b"1", "src/deep/b": b"1", "docs/c": b"1"}
# As `setfacl -d -m u::r,g::-,o::-` stores it: a version, then a tag, permissions and an id for each entry.
READ_ONLY_ACL = struct.pack("<I" + "HHi" * 3, 2, 0x01, 4, -1, 0x04, 0, -1, 0x20, 0, -1)


@pytest.fixture
def workspace(tmp_path):
    if not worktree_restore.shows_every_change(tmp_path):
        pytest.skip("no worktree is kept on this file system")
    return Workspace.at(tmp_path)


@pytest.fixture
def opened(workspace):
    mirror = Mirror(workspace, repo("example/project"))
    return lambda files: checkout(workspace, mirror, mirror.with_files(mirror.git("mktree"), files))


def looks(folder):
    return {str(path.relative_to(folder)): (path.stat().st_mode, os.listxattr(path)) for path in folder.rglob("*")}


@pytest.mark.skipif(sys.platform != "linux", reason="Python sets extended attributes only there")
def test_no_attribute_of_a_file_or_folder_reaches_the_next_run(opened):
    with opened(more := FILES | {"src/deep/new/d": b"1"}) as worktree:
        clean = looks(worktree.code)
    with opened(FILES) as worktree:
        code, inode = worktree.code, (worktree.code / "src/deep/b").stat().st_ino
        for folder in (code, code / "src/deep"):
            os.setxattr(folder, "system.posix_acl_default", READ_ONLY_ACL)
        for path in ("top", "docs"):
            os.setxattr(code / path, "user.note", b"x")
        (code / "src").chmod(0o2000)
    with opened(more) as worktree:
        assert looks(code) == clean and not os.listxattr(code)
        assert (code / "src/deep/b").stat().st_ino == inode


def test_a_kept_worktree_holds_only_what_we_wrote(opened, workspace):
    with opened(FILES) as worktree:
        worktree.cache.mkdir()
        for path in ("code/big", "code/src/a", "cache/big", "home/big", "tmp/big"):
            (worktree.folder / path).write_bytes(bytes(1 << 20))
        os.mkfifo(worktree.code / "docs/pipe")
        (worktree.code / "closed/inner").mkdir(parents=True)
        (worktree.code / "closed").chmod(0)
        nest = "import os\nfor _ in range(2500): os.mkdir('d'); os.chdir('d')"
        subprocess.run([sys.executable, "-c", nest], cwd=worktree.code, check=True)
    code = workspace.spare_worktrees / "0/code"
    assert {str(path.relative_to(code)) for path in code.rglob("*")} == {*FILES, "src", "src/deep", "docs"} - {"src/a"}
    assert sum(path.stat().st_size for path in workspace.spare_worktrees.rglob("*")) < 1 << 20
    assert not os.listdir(workspace.worktrees)


@pytest.mark.parametrize("place", [None, "/dev/shm"], ids=["disk", "tmpfs"])
def test_a_write_through_a_memory_map_does_not_reach_the_next_run(place):
    with tempfile.TemporaryDirectory(dir=place if sys.platform == "linux" else None) as folder:
        mirror = Mirror(workspace := Workspace.at(Path(folder)), repo("example/project"))
        tree = mirror.with_files(mirror.git("mktree"), FILES)
        for _ in range(2):
            with checkout(workspace, mirror, tree) as worktree, open(worktree.code / "top", "r+b") as file:
                mapped = mmap.mmap(file.fileno(), 0)
                assert mapped[:] == b"1"
                mapped[:] = b"2"
                mapped.close()
