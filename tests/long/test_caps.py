"""The caps on a whole run. Every program here is bounded, so that a cap that fails to hold harms nothing."""

import os
import shlex
import sys
import textwrap

import pytest

from prj_core.config import Config
from prj_core.config.values import repo
from prj_core.errors import DiskFull, DiskRanLow
from prj_core.git import worktree_restore
from prj_core.git.worktrees import empty_worktree
from prj_core.sandbox import cgroup, disk, memory, process_tree
from prj_core.sandbox.caps import why_stopped
from prj_core.sandbox.sandbox import Sandbox
from prj_core.workspace import Workspace
from support import tools
from support.processes import running_with
from support.projects import feature

pytestmark = [
    pytest.mark.on_disk,
    pytest.mark.skipif(sys.platform != "linux", reason="these programs use memfd, setsid and /dev/shm"),
]
CONFIG = Config(repo("a/b"), test_memory_mb=96, test_processes=24, test_disk_mb=16, test_timeout_seconds=60)
HEADER = "import mmap, os, subprocess, tempfile, threading, time\nMB = 1 << 20\n"
WAIT = "\ntime.sleep(120)"


def python(code):
    return f"python3 -c {shlex.quote(HEADER + textwrap.dedent(code))}"


def fills(name):
    return f"for _ in range(120): {name}.write(b'x' * MB)"


@pytest.fixture
def run(tmp_path):
    def run(command, sandbox="bubblewrap", before=lambda worktree: None, **settings):
        if sandbox == "bubblewrap":
            tools.need_bubblewrap()
        workspace = Workspace.at(tmp_path)
        with empty_worktree(workspace) as worktree:
            worktree.cache.mkdir()
            before(worktree)
            return Sandbox(CONFIG._replace(sandbox=sandbox, **settings), workspace).run(worktree, command)

    return run


SMALL_HOG = python("kept = b'x' * (40 * MB)" + WAIT)
FOUR_SMALL_HOGS = f"for n in 1 2 3 4; do {SMALL_HOG} & done; wait"
MANY_SLEEPERS = "for n in $(seq 40); do (setsid sleep 120 &); done; sleep 120"
TOO_MUCH = {
    "four processes": ("memory", FOUR_SMALL_HOGS),
    "a shared mapping": ("memory", python(f"shared = mmap.mmap(-1, 120 * MB)\n{fills('shared')}{WAIT}")),
    "a memfd": (
        "memory",
        python(f"file = open(__import__('ctypes').CDLL(None).memfd_create(b'm', 0), 'wb')\n{fills('file')}{WAIT}"),
    ),
    "a closed file in /dev/shm": ("memory", "head -c 120M /dev/zero >/dev/shm/big; sleep 120"),
    "a file in the root tmpfs": ("memory", "head -c 120M /dev/zero >/big; sleep 120"),
    "with its output closed": ("memory", f"exec >&- 2>&-; {FOUR_SMALL_HOGS}"),
    "daemons": ("processes", MANY_SLEEPERS),
    "a little in each folder": (
        "disk",
        "for at in . ~ /tmp $PRJ_CACHE; do head -c 5M /dev/zero >$at/f; done; sleep 120",
    ),
    "a deleted file": ("disk", python(f"file = tempfile.TemporaryFile()\nfile.write(b'x' * 20 * MB){WAIT}")),
    "empty files": ("disk", "seq 5000 | xargs touch"),
    "and then it exits": ("disk", "head -c 20M /dev/zero >big"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_run_that_passes_a_cap_is_stopped(run, name):
    cap, command = TOO_MUCH[name]
    done = run(command)
    assert (done.stopped, done.ok) == (cap, False), done.output
    assert f"(prj_test_{cap}" in why_stopped(done.stopped, CONFIG)


def test_a_run_that_prints_too_much_is_stopped(run):
    assert run("head -c 300M /dev/zero").stopped == "output"


WITHIN = {
    "threads": "for _ in range(60): threading.Thread(target=time.sleep, args=[0.5]).start()",
    "forks that share pages": "kept = b'x' * (50 * MB)\nos.fork(); os.fork(); time.sleep(0.5)",
    "many short children": "kept = b'x' * (60 * MB)\nfor _ in range(150): subprocess.run('true')",
    "address space that is never used": "kept = mmap.mmap(-1, 1000 * MB, mmap.MAP_PRIVATE); time.sleep(0.3)",
    "a mapped file in /dev/shm": """
        file = open('/dev/shm/f', 'w+b'); file.truncate(60 * MB); shared = mmap.mmap(file.fileno(), 0)
        for _ in range(60): shared.write(b'x' * MB)
        time.sleep(0.5)""",
    "links to one file": "open('f', 'wb').write(b'x' * 10 * MB); os.link('f', 'g'); os.symlink('/usr', 'h')",
}


@pytest.mark.parametrize("name", WITHIN)
def test_what_only_looks_large_is_left_to_run(run, name):
    done = run(python(WITHIN[name]), test_disk_mb=40 if "shm" in name else 16)
    assert done.ok, done


def test_the_files_that_a_run_is_given_do_not_count(run):
    def give(worktree):
        (worktree.cache / "library").write_bytes(bytes(20 << 20))
        worktree_restore.record(worktree.folder, ["cache/library"], {"cache/library": ""})

    assert run("cat $PRJ_CACHE/library >/dev/null", before=give).ok


@pytest.mark.parametrize("has_proc", [True, False], ids=["proc", "ps"])
def test_without_a_process_namespace_daemons_are_still_counted_and_killed(run, monkeypatch, has_proc):
    monkeypatch.setattr(process_tree, "HAS_PROC", has_proc)
    monkeypatch.setattr(memory, "HAS_PROC", has_proc)
    duration = f"119.{os.getpid()}"
    assert run(MANY_SLEEPERS.replace("120", duration), "none", test_memory_mb=1000).stopped == "processes"
    assert run(f"(setsid sh -c 'touch up; exec sleep {duration}' &); until [ -e up ]; do :; done", "none").ok
    assert not running_with("sleep", duration)
    assert run(FOUR_SMALL_HOGS, "none").stopped == "memory"


def small_disk(monkeypatch, size, used):
    monkeypatch.setattr(disk, "free_space", lambda folder: disk.Space(size - used(folder), 10**6))


def test_a_run_is_stopped_short_of_a_full_disk_whatever_its_cap(run, monkeypatch):
    small_disk(monkeypatch, 8 << 20, lambda folder: sum(each.stat().st_size for each in folder.glob("code/*")))
    done = run("head -c 20M /dev/zero >big; sleep 120", "none", test_disk_mb=10_000)
    assert done.stopped == "disk"


def test_a_disk_that_something_else_fills_is_not_held_against_the_run(run, monkeypatch):
    small_disk(monkeypatch, 8 << 20, lambda folder: 7 << 20 if (folder / "code/begun").exists() else 0)
    assert run("touch begun", "none").ok
    with pytest.raises(DiskRanLow):
        run("touch begun; false", "none")
    monkeypatch.setattr(disk, "_GRACE_SECONDS", 0)
    with pytest.raises(DiskRanLow):
        run("touch begun; sleep 120", "none")
    small_disk(monkeypatch, 1000, lambda folder: 0)
    with pytest.raises(DiskFull):
        run(":", "none")


def test_only_a_subtree_that_is_marked_as_ours_gets_a_cgroup(run, monkeypatch, tmp_path):
    """Plain folders stand in for the kernel's, so this shows what we write and read, and not what the kernel does."""
    (unit := tmp_path / "cgroup/prj.service").mkdir(parents=True)
    monkeypatch.setattr(cgroup, "MOUNT", unit.parent)
    monkeypatch.setattr(cgroup, "read_proc", lambda pid, name: b"0::/prj.service/main\n")
    assert run(":", "none").ok and not os.listdir(unit)

    os.setxattr(unit, "user.delegate", b"1")
    done = run(f"cd {shlex.quote(str(unit))}/prj-run-* && printf 'max 9\\noom 1\\n' >memory.events", "none")

    (made,) = unit.glob("prj-run-*")
    written = [(made / name).read_text().strip() for name in ("memory.max", "cgroup.procs", "cgroup.kill")]
    assert (done.stopped, written) == ("memory", [str(96 << 20), "0", "1"])


def test_each_pr_that_passes_a_cap_is_told_which_and_holds_up_no_other(make_bench):
    tools.need_bubblewrap()
    bench = make_bench(test_memory_mb=96, test_processes=24, test_disk_mb=16)

    def pull_that_runs(name, command):
        test = f"import os, unittest\nclass T(unittest.TestCase):\n    def test_{name}(self):\n        os.system({command!r})\n"
        return bench.github.open_pull(f"Test {name}", {f"tests/test_{name}.py": test})

    commands = {"memory": FOUR_SMALL_HOGS, "processes": MANY_SLEEPERS, "disk": "head -c 20M /dev/zero >big"}
    pulls = {cap: pull_that_runs(cap, command) for cap, command in commands.items()}
    fine = bench.github.open_pull("Fine", feature("fine"))

    bench.drain()

    assert bench.verdict(fine) == "ready-to-merge"
    for cap, pull in pulls.items():
        assert bench.verdict(pull) in ("request-changes", "please-advise")
        assert f"prj_test_{cap}" in "".join(comment.body for comment in bench.our_comments(pull)).replace("\\", "")
