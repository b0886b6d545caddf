"""Duplicates, stacks and conflicts, through whole drains."""

import json
import sqlite3
from contextlib import closing

import pytest

from prj_core.backlog.relations import duplicate_groups, merge_order
from prj_core.queue.state import State
from prj_core.workspace import Workspace
from support.model import ScriptedModel
from support.projects import BREAKS_ADD, CALC, PROJECT, PYTEST_PROJECT, feature

CLAMP = "    return max(low, min(value, high))\n"
# Two ways to fix clamp() with its bounds the wrong way round, and a fix for another bug in the same function.
SORTS = {"calc.py": CALC.replace(CLAMP, "    low, high = sorted((low, high))\n" + CLAMP)}
SWAPS = {"calc.py": CALC.replace(CLAMP, "    if low > high:\n        low, high = high, low\n" + CLAMP)}
ALLOWS_NONE = {"calc.py": CALC.replace(CLAMP, "    if value is None:\n        return low\n" + CLAMP)}
FIXES_BOTH = {"calc.py": ALLOWS_NONE["calc.py"].replace(CLAMP, "    low, high = sorted((low, high))\n" + CLAMP)}


def new_test(name, claim):
    source = f"import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n    def test_{name}(self):\n"
    return {f"tests/test_{name}.py": f"{source}        assert calc.{claim}\n"}


REVERSED = new_test("reversed", "clamp(3, 5, 0) == 3")
BACKWARDS = new_test("backwards", "clamp(2, 9, 1) == 2")
NONE = new_test("none", "clamp(None, 1, 5) == 1")


def overlap(bench, pull):
    return bench.artifact(pull, "overlap.md")


def duplicate_labels(*pulls):
    prefix = "prj/duplicate-of:"
    return [next((int(name.removeprefix(prefix)) for name in pull.labels if prefix in name), None) for pull in pulls]


def relations(bench, view):
    return view(Workspace.at(bench.root), State(bench.state()))


def test_rivals_point_at_the_best_and_a_fix_for_another_bug_only_waits(bench, github):
    longer = github.open_pull("Swap reversed bounds", SWAPS | BACKWARDS)
    best = github.open_pull("Sort the bounds of clamp", SORTS | REVERSED)
    untested = github.open_pull("clamp is wrong", SORTS, fork=True, author="stranger")
    other_bug = github.open_pull("Fix clamp", ALLOWS_NONE | NONE)
    bench.drain()

    assert duplicate_labels(longer, best, untested, other_bug) == [2, None, 2, None]
    assert [bench.verdict(pull) for pull in (longer, best)] == ["close-as-not-now", "ready-to-merge"]
    assert "each passes the other's new tests" in bench.verdict_comment(longer)
    assert "It is smaller." in bench.verdict_comment(longer)
    assert "the patch is the same" in bench.verdict_comment(untested)
    assert (bench.entry(other_bug)["phase"], bench.entry(other_bug)["waits_for"]) == ("Blocked", 2)
    assert "this one fails its new tests" in str(overlap(bench, other_bug)["related"])
    (group,) = relations(bench, duplicate_groups)
    assert (group.members, group.recommended) == ((1, 2, 3), 2)
    assert group.why == "Against PR 1, it is smaller. Against PR 3, it brings a test and came first."

    github.close(best)
    bench.drain()
    assert duplicate_labels(longer, untested) == [None, 1]
    assert bench.verdict(longer) == "ready-to-merge"
    assert bench.entry(other_bug)["waits_for"] == 1


def test_a_better_latecomer_takes_over_and_gives_way_when_it_breaks(bench, github):
    first = github.open_pull("Sort the bounds", SORTS)
    copy = github.open_pull("Sort them", SORTS)
    bench.drain()
    assert duplicate_labels(first, copy) == [None, 1]

    late = github.open_pull("Sort the bounds, with a test", SORTS | REVERSED)
    bench.drain()
    assert duplicate_labels(first, copy, late) == [3, 3, None]
    assert bench.verdict(late) == "ready-to-merge"

    github.push(late, new_test("wrong", "add(1, 1) == 3"))
    bench.drain("--jobs", 2)
    assert duplicate_labels(first, copy, late) == [None, 1, 1]
    assert bench.verdict(first) == "ready-to-merge"
    writes = len(bench.api.writes)
    bench.drain()
    assert len(bench.api.writes) == writes


def test_a_rival_that_fails_its_review_after_being_recommended_lets_go(bench, github):
    sound = github.open_pull("Sort the bounds", SORTS)
    marked = github.open_pull("Sort, with a test", SORTS | REVERSED | {"CHANGELOG.md": "<<<<<<< HEAD\n"})
    bench.drain()
    assert bench.verdict(sound) == "ready-to-merge"
    assert duplicate_labels(sound, marked) == [None, 1]


def test_drafts_failing_prs_and_backports_are_never_the_one_to_take(bench, github):
    github.commit({"VERSION": "1\n"}, "stable", parent=github.repo.tip("main"))
    pulls = [
        github.open_pull("Draft", SORTS | REVERSED, draft=True),
        github.open_pull("Backport", SORTS | REVERSED, base="stable"),
        plain := github.open_pull("Sort the bounds", SORTS),
        github.open_pull("Subtract", BREAKS_ADD),
        github.open_pull("Subtract too", BREAKS_ADD),
    ]
    bench.drain()
    assert duplicate_labels(*pulls) == [None] * 5
    assert bench.verdict(plain) == "ready-to-merge"
    assert "PR 2 makes the same edits on stable." in overlap(bench, plain)["notes"]


def test_stacks_and_changelog_conflicts_only_shape_the_merge_order(make_bench):
    bench = make_bench(project=PROJECT | {"CHANGELOG.md": "# Changes\n"})
    github = bench.github
    bottom = github.commit({"docs/a.md": "A\n"}, "bottom", parent=github.repo.tip("main"))
    by_base = github.open_pull("Second storey", {"docs/a.md": "A\nB\n"}, base="bottom")
    github.commit({"docs/c.md": "C\n"}, "annex", parent=bottom)
    options = {"body": "", "author": "contributor", "draft": False}
    by_commits = github.create_pull(github.repo, github.repo, "annex", "main", title="Annex", **options)
    parent = github.create_pull(github.repo, github.repo, "bottom", "main", title="Ground floor", **options)
    logged = [
        github.open_pull(name, {f"docs/{name}.md": name, "CHANGELOG.md": f"# Changes\n{name}\n"}) for name in "xy"
    ]
    bench.drain()

    assert {bench.verdict(pull) for pull in (by_base, by_commits, parent, *logged)} == {"ready-to-merge"}
    for child in (by_base, by_commits):
        assert overlap(bench, child)["verdict"] == "complementary"
        assert "This builds on PR 3" in bench.verdict_comment(child)
    order = relations(bench, merge_order)
    assert [slot.pr for slot in order] == [3, 1, 2, 4, 5]
    assert order[-1].note == "Conflicts with PR 4 in CHANGELOG.md, so it will need a rebase."


def test_look_alikes_stay_independent_at_no_cost_beside_broken_and_huge_prs(bench, github):
    model = ScriptedModel(bench, {"overlap": {"verdict": "redundant", "rationale": "They look alike."}})
    alike = [github.open_pull("Add a feature", feature(f"feature_{index}")) for index in range(3)]
    github.open_pull("Vendor everything", {f"vendor/{index}.py": "x = 1\n" for index in range(320)}, draft=True)
    github.open_pull("Odd bytes", {'a\n"b".bin': b"\0\xff", "latin.txt": b"caf\xe9\n"}, draft=True)
    gone = github.open_pull("Its commits are gone", feature("gone"), draft=True)
    (github.repo.path / f"refs/pull/{gone.number}/head").unlink()
    bench.drain()

    assert {overlap(bench, pull)["verdict"] for pull in alike} == {"independent"}
    assert [row["pr"] for row in overlap(bench, alike[0])["related"]][:2] == [2, 3]
    assert len(bench.log("suite")) == 2 + len(alike) + 1  # the base whole and garbled, each PR, and all together
    assert not model.asked("overlap")


@pytest.mark.parametrize(
    "damage", [lambda content: content, lambda content: content[:5000], lambda content: b"?" * 999]
)
def test_a_dry_run_leaves_the_fingerprints_alone_and_a_real_one_mends_them(bench, github, damage):
    for index in range(3):
        github.open_pull("Add a feature", feature(f"feature_{index}"))
    bench.run("discover")
    related = bench.run("detect-overlap", "--pr", 1)["related"]
    assert [row["pr"] for row in related] == [2, 3]
    (path,) = bench.tree.glob("cache/overlap-*.sqlite")
    whole = path.read_bytes()
    path.write_bytes(stored := damage(whole))

    before = bench.state()
    rehearsal = bench.run("detect-overlap", "--pr", 1, "--dry-run")
    assert (rehearsal["status"], rehearsal["related"]) == ("dry-run", related)
    assert (bench.state(), path.read_bytes()) == (before, stored)
    assert bench.run("detect-overlap", "--pr", 1)["related"] == related
    assert path.stat().st_size == len(whole)


def test_fingerprints_that_sqlite_finds_sound_are_still_made_again_when_they_make_no_sense(bench, github):
    for index in range(2):
        github.open_pull("Add a feature", feature(f"feature_{index}"))
    bench.run("discover")
    related = bench.run("detect-overlap", "--pr", 1)["related"]
    (path,) = bench.tree.glob("cache/overlap-*.sqlite")
    for damage in ("UPDATE cards SET footprint = '[x'", "UPDATE members SET terms = '7'", "DELETE FROM counts"):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(damage)
        assert bench.run("detect-overlap", "--pr", 1).get("related") == related
    assert len(bench.log("cache-repaired")) == 3


@pytest.mark.parametrize(
    ("path", "incidental"),
    [("web/test/client.py", {"version.py": "V = 2\n"}), ("tests/helpers.py", {"AUTHORS": "x\n"})],
)
def test_one_incidental_edit_does_not_unite_fixes_to_code_that_passes_for_tests(make_bench, path, incidental):
    bench = make_bench(project={path: CALC})
    for fix in (SORTS, ALLOWS_NONE, SORTS):
        bench.github.open_pull("Fix clamp", {path: fix["calc.py"]} | incidental)
    bench.run("discover")
    related = bench.run("detect-overlap", "--pr", 1)["related"]
    assert {row["pr"]: row.get("proof") for row in related} == {2: None, 3: "same-patch"}


def test_fingerprints_follow_an_edit_a_push_and_a_closing(bench, github):
    def reasons():
        github.advance(seconds=5)
        bench.run("discover")
        return {row["pr"]: " ".join(row["reasons"]) for row in bench.run("detect-overlap", "--pr", 1)["related"]}

    github.open_pull("Sort the bounds", SORTS, body="Fixes #77")
    other = github.open_pull("Sort the guide", {"guide.md": "Words\n"})
    assert "issue 77" not in reasons()[2]
    other.body = "See #77"
    github.touch(other)
    assert "both name issue 77" in reasons()[2]
    github.push(other, SWAPS)
    assert "a trial merge conflicts in calc.py" in reasons()[2]
    github.close(other)
    assert reasons() == {}


def test_only_changes_that_lie_close_cost_a_trial_merge_until_the_other_is_ready(make_bench):
    lines = [f"Line {index}\n" for index in range(40)]
    bench = make_bench(project={"guide.md": "".join(lines)})
    for at in (5, 6, 30):
        bench.github.open_pull("Reword", {"guide.md": "".join([*lines[:at], "New\n", *lines[at + 1 :]])})
    bench.run("discover")

    def trials(related):
        return {row["pr"]: [reason for reason in row["reasons"] if "trial merge" in reason] for row in related}

    related = bench.run("detect-overlap", "--pr", 1)["related"]
    assert trials(related) == {2: ["a trial merge conflicts in guide.md"], 3: []}
    bench.drain()
    assert trials(overlap(bench, bench.github.pull(3))["related"])[1] == ["a trial merge is clean"]


def test_the_same_lines_in_different_places_are_not_the_same_patch(make_bench):
    steps = [f"Step {index}\nTODO\n\n\n\n" for index in range(2)]
    bench = make_bench(project={"guide.md": "".join(steps)})
    first = bench.github.open_pull("Finish a step", {"guide.md": steps[0].replace("TODO", "Done") + steps[1]})
    second = bench.github.open_pull("Finish a step", {"guide.md": steps[0] + steps[1].replace("TODO", "Done")})
    bench.drain()
    assert [bench.verdict(first), bench.verdict(second)] == ["ready-to-merge"] * 2


def test_a_model_settles_a_pair_once_and_cannot_overrule_the_tests(bench, github):
    model = ScriptedModel(bench, {"overlap": {"verdict": "redundant", "rationale": "Both put the bounds in order."}})
    sorts = github.open_pull("Sort the bounds", SORTS)
    swaps = github.open_pull("Swap the bounds", SWAPS)
    bench.drain()
    assert duplicate_labels(sorts, swaps) == [None, 1]
    assert "Both put the bounds in order." in bench.verdict_comment(swaps)
    (asked,) = model.asked("overlap")
    assert "+    low, high = sorted((low, high))" in asked["prompt"] and "+    if low > high:" in asked["prompt"]

    github.push(sorts, REVERSED)
    github.push(swaps, ALLOWS_NONE | NONE)
    bench.drain()
    assert duplicate_labels(sorts, swaps) == [None, None]
    assert len(model.asked("overlap")) == 1


@pytest.mark.parametrize(("sandbox", "verdict"), [(None, "redundant"), ("none", "complementary")])
def test_pytest_rivals_in_one_test_file_are_proved_only_where_strangers_may_run(make_bench, sandbox, verdict):
    bench = make_bench(project=PYTEST_PROJECT, **({"sandbox": sandbox} if sandbox else {}))
    tests = PYTEST_PROJECT["tests/test_calc.py"]
    for name, fix in (("swaps", SWAPS), ("sorts", SORTS)):
        added = f"\n\ndef test_{name}():\n    assert calc.clamp(3, 5, 0) == 3\n"
        bench.github.open_pull(name, fix | {"tests/test_calc.py": tests + added}, fork=True, author="stranger")
    bench.run("discover")
    assert bench.run("detect-overlap", "--pr", 1)["verdict"] == verdict
    assert bool(bench.log("suite")) == (verdict == "redundant")
    assert bench.state()["prs"]["1"]["phase"] == "Discovered"


def test_an_agent_can_answer_the_comparison_itself(bench, github):
    github.open_pull("Sort the bounds", SORTS)
    github.open_pull("Swap the bounds", SWAPS)
    bench.run("discover")
    task = bench.run("detect-overlap", "--pr", 2, "--emit-task")
    assert "+    if low > high:" in task["prompt"]
    answer = bench.folder / "answer.json"
    answer.write_text(json.dumps({"id": task["id"], "verdict": "redundant", "rationale": "One fix, two ways."}))
    assert bench.run("detect-overlap", "--pr", 2, "--answer", answer)["duplicate_of"] == 1


def test_a_pr_that_passes_every_test_of_its_group_is_the_one_to_take(bench, github):
    narrow = github.open_pull("Sort the bounds", SORTS | REVERSED)
    wide = github.open_pull("Swap the bounds", FIXES_BOTH | BACKWARDS)
    copy = github.open_pull("Swap them, with no test", FIXES_BOTH)
    other_bug = github.open_pull("Allow None", FIXES_BOTH | NONE)
    bench.drain()
    assert duplicate_labels(narrow, wide, copy, other_bug) == [2, None, 2, 2]
    assert "the patch is the same" in bench.verdict_comment(copy)
    assert "Against PR 1, it passes more of the group's tests" in bench.verdict_comment(wide)


def test_a_test_that_the_base_already_fails_proves_nothing(make_bench):
    bench = make_bench(project=PROJECT | new_test("broken", "READY"))
    for name, fix in (("sorts", SORTS), ("allows_none", ALLOWS_NONE)):
        mended = {"calc.py": fix["calc.py"] + "READY = True\n"}
        bench.github.open_pull(name, mended | new_test(name, "clamp(1, 0, 2) == 1"))
    bench.run("discover")
    assert [bench.run("detect-overlap", "--pr", number)["verdict"] for number in (1, 2)] == ["complementary"] * 2


@pytest.mark.real_processes
def test_a_python_without_sqlite_is_named_and_blames_no_pr(bench, github):
    for name in ("one", "two"):
        github.open_pull(name, feature(name))
    (bench.folder / "sitecustomize.py").write_text("import sys\nsys.modules['_sqlite3'] = None\n")
    bench.env["PYTHONPATH"] = str(bench.folder)
    result = bench.run("orchestrator", "--drain")
    assert result["status"] == "misconfigured" and "sqlite3" in result["reason"]
    assert not any(entry.get("failures") for entry in bench.state()["prs"].values())
