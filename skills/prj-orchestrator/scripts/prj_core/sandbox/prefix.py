"""Sandboxing through a command prefix that the operator supplies, such as one for a container or another host."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence

from .worktree import Worktree

CACHE_TOKEN, NETWORK_TOKEN = "{cache}", "{network}"
# What docker, podman and ssh need to start. The script drops all but HOME again.
HOST_VARIABLES = ("HOME", "DOCKER_HOST", "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK")
LANDMARK = ".prj-cache"


def wrapper(words: Sequence[str], worktree: Worktree, *, network: bool) -> list[str]:
    values = {"{worktree}": worktree.code, NETWORK_TOKEN: "bridge" if network else "none", CACHE_TOKEN: worktree.cache}
    return [re.sub("|".join(map(re.escape, values)), lambda token: str(values[token[0]]), word) for word in words]


def host_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in HOST_VARIABLES if name in os.environ}


def find_cache(words: Sequence[str]) -> str:
    """A shell line that looks for the cache at each path in the prefix, since it may be mounted under another name."""
    paths = [path for word in words for path in re.findall(r"(?:^|[:=])(/[^:,]+)", word)]
    return (
        f'for place in {shlex.join(paths)} "$PRJ_CACHE"; do '
        f'[ ! -e "$place/{LANDMARK}" ] || {{ PRJ_CACHE=$place; break; }}; done'
    )
