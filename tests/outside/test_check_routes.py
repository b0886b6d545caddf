"""`prj check` as people start it: through uvx, a pre-push hook and the GitHub Action, each from a copy of this repository."""

import os
import sys
from pathlib import Path

import yaml

from prj_core.formats.expressions import filled, holds
from support.clones import Clone
from support.installers import copy_of_repository, install, installed, registry_env
from support.installs import run_in
from support.projects import BREAKS_ADD, DOCS_ONLY
from support.standin.tokens import ACTIONS, Token


def test_uvx_runs_it_from_a_git_url(bench):
    pack, clone = copy_of_repository(bench), Clone(bench)
    clone.write(BREAKS_ADD)
    uvx = [installed("uvx"), "--python", sys.executable, "--from", f"git+{pack.as_uri()}"]
    run = run_in(bench, *uvx, "prj", "check", "--json", env=registry_env())
    assert (run.code, run["decision"]) == (3, "request-changes") and "test_add" in run["summary"]


def test_the_hook_judges_what_is_pushed_and_stops_only_a_push_that_is_not_ready(bench, github):
    pack, clone = copy_of_repository(bench), Clone(bench)
    revision = install(bench, "git", "rev-parse", "HEAD", cwd=pack).strip()
    config = {"repos": [{"repo": pack.as_uri(), "rev": revision, "hooks": [{"id": "prj-check"}]}]}
    clone.git("switch", "-qc", "sound")
    clone.commit({".pre-commit-config.yaml": yaml.safe_dump(config)})
    install(bench, installed("pre-commit"), "install", "--install-hooks", "-t", "pre-push", online=True)
    clone.git("switch", "-qc", "broken")
    clone.commit(BREAKS_ADD)

    refused = clone.git("push", "origin", "broken", check=False)
    assert refused.returncode and "test_add" in refused.stdout and not github.repo.tip("broken")
    assert "ready-to-merge" in clone.git("push", "origin", "sound").stdout
    bench.may_push_to.add("sound")


def test_the_action_annotates_a_pr_with_a_read_only_token_and_no_checkout(bench, github):
    folder = copy_of_repository(bench) / ".github/actions/check"
    action = yaml.safe_load((folder / "action.yml").read_text())
    pulls = [github.open_pull("Change", files, fork=True, author="stranger") for files in (BREAKS_ADD, DOCS_ONLY)]
    github.is_private = True
    permissions = ("contents", "pull-requests", "issues", "checks", "statuses", "actions")
    github.use_token(Token(ACTIONS, permissions=dict.fromkeys(permissions, "read")))
    (bench.root / "_bmad/config.toml").unlink()
    summary = bench.folder / "summary.md"
    runner = {"RUNNER_TEMP": bench.folder / "temp", "GITHUB_ACTION_PATH": folder, "GITHUB_STEP_SUMMARY": summary}
    runner = {name: str(path) for name, path in runner.items()}

    def run(pull, event="pull_request", fail="true"):
        """Returns the last step that ran. It leaves out the sandbox's install, and installs the package only once."""
        url = f"https://{github.repo.host}/{github.repo.slug}/pull/{pull.number}"
        context = {
            "github": {"event_name": event, "event": {"pull_request": {"html_url": url}}},
            "inputs": {"token": bench.env["GH_TOKEN"], "fail": fail},
        }
        for step in action["runs"]["steps"]:
            is_install, env = "pip" in step["run"], {k: filled(v, context) for k, v in step.get("env", {}).items()}
            if is_install:
                env |= registry_env() | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{bench.env['PATH']}"}
            is_done = "sudo" in step["run"] or (is_install and (bench.folder / "temp").exists())
            if holds(step.get("if", "true"), context) and not is_done:
                done = run_in(bench, "bash", "-eo", "pipefail", "-c", step["run"], env=runner | env, is_json=False)
                if done.code:
                    break
        return done

    assert "on: pull_request" in run(pulls[0], "pull_request_target").stdout
    broken = run(pulls[0])
    assert broken.code == 3 and broken.stdout.startswith("::error ") and "test_add" in summary.read_text()
    assert (run(pulls[0], fail="false").code, run(pulls[1]).code) == (0, 0)
    assert bench.api.writes == []
