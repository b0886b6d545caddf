"""The user's clone, which is only ever read."""

from __future__ import annotations

import os
import shutil
import subprocess
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from prj_core.config import values
from prj_core.config.values import Repo
from prj_core.errors import BadArgs, Misconfigured, PrjError
from prj_core.git.mirror import Mirror
from prj_core.records import digest
from prj_core.text import one_line

_REMOTES = ("upstream", "origin")  # in a fork's clone, PRs go to upstream
_DEFAULT_BRANCHES = ("HEAD", "main", "master", "trunk")
# The file in .git that marks an unfinished operation, and the command that began it.
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_WRITES_NOTHING = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "gc.auto=0")


class Clone:
    def __init__(self, folder: Path) -> None:
        if not shutil.which("git"):
            raise Misconfigured("git is not on PATH. Install git 2.38 or later.")
        self.top = folder
        done = self._run("rev-parse", "--show-toplevel")
        if done.returncode:
            cause = one_line(os.fsdecode(done.stderr)).removeprefix("fatal: ")
            raise BadArgs(f"There is no git repository to check here ({cause}). Go to a clone, or give a PR's URL.")
        self.top = Path(os.fsdecode(done.stdout).removesuffix("\n"))

    @cached_property
    def repo(self) -> Repo | None:
        """The repository that its PRs go to, if a remote names one."""
        for remote in self._remotes:
            with suppress(ValueError):
                url = self._git_output("config", f"remote.{remote}.url")
                return values.repo(url if ":" in url else "")  # anything else is a folder
        return None

    @property
    def made_up_repo(self) -> Repo:
        """A name for the cache of a clone with no such remote."""
        return Repo("local.invalid", "clone", digest(str(self._git_path("objects"))))

    def commit(self, ref: str) -> str:
        """Returns the commit that `ref` names, or ""."""
        return self._git_output("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def default_branch(self) -> str:
        prefixes = (*(f"refs/remotes/{remote}" for remote in self._remotes), "refs/heads")
        for ref in (f"{prefix}/{name}" for prefix in prefixes for name in _DEFAULT_BRANCHES):
            if self.commit(ref):
                return self._git_output("rev-parse", "--abbrev-ref", ref)
        raise BadArgs("There is no default branch to compare with, such as main or origin/main. Name one with --base.")

    def branch_name(self, ref: str) -> str:
        """The name that the branch has on GitHub, which a workflow's `branches` filter is matched against."""
        full = self._git_output("rev-parse", "--symbolic-full-name", ref)
        prefixes = ("refs/heads/", *(f"refs/remotes/{remote}/" for remote in self._remotes))
        return next((full.removeprefix(each) for each in prefixes if full.startswith(each)), "")

    def is_checked_out(self, commit: str) -> bool:
        """Whether the commit is HEAD or one of its ancestors, and so code that the user already runs."""
        return not self._run("merge-base", "--is-ancestor", commit, "HEAD").returncode

    def copy_to(self, mirror: Mirror, **commits: str) -> None:
        """Copies these commits, their history and the tags, so that nothing done later in the clone can harm a run."""
        if self._git_output("rev-parse", "--is-shallow-repository") == "true":
            raise BadArgs("This clone is shallow, and a check needs its history. Run `git fetch --unshallow`.")
        refs = ["+refs/tags/*:refs/tags/*", *(f"+{commit}:refs/check/{name}" for name, commit in commits.items())]
        options = ("--quiet", "--no-recurse-submodules", "--no-write-fetch-head")
        env = {"GIT_ALLOW_PROTOCOL": "file", "GIT_NO_LAZY_FETCH": "1"}
        with mirror.locked():
            done = mirror.run("fetch", *options, str(self.top), *refs, env=env, allow=(0, 1, 128))
        if done.returncode:
            remedy = "If it is a partial clone, run `git fetch --refetch --no-filter`; otherwise, `git fsck`."
            raise PrjError(f"git cannot read this clone's history ({one_line(os.fsdecode(done.stderr))}). {remedy}")

    def snapshot(self, mirror: Mirror, head: str) -> str:
        """Returns a commit in the mirror with what `git add --all` would stage, or `head` if nothing has changed."""
        for marker, verb in _UNFINISHED.items():
            if self._git_path(marker).exists():
                raise BadArgs(
                    f"A {verb} is unfinished here. Run `git {verb} --continue` or `git {verb} --abort` first."
                )
        with TemporaryDirectory(prefix="snapshot-", dir=mirror.path.parent) as folder:
            with suppress(FileNotFoundError):
                shutil.copy2(self._git_path("index"), f"{folder}/index")  # copy2 keeps the mtime, which git relies on
            os.makedirs(f"{folder}/objects/info")
            Path(folder, "objects/info/alternates").write_bytes(os.fsencode(self._git_path("objects")))
            env = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": f"{folder}/objects"}
            self._git_or_raise("add", "--all", env=env)
            tree, committed = (
                self._git_or_raise("write-tree", env=env).decode().strip(),
                self._git_output("rev-parse", f"{head}^{{tree}}"),
            )
            if tree == committed:
                return head
            pack = self._git_or_raise(
                "pack-objects", "--revs", "--stdout", "-q", env=env, stdin=f"{tree}\n^{committed}\n"
            )
        mirror.run("unpack-objects", "-q", stdin=pack)
        # The same files give the same commit, so that a second check reuses the first one's runs.
        date = mirror.git("log", "-1", "--format=%cI", head)
        return mirror.commit(tree, [head], "Uncommitted changes", author="prj", date=date)

    @cached_property
    def _remotes(self) -> list[str]:
        names = self._git_output("remote").split()
        return list(dict.fromkeys([*(name for name in _REMOTES if name in names), *names]))

    def _git_path(self, name: str) -> Path:
        return Path(self._git_output("rev-parse", "--path-format=absolute", "--git-path", name))

    def _git_output(self, *arguments: str) -> str:
        """Runs git and returns its output, or "" if it fails."""
        done = self._run(*arguments)
        return "" if done.returncode else os.fsdecode(done.stdout).strip()

    def _git_or_raise(self, *arguments: str, env: dict[str, str], stdin: str = "") -> bytes:
        if (done := self._run(*arguments, env=env, stdin=stdin)).returncode:
            cause = one_line(os.fsdecode(done.stderr))
            raise PrjError(f"git cannot read the working tree ({cause}). Put that right, or run `prj check HEAD`.")
        return done.stdout

    def _run(
        self, *arguments: str, env: dict[str, str] | None = None, stdin: str = ""
    ) -> subprocess.CompletedProcess[bytes]:
        argv = ["git", *(word for setting in _WRITES_NOTHING for word in ("-c", setting)), *arguments]
        return subprocess.run(
            argv, cwd=self.top, env=os.environ | (env or {}), input=stdin.encode(), capture_output=True
        )
