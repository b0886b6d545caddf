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

from prj_core.workspace import TREE
from support import installs, tools
from support.claims import buggy_pull, fixes_for
from support.installers import commit_all, install, installed
from support.installs import assert_gives_a_verdict, run_in
from support.standin.tokens import ACTIONS, Token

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


def test_the_workflow_passes_actionlint_works_with_its_own_permissions_and_losing_its_cache_repeats_no_comment(
    bench, github
):
    workflow = bench.root / bench.run("setup", "--publish", "--write-actions")["workflow"]
    commit_all(bench, bench.root)
    assert install(bench, installed("actionlint"), workflow) == ""
    assert re.findall(r"(\S+): write", workflow.read_text()) == ["contents", "pull-requests"]

    declared = dict(re.findall(r"^ +([a-z-]+): (read|write)\b", workflow.read_text(), re.M))
    github.is_private = github.is_in_organization = True
    github.use_token(Token(ACTIONS, permissions=declared))
    github.private_members = {"quiet"}
    github.open_issue(90, "The mean is slow", "Very.")
    buggy = buggy_pull(github, "one", reporter="quiet", body="Fixes #90")
    github.check(buggy, "lint", "SUCCESS")
    github.check(buggy, "deploy", "SUCCESS", is_status=True)
    steps = [line for line in re.findall(r"^ +run: (.*)", workflow.read_text(), re.M) if line != "|"]
    path = f"{Path(sys.executable).parent}:{bench.env['PATH']}"

    def run_on_a_new_machine(name, cache=None):
        install(bench, "git", "clone", "-q", bench.root, machine := bench.folder / name)
        if cache:
            shutil.copytree(cache, machine / TREE)
        done = run_in(bench, "sh", "-ec", "\n".join(steps), cwd=machine, env={"PATH": path})
        assert (done["status"], done["failed"]) == ("ok", 0)
        return done["actions"]

    assert_gives_a_verdict(bench, lambda: run_on_a_new_machine("first"))
    assert [fix.head_repo for fix in fixes_for(github, buggy)] == [github.repo]
    assert not json.loads((bench.folder / "first" / TREE / "state.json").read_text()).get("alerts")
    writes = len(bench.api.writes)
    assert run_on_a_new_machine("restored", bench.folder / "first" / TREE) == 1  # the sweep
    assert len(bench.api.writes) == writes
    assert run_on_a_new_machine("lost") > 1
    # The comment quotes the new test run, whose timings may differ, so it may be edited in place.
    assert [call.method for call in bench.api.writes[writes:]] in ([], ["PATCH"])
