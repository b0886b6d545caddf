"""Linux: an empty root, with the system and the toolchains mounted read-only."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from .worktree import Worktree

INSIDE = Worktree(Path("/prj"))
RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_RUNNER = "1001"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_PROCESSORS = "/sys/devices/system/cpu/possible"  # programs built with tcmalloc, such as MongoDB, abort without it
# Only the entries in _ETC are mounted: these folders hold package managers' tokens and, for root, password hashes.
SETTINGS_FOLDERS = (
    Path("/etc"),
    *(path for path in map(Path, ("/usr/etc", "/usr/local/etc")) if path == path.resolve()),
)
_ETC = (
    *("ld.so.*", "alternatives", "passwd", "group", "nsswitch.conf", "hosts", "resolv.conf", "localtime", "os-release"),
    *("ssl/certs", "ssl/openssl.cnf", "ssl/cert.pem", "pki/tls/certs", "pki/ca-trust", "python3*", "java*"),
    *("mime.types", "protocols", "services", "fonts", "timezone", "maven/m2.conf", "maven/logging", "php"),
)


def remedy() -> list[str]:
    """Returns commands that make bubblewrap usable, if known. Ubuntu 24.04 requires an AppArmor profile for it."""
    install = [] if shutil.which("bwrap") or not shutil.which("apt-get") else ["sudo apt-get install bubblewrap"]
    if not (RESTRICTION.is_file() and RESTRICTION.read_text().strip() == "1"):
        return install
    return [
        *install,
        "sudo apt-get install apparmor-profiles",
        "sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/",
        "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict",
    ]


def mount_points(readable: Iterable[Path], private: Sequence[Path]) -> list[Path]:
    """Returns the fewest mounts that expose `readable`, which must be sorted so that parents come first."""
    settings = [path for folder in SETTINGS_FOLDERS for pattern in _ETC for path in folder.glob(pattern)]
    shown: list[Path] = []
    for path in (path for path in readable if not any(map(path.is_relative_to, settings))):  # as in /etc/alternatives
        holders = [holder for holder in (*map(Path, _SYSTEM), *shown) if path.is_relative_to(holder)]
        if not holders or any(path.is_relative_to(each) and each.is_relative_to(holders[-1]) for each in private):
            shown.append(path)
    return [*shown, *settings]


def inside(repository: str) -> Worktree:
    """Where commands find a worktree. As in CI, the code's folder is named for its repository: some tests rely on that."""
    return INSIDE._replace(code_folder=f"code/{repository}")


def wrapper(
    worktree: Worktree, code: Path, shown: Sequence[Path], private: Sequence[Path], *, network: bool
) -> list[str]:
    argv = [*base_command(), *(["--share-net"] if network else []), "--bind", str(worktree.tmp), "/tmp"]
    # Mount in order of depth: a private folder is masked inside a visible one, and may itself hold a toolchain.
    holders = {*shown, *map(Path, _SYSTEM)}
    # A link cannot be mounted over, so a path that is visible already is left alone.
    tools = {
        Path(inside): path
        for each in worktree.prefixes
        for path, inside in each.mounts
        if holders.isdisjoint((Path(inside), *Path(inside).parents))
    }
    masked = [path for path in private if not (holders | tools.keys()).isdisjoint((path, *path.parents))]
    mounts = [(path, ["--ro-bind-try", str(path), str(path)]) for path in shown]
    mounts += [(inside, ["--ro-bind-try", path, str(inside)]) for inside, path in tools.items()]
    mounts += [(path, ["--tmpfs", str(path)]) for path in masked]
    argv += [word for _, words in sorted(mounts, key=lambda mount: len(mount[0].parts)) for word in words]
    argv += _for_services(worktree) if worktree.services else []
    argv += ["--bind", str(worktree.code), str(code), "--bind", str(worktree.home), str(INSIDE.home)]
    return [*argv, "--bind-try", str(worktree.cache), str(INSIDE.cache), "--chdir", str(code)]


def _for_services(worktree: Worktree) -> list[str]:
    """Adds the servers' host names, and runs as a `runner` user, since PostgreSQL refuses root and unlisted users."""
    names = ["localhost", os.uname().nodename, *(host for each in worktree.services for host in each.hosts)]
    files = {
        "hosts": f"127.0.0.1 {' '.join(names)}\n",
        "passwd": f"root:x:0:0::/root:/bin/sh\nrunner:x:{_RUNNER}:{_RUNNER}::{INSIDE.home}:/bin/sh\n",
        "group": f"root:x:0:\nrunner:x:{_RUNNER}:\n",
    }
    argv = ["--unshare-user", "--uid", _RUNNER, "--gid", _RUNNER, "--dir", "/run", "--symlink", "/run", "/var/run"]
    for name, text in files.items():
        (worktree.folder / name).write_text(text)
        argv += ["--ro-bind", str(worktree.folder / name), f"/etc/{name}"]
    return argv


def base_command() -> list[str]:
    argv = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    for path in (*_SYSTEM, _PROCESSORS):
        argv += ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind-try", path, path]
    # Run by root, the code would otherwise be allowed to write the kernel's settings.
    return [*argv, "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
