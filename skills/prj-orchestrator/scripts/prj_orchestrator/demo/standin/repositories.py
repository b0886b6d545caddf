"""The stand-in's bare repositories. As on GitHub, a repository and its forks share one object store."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

Files = Mapping[str, str | bytes | None]  # None deletes the file

_GIT_ENV = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "stand-in"), ("EMAIL", "stand-in@example.invalid"))
}


class Repository:
    def __init__(self, folder: Path, host: str, slug: str) -> None:
        self.host = host
        self.slug = slug
        self.path = folder / f"{slug}.git"
        self.default_branch = "main"
        self.labels: dict[str, str] = {}  # name -> colour
        self._merges: dict[tuple[str, str], str | None] = {}
        for part in (folder / "objects/pack", self.path / "refs/heads"):
            part.mkdir(parents=True, exist_ok=True)
        (self.path / "objects").symlink_to(folder / "objects")
        (self.path / "HEAD").write_text("ref: refs/heads/main\n")
        (self.path / "config").write_text("[core]\nbare = true\n[gc]\nauto = 0\n[receive]\nautogc = false\n")

    def git(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> subprocess.CompletedProcess[bytes]:
        argv = ["git", f"--git-dir={self.path}", *arguments]
        return subprocess.run(argv, input=stdin, capture_output=True, env=_GIT_ENV | _IDENTITY, check=check)

    def tip(self, branch: str) -> str | None:
        """Reads the ref's file directly, since refs are never packed here."""
        ref = self.path / "refs/heads" / branch
        return ref.read_text().strip() if ref.is_file() else None

    def set_ref(self, ref: str, commit: str) -> None:
        (self.path / ref).parent.mkdir(parents=True, exist_ok=True)
        (self.path / "ref.new").write_text(f"{commit}\n")
        (self.path / "ref.new").replace(self.path / ref)

    def commit(self, branch: str, files: Files, *, parent: str | None, message: str, when: int) -> str:
        def data(content: bytes) -> bytes:
            return b"data %d\n%s\n" % (len(content), content)

        script = [
            f"commit refs/heads/{branch}\nmark :1\ncommitter stand-in <stand-in@example.invalid> {when} +0000\n".encode()
        ]
        script += [data(message.encode()), f"from {parent}\n".encode() if parent else b""]
        for path, content in files.items():
            name = b'"%s"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
            blob = content.encode() if isinstance(content, str) else content
            script.append(b"D %s\n" % name if blob is None else b"M 100644 inline %s\n%s" % (name, data(blob)))
        return (
            self.git("fast-import", "--quiet", "--force", stdin=b"".join([*script, b"\nget-mark :1\n"]))
            .stdout.decode()
            .strip()
        )

    def merged_tree(self, base: str, head: str) -> str | None:
        """Returns the tree of the merge, or None if it conflicts."""
        if (base, head) not in self._merges:
            done = self.git("merge-tree", "--write-tree", base, head, check=False)
            self._merges[base, head] = done.stdout.decode().split()[0] if done.returncode == 0 else None
        return self._merges[base, head]
