"""What the digest and the page say, given a snapshot."""

import json
import re
from dataclasses import replace
from datetime import date, timedelta
from html import escape
from html.parser import HTMLParser

import pytest

from prj_core import clock, mail, text
from prj_core.backlog.relations import Group, MergeSlot
from prj_core.claims import Claim, Offer, Report
from prj_core.config import Config
from prj_core.config.values import Repo
from prj_core.model import artifacts
from prj_core.queue.entries import Advice, FixPr
from prj_core.queue.phases import TO_REVIEW, Decision, Phase
from prj_core.workspace import Workspace
from prj_report_daily import history, prose
from prj_report_daily.activity import read_activity, sum_up
from prj_report_daily.digest import render_digest
from prj_report_daily.page import render_page
from prj_report_daily.snapshot import Flagged, Snapshot
from support.entries import make_entry

CONFIG = Config(
    Repo("github.com", "acme", "calc"), smtp_host="localhost", email_to=("maintainer@example.org",), publish=True
)
NOW, LATELY, SINCE, LONG_AGO = (f"2026-06-{day}:00:00Z" for day in ("10T08", "10T07", "09T08", "01T08"))
HOSTILE = '</title></script><img src=x onerror="alert(1)">\r\n# [a](javascript:b) \x1b[2J\u202e{{ 7 * 7 }}'


def pr(number, phase=Phase.REVIEWED, decision=Decision.REQUEST_CHANGES, **fields):
    defaults = {"title": f"Title {number}", "reason": f"Reason {number}.", "phase_entered_at": LONG_AGO}
    return make_entry(number, phase, decision=decision, **{"head_sha": "abc"} | defaults | fields)


def ready(number, **fields):
    return pr(number, Phase.READY_TO_MERGE, Decision.READY_TO_MERGE, **fields)


def asking(number, question, cause="ambiguous-claim", **fields):
    return pr(number, Phase.PLEASE_ADVISE, None, advice=Advice(cause, question, TO_REVIEW), reason=question, **fields)


def queued(number, **fields):
    return pr(number, Phase.REVIEWING, None, next_action=TO_REVIEW.action, reason="", **fields)


def logged(*lines):
    return sum_up([{"ts": LATELY, **line} for line in lines], SINCE, NOW)


def snapshot(*entries, **fields):
    base = Snapshot(CONFIG, clock.parse(NOW), SINCE, {each.pr_number: each for each in entries}, last_sweep_at=LATELY)
    return replace(base, **fields)


def everything(words, count=1):
    """`count` PRs in every list, with `words` wherever other people's text can get."""
    starts = range(1, count * 5, 5)
    fix = FixPr("acme/calc", 9, "javascript:alert(1)", "c1", "abc")
    said = {"title": words, "contributor_login": words}
    kinds = (
        lambda n: asking(n, words, **said),
        lambda n: ready(n + 1, reason=words, fix_prs=(fix,), **said),
        lambda n: pr(n + 2, reason=words, phase_entered_at=LATELY, **said),
        lambda n: queued(n + 3, failures=1, last_error=words, **said),
        lambda n: pr(n + 4, Phase.REJECTED, Decision.CLOSE_AS_NOT_NOW, reason=words, **said),
    )
    setbacks = [
        {"event": "action", "status": status, "pr": n, "skill": "prj-review", "reason": f"{n} {words}"}
        for n in starts
        for status in ("error", "deferred")
    ]
    return snapshot(
        *(kind(n) for n in starts for kind in kinds),
        config=CONFIG._replace(user_name=words),
        since=None,
        merge_order=[MergeSlot(n + 1, words) for n in starts],
        groups=[Group((2, *(n + 3 for n in starts)), 2, words)],
        claims={n + 1: [Claim("c1", "abc", report=Report(words))] for n in starts},
        flagged=[Flagged(n, words, words, 'https://github.com/x)"><img src=x>') for n in starts],
        alerts={"tests": words},
        activity=logged(*setbacks),
    )


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names, self.addresses, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.names.append(tag)
        self.addresses += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_it_leads_with_what_needs_the_maintainer_and_every_line_has_title_link_and_reason():
    fix = FixPr("acme/calc", 90, "https://github.com/acme/calc/pull/90", "c1", "abc")
    digest = render_digest(
        snapshot(
            pr(1, phase_entered_at=LATELY),
            ready(2, fix_prs=(fix, fix._replace(number=91, state="MERGED"), fix._replace(number=92, head_sha="old"))),
            ready(3, phase_entered_at=LATELY),
            pr(4, Phase.REJECTED, Decision.CLOSE_AS_NOT_NOW, duplicate_of=3),
            asking(5, "Is an empty list allowed?"),
            pr(6),
            config=CONFIG._replace(user_name="maintainer"),
            merge_order=[MergeSlot(3), MergeSlot(2, "Conflicts with PR 3.")],
            groups=[Group((3, 4), 3, "It brings a test.")],
            claims={2: [Claim("c1", "abc", report=Report("mean of nothing fails"))]},
        )
    )
    assert digest.subject == "[acme/calc] 1 question, 2 ready to merge, 1 fix waiting, 1 duplicate group"
    story = (
        "Hello maintainer.|#5 Title 5|Is an empty list allowed?|#3 Title 3|new|Reason 3.|#2 Title 2|Conflicts with PR 3."
        "|mean of nothing fails|Open fix|Title 3|It brings a test.|Title 4|Does the same as|Title 1|Reason 1.|0 failures"
    )
    for body in (digest.text, Tags(digest.html).text, digest.markdown):
        at = 0
        for words in story.split("|"):
            at = body.index(words, at)
        assert "Title 6" not in body and body.count("Title 4") == body.count("Open fix") == 1
    for body in (digest.text, digest.html, digest.markdown):
        assert all(f"https://github.com/acme/calc/pull/{number}" in body for number in (1, 2, 3, 4, 5, 90))


def test_a_fix_that_travels_as_a_patch_is_waiting_too():
    digest = render_digest(
        snapshot(pr(1), claims={1: [Claim("c1", "abc", report=Report("it fails"), offer=Offer(patch="diff"))]})
    )
    assert "1 fix waiting" in digest.subject and "patch in the verdict comment" in digest.text


def test_prs_held_for_one_cause_are_one_question():
    digest = render_digest(snapshot(*(asking(n, "No test runs.", "repository") for n in (1, 2, 3))))
    assert digest.counts["questions"] == digest.text.count("No test runs.") == 1 and "Title 3" in digest.text


def test_each_pr_that_moved_has_one_line_that_says_how():
    moves = [(1, None), (2, "ReadyToMerge"), (2, "Discovered"), (3, "ReadyToMerge"), (4, "Reviewed")]
    digest = render_digest(
        snapshot(
            *(queued(number, last_action_at=LATELY) for number in (1, 2)),
            pr(3, Phase.ARCHIVED, closed_as="MERGED"),
            pr(4, Phase.ARCHIVED, closed_as="CLOSED"),
            activity=logged(*({"event": "transition", "pr": number, "source": source} for number, source in moves)),
        )
    )
    lines = [line.strip() for line in digest.text.splitlines() if "Title" in line]
    assert lines == [
        "- #3 Title 3 [merged]",
        "- #4 Title 4 [closed]",
        "- #2 Title 2 [started again]",
        "- #1 Title 1 [new]",
    ]


def test_news_that_a_long_list_cuts_off_is_told_under_what_changed():
    old = [asking(number, "Asked long ago?") for number in range(1, 26)]
    digest = render_digest(snapshot(*old, asking(26, "Asked today?", phase_entered_at=LATELY)))
    assert [part.count("Asked today?") for part in (digest.text, digest.html, digest.markdown)] == [1, 1, 1]
    assert "#26 Title 26 [question]" in digest.text


def test_a_flagged_comment_is_told_once_and_stays_on_the_page(tmp_path):
    old = snapshot(pr(1), flagged=[Flagged(1, "override", "stranger", "https://github.com/acme/calc/pull/1#c")])
    fresh = replace(old, activity=logged({"event": "action", "status": "ok", "skill": "prj-triage", "pr": 1}))
    assert "stranger" in render_digest(fresh).text and "stranger" not in render_digest(old).text
    assert "stranger" in render_page(Workspace.at(tmp_path), old)


@pytest.mark.parametrize(
    ("jam", "words"),
    [
        (snapshot(alerts={"prj-discover": "The token has expired."}), "The token has expired."),
        (snapshot(last_sweep_at=LONG_AGO), "may be out of date"),
        (snapshot(last_sweep_at=None), "has not been read yet"),
        (snapshot(queued(1)), "has waited for prj-review"),
        (snapshot(queued(1, last_error="The budget is spent.")), "The budget is spent."),
        (snapshot(queued(1, last_action_at=LATELY, failures=2, last_error="No git.")), "failed 2 times"),
        (snapshot(pr(1, outbox=("labels",))), "have not reached GitHub"),
        (snapshot(activity=logged({"event": "crash"})), "1 unexpected error"),
        (snapshot(activity=logged({"event": "state-repaired"})), "state.json"),
    ],
)
def test_a_jam_never_reads_as_a_quiet_day(jam, words):
    digest = render_digest(jam)
    assert "Pipeline needs attention" in digest.subject
    assert words in digest.text.partition("PIPELINE HEALTH")[0]


@pytest.mark.parametrize(
    ("day", "headline"),
    [
        (snapshot(pr(1), pr(2, Phase.DISCOVERED, None, draft=True)), "A quiet day"),
        (snapshot(pr(1, outbox=("labels",)), config=CONFIG._replace(publish=False)), "A quiet day"),
        (snapshot(queued(1, last_action_at=LATELY, last_error="Rate limit.")), "No PR needs you: 1 in the queue"),
        (snapshot(queued(1)), "Pipeline needs attention. 1 in the queue"),
        (snapshot(pr(1, new_comments_since_triage=1)), "No PR needs you: 1 in the queue"),
        (snapshot(activity=logged({"event": "failure", "status": "misconfigured"})), "No PR needs you: 1 failure"),
        (snapshot(activity=logged({"event": "action", "status": "deferred"})), "No PR needs you: 1 deferral"),
        (snapshot(activity=logged({"event": "failure", "status": "bad-args"})), "A quiet day"),
    ],
)
def test_the_headline_tells_ordinary_waiting_from_a_jam(day, headline):
    assert render_digest(day).subject == f"[acme/calc] {headline}"


def test_spend_is_summed_and_an_outage_is_one_line():
    outage = {"event": "action", "status": "deferred", "skill": "prj-review", "reason": "GitHub is down."}
    activity = logged(
        *({**outage, "pr": number, "requests": 2, "writes": 1} for number in (1, 2, 2)),
        {"event": "model", "cost_usd": 0.25, "tokens": 1000},
        {"event": "model", "cost_usd": 0.5, "tokens": 500},
        {"event": "model", "cost_usd": None, "tokens": None},
    )
    body = render_digest(snapshot(pr(1), pr(2), activity=activity)).text
    assert "6 requests, 3 writes" in body and "3 calls, 1,500 tokens, $0.75" in body
    assert body.count("GitHub is down.") == 1 and "3 times, also on 1 other PR" in body
    assert "cost not reported" in render_digest(snapshot(activity=logged({"event": "model", "tokens": 5}))).text


def test_no_log_line_is_told_twice_or_never_even_within_one_second(tmp_path):
    lines = [
        {"ts": SINCE, "event": "transition", "pr": 1},
        {"ts": SINCE, "event": "digest", "until": SINCE},
        {"ts": SINCE, "event": "transition", "pr": 2},
        {"ts": "2026-06-09T09", "event": "transition", "pr": "odd"},
    ]
    (tmp_path / "2026-06-09.jsonl").write_text("\n".join(map(json.dumps, lines)) + '\n{"torn')
    (tmp_path / "2026-06-10.jsonl").write_text(json.dumps({"ts": NOW, "event": "transition", "pr": 3}))
    assert list(read_activity(tmp_path, SINCE, NOW).sources) == [2, 3]
    assert list(read_activity(tmp_path, None, LATELY).sources) == [1, 2]


@pytest.mark.parametrize(("words", "count"), [("Fix the thing", 200), ("<&>" * 300, 25), ("\U0001f41b" * 600, 25)])
def test_the_mail_stays_under_100_kb_and_the_archive_stays_whole(words, count):
    digest = render_digest(everything(words, count))
    assert len(mail.compose(CONFIG, digest.subject, digest.text, digest.html, key="k")) < 100_000
    assert f"READY TO MERGE ({count})" in digest.text and " more\n" in digest.text
    assert all(f"/pull/{number})" in digest.markdown for number in range(1, count * 5 + 1))


def test_other_peoples_text_stays_text_everywhere(tmp_path):
    def rendered(words):
        workspace = Workspace.at(tmp_path)
        workspace.pr_dir(1).mkdir(parents=True, exist_ok=True)
        body = f"{text.markdown(words)} {text.code(words)}\n{text.fenced(words)}"
        (workspace.pr_dir(1) / artifacts.REVIEW).write_text(artifacts.render("abc", {"tests_status": words}, body))
        return render_digest(everything(words)), render_page(workspace, everything(words))

    (digest, page), (tame, tame_page) = rendered(HOSTILE), rendered("tame")
    for html, tame_html in ((digest.html, tame.html), (page, tame_page)):
        tags = Tags(html)
        assert tags.names == Tags(tame_html).names
        assert all(address.startswith(("https://github.com/", "#")) for address in tags.addresses)
        assert '<img src=x onerror="alert(1)"> # [a](javascript:b) {{ 7 * 7 }}' in tags.text
    for body, tame_body in ((digest.text, tame.text), (digest.markdown, tame.markdown)):
        assert body.count("\n") == tame_body.count("\n")
    assert "<img" not in digest.markdown and "[a](" not in digest.markdown
    assert not set("\x1b\r\u202e") & set("".join([*digest[:4], page]))


def test_evidence_that_is_stale_or_unreadable_is_never_shown_as_a_pass(tmp_path):
    workspace = Workspace.at(tmp_path)
    workspace.pr_dir(1).mkdir(parents=True)
    (workspace.pr_dir(1) / artifacts.REVIEW).write_text(artifacts.render("old", {"tests_status": "pass"}, "Green."))
    (workspace.pr_dir(1) / artifacts.TRIAGE).write_bytes(b"\xff")
    page = render_page(workspace, snapshot(pr(1)))
    assert page.count("so it does not count") == 2 and "tests pass" not in page and "Green." not in page


def test_an_artifact_reads_as_it_was_written():
    def as_html(markdown):
        return prose.as_html(markdown).replace("\n", "")

    odd = "a_b *c* <d> @e `f` & g"
    assert as_html(f"**{text.markdown(odd)}**") == f"<p><strong>{escape(odd)}</strong></p>"
    assert as_html(f"- {text.code(odd)}") == f'<div class="item"><code>{escape(odd)}</code></div>'
    assert as_html(text.fenced("```" + odd)) == f"<pre>```{escape(odd)}</pre>"
    table = as_html(f"| PR | Why |\n|---|---|\n| | {text.markdown('a | b')} |")
    assert re.findall('<div class="cell">(.*?)</div>', table) == ["PR", "Why", "", "a | b"]
    raw = Tags(as_html("[a](https://b.example) ![c](d) <img src=x> <https://e.example>"))
    assert not raw.addresses and raw.names == Tags(as_html("tame")).names


def test_the_chart_keeps_a_gap_for_a_day_off_and_survives_a_damaged_file(tmp_path):
    today = date(2026, 6, 10)
    (tmp_path / history.HISTORY_FILE).write_text('{"2026-06-09": 3, "2026-05-01": {"maintainer": "x"}}')
    history.record_today(tmp_path, today - timedelta(days=2), [ready(1), pr(2)])
    bars = history.bars(history.with_today(tmp_path, today, [queued(1)]), today)
    assert [bar.counts for bar in bars[-3:]] == [{"maintainer": 1, "contributor": 1}, None, {"PR Jangler": 1}]
    assert (bars[0].day, bars[0].total) == (date(2026, 5, 1), 0)
