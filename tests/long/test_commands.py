"""Talking back, in a comment or with a verb of prj."""

import pytest

from prj_core.files import read_lines
from support.projects import BREAKS_ADD, PROJECT
from support.shop import innocent


def logged(bench, pull):
    lines = read_lines(bench.tree / f"prs/{pull.number}/decisions.log")
    return [line["command"] for line in lines if line["kind"] == "command"]


@pytest.fixture(params=["comment", "verb"])
def order(request, bench):
    def give(pull, verb, *rest, reason=""):
        if request.param == "comment":
            bench.github.comment(pull, " ".join(["Right.\r\n/prj", verb, *map(str, rest), reason]))
        else:
            assert bench.prj(verb, pull.number, *rest, *(["--reason", reason] if reason else [])).code == 0
        bench.github.advance(minutes=1)
        bench.drain()

    return give


def test_each_command_acts_once_and_is_logged_and_answered(bench, github, order):
    pull, other = innocent(github, "one"), innocent(github, "two")
    bench.drain()
    order(pull, "hold")
    assert bench.verdict(pull) == "request-changes" and "**On hold**" in bench.verdict_comment(pull)
    assert "hold" in bench.prj("watch", pull.number).stdout
    order(pull, "unhold")
    assert bench.verdict(pull) == "ready-to-merge"

    runs = len(bench.log("suite"))
    order(pull, "retest")
    github.comment(pull, "Thanks!")
    bench.drain()
    assert len(bench.log("suite")) == runs + 1

    order(pull, "duplicate-of", f"#{other.number}")
    assert f"prj/duplicate-of:{other.number}" in pull.labels and bench.verdict(pull) != "ready-to-merge"
    order(pull, "reject", reason="We keep calc small, @everyone.")
    assert "We keep calc small" in bench.verdict_comment(pull) and "@everyone" not in bench.verdict_comment(pull)
    assert "**Declined**" in bench.verdict_comment(pull) and f"prj/duplicate-of:{other.number}" not in pull.labels
    assert bench.prj("today", "--json")["items"][0]["action"] == "close"
    github.advance(days=31)
    bench.drain()
    assert (bench.verdict(pull), pull.state) == ("close-as-not-now", "OPEN")
    assert logged(bench, pull) == ["hold", "unhold", "retest", "duplicate-of", "reject"]
    assert all(f"`/prj {verb}" in bench.verdict_comment(pull) for verb in logged(bench, pull))


def test_a_reading_can_be_dismissed(bench, github, order):
    github.open_issue(9, "Wrong", "```python\nimport calc\nassert calc.add(1, 1) == 3\n```")
    pull = innocent(github, body="Fixes #9")
    bench.drain()
    (finding,) = bench.artifact(pull, "review.md")["findings"]
    assert f"`/prj dismiss {finding['id']}`" in bench.verdict_comment(pull)
    (item,) = bench.prj("today", "--json")["items"]
    assert (item["action"], item["command"], item["url"]) == ("judge", f"prj dismiss 1 {finding['id']}", pull.url)
    assert all(text in bench.prj("today").stdout for text in (item["command"], item["url"]))
    bench.prj("status", "--html", "page.html")
    digest = bench.prj("report-daily", "--dry-run", "--json")["text"]
    assert all(
        item["command"] in text and pull.url in text for text in (digest, (bench.root / "page.html").read_text())
    )
    order(pull, "dismiss", finding["id"])
    assert bench.verdict(pull) == "ready-to-merge"


def test_an_ack_answers_the_question(make_bench):
    bench = make_bench(project={"calc.py": PROJECT["calc.py"]})
    pull = innocent(bench.github)
    bench.drain()
    assert bench.verdict(pull) == "please-advise"
    bench.github.comment(pull, "/prj akc")
    bench.drain()
    assert bench.verdict(pull) == "please-advise" and "Did you mean `/prj ack`?" in bench.verdict_comment(pull)
    bench.github.comment(pull, "/prj ack")
    bench.drain()
    assert bench.verdict(pull) == "request-changes"


def test_only_a_trusted_persons_own_line_counts(bench, github):
    pull = innocent(github)
    bench.drain()
    before = bench.verdict_comment(pull)
    github.comment(pull, "/prj reject", author="stranger")
    for body in (
        "> /prj reject",
        "```\n/prj reject\n```",
        "Try `/prj reject`",
        "    /prj reject",
        "<pre>\n/prj reject\n</pre>",
        "<!--\n/prj reject\n-->",
    ):
        github.comment(pull, body)
    github.associations[github.viewer] = "OWNER"
    github.comment(pull, "<!-- prj:note -->\n/prj reject", author=github.viewer)
    bench.drain()
    assert (bench.verdict_comment(pull), logged(bench, pull)) == (before, [])


def test_a_verb_refuses_what_it_cannot_do_and_takes_back_what_it_did(bench, github):
    pull, broken = innocent(github), github.open_pull("Break", BREAKS_ADD)
    bench.drain()
    failure = bench.artifact(broken, "review.md")["findings"][0]["id"]
    for words in (("dismiss", 2, failure), ("duplicate-of", 1, 1), ("hold", 99), ("ack", 1), ("reject", 1, "--undo")):
        assert bench.prj(*words).code == 2, words
    assert bench.prj("reject", 1, "--dry-run").code == 0 and logged(bench, pull) == []
    for words, verdict in ((("reject", 1), "close-as-not-now"), (("reject", 1, "--undo"), "ready-to-merge")):
        bench.prj(*words)
        bench.drain()
        assert bench.verdict(pull) == verdict
