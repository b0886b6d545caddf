"""The release that a GitHub Actions workflow installs: a git address and a commit, since no package index has one."""

from __future__ import annotations

import json
import os
import re
import subprocess
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from prj_core import pack
from prj_core.errors import BadArgs

_COMMIT = re.compile(r"[0-9a-f]{40}")
_PLAIN_URL = re.compile(r"(?:https|file)://[\w.:/~%+-]+", re.ASCII)  # it goes into a shell line and into YAML
_REMEDY = "Name one that the workflow can fetch: --release https://HOST/OWNER/pr-jangler@TAG, or @COMMIT in full."


def pinned_release(given: str, earlier_workflow: str) -> str:
    """Returns a pip URL for the given release, else for this copy, else the URL that the workflow already has."""
    if given:
        url, _, ref = given.removeprefix("git+").rpartition("@")
        url = _anonymous(url)
        if not _PLAIN_URL.fullmatch(url):
            raise BadArgs(f"--release is not a git address with a tag or a commit. {_REMEDY}")
        return f"git+{url}@{ref if _COMMIT.fullmatch(ref) else _commit_of_tag(url, ref)}"
    url, commit = _origin()
    if _PLAIN_URL.fullmatch(url := _anonymous(url)) and url.startswith("https:") and _COMMIT.fullmatch(commit):
        return f"git+{url}@{commit}"
    if earlier := re.search(r'pip" install .*"(git\+\S+@\w+)"', earlier_workflow):
        return earlier[1]
    raise BadArgs(f"This copy of PR Jangler was not installed from a commit that is on a git server. {_REMEDY}")


def _origin() -> tuple[str, str]:
    """Where this copy came from, by the installer's record (PEP 610), or else by the clone that it runs in."""
    home = pack.CORE.parents[3]  # site-packages, or a clone's root
    installed = next(iter(metadata.distributions(name="pr-jangler", path=[str(home)])), None)
    record = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    url, commit = record.get("url", home.as_uri()), record.get("vcs_info", {}).get("commit_id", "")
    if not url.startswith("file:"):
        return url, commit
    clone = Path(unquote(urlsplit(url).path))
    # A copied pack may lie inside the user's own repository, which is not where it came from.
    if not ((clone / ".git").exists() and (clone / "skills" / pack.ORCHESTRATOR).is_dir()):
        return "", ""
    commit = commit or _git(clone, "rev-parse", "HEAD")
    is_pushed = _git(clone, "for-each-ref", "--contains", commit, "refs/remotes/origin")
    return _git(clone, "remote", "get-url", "origin"), commit if is_pushed else ""


def _anonymous(url: str) -> str:
    """Converts the URL to https with no login, since the workflow is committed and its runner has no SSH key."""
    return re.sub(r"^(?:https://[^/]*@|ssh://(?:[^/]*@)?)([^/]+)/|^[\w.-]+@([\w.-]+):", r"https://\1\2/", url)


def _commit_of_tag(url: str, tag: str) -> str:
    """Resolves the tag. We pin its commit, since a tag can be moved and the workflow's token can write."""
    listed = _git(Path("/"), "ls-remote", "--tags", url, f"refs/tags/{tag}", f"refs/tags/{tag}^{{}}").split()
    commits = dict(zip(listed[1::2], listed[::2], strict=True))
    if not (commit := commits.get(f"refs/tags/{tag}^{{}}") or commits.get(f"refs/tags/{tag}")):
        raise BadArgs(f"{url} cannot be read, or has no tag {tag!r}. {_REMEDY}")
    return commit


def _git(folder: Path, *words: str) -> str:
    """Runs git and returns its output, or "" on failure."""
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    return subprocess.run(["git", "-C", str(folder), *words], capture_output=True, text=True, env=env).stdout.strip()
