"""The manual's script for ssh, against a real sshd that sees none of the operator's files."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from prj_core.git.worktrees import empty_worktree
from prj_core.languages.behaviour import NO_PYTHON
from prj_core.languages.registry import ECOSYSTEMS
from support import tools
from support.processes import running_with, wait_until
from support.projects import BREAKS_ADD, PROJECT, feature

PAGE = (tools.SKILLS / "pr-jangler/references/other-machines.md").read_text()
SSH = (tools.TOOLS / "ssh").resolve()
NEEDS_A_CLEAN_SERVER = """\
import socket
import unittest


class ServerTest(unittest.TestCase):
    def test_nothing_is_stored_yet(self):
        with socket.create_connection(("localhost", 11211)) as server:
            server.send(b"add key 0 0 1\\r\\n1\\r\\n")
            self.assertEqual(server.recv(99), b"STORED\\r\\n")
"""


@pytest.fixture
def workers(tmp_path):
    """Returns what points a bench at them. sshd serves each connection on a pipe, so it needs no port."""
    tools.need_bubblewrap()
    (SSH / "bin/sshd").exists() or tools.missing("conda-forge's openssh")
    (folder := tmp_path / "workers").mkdir()
    subprocess.run([SSH / "bin/ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    (folder / "passwd").write_text("tester:x:1234:1234::/home/tester:/bin/sh\n")
    (folder / "sshd_config").write_text(
        f"HostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\nStrictModes no\nSetEnv PATH={SSH}/bin:/usr/bin:/bin\n"
    )
    shown = [
        word
        for path in ("/usr", "/bin", "/lib", "/lib64", "/etc", SSH, folder)
        for word in ("--ro-bind-try", path, path)
    ]
    machine = [
        *(
            "bwrap",
            "--unshare-user",
            "--unshare-net",
            "--uid",
            1234,
            "--gid",
            1234,
            "--bind",
            "/proc",
            "/proc",
            "--dev",
            "/dev",
        ),
        *(
            "--dir",
            "/tmp",
            *shown,
            "--ro-bind",
            folder / "passwd",
            "/etc/passwd",
            "--bind",
            folder / "%h",
            "/home/tester",
        ),
        *(SSH / "bin/sshd", "-i", "-f", folder / "sshd_config"),
    ]
    (folder / "ssh_config").write_text(
        f"ProxyCommand {shlex.join(map(str, machine))}\nUser tester\nIdentityFile {folder}/key\nIdentitiesOnly yes\n"
        "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\nKexAlgorithms curve25519-sha256\n"
    )
    for name in ("worker1", "worker2", "bin"):
        (folder / name).mkdir()
    (folder / "bin/ssh").write_text(f'#!/bin/sh\nexec {SSH}/bin/ssh -F {folder}/ssh_config "$@"\n')
    (folder / "bin/ssh").chmod(0o755)
    (folder / "bin/rsync").symlink_to(SSH / "bin/rsync")

    def attach(bench):
        (bench.root / "on-worker.sh").write_text(re.search(r"```bash\n(.*?)```", PAGE, re.S)[1])
        bench.configure(sandbox=re.search(r'prj_sandbox = "(.*)"', PAGE)[1])
        bench.env["PATH"] = os.pathsep.join([str(folder / "bin"), bench.env["PATH"]])
        return folder

    return attach


def test_prs_are_tested_on_a_worker_with_its_own_server(make_bench, workers):
    Path("/usr/bin/memcached").exists() or tools.missing("memcached")
    project = PROJECT | {"tests/test_server.py": NEEDS_A_CLEAN_SERVER}
    bench = make_bench(project=project, services=["memcached"], in_process=True)
    folder = workers(bench)
    pulls = [
        bench.github.open_pull("Change", files, fork=True, author="stranger") for files in (feature("fine"), BREAKS_ADD)
    ]

    bench.drain()

    assert list(map(bench.verdict, pulls)) == ["ready-to-merge", "request-changes"], bench.state().get("alerts")
    assert bench.artifact(pulls[0], "review.md")["tests"]["passed"] == 3
    assert (folder / "worker1/pr-jangler/0/code/calc.py").exists()


def test_a_second_run_goes_to_the_second_worker_and_ends_there_at_its_time_limit(bench, workers):
    folder, seconds = workers(bench), f"119.{os.getpid()}"
    with bench.context() as ctx, empty_worktree(ctx.workspace), empty_worktree(ctx.workspace) as second:
        started = folder / "worker2/pr-jangler/1/code/started"
        for limit in (1, 4, 16, 64):  # a loaded machine takes longer to get there
            assert ctx.suites.sandbox.run(second, f"touch started; sleep {seconds}", timeout=limit).stopped == "timeout"
            if started.exists():
                break
        assert started.exists()
    wait_until(lambda: not running_with("sleep", seconds))


def test_a_tool_can_keep_a_cache_under_a_prefix_that_does_not_mount_ours(bench):
    tools.need_bubblewrap()
    bench.configure(
        sandbox="bwrap --unshare-all --ro-bind / / --tmpfs /tmp --bind {worktree} /tmp/work --chdir /tmp/work"
    )
    with bench.context() as ctx, empty_worktree(ctx.workspace) as worktree:
        done = ctx.suites.sandbox.run(worktree, 'mkdir "$PRJ_CACHE/check-cache"')
    assert done.ok, done.output


@pytest.mark.parametrize(("language", "exit_code"), [("python", NO_PYTHON), ("node", 0)])
def test_a_search_says_so_if_an_image_has_only_a_python_that_is_too_old_for_it(language, exit_code):
    (folder := tools.TOOLS / "python38/bin").is_dir() or tools.missing(folder)
    script = ECOSYSTEMS[language].probe.find_python()
    assert subprocess.run(["/bin/sh", "-c", script], env={"PATH": str(folder)}).returncode == exit_code
