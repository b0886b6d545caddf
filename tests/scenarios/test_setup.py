"""prj-setup, from an empty folder to a schedule."""

import os
import pty
import subprocess
import tomllib

import pytest

from support import installs
from support.installs import levels, message, put_on_path
from support.projects import feature

# Keeps its table in the home folder, and words a missing one as Vixie cron does.
RELEASE = f"https://example.org/pr-jangler@{'a' * 40}"
CRONTAB = """if [ "$1" = - ]; then cat > "$HOME/table"; elif [ -e "$HOME/locked" ]; then echo denied >&2; exit 1
elif [ -e "$HOME/table" ]; then cat "$HOME/table"; else echo no crontab for you >&2; exit 1; fi"""


def saved(bench, name="config.toml"):
    return tomllib.loads((bench.root / "_bmad/custom" / name).read_text())["modules"]["prj"]


def test_a_newcomer_tries_it_read_only_and_then_publishes(bench, github):
    flags = installs.unconfigure(bench)
    put_on_path(bench, "claude", "exit 1")
    github.is_read_only = True
    pull = github.open_pull("Add a feature", feature("extra"))

    first = bench.prj("setup", *flags)
    assert first.code == 0
    for words in ("Publishing is off", "prj run --drain", "* * * *", "unittest", "--agent claude", "lack GH_TOKEN"):
        assert words in " ".join(first.stdout.split())
    assert bench.env["GH_TOKEN"] not in first.stdout
    assert saved(bench)["prj_publish"] is False and "prj_agent" not in saved(bench)

    installs.give_cron_the_token(bench)
    again = bench.run("setup")
    assert (again["status"], again["saved"], levels(again)["cron"]) == ("ok", [], "ok")
    installs.run_as_cron_would(again["cron_line"])
    assert bench.entry(pull)["decision"] == "ready-to-merge"
    assert bench.api.writes == []

    refused = bench.run("setup", "--publish")
    assert (refused["status"], refused["publish"], saved(bench)["prj_publish"]) == ("error", False, False)

    github.is_read_only = False
    github.repo.labels["PRJ/User-Ack"] = "123456"
    assert message(bench.run("setup", "--publish"), "labels") == "18 labels created"
    writes = len(bench.api.writes)
    assert bench.run("setup")["publish"] is True
    assert len(bench.api.writes) == writes
    assert github.repo.labels["PRJ/User-Ack"] == "123456"
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"


@pytest.mark.real_processes
def test_an_existing_config_is_kept_and_each_key_goes_where_it_takes_effect(bench):
    custom = bench.root / "_bmad/custom"
    custom.mkdir()
    theirs = "# The team's.\n[modules.bmm]\nlevel = 'expert' # keep\n"
    (custom / "config.toml").write_text(theirs)
    (custom / "config.user.toml").write_text("[modules.prj]\nprj_smtp_port = 'broken' # mine\n")
    (custom / "config.user.toml").chmod(0o600)
    bmad = (bench.root / "_bmad/config.toml").read_text()
    flags = ("--smtp-port", 465, "--set", "user_name=Maintainer", "--maintainer-logins", "reviewer", "--publish")

    dry = bench.run("setup", "--dry-run", *flags)
    assert (dry["status"], len(dry["saved"]), bench.api.writes) == ("dry-run", 2, [])
    assert (custom / "config.toml").read_text() == theirs
    assert {path.name for path in bench.tree.iterdir()} == {".gitignore", "logs"}

    assert bench.run("setup", *flags)["status"] == "ok"
    assert (custom / "config.toml").read_text().startswith(theirs)
    assert saved(bench) == {"prj_maintainer_logins": ["reviewer"], "prj_publish": True}
    mine = '[modules.prj]\nprj_smtp_port = 465 # mine\nuser_name = "Maintainer"\n'
    assert (custom / "config.user.toml").read_text() == mine
    assert (custom / "config.user.toml").stat().st_mode & 0o777 == 0o600
    assert (bench.root / "_bmad/config.toml").read_text() == bmad

    logged_out = bench.run("setup", "--no-publish", env=installs.LOGGED_OUT)
    assert (logged_out.code, saved(bench)["prj_publish"]) == (2, False)


@pytest.mark.parametrize(
    ("key", "text", "stored"),
    [
        ("prj_test_env", "A=1,2, TZ=UTC", ["A=1,2", "TZ=UTC"]),
        ("prj_services", "postgres:16, redis", ["postgres:16", "redis"]),
        ("prj_services", "pgvector", ["pgvector"]),
        ("prj_services", "[]", []),
    ],
)
def test_a_list_of_records_is_saved_as_it_was_typed(bench, key, text, stored):
    assert bench.run("setup", "--set", f"{key}={text}")["status"] == "ok"
    assert saved(bench)[key] == stored


def test_setup_leaves_publishing_off_and_the_queue_alone(bench):
    bench.configure(publish="")
    bench.run("discover")
    assert bench.run("setup")["publish"] is False
    state = (bench.tree / "state.json").read_bytes()
    assert "belongs to example/project" in bench.run("setup", "--repo", "example/other")["reason"]
    assert "prj_repo" not in saved(bench)
    assert (bench.tree / "state.json").read_bytes() == state


def test_bad_input_gets_one_line_and_saves_nothing(bench):
    installs.unconfigure(bench)
    for flags, words in (
        ([], "--repo OWNER/NAME"),
        (["--repo", "nonsense"], "expected owner/name"),
        (["--repo", "example/typo"], "no repository example/typo"),
        (["--repo", "example/project", "--set", "prj_publsh=true"], "Did you mean prj_publish?"),
        (["--repo", "example/project", "--agent", "openai"], "needs prj_agent_url"),
        (["--every", 7], "invalid choice"),
        (["--copy-skill", "../elsewhere"], "is not a skill"),
        (["--doctor", "--publish"], "unrecognized"),
    ):
        run = bench.run("setup", *flags)
        assert (run.code, run.stderr.count("\n")) == (2, 1)
        assert words in run["reason"]
    assert [path.name for path in bench.root.iterdir()] == ["_bmad-output"]
    assert len(bench.log("failure")) == 8


def test_at_a_terminal_it_asks_and_enter_spends_nothing(bench):
    installs.unconfigure(bench)
    for words in (["init", "-q"], ["remote", "add", "origin", "git@github.com:example/project.git"]):
        subprocess.run(["git", *words], cwd=bench.root, env=bench.env, check=True)
    for name in ("claude", "codex"):
        put_on_path(bench, name, "exit 1")
    put_on_path(bench, "crontab", CRONTAB)

    def answer(keys):
        ours, theirs = pty.openpty()
        os.write(ours, keys.encode())
        pipes = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
        done = subprocess.run(bench.argv("setup"), cwd=bench.root, env=bench.env, timeout=120, **pipes)
        shown = os.read(ours, 1 << 16).decode()
        os.close(ours), os.close(theirs)
        assert done.returncode == 0, shown
        return shown

    assert "expected owner/name" in answer("nonsense\n" + "\n" * 5)
    assert saved(bench) == {"prj_repo": "example/project", "prj_publish": False}
    assert not (bench.folder / "home/table").exists()

    (bench.root / "_bmad/custom/config.toml").unlink()
    assert "cost money" in answer("\nn\ny\n\ny\n")
    assert saved(bench)["prj_agent"] == "codex"
    assert "run.py" in (bench.folder / "home/table").read_text()


def test_the_crontab_is_changed_on_request_and_only_our_line(bench):
    put_on_path(bench, "crontab", CRONTAB)
    table = bench.folder / "home/table"
    table.write_text("@daily backup\n")
    everywhere = ("--install-cron", "--write-systemd", "--write-actions")
    first = bench.run("setup", *everywhere, "--every", 10, "--release", RELEASE)
    assert first["cron_line"].startswith("*/10 ")
    assert (
        bench.run("setup", *everywhere, "--release", RELEASE)["crontab"] == "unchanged"
    )  # the interval is an earlier choice too
    assert table.read_text() == f"@daily backup\n{first['cron_line']}\n"
    assert len(first["schedule_files"]) == 3 and not (bench.tree / "replaced").exists()

    (bench.folder / "home/locked").touch()
    assert "is unchanged" in bench.run("setup", "--remove-cron")["reason"]
    (bench.folder / "home/locked").unlink()
    assert "out of your crontab" in bench.prj("setup", "--remove-cron").stdout
    assert table.read_text() == "@daily backup\n"
