"""Which titles, labels and words hold a PR."""

from dataclasses import replace

import pytest

from prj_core.github.holds import find_hold
from prj_core.model.pulls import Comment, Person, PullRequest, Source

AUTHOR = Person("contributor")


def held_by(*comments, by=AUTHOR, resolved=False, **fields):
    said = tuple(Comment(Source.INLINE, n, by, body, "", resolved=resolved) for n, body in enumerate(comments))
    hold = find_hold(PullRequest(1, "head", comments=said, **{"author": AUTHOR} | fields), ())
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


@pytest.mark.parametrize(
    "title", ["WIP: parser", "[WIP] parser", "wip parser", "Parser (WIP)", "Draft: parser", "🚧 WIP"]
)
def test_an_unfinished_title_holds(title):
    assert held_by(title=title) == "title"


@pytest.mark.parametrize(
    "title", ["Wipe the cache", "Draft 7 of the schema", "Draft-07 support", "Show draft posts", "wip_limit: 5"]
)
def test_a_title_about_drafts_or_wiping_does_not(title):
    assert held_by(title=title) is None


def test_labels():
    holding = (
        "do-not-merge",
        "do-not-merge/hold",
        "DO NOT MERGE",
        "status: on hold",
        "WIP",
        "hold",
        "🚧 work in progress",
    )
    assert all(held_by(labels=(name,)) == "label" for name in holding)
    assert held_by(labels=("bug", "threshold", "placeholder", "merge-conflict", "prj/decision:ready-to-merge")) is None


def test_a_maintainers_word_holds_until_they_approve_or_a_maintainer_lifts_it():
    owner, member, stranger = Person("a", association="OWNER"), Person("b", has_access=True), Person("c")
    hold = Comment(Source.DISCUSSION, 1, owner, "Do not merge.", "")

    def is_held(*later, first=hold):
        said = (replace(hold, author=by, body=body, review_state=state) for by, body, state in later)
        return bool(find_hold(PullRequest(1, "head", author=AUTHOR, comments=(first, *said)), ()))

    assert is_held() and is_held((member, "", "APPROVED"), (stranger, "OK to merge", ""), (AUTHOR, "OK to merge", ""))
    assert not is_held((owner, "", "APPROVED")) and not is_held((member, "OK to merge", ""))
    assert not is_held(first=replace(hold, author=stranger))
