"""Which PRs a PR needs, and when it waits for them."""

import pytest

from prj_core.git.stacks import attribute
from prj_core.github.prerequisites import stated_dependencies
from prj_core.model.pulls import Person, PullRequest
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import Decision, Phase
from prj_core.queue.prerequisites import prerequisites_of

URL = "https://github.com/example/project/pull/"


@pytest.mark.parametrize(
    ("body", "numbers"),
    [
        ("Depends on #1", (1,)),
        ("Adds a flag.\r\n\r\n**Depends on:** #1, #2 and #3. Fixes #4", (1, 2, 3)),
        (f"Depends-On: {URL}1/files", (1,)),
        (f"This is blocked by [#1]({URL}1) and Example/Project#2", (1, 2)),
        ("Stacked on top of PR 1", (1,)),
        ("Please merge after #1.", (1,)),
        ("Depends on:\n- #1\n- [ ] #2\n\nSee also:\n- #3", (1, 2)),
        ("- [ ] Requires #1", (1,)),
        ("Depends on other/library#1 and https://github.com/other/library/pull/2", ()),
        ("It no longer depends on #1, and doesn't depend on #2.", ()),
        ("~~Depends on #1~~\n\n> Depends on #2\n\n<!-- Depends on #3 -->\n\n`Depends on #4`", ()),
        ("The result depends on the locale, as #1 reports. It requires 2 arguments.", ()),
        ("Depends on #9", ()),
    ],
)
def test_only_what_the_author_says_it_depends_on_counts(body, numbers):
    assert stated_dependencies(PullRequest(9, "", "A change", body, f"{URL}9")) == numbers


def test_a_title_counts_and_a_robots_description_does_not():
    pull = PullRequest(9, "", "Use it (depends on #1)", "Depends on #2", author=Person("renovate", is_bot=True))
    assert stated_dependencies(pull) == (1,)


# a - b - c, and x branches off at b, y at a. z stands alone.
GRAPH = {"a": ["base"], "b": ["a"], "c": ["b"], "x": ["b"], "y": ["a"], "z": ["base"]}


@pytest.mark.parametrize(
    ("heads", "known", "held"),
    [
        ({1: "a", 2: "b", 3: "c", 4: "z"}, {}, {2: {1}, 3: {1, 2}}),
        ({1: "c", 2: "a"}, {}, {1: {2}}),
        ({1: "c", 2: "x"}, {}, {2: {1}}),
        ({1: "c", 2: "x"}, {1: {2}}, {1: {2}}),
        ({1: "c", 2: "y", 3: "a"}, {}, {1: {3}, 2: {3}}),
        ({1: "c", 2: "c", 3: "c"}, {}, {2: {1}, 3: {1}}),
        ({1: "rewritten", 2: "c"}, {2: {1}}, {2: {1}}),
    ],
)
def test_who_holds_whose_commits(heads, known, held):
    found = attribute(GRAPH, heads, {number: known.get(number, ()) for number in heads})
    assert {number: others for number, others in found.items() if others} == held


def pr(number, *obstacles, states=(), holds=(), closed_as=""):
    entry = PrEntry(number, Phase.ARCHIVED if closed_as else Phase.REVIEWED).with_related(holds=holds)
    decision = Decision.REQUEST_CHANGES if obstacles else Decision.READY_TO_MERGE
    entry = entry.with_seen(stated_dependencies=states, closed_as=closed_as)
    return entry.with_verdict(decision=decision, obstacles=obstacles)


@pytest.mark.parametrize(
    ("entries", "waits_for"),
    [
        ([pr(1, states=(2, 40)), pr(2)], []),
        ([pr(1, states=(2,)), pr(2, "waiting", holds=(3,)), pr(3, "held")], [3]),
        ([pr(1, "waiting", states=(2,)), pr(2, "waiting", states=(1,))], []),
        ([pr(1, states=(2,)), pr(2, "waiting", states=(3,)), pr(3, "blockers", "waiting", states=(1,))], [3]),
        ([pr(1, states=(2,), holds=(3,)), pr(2, "held", closed_as="MERGED"), pr(3, "held", closed_as="CLOSED")], []),
        ([pr(1, states=(2,)), pr(2, closed_as="CLOSED")], [2]),
        ([pr(1, holds=(2,)), pr(2, "redundant").with_related(duplicate_of=1)], []),
        ([pr(1, holds=(2,)), pr(2, "held", "redundant").with_related(duplicate_of=1)], [2]),
        ([pr(1, holds=(2,)), pr(2, "redundant").with_related(duplicate_of=3)], [2]),
    ],
)
def test_a_pr_waits_for_whatever_it_needs_that_is_not_ready_on_its_own_account(entries, waits_for):
    needed = prerequisites_of(entries[0], {each.pr_number: each for each in entries}.get)
    assert [each.pr for each in needed if each.obstacle] == waits_for
