"""Feedback's pure rules: intent, suggestions, replies and the result's schema."""

import subprocess
from dataclasses import replace

import pytest

from prj_core.claims import suggestions
from prj_core.claims.comments import Intent, intent_of
from prj_core.claims.edits import Draft, UnusableEdit
from prj_core.errors import PrjError
from prj_core.model.pulls import Comment, Person, PullRequest, Source, marker
from prj_core.text.comments import parse_comment
from prj_orchestrator.modes.comment_verdicts import CommentVerdict, Judgement
from prj_orchestrator.modes.feedback.analysis import Entry
from prj_orchestrator.modes.feedback.collection import Remark, collect
from prj_orchestrator.modes.feedback.decisions import Decision
from prj_orchestrator.modes.feedback.plan import FeedbackPlan, Item
from prj_orchestrator.modes.feedback.premises import check_premise
from prj_orchestrator.modes.feedback.replies import breach, draft_replies
from prj_orchestrator.modes.feedback.result import Findings, machine_result, validate

COMMENT = Comment(Source.INLINE, 1, Person("reviewer"), "Words.", "", path="a.py", line=2, thread_id="t", thread_root=1)
PULL = PullRequest(1, "a" * 40, author=Person("contributor"))
AWKWARD = "echo `a`. Then b! And ```c```?"


def entry(verdict, **more):
    judged = Judgement("i1", verdict, "", AWKWARD, COMMENT)
    return Entry(Remark(COMMENT, "minor", ""), Intent.CONCERN, "major", judged, readings=(AWKWARD, "b. c"), **more)


@pytest.mark.parametrize("key", ["feedback:i1", "resolved:i1"])
def test_a_comment_that_either_mode_has_answered_is_left_out(key):
    answer = replace(COMMENT, database_id=2, body=f"{marker(key)}\nFixed.", ours=True)
    assert collect(replace(PULL, comments=(COMMENT, answer))).remarks == ()


@pytest.mark.parametrize(
    ("body", "intent"),
    [
        ("I won’t approve until this is covered.", "blocker"),
        ("Non-blocking: consider a constant.", "suggestion"),
        ("Why did you use a list here?", "concern"),
        ("nit: the wrong word", "nitpick"),
        ("Where is this called from?", "question"),
        ("Could you split this?", "suggestion"),
        ("Nice refactor 👍", "praise"),
        ("Looks good, but rename it.", "suggestion"),
        ("This is not good.", "suggestion"),
        ("> Must fix\n\nThanks!", "praise"),
    ],
)
def test_intent(body, intent):
    assert intent_of(parse_comment(body)) == intent


def applied(content, comment, lines):
    try:
        suggestions.apply_suggestion(None, comment, lines, draft := Draft(lambda path: content))
    except UnusableEdit:
        return None
    return draft.files()[comment.path]


@pytest.mark.parametrize(
    ("before", "lines", "after"),
    [
        (b"\xef\xbb\xbfa\r\nold\r\nz", ("new",), b"\xef\xbb\xbfa\r\nnew\r\nz"),
        (b"caf\xe9\nit's $old", ("new",), b"caf\xe9\nnew"),
        (b"a\nold\nold\n", (), b"a\nold\n"),
        (b"a\nkept\n", ("guard", "kept"), b"a\nguard\nkept\n"),
        (b"a\nkept\n", ("a", "kept"), b"a\na\nkept\n"),
        (b"a\nkept\n", ("  kept",), b"a\n  kept\n"),
    ],
)
def test_a_suggestion_keeps_every_other_byte_and_has_a_check_that_fails_before(tmp_path, before, lines, after):
    assert applied(before, COMMENT, lines) == after
    command = suggestions.difference_check("-a b.py", before, after)
    for content, passes in ((before, False), (after, True)):
        (tmp_path / "-a b.py").write_bytes(content)
        assert (subprocess.run(["sh", "-c", command], cwd=tmp_path).returncode == 0) is passes
    assert "new" not in command and "guard" not in command


def test_a_suggestion_on_lines_that_are_gone_is_not_applied():
    assert applied(b"one\n", COMMENT, ("x",)) is None
    assert applied(b"one\ntwo\n", replace(COMMENT, line=None), ("x",)) is None


def test_the_collector_sets_severity_from_the_review_alone():
    states = ("CHANGES_REQUESTED", "COMMENTED", "")
    remarks = collect(replace(PULL, comments=tuple(replace(COMMENT, review_state=each) for each in states))).remarks
    expected = [("major", "review-state"), ("minor", "review-state"), ("minor", "unclassified")]
    assert [(remark.severity, remark.basis) for remark in remarks] == expected


def test_premises():
    def verdict(reply="", path="a.py"):
        pull = replace(PULL, comments=(replace(COMMENT, author=PULL.author, body=reply),))
        return check_premise(replace(COMMENT, path=path), pull, "").verdict

    assert [verdict("By design."), verdict("That was not intentional.")] == ["challenged", "upheld"]
    assert verdict(path="web/package.json") == "owner-decision"


@pytest.mark.parametrize(
    ("answered", "disposition"),
    [
        (entry(CommentVerdict.VALID), "acted-on"),
        (entry(CommentVerdict.ALREADY_FIXED), "acted-on"),
        (entry(CommentVerdict.NOT_REPRODUCIBLE), "answered-disagree"),
        (entry(CommentVerdict.DISAGREE), "answered-disagree"),
        (entry(CommentVerdict.DISAGREE, decision=Decision("i1", "dismiss", "One. Two! Three?")), "answered-disagree"),
        (entry(CommentVerdict.OUT_OF_SCOPE), "dismissed-out-of-scope"),
        (entry(CommentVerdict.NEEDS_CLARIFICATION), "answered-disagree"),
        (entry(CommentVerdict.UNVERIFIED), "answered-disagree"),
        (
            entry(CommentVerdict.VALID, decision=Decision("i1", "defer", "Later. See ``` it.")),
            "dismissed-deprioritised",
        ),
    ],
)
def test_every_reply_is_two_sentences_at_most_whatever_it_cites(answered, disposition):
    if answered.verdict is CommentVerdict.ALREADY_FIXED:
        answered = replace(answered, judgement=replace(answered.judgement, cites="c" * 40))
    item = Item("P-001", ("i1",), ("",), "major", AWKWARD, True, ("a. b.py:1",), commit="c" * 40)
    (reply,) = draft_replies(FeedbackPlan((answered,), (item,)), [answered], "a" * 40, "b" * 40, "url")
    assert reply.disposition == disposition and not breach(reply.text)


def test_a_valid_comment_that_the_merged_plan_does_not_hold_is_not_called_fixed():
    (reply,) = draft_replies(FeedbackPlan(), [entry(CommentVerdict.VALID)], "a" * 40, "b" * 40, "url")
    assert reply.disposition == "dismissed-deprioritised" and "not fixed" in reply.text


def test_the_reply_guard():
    assert breach("One. Two. Three.") and breach("See:\n```\nx\n```") and not breach("Use `a. b. c`. Done.")


@pytest.mark.parametrize(
    "change",
    [
        {"status": "FINE"},
        {"extra": 1},
        {"replies": {"posted": 0, "escalated": [], "backlog": []}},
        {"mode": "fix", "replies": {"posted": 1, "escalated": [], "backlog": []}},
        {"screen_status": "unavailable"},
        {"screened": 0},
    ],
)
def test_a_result_that_contradicts_itself_is_refused(change):
    result = machine_result(Findings("example/project", PULL, False, (entry(CommentVerdict.UNVERIFIED),)))
    validate(result)
    with pytest.raises(PrjError):
        validate(result | change)
