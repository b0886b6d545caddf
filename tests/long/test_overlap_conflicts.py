"""Conflicts that a look at shared files, or at ready PRs alone, would miss."""

import pytest

from prj_core.backlog.relations import merge_order
from prj_core.queue.state import State
from prj_core.workspace import Workspace

LINES = [f"Line {index} of the guide\n" for index in range(40)]


def guide(*places, text="New"):
    return "".join(f"{text}\n" if index in places else line for index, line in enumerate(LINES))


@pytest.fixture
def bench(make_bench):
    return make_bench(project={"guide.md": guide()})


def pull_from(github, branch, base="main"):
    return github.create_pull(
        github.repo, github.repo, branch, base, title=branch, body="", author="contributor", draft=False
    )


def notes(bench):
    return {slot.pr: slot.note for slot in merge_order(Workspace.at(bench.root), State(bench.state()))}


def test_a_file_that_the_base_has_moved_and_a_file_where_a_folder_goes(bench, github):
    github.open_pull("Before the move", {"guide.md": guide(5, text="Old")})
    github.commit({"guide.md": None, "docs/manual.md": guide()})
    after = github.open_pull("After the move", {"docs/manual.md": guide(5)})
    for _ in range(10):  # nearer than the PR from before the move
        github.open_pull("After the move", {"docs/manual.md": guide(5, 30)}, draft=True)
    github.open_pull("Add notes", {"NOTICE": "All in one\n"})
    folder = github.open_pull("Add notes", {"NOTICE/one.md": "One of many\n"})
    bench.drain()
    assert [bench.entry(pull).get("waits_for") for pull in (after, folder)] == [1, 13]


def test_a_conflict_in_a_file_that_a_huge_pr_does_not_list(bench, github):
    github.open_pull("Import pages", {f"docs/{index}.md": "Words\n" for index in range(300)} | {"guide.md": guide(5)})
    small = github.open_pull("Reword", {"guide.md": guide(5, text="Other")})
    bench.drain()
    assert bench.entry(small).get("waits_for") == 1


def test_conflicts_within_and_across_stacks_shape_the_order_and_block_nobody(bench, github):
    bottom = github.commit({"a.md": "A\n"}, "bottom", parent=github.repo.tip("main"))
    pull_from(github, "bottom")
    for name in ("left", "right"):
        github.commit({"guide.md": guide(5, text=name)}, name, parent=bottom)
        sibling = pull_from(github, name)
    github.open_pull("Outside the stack", {"guide.md": guide(15, text="Outside")})
    github.open_pull("On top", {"guide.md": guide(15, 30, text="Top")}, base="bottom")
    github.open_pull("Outside too", {"guide.md": guide(30, text="Outside")})
    bench.drain()

    order = notes(bench)
    assert list(order) == [1, 2, 4, 6, 3, 5]
    assert "Conflicts with PR 2 in guide.md" in order[3]
    assert "Conflicts with PR 4, PR 6 in guide.md" in order[5]
    assert "This conflicts with PR 2" in bench.verdict_comment(sibling)


def test_prs_that_become_ready_after_both_have_looked_still_know_their_conflict(bench, github):
    held = [github.open_pull(f"Topic{at}", {"guide.md": guide(at), f"{at}.md": f"about{at}"}) for at in (5, 6)]
    for pull in held:
        github.review(pull, "CHANGES_REQUESTED", "Not yet.")
    for _ in range(10):  # nearer to each than the other is
        github.open_pull("Topic5 Topic6", {"guide.md": guide(5, 6), "5.md": "about5", "6.md": "about6"}, draft=True)
    bench.drain()
    github.advance(seconds=5)
    for pull in held:
        github.review(pull, "APPROVED")
    bench.drain()
    assert notes(bench) == {1: "", 2: "Conflicts with PR 1 in guide.md, so it will need a rebase."}


def test_a_release_from_the_main_branch_is_nobodys_parent(bench, github):
    github.commit({"VERSION": "1\n"}, "stable", parent=github.repo.tip("main"))
    github.commit({"guide.md": guide(5)})
    github.open_pull("Add a page", {"page.md": "Words\n"})
    pull_from(github, "main", "stable")
    bench.run("discover")
    assert [bench.run("detect-overlap", "--pr", number)["verdict"] for number in (1, 2)] == ["independent"] * 2
