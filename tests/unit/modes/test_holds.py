"""Which of an author's words hold their own PR."""

import pytest

from prj_core.github.pulls import Comment, Person, PullRequest, Source
from prj_orchestrator.modes.holds import authors_hold

AUTHOR = Person("contributor")


def held_by(*comments, by=AUTHOR, resolved=False, **fields):
    said = tuple(Comment(Source.INLINE, n, by, body, "", resolved=resolved) for n, body in enumerate(comments))
    hold = authors_hold(PullRequest(1, "head", comments=said, **{"author": AUTHOR} | fields))
    return hold and hold.where


@pytest.mark.parametrize(
    "words",
    [
        "**DO NOT MERGE**",
        "[DNM] Try a new parser",
        "[do-not-merge] Try a new parser",
        "Don’t merge until #12 is in.",
        "This isn't ready to merge.",
        "It should not be merged before the release.",
    ],
)
def test_a_request_holds_wherever_the_author_makes_it(words):
    assert [held_by(words), held_by(body=words), held_by(title=words)] == ["comment", "description", "title"]


@pytest.mark.parametrize(
    "words",
    [
        "Do not merge empty lists",
        "We don't merge `None` into the result.",
        "Fixed the blocker.",
        "> Do not merge\n\nWhy not?",
        "- [ ] Do not merge",
        "<!-- Write DO NOT MERGE. -->",
    ],
)
def test_other_words_hold_nothing(words):
    assert held_by(words, body=words) is None


def test_only_the_authors_plain_last_word_lifts_it():
    for words in ("Ready to merge now.", "OK to merge", "Please merge!"):
        assert held_by("Do not merge.", words, body="Do not merge.") is None
        assert held_by(words, "Do not merge.") == "comment"
        assert held_by(words, title="DNM: parser") == "title"
        assert held_by(words, by=Person("maintainer"), body="Do not merge.") == "description"
    for words in ("Ready to merge once CI passes.", "Is it safe to merge?", "Please merge main into it.", "Done."):
        assert held_by("Do not merge.", words) == "comment"


def test_a_resolved_thread_and_a_deleted_account_hold_nothing():
    assert held_by("Do not merge.", resolved=True) is None
    assert held_by("Do not merge.", by=Person(), author=Person()) is None
