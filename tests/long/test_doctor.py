"""`prj doctor`."""

import json

import pytest

from prj_core.sandbox import bubblewrap
from support import installs
from support.installs import levels, message, put_on_path
from support.projects import guide
from support.smtp import PASSWORD, PASSWORD_VARIABLE, serve_smtp
from support.standin.api import Answer, Fault, bad_gateway
from support.standin.tokens import ACTIONS, APP, CLASSIC, FINE_GRAINED, Token


def test_a_healthy_project_passes_and_nothing_changes(bench):
    bench.configure(publish=False)
    installs.give_cron_the_token(bench)
    bench.run("discover")
    state = (bench.tree / "state.json").read_bytes()
    run = bench.prj("doctor", "--json")
    assert (run["status"], run.code) == ("ok", 0)
    assert {levels(run)[name] for name in ("git", "gh", "repository", "queue", "sandbox", "tests", "cron")} == {"ok"}
    assert message(run, "tests").startswith("2 passed on main")
    assert bench.api.writes == [] and not (bench.root / "_bmad/custom").exists()
    assert (bench.tree / "state.json").read_bytes() == state

    bench.github.advance(hours=3)
    assert "no heartbeat since" in bench.prj("doctor").stdout
    assert len(bench.log("suite")) == 2  # a remembered result is not taken


@pytest.mark.real_processes
def test_a_missing_gh_is_told_from_a_logged_out_one(bench):
    logged_out = bench.prj("doctor", "--json", env=installs.LOGGED_OUT)
    assert logged_out.code == 2 and "gh auth login" in logged_out["reason"]

    (bench.folder / "home/tools/gh").unlink()
    missing = bench.prj("doctor", "--json", env={"PATH": str(bench.folder / "home/tools")})
    assert missing.code == 2 and "gh is not on PATH" in missing["reason"]
    assert levels(missing)["git"] == "ok" and "tests" not in levels(missing)
    assert [entry["status"] for entry in bench.log("doctor")] == ["misconfigured"] * 2


def test_every_fault_is_listed_at_once(bench, github):
    github.commit({"calc.py": "import absent_dependency\n"})
    bench.configure(bot_user="someone-else", publish=False, agent="command", agent_command="absent-agent")
    run = bench.prj("doctor", "--json")
    assert run.code == 2
    assert "No module named 'absent_dependency'" in message(run, "tests")
    assert "prj_bot_user is someone-else" in message(run, "gh")
    assert (levels(run)["tests"], levels(run)["model"], levels(run)["cron"]) == ("fail", "fail", "warn")


def test_an_outage_is_not_a_clean_bill(bench):
    bench.api.faults.append(Fault(lambda call: True, bad_gateway, times=99))
    run = bench.run("setup", "--doctor")
    assert (run["status"], run.code) == ("error", 1)


def test_op_is_checked_and_only_warns(bench):
    mail = {"email_to": "maintainer@example.com", "email_from": "prj@example.com", "smtp_host": "127.0.0.1"}
    bench.configure(**mail, smtp_creds_ref="op://vault/smtp/password")
    put_on_path(bench, "op", "echo not signed in >&2; exit 1")
    run = bench.run("setup")
    assert (run["status"], levels(run)["mail"]) == ("ok", "warn")
    assert "not signed in" in message(run, "mail")
    assert "OP_SERVICE_ACCOUNT_TOKEN" in message(run, "cron")


def test_a_test_mail_goes_out_only_on_request(bench, tmp_path):
    with serve_smtp(tmp_path / "smtp") as smtp:
        smtp.attach(bench, smtp_creds_ref="op://vault/smtp/password")
        put_on_path(bench, "op", f'printf %s "${PASSWORD_VARIABLE}"')
        assert levels(bench.run("setup"))["mail"] == "ok"
        assert smtp.connections == 0

        sent = bench.run("setup", "--test-mail")
        assert "test mail" in smtp.mails[0].message["Subject"]
        assert PASSWORD not in sent.stdout

        refused = bench.prj("doctor", "--test-mail", env={PASSWORD_VARIABLE: "a wrong one"})
        assert refused.code == 1 and "refused the login" in refused.stderr
        assert len(smtp.mails) == 1


def test_a_secrets_file_that_would_break_the_schedule_is_found(bench):
    secrets = installs.give_cron_the_token(bench)
    good = secrets.read_text()
    (shadow := bench.folder / "shadow").mkdir()
    (shadow / "argparse.py").write_text("raise SystemExit('another argparse')")
    for extra, mode, words in (
        ("MAIL_LOGIN=two hunter2\n", 0o600, "The shell cannot read"),
        (f"PYTHONPATH='{shadow}'\n", 0o600, "would not start under cron: another argparse"),
        ("", 0o644, "chmod 600"),
    ):
        secrets.write_text(good + extra)
        secrets.chmod(mode)
        run = bench.run("setup")
        assert words in message(run, "cron") and "hunter2" not in run.stdout + run.stderr


ABILITIES = ("queries", "checks", "issues", "comment", "label", "push", "fork")
ALL = dict.fromkeys(("checks", "statuses", "actions", "issues"), "read") | {
    "contents": "write",
    "pull-requests": "write",
}


@pytest.mark.parametrize(
    ("token", "lacks"),
    [
        (Token(CLASSIC), {}),
        (Token(CLASSIC, ("repo",)), {"fork": "workflow scope"}),
        (Token(APP, permissions=ALL), {"fork": "Only a classic token"}),
        (
            Token(FINE_GRAINED, permissions=ALL),
            {"queries": "withheld checks", "checks": "cannot be given Checks", "fork": "Only a classic token"},
        ),
        (
            Token(ACTIONS, permissions={"contents": "read", "pull-requests": "read", "checks": "read"}),
            {"queries": "workflow names", "checks": "Add `statuses: read`, `actions: read`", "issues": "`issues: read`"}
            | {
                "comment": "`pull-requests: write`",
                "label": "`pull-requests: write`",
                "push": "`contents: write`",
                "fork": "classic",
            },
        ),
    ],
)
def test_each_ability_that_a_token_lacks_is_named_with_its_remedy(make_bench, token, lacks):
    bench = make_bench(project={"README.md": "No tests\n"})
    bench.in_process, github = True, bench.github
    github.check(pull := guide(github, "one"), "tests", "SUCCESS")
    github.is_private = True
    github.use_token(token)
    run = bench.prj("doctor", "--json")
    assert {name for name in ABILITIES if levels(run)[name] != "ok"} == set(lacks)
    assert all(words in message(run, name) for name, words in lacks.items()), run
    assert run.code == (2 if "comment" in lacks else 0)
    assert (list(github.pulls.values()), pull.comments, github.pushes) == ([pull], [], [])


def test_ubuntus_restriction_on_bubblewrap_comes_with_the_commands_that_lift_it(make_bench, monkeypatch, tmp_path):
    bench = make_bench(project={"README.md": "No tests\n"}, sandbox="auto")
    bench.in_process = True
    (bench.folder / "home/tools/bwrap").unlink(missing_ok=True)
    put_on_path(bench, "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    monkeypatch.setattr(bubblewrap, "RESTRICTION", setting := tmp_path / "restriction")
    assert "apparmor" not in bench.prj("doctor").stdout
    setting.write_text("1\n")
    assert "\n  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict\n" in bench.prj("doctor").stdout


def test_a_report_has_versions_shapes_and_errors_and_nothing_of_the_repository(make_bench):
    bench = make_bench(project={"tests/test_canary.py": "import canary_module\n"}, maintainer_logins="canary-boss")
    github = bench.github
    github.rename("canary-org/canary-repo")
    bench.configure(repo=github.repo.slug, test_runner="python3 tests/test_canary.py")
    pull = guide(github, "canary", author="canary-author", body="Canary", branch="canary", fork=True)
    github.comment(pull, "Canary")
    github.label(pull, "canary")
    github.check(pull, "canary", "FAILURE")
    pull.forbidden = {"headRepository"}
    words = f"The `canary-corp` organization has an IP allow list, and 203.0.113.9 may not use {bench.env['GH_TOKEN']}"
    bench.api.faults.append(
        Fault(lambda call: "/rules/" in call.path, lambda: Answer(403, {"message": words}), times=9)
    )
    bench.api.faults.append(
        Fault(lambda call: call.path == "rate_limit", lambda: Answer(422, {"message": "No canary-repo"}))
    )
    bench.heartbeat()

    assert "report.json holds" in bench.prj("doctor", "--report", "report.json").stdout
    text = (bench.root / "report.json").read_text()
    assert not [
        word
        for word in ("canary", "203.0", bench.env["GH_TOKEN"], pull.head_sha, str(bench.folder))
        if word in text.lower()
    ]
    report = json.loads(text)
    assert report["versions"]["git"] and report["failures"][0]["reason"].startswith("GitHub refused GET rate_limit")
    assert all(
        words in text
        for words in ("has an IP allow list", "SAML", '"headRefOid": "str"', "GET repos/_/_/rules/branches/_")
    )

    assert "Name another file" in bench.prj("doctor", "--report", "absent/report.json").stderr
    bench.configure(publish="canary")
    assert bench.prj("doctor", "--report", "report.json").code == 2
    assert json.loads((bench.root / "report.json").read_text())["settings"] == "unreadable"


def test_the_summary_names_the_checks_that_warn(bench):
    run = bench.run("setup", "--doctor")
    warned = [check["name"] for check in run["checks"] if check["level"] == "warn"]
    assert (
        "labels" in warned
        and run["summary"] == f"No check fails. These warn, and `checks` says why: {', '.join(warned)}."
    )
