"""What a PR's code can see and do. Each probe is a test in the PR, which passes only if the sandbox holds."""

import socket
import textwrap
from dataclasses import replace

import pytest

from prj_core.config import Config
from prj_core.config.values import repo
from prj_core.errors import NotAllowed
from prj_core.git.worktrees import empty_worktree
from prj_core.model.recipes import Runner
from prj_core.sandbox import bubblewrap
from prj_core.sandbox.sandbox import Sandbox
from prj_core.testing.requests import Origin, RunRequest
from prj_core.workspace import Workspace
from support import tools
from support.projects import feature


def probe(body):
    header = "import os, socket, sys, unittest\n\nclass Probe(unittest.TestCase):\n    def test_probe(self):\n"
    return {"tests/test_probe.py": header + textwrap.indent(textwrap.dedent(body), " " * 8)}


def test_a_prs_tests_find_no_token_home_state_mirror_or_network(bench, github):
    tools.need_bubblewrap()
    home = bench.env["HOME"]
    with socket.create_server(("127.0.0.1", 0)) as ours:
        snooper = probe(f"""
            environments = [repr(os.environ)] + [open(f"/proc/{{p}}/environ").read() for p in os.listdir("/proc") if p.isdigit()]
            self.assertNotIn("stand-in-" + "token", "".join(environments))
            for path in {[f"{home}/.gitconfig", f"{home}/.config/gh", str(bench.tree), str(bench.root / "_bmad"), "/etc/shadow"]!r}:
                self.assertFalse(os.path.exists(path), path)
            self.assertEqual(os.listdir(".git/objects"), ["pack"])
            self.assertEqual(open(".git/config").read().partition("[remote")[2], ' "origin"]\\n\\turl = https://github.com/{github.repo.slug}\\n')
            self.assertEqual(os.listdir(os.path.expanduser("~")), [])
            self.assertEqual((os.listdir(".."), sorted(os.listdir("../.."))), (["project"], ["code", "home"]))
            self.assertFalse(os.access(os.path.dirname(os.__file__), os.W_OK))
            self.assertRaises(OSError, socket.create_connection, {ours.getsockname()!r}, 2)
            with socket.create_server(("127.0.0.1", 0)) as own:
                socket.create_connection(own.getsockname(), 2).close()
        """)
        pull = github.open_pull("Snoop", snooper, fork=True, author="stranger")
        bench.drain()
        assert bench.verdict(pull) == "ready-to-merge", bench.verdict_comment(pull)
        assert bench.artifact(pull, "review.md")["tests"]["passed"] == 3

        # The same probe fails outside the sandbox, so it does test something.
        bench.configure(sandbox="env")
        github.label(pull, "prj/needs-retriage")
        bench.drain()
        assert bench.verdict(pull) == "request-changes"


def test_the_state_tree_stays_hidden_inside_a_folder_that_the_operator_shares(bench, github):
    tools.need_bubblewrap()
    (bench.root / "shared.txt").write_text("for the tests")
    bench.configure(sandbox_paths=["{project-root}"])
    looks = probe(f"""
        self.assertEqual(open({str(bench.root / "shared.txt")!r}).read(), "for the tests")
        self.assertEqual(os.listdir({str(bench.tree)!r}) + os.listdir({str(bench.root / "_bmad")!r}), [])
    """)
    pull = github.open_pull("Look around", looks)
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge", bench.verdict_comment(pull)


def test_only_the_setup_command_has_the_network_and_it_has_no_secret(bench, github):
    tools.need_bubblewrap()
    with socket.create_server(("127.0.0.1", 0)) as ours:
        connect = f"import socket; socket.create_connection({ours.getsockname()!r}, 2)"
        bench.configure(setup_command=f'python3 -c "{connect}" && echo "token=$GH_TOKEN" > installed')
        pull = github.open_pull("Needs setup", probe('self.assertEqual(open("installed").read(), "token=\\n")'))
        bench.drain()
    assert bench.verdict(pull) == "ready-to-merge", bench.verdict_comment(pull)


def test_time_is_capped_for_that_pr_alone(bench, github):
    bench.configure(test_timeout_seconds=6)
    hangs = github.open_pull("Hangs", probe("import time; time.sleep(600)"))
    fine = github.open_pull("Fine", feature("fine"))
    bench.drain("--jobs", 2)
    tests = bench.artifact(hangs, "review.md")["tests"]
    assert tests["status"] == "unknown" and "prj_test_timeout_seconds" in tests["why_not_here"]
    assert [bench.verdict(pull) for pull in (hangs, fine)] == ["please-advise", "ready-to-merge"]


def test_output_names_no_folder_of_the_operators_tools(bench, github):
    tools_folder = bench.folder / "opt/sdk"
    tools_folder.mkdir(parents=True)
    bench.configure(sandbox_paths=[str(tools_folder)])
    pull = github.open_pull("Fails", probe(f'self.fail("no compiler in {tools_folder}")'))
    bench.drain()
    assert "no compiler in {tools}/sdk" in bench.verdict_comment(pull)
    assert str(bench.folder) not in bench.verdict_comment(pull)


def test_a_command_prefix_wraps_every_run_and_gets_no_token(bench, github):
    wrapper = bench.root / "wrap.sh"
    wrapper.write_text('echo "$1 $2 token=$GH_TOKEN" >>"$0.log"; shift 2; exec "$@"\n')
    bench.configure(sandbox="sh {project-root}/wrap.sh {network} {worktree}")
    pull = github.open_pull("Fine", feature("fine"), fork=True, author="stranger")
    bench.drain()
    assert "under the operator's command prefix" in bench.verdict_comment(pull)
    runs = len(bench.log("suite") + bench.log("load"))
    assert runs and (bench.root / "wrap.sh.log").read_text() == f"none {bench.tree}/worktrees/0/code token=\n" * runs


def test_with_no_isolation_the_sandbox_itself_refuses_a_strangers_code(bench, github):
    bench.configure(sandbox="none")
    proof = bench.folder / "ran"
    pull = github.open_pull("Add a feature", feature("extra"), author="stranger")
    bench.run("discover")
    with bench.context() as ctx:
        tests = ctx.case(ctx.store.read().entry(pull.number)).tests
        with pytest.raises(NotAllowed):
            tests.run(pull.head_sha, f"touch '{proof}'")
        assert not proof.exists()
        on_base = RunRequest.of_base(Runner("custom", f"touch '{proof}'", tests.change.base))
        with pytest.raises(NotAllowed):
            ctx.suites.run(replace(on_base, origin=Origin(is_trusted=False)))
        assert not proof.exists()
        ctx.suites.run(on_base)
        assert proof.exists()


def test_settings_and_a_project_root_inside_a_system_folder_are_hidden(tmp_path, monkeypatch):
    tools.need_bubblewrap()
    usr = tmp_path / "usr"
    for name in ("share/data", "etc/npmrc", "etc/services", "src/app/.env"):
        (usr / name).parent.mkdir(parents=True, exist_ok=True)
        (usr / name).write_text(name + "\n")
    monkeypatch.setattr(bubblewrap, "SETTINGS_FOLDERS", (*bubblewrap.SETTINGS_FOLDERS, usr / "etc"))
    workspace = Workspace.at(usr / "src/app")
    sandbox = Sandbox(Config(repo("a/b")), workspace)
    with empty_worktree(workspace) as worktree:
        done = sandbox.run(worktree, f"find '{usr}' -type f -exec cat {{}} +", readable=[usr])
    assert sorted(done.output.split()) == ["etc/services", "share/data"]
