"""A real cron daemon, and the systemd and GitHub Actions files under their own checkers."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from prj_core.workspace import TREE, Workspace
from prj_orchestrator.scheduler.actions_cache import trim
from support import installs, tools
from support.actions import Runner
from support.claims import buggy_pull, fixes_for
from support.installers import commit_all, copy_of_repository, install, installed
from support.installs import assert_gives_a_verdict, run_in

# In namespaces of its own, so this machine's crontabs are neither read nor written. All ends when stdin closes.
PRIVATE_CRON = """set -e
for folder in /var/spool/cron /etc/cron.d /run; do mount -t tmpfs -o mode=755 none $folder; done
[ ! -e /etc/crontab ] || mount --bind /dev/null /etc/crontab
install -d -m 1730 -g crontab /var/spool/cron/crontabs
setpriv --reuid "$1" --regid "$2" --clear-groups sh -c "$3"
"$4" -f &
read -r _ || true
"""


def in_an_awkward_folder(bench):
    bench.root = bench.root.rename(bench.root.with_name("100% $HOME's"))
    bench.tree = bench.root / TREE


def test_a_real_cron_daemon_runs_the_line_that_setup_installs(bench):
    cron = shutil.which("cron", path="/usr/sbin") or tools.missing("cron")
    as_root = ["sudo", "-n"] if os.geteuid() else []
    unshare = [*as_root, tools.need("unshare"), "--mount", "--net", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        tools.missing("the right to make a mount namespace")
    in_an_awkward_folder(bench)
    installs.give_cron_the_token(bench)
    bench.run("setup", "--copy-skill", "all")
    script = bench.root / ".claude/skills/prj-setup/scripts/run.py"
    variables = [f"{name}={value}" for name, value in bench.env.items()]
    setup = shlex.join(
        ["env", "-i", *variables, sys.executable, str(script), "--publish", "--install-cron", "--every=1"]
    )

    def wait_for_cron():
        argv = [*unshare, "sh", "-c", PRIVATE_CRON, "sh", str(os.getuid()), str(os.getgid()), setup, cron]
        with subprocess.Popen(argv, cwd=bench.root, stdin=subprocess.PIPE) as daemon:
            deadline = time.monotonic() + 180
            while daemon.poll() is None and time.monotonic() < deadline and not bench.log("heartbeat"):
                time.sleep(0.5)  # a drain logs "heartbeat" when nothing more is due

    assert_gives_a_verdict(bench, wait_for_cron)


def test_the_systemd_units_verify_and_their_command_gives_a_verdict(bench):
    in_an_awkward_folder(bench)
    setup = bench.run("setup", "--publish", "--write-systemd", "--every", 15)
    service, timer = map(Path, setup["schedule_files"])
    assert timer == bench.folder / "home/.config/systemd/user" / setup["timer"]
    assert install(bench, installed("systemd-analyze"), "verify", "--man=no", service, timer) == ""

    def words(key):
        lines = re.findall(rf"^{key}=(.*)", service.read_text(), re.M)
        return [word.replace("%%", "%").replace("$$", "$") for line in lines for word in shlex.split(line)]

    secrets = installs.give_cron_the_token(bench)
    assert words("EnvironmentFile") == [f"-{secrets}"]
    argv = ["env", "-i", *words("Environment"), *shlex.split(secrets.read_text()), *words("ExecStart")]
    assert_gives_a_verdict(bench, lambda: run_in(bench, *argv, cwd="/"))


def test_the_workflow_installs_a_pinned_release_and_keeps_its_queue_and_environments(bench, github, registry):
    source = copy_of_repository(bench)
    install(bench, "git", "tag", "v1", cwd=source)
    setup = bench.run("setup", "--publish", "--write-actions", "--release", f"{source.as_uri()}@v1")
    assert setup["release"] == f"git+{source.as_uri()}@{install(bench, 'git', 'rev-parse', 'v1', cwd=source).strip()}"
    registry.attach(bench)
    for with_a_login in (".m2", ".gradle", ".composer"):  # no environment is kept where there is one
        shutil.rmtree(Path(bench.env["HOME"], with_a_login))
    commit_all(bench, bench.root)
    committed = install(bench, "git", "ls-files").split()
    assert committed == [setup["workflow"], "_bmad/config.toml", "_bmad/custom/config.toml"]
    assert install(bench, installed("actionlint"), setup["workflow"]) == ""

    runner = Runner(bench, bench.root / setup["workflow"])
    writes = {
        name: [key for key, level in job["permissions"].items() if level == "write"]
        for name, job in runner.jobs.items()
    }
    assert writes == {"heartbeat": ["contents", "pull-requests"], "tidy": ["actions"]}
    github.is_private = github.is_in_organization = True
    github.private_members = {"quiet"}
    github.commit({"requirements.txt": "helper==1.0.0\n"})
    github.open_issue(90, "The mean is slow", "Very.")
    buggy = buggy_pull(github, "one", reporter="quiet", body="Fixes #90")
    github.check(buggy, "lint", "SUCCESS")
    github.check(buggy, "deploy", "SUCCESS", is_status=True)

    def run_on_a_new_machine():
        steps = runner.run("heartbeat")
        assert not json.loads((runner.checkout / TREE / "state.json").read_text()).get("alerts")
        return [steps[name]["outcome"] == "success" for name in ("restore", "save")]

    assert run_on_a_new_machine() == [True, True]
    assert [fix.head_repo for fix in fixes_for(github, buggy)] == [github.repo]
    run_on_a_new_machine()  # sees its own fix PR
    writes, downloads = len(bench.api.writes), len(registry.requests)
    assert run_on_a_new_machine() == [False, False] and len(bench.api.writes) == writes
    assert_gives_a_verdict(bench, run_on_a_new_machine)
    assert len(registry.requests) == downloads
    assert len([each for each in github.caches if each["key"].startswith("prj-environments-")]) == 1

    others = [
        {"id": 98, "key": "pip-linux", "ref": runner.REF},
        {"id": 99, "key": "pr-jangler-9", "ref": "refs/pull/1/merge"},
    ]
    github.caches += others
    due = [github.caches[0], github.caches[-3], *others]
    runner.run("tidy")
    assert github.caches == due

    github.caches.clear()
    writes = len(bench.api.writes)
    assert run_on_a_new_machine() == [True, True]
    # A comment quotes the new test run, whose timings may differ, so it may be edited in place.
    assert {call.method for call in bench.api.writes[writes:]} <= {"PATCH"}


def test_the_actions_cache_keeps_what_was_used_last_and_nothing_that_took_a_login(tmp_path, monkeypatch):
    workspace = Workspace.at(tmp_path)
    for age, name in enumerate(["environments/base-new", "toolchains/nodejs-22", "environments/base-old"]):
        (folder := workspace.tree / name).mkdir(parents=True)
        (folder / "used").write_bytes(bytes(1000))
        for path in (folder / "used", folder):
            os.utime(path, (9000 - age, 9000 - age))

    def kept():
        return sorted(path.name for path in workspace.tree.glob("*/*"))

    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    assert trim(workspace) != trim(workspace, 2500) == trim(workspace)
    assert kept() == ["base-new", "nodejs-22"]
    os.environ["UV_INDEX_CORP_PASSWORD"] = "a-password"
    assert trim(workspace) and kept() == ["nodejs-22"]
