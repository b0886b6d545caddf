"""Our own bare mirror of the repository. Merges and commits are made with plumbing, so no hook or filter runs."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path

from .. import locks
from ..config import limits
from ..config.values import Repo
from ..errors import Deferred, DiskFull, Misconfigured, PrjError, TooLarge
from ..files import free_megabytes
from ..sandbox.process import Completed, run_bounded
from ..text import one_line
from ..workspace import Workspace
from .diffs import FileDiff, parse_diff
from .memo import Memo, is_small
from .objects import ObjectReader

# The user's config is honoured (proxies, insteadOf, credentials), except where it would change what we read or run.
_OVERRIDES = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.autocrlf=false",
    "core.quotePath=false",
    "core.sparseCheckout=false",
    "diff.suppressBlankEmpty=false",
    "diff.interHunkContext=0",
    "merge.conflictStyle=merge",
    "gc.auto=0",
    "maintenance.auto=false",
)
_DIFF_FORMAT = (
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--submodule=short",
)
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_ACCESS_DENIED = (
    "authentication failed",
    "could not read username",
    "permission to",
    "permission denied",
    "error: 403",
)
_NETWORK_SECONDS = 1800


class PushRefused(PrjError):
    """The remote was reached, and rejected the push."""


class WorkflowRefused(PushRefused):
    """The commits contain a workflow file that is new to that repository, and the token may not add one."""


class MissingRef(PrjError):
    """The remote has no such ref."""


@dataclass(frozen=True)
class Merge:
    tree: str  # with conflict markers in the conflicted files
    conflicts: tuple[str, ...] = ()


class Mirror:
    def __init__(self, workspace: Workspace, repo: Repo, path: Path | None = None) -> None:
        self.path = path or workspace.mirror
        self._workspace = workspace
        self._memo = Memo()
        self.repo = repo
        self._env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES} | {
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_LFS_SKIP_SMUDGE": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "LC_ALL": "C",
        }
        self._env.setdefault("GIT_SSH_COMMAND", "ssh -o BatchMode=yes")
        program = shutil.which("git")
        if program is None:
            raise Misconfigured("git is not on PATH. Install git 2.38 or later, or add its folder to cron's PATH.")
        self._argv = [program, f"--git-dir={self.path}", *(word for setting in _OVERRIDES for word in ("-c", setting))]
        self.objects = ObjectReader(self._argv, self._env, self.path)
        if not self.path.is_dir():
            self._create(program)

    def run(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, allow: tuple[int, ...] = (0,)
    ) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run(
            [*self._argv, *arguments], input=stdin, capture_output=True, env=self._env | dict(env or {}), cwd=self.path
        )
        if done.returncode not in allow:
            message = one_line(done.stderr.decode(errors="replace"))
            if "No space left" in message or free_megabytes(self.path) < 1:
                raise DiskFull
            verb = next(word for word in arguments if not word.startswith("-"))
            raise PrjError(f"git {verb} failed: {message}. If this persists, delete mirror.git; it is fetched again.")
        return done

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, env=env).stdout).strip()

    def resolve(self, names: Sequence[str]) -> dict[str, str]:
        """Maps each name to its object id, leaving out names that do not exist."""
        return {name: found.id for name in names if (found := self.objects.find(name))}

    def tree_of(self, revision: str) -> str:
        if not (found := self.objects.find(f"{revision}^{{tree}}")):
            raise PrjError(f"git has no tree for {revision}. If this persists, delete mirror.git; it is fetched again.")
        return found.id

    def content(self, object_id: str) -> bytes:
        if not (found := self.objects.find(object_id, with_content=True)):
            raise PrjError(f"git has no object {object_id}. If this persists, delete mirror.git; it is fetched again.")
        return found.content

    def is_whole(self, commits: Sequence[str]) -> bool:
        """Whether the mirror has every tree and file of these commits."""
        walk = ("rev-list", "--objects", "--quiet", "--stdin", "--not", "--all", "--alternate-refs")
        return self.run(*walk, stdin="\n".join(commits).encode(), allow=(0, 1, 128)).returncode == 0

    def read_file(self, revision: str, path: str) -> bytes | None:
        found = self.objects.find(f"{revision}:{path}", with_content=True)
        return found.content if found and found.kind == "blob" else None

    def read_text(self, revision: str, path: str) -> str | None:
        content = self.read_file(revision, path)
        return None if content is None else content.decode(errors="replace")

    def _about(
        self, command: str, *revisions: str, allow: tuple[int, ...] = (0,)
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs a command whose answer depends only on these revisions, or recalls that answer."""
        run = partial(self.run, *command.split(), *revisions, allow=allow)

        def keep(done: subprocess.CompletedProcess[bytes]) -> bool:
            """A failure with no output may be due to a commit that is yet to be fetched."""
            return is_small(done.stdout) and bool(done.stdout or not done.returncode)

        return self._memo.ask(revisions, command, run, keep)

    def list_files(self, revision: str) -> list[str]:
        return list(self.list_entries(revision))

    def list_entries(self, revision: str) -> dict[str, str]:
        """Each path's `MODE TYPE ID`, submodules included."""
        rows = _rows(self._about("ls-tree -r -z", revision))
        return {path: entry for entry, _, path in (row.partition("\t") for row in rows)}

    def changed_paths(self, old: str, new: str) -> list[str]:
        return _rows(self._about("diff-tree -r -z --name-only --no-renames", old, new))

    def merge_base(self, first: str, second: str) -> str | None:
        return self._about("merge-base", first, second, allow=(0, 1)).stdout.decode().strip() or None

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self._about("merge-base --is-ancestor", ancestor, descendant, allow=(0, 1)).returncode == 0

    def merge(self, base: str, head: str) -> Merge:
        done = self._about("merge-tree --write-tree --name-only --no-messages -z", base, head, allow=(0, 1, 129))
        if done.returncode == 129:
            raise Misconfigured("This git cannot merge without a work tree. Install git 2.38 or later.")
        tree, *conflicts = os.fsdecode(done.stdout).split("\0")
        if not tree:
            raise PrjError(
                f"git cannot merge {head[:7]} into {base[:7]}: {one_line(done.stderr.decode(errors='replace'))}"
            )
        return Merge(tree, tuple(dict.fromkeys(filter(None, conflicts))))

    def diff_text(self, old: str, new: str, *, context: int = 3, paths: Sequence[str] = ()) -> str:
        """Returns the diff. Undecodable bytes are kept as surrogate escapes."""
        return self._memo.ask(
            (old, new), ("diff", context, *paths), lambda: self._diff(old, new, context, paths), is_small
        )

    def _diff(self, old: str, new: str, context: int, paths: Sequence[str]) -> str:
        argv = [*self._argv, "diff-tree", "-r", "-p", "-M", f"-U{context}", *_DIFF_FORMAT, old, new, "--", *paths]
        with subprocess.Popen(
            argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=self._env, cwd=self.path
        ) as child:
            assert child.stdout is not None
            content = child.stdout.read(limits.DIFF_BYTES + 1)
            if len(content) > limits.DIFF_BYTES:
                child.kill()
                raise TooLarge(f"The diff is over {limits.DIFF_BYTES >> 20} MB. Split the PR, or review it by hand.")
        if child.returncode:
            raise PrjError(f"git cannot compare {old[:7]} with {new[:7]}. Delete mirror.git; it is fetched again.")
        return content.decode(errors="surrogateescape")

    def diff(self, old: str, new: str, *, context: int = 3) -> list[FileDiff]:
        files = parse_diff(self.diff_text(old, new, context=context))
        if len(files) > limits.CHANGED_FILES:
            raise TooLarge(
                f"{len(files)} files changed; the limit is {limits.CHANGED_FILES}. Split the PR, or review it by hand."
            )
        return files

    def with_files(self, revision: str, files: Mapping[str, bytes | None]) -> str:
        """The tree of `revision` with these files replaced, byte for byte, or removed (None). Modes are kept."""
        hashes = ((path, content and sha256(content).digest()) for path, content in files.items())
        return self._memo.ask([revision], ("with", *hashes), lambda: self._write_tree(revision, files), is_small)

    def _write_tree(self, revision: str, files: Mapping[str, bytes | None]) -> str:
        listing = _rows(self.run("ls-tree", "-z", revision, "--", *files)) if files else []
        modes = {row.partition("\t")[2]: row[:6] for row in listing}
        rows = []
        for path, content in files.items():
            blob = (
                "0" * 40 if content is None else self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
            )
            mode = "0" if content is None else "100755" if modes.get(path) == "100755" else "100644"
            rows.append(f"{mode} {blob}\t{path}\0")
        with tempfile.TemporaryDirectory(prefix="prj-index-") as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", revision, env=env)
            self.git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)), env=env)
            return self.git("write-tree", env=env)

    def commit(self, tree: str, parents: Sequence[str], message: str, *, author: str, date: str) -> str:
        """Makes a commit. The same arguments give the same commit, so a rerun after a crash pushes nothing new."""
        identity = {"NAME": author, "EMAIL": f"{author}@users.noreply.{self.repo.host}", "DATE": date}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        arguments = [word for parent in parents for word in ("-p", parent)]
        return self.git(
            "commit-tree", "--no-gpg-sign", tree, *arguments, stdin=message.encode(errors="replace"), env=env
        )

    def scratch_commit(self, revision: str, *parents: str) -> str:
        """Wraps a tree in a commit, which git needs for a merge. Repeating the call gives the same commit."""
        return self.commit(f"{revision}^{{tree}}", parents, "-", author="prj", date="@1 +0000")

    def keep(self, pr_number: int, commit: str) -> None:
        """Saves a commit of ours from garbage collection for as long as the PR is open."""
        with self.locked():
            self.git("update-ref", f"refs/prj/{pr_number}/{commit}", commit)

    def fetch(self, refs: Iterable[str]) -> None:
        """Fetches the refs. Ask for a PR as `refs/pull/N/head`, never by branch: a fork's branch may be called main."""
        with self.locked(), tempfile.NamedTemporaryFile("w", prefix="prj-refs-") as listing:
            listing.write("".join(f"+{ref}:{ref}\n" for ref in refs))
            listing.flush()
            # Tags in the history come along, for projects that take their version from them.
            options = ["--quiet", "--no-recurse-submodules", "--no-write-fetch-head", "--stdin"]
            done = self._remote("fetch", *options, self._url(self.repo.slug), stdin_file=Path(listing.name))
        if done.ok:
            return
        message = one_line(done.output or done.stopped)
        if free_megabytes(self.path) < 1:
            raise DiskFull
        if "couldn't find remote ref" in message:
            raise MissingRef(f"GitHub does not have this PR's commits ({message}). Ask its author to push again.")
        if any(phrase in message.lower() for phrase in _ACCESS_DENIED):
            raise Misconfigured(f"git cannot read {self.repo} ({message}). Check `gh auth status`.")
        raise Deferred(f"git could not fetch from {self.repo} ({message}). It will be tried again.")

    def fetch_anonymously(self, url: str, *arguments: str) -> Completed:
        """Fetches from another repository without the token, since a PR's tests could print whatever it could read."""
        options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"]
        argv = [*self._argv, "-c", "credential.helper=", "-c", "http.extraHeader=", "fetch", *options, url, *arguments]
        with self.locked():
            return run_bounded(argv, cwd=self.path, env=self._env | {"GIT_ASKPASS": ""}, timeout=_NETWORK_SECONDS)

    def remote_tip(self, slug: str, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        done = self._remote("ls-remote", self._url(slug), ref)
        if not done.ok:
            raise self._push_error(slug, done)
        return next((line.split("\t")[0] for line in done.output.splitlines() if line.endswith(f"\t{ref}")), None)

    def remote_branches(self, names: Iterable[str]) -> dict[str, str]:
        """Maps `refs/heads/NAME` to its tip, for each of these branches that exists on the remote."""
        refs = [f"refs/heads/{name}" for name in sorted(names)]
        done = self._remote("ls-remote", self._url(self.repo.slug), *refs)
        if not done.ok:
            raise Deferred(f"git could not reach {self.repo} ({one_line(done.output)}). It will be tried again.")
        rows = (line.partition("\t") for line in done.output.splitlines())
        return {ref: tip for tip, _, ref in rows if ref in refs}

    def remote_default_branch(self) -> str:
        done = self._remote("ls-remote", "--symref", self._url(self.repo.slug), "HEAD")
        if not (found := re.search(r"^ref: refs/heads/(\S+)", done.output, re.M)):
            raise Deferred(f"git could not read {self.repo} ({one_line(done.output)}). It will be tried again.")
        return found[1]

    def push(self, slug: str, commit: str, branch: str) -> None:
        """Never force-pushes."""
        options = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
        done = self._remote("push", *options, self._url(slug), f"{commit}:refs/heads/{branch}")
        if not done.ok:
            raise self._push_error(slug, done)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Takes the lock for writing refs. Any git lock file found then was left by a dead process, and is removed."""
        unfinished = self.path / "prj-unfinished"
        with locks.hold(self._workspace.locks / "mirror.lock", wait_seconds=_NETWORK_SECONDS, what="the mirror"):
            if unfinished.exists():
                for leftover in self.path.rglob("*.lock"):
                    leftover.unlink(missing_ok=True)
            unfinished.touch()
            yield
            unfinished.unlink()

    def _url(self, slug: str) -> str:
        return f"https://{self.repo.host}/{slug}.git"

    def _push_error(self, slug: str, done: Completed) -> PrjError:
        message = one_line(done.output or done.stopped)
        if "to create or update workflow" in done.output:
            return WorkflowRefused(
                f"{slug} refused a push that holds a workflow file. Give the token the workflow scope."
            )
        refusals = (*_ACCESS_DENIED, "rejected]", "not found", "does not appear to be a git repository")
        if any(phrase in done.output.lower() for phrase in refusals):
            return PushRefused(f"{slug} refused the push: {message}")
        return Deferred(f"git could not reach {slug} ({message}). It will be tried again.")

    def _remote(self, *arguments: str, stdin_file: Path | None = None) -> Completed:
        # gh's login goes first, so that pushes come from the same account as comments.
        key = f"credential.https://{self.repo.host}.helper"
        gh = shutil.which("gh")
        helper = ["-c", f"{key}=", "-c", f"{key}=!{shlex.quote(gh)} auth git-credential"] if gh else []
        argv = [*self._argv, *helper, *arguments]
        return run_bounded(argv, cwd=self.path, env=self._env, timeout=_NETWORK_SECONDS, stdin_file=stdin_file)

    def _create(self, program: str) -> None:
        with locks.hold(self._workspace.locks / "mirror.lock", wait_seconds=_NETWORK_SECONDS, what="the mirror"):
            if self.path.is_dir():
                return
            staged = self.path.with_name("mirror.new")
            shutil.rmtree(staged, ignore_errors=True)
            done = subprocess.run(
                [program, "init", "--quiet", "--bare", "--template=", str(staged)], env=self._env, capture_output=True
            )
            if done.returncode:
                raise Deferred(f"git could not create the mirror: {one_line(done.stderr.decode(errors='replace'))}")
            # A dry run works in a mirror of its own, which borrows what the real one has already fetched.
            real = self._workspace.tree / self.path.name
            if real != self.path and real.is_dir():
                (staged / "objects/info/alternates").write_text(f"{real / 'objects'}\n")
            staged.rename(self.path)


def _rows(done: subprocess.CompletedProcess[bytes]) -> list[str]:
    """Splits the output of a command that was given -z."""
    return os.fsdecode(done.stdout).split("\0")[:-1]
