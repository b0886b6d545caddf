from pathlib import Path

import pytest

from prj_core.config import Config
from prj_core.config.values import repo
from prj_core.errors import BadArgs
from prj_core.model.results import SETUP, SuiteResult
from prj_core.queue import lifecycle
from prj_core.queue.phases import Decision, Phase
from prj_setup import crontab, labels, settings
from prj_setup.job import ScheduledJob, is_in_a_cache
from prj_setup.suite_checks import judge_suite

JOB = ScheduledJob("pr-jangler-1", ("/py",), Path("/a b/run.py"), ("100%",), {"PATH": "/bin"}, Path("/env"))


def test_the_vocabulary_is_every_label_that_the_pipeline_uses():
    used = {each.label for each in (*Phase, *Decision)}
    used |= {lifecycle.ACK_LABEL, lifecycle.ADVISE_LABEL, lifecycle.RETRIAGE_LABEL}
    assert sorted(label.name for label in labels.vocabulary()) == sorted(used)


@pytest.mark.parametrize(("minutes", "field"), [(1, "*"), (15, "*/15"), (60, "0")])
def test_the_cron_line_quotes_spaces_and_percent_signs(minutes, field):
    line = crontab.line_for(JOB, minutes)
    assert line.startswith(f"{field} * * * * ")
    assert line.endswith(r"PATH=/bin /py '/a b/run.py' 100\% >/dev/null # pr-jangler-1")


def test_only_our_crontab_line_is_replaced_or_removed():
    table = "MAILTO=x\n\nold # pr-jangler-1\nother # pr-jangler-12\ntwice # pr-jangler-1"
    assert crontab.with_line(table, JOB.name, "new") == "MAILTO=x\n\nnew\nother # pr-jangler-12\n"
    assert crontab.with_line(table, JOB.name, None) == "MAILTO=x\n\nother # pr-jangler-12\n"
    assert crontab.with_line("", JOB.name, "new") == "new\n"


@pytest.mark.parametrize(
    ("key", "text", "stored"),
    [
        ("prj_repo", "https://user:secret@github.com/o/n.git", "o/n"),
        ("prj_repo", "https://git.example.com:8443/o/n", "https://git.example.com:8443/o/n"),
        ("prj_maintainer_logins", "@One, two", ["one", "two"]),
        ("prj_test_timeout_seconds", "60", 60),
        ("prj_test_runner", "", ""),
    ],
)
def test_values_are_stored_typed(key, text, stored):
    assert repr(settings.typed(key, text)) == repr(stored)


def test_a_pasted_password_is_refused_and_not_echoed():
    with pytest.raises(BadArgs) as refusal:
        settings.typed("prj_smtp_creds_ref", "hunter2")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("result", "level", "words"),
    [
        ({"tests": {"a": "passed"}}, "ok", "1 passed on main"),
        ({"tests": {"a": "passed", "b": "failed"}}, "warn", "1 failed, such as b"),
        ({"tests": {"a": "passed"}, "stopped": "timeout"}, "fail", "prj_test_timeout_seconds"),
        ({"tests": {"a": "passed"}, "stopped": "memory"}, "fail", "prj_test_memory_mb"),
        ({"tests": {SETUP: "failed"}, "output": "no network"}, "fail", "prj_setup_command fails on main (no network)"),
        ({"output": "E ImportError: no yaml\n1 error"}, "fail", "(ImportError: no yaml)"),
    ],
)
def test_the_base_suite_is_judged(result, level, words):
    found = judge_suite(SuiteResult("pytest", **result), "main", Config(repo("a/b")))
    assert found[0] == level
    assert words in found[1]


def test_caches_are_told_from_lasting_folders():
    assert is_in_a_cache("/h/.claude/plugins/cache/m/pr-jangler/0.1.0/skills")
    assert is_in_a_cache("/h/.cache/uv/environments-v2/run-abc")
    assert not is_in_a_cache("/h/.local/share/uv/tools/pr-jangler")
