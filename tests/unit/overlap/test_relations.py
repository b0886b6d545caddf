"""Groups and the merge order, from stored results."""

from prj_core.backlog.relations import duplicate_groups, merge_order
from prj_core.files import write_atomic
from prj_core.model import artifacts
from prj_core.model.overlaps import Link
from prj_core.queue.phases import Phase
from prj_core.queue.state import State
from prj_core.workspace import Workspace
from support.entries import changed, make_entry


def stored(root, results, **entries):
    workspace, state = Workspace.at(root), State.empty("example/project")
    for number, fields in results.items():
        state.put(changed(make_entry(number, Phase.READY_TO_MERGE, head_sha="h"), **entries.get(f"pr{number}", {})))
        content = (
            fields if isinstance(fields, str) else artifacts.render("h", {"verdict": "complementary", **fields}, "")
        )
        write_atomic(workspace.pr_dir(number) / artifacts.OVERLAP, content)
    return workspace, state


def test_the_pr_that_would_spoil_two_others_goes_last(tmp_path):
    clash = {"conflicts": [Link(1, "h", ("a.py",))]}
    order = merge_order(*stored(tmp_path, {1: {}, 2: clash, 3: clash}))
    assert [slot.pr for slot in order] == [2, 3, 1]
    assert order[2].note == "Conflicts with PR 2, PR 3 in a.py, so it will need a rebase."


def test_a_stack_on_an_unready_parent_goes_last_and_a_ring_still_ends(tmp_path):
    results = {number: {"parents": [Link(parent, "h")]} for number, parent in {1: 2, 2: 3, 5: 6, 6: 5}.items()}
    order = merge_order(*stored(tmp_path, results | {3: {}, 4: {}}, pr3={"phase": Phase.REVIEWED}))
    assert [slot.pr for slot in order] == [4, 2, 1, 5, 6]
    assert order[1].note == "Builds on PR 3, not ready yet."


def test_stale_and_damaged_results_say_nothing(tmp_path):
    results = {1: "not an artifact", 2: {"conflicts": [Link(1, "earlier")]}}
    results[3] = {"conflicts": [7, {"pr": "x"}], "parents": 3}
    assert [(slot.pr, slot.note) for slot in merge_order(*stored(tmp_path, results))] == [(1, ""), (2, ""), (3, "")]


def test_a_group_needs_its_recommended_pr_open(tmp_path):
    entries = {"pr2": {"duplicate_of": 1}, "pr3": {"phase": Phase.ARCHIVED}, "pr4": {"duplicate_of": 3}}
    (group,) = duplicate_groups(*stored(tmp_path, {1: {}, 2: {"why": "It came first."}, 3: {}, 4: {}}, **entries))
    assert (group.members, group.recommended, group.why) == ((1, 2), 1, "It came first.")


def test_a_groups_reason_names_the_rivals_that_it_holds_against(tmp_path):
    whys = {10: "It brings a test.", 12: "It brings a test and came first.", 13: "It brings a test and came first."}
    results = {number: {"why": why} for number, why in whys.items()} | {11: {}}
    (group,) = duplicate_groups(*stored(tmp_path, results, **{f"pr{n}": {"duplicate_of": 11} for n in whys}))
    assert group.why == "Against PR 10, it brings a test. Against PR 12, PR 13, it brings a test and came first."


def test_a_chain_of_changelog_conflicts_leaves_one_pr_untouched(tmp_path):
    results = {number: {"conflicts": [Link(number - 1, "h", ("CHANGELOG.md",))]} for number in (2, 3, 4, 5, 8)}
    order = merge_order(*stored(tmp_path, results | {1: {}, 6: {}, 7: {}}))
    assert [slot.pr for slot in order if not slot.note] == [6, 1, 7]
    assert {slot.pr: slot.note for slot in order}[5].startswith("Conflicts with PR 1")


def test_a_group_that_is_stored_in_top_level_keys_alone_is_read(tmp_path):
    fields = {"group": [1, 2], "recommended": 1, "issue": 9, "why_recommended": "It is smaller."}
    (group,) = duplicate_groups(*stored(tmp_path, {1: fields, 2: fields}, pr2={"recommended": 1}))
    assert (group.members, group.issue, group.why, group.settles) == ((1, 2), 9, "It is smaller.", (2,))
