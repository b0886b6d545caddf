"""Nobody merges, or is told to, on evidence that is missing or out of date."""

from support.modes import before_request, confirmed, preview, start
from support.projects import BREAKS_ADD, CALC, PROJECT, feature
from support.shop import innocent

USES_CLAMP = {
    "tests/test_clamp.py": "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n"
    "    def test_clamp(self):\n        self.assertEqual(calc.clamp(9, 0, 5), 5)\n"
}
RENAMES_CLAMP = {"calc.py": CALC.replace("def clamp", "def limit")}
READY, CHANGES = "ready-to-merge", "request-changes"


def gate(bench, pull):
    return start(bench, "resolve", pull, "--classify-only")["result"]["reason"]


def listed(bench):
    return [item["pr"] for item in bench.prj("today", "--json")["items"]]


def test_each_commit_to_the_base_has_the_ready_prs_retested_before_anyone_is_told_to_merge(bench, github):
    renames, other = github.open_pull("Rename", RENAMES_CLAMP), innocent(github, "one")
    bench.drain()
    github.commit({"README.md": "First\n"})
    bench.drain()
    github.commit(USES_CLAMP)
    bench.run("discover")
    assert listed(bench) == [] and bench.prj("today", "--json")["next"].endswith("--drain")
    rows = bench.prj("status", "--json")["prs"]
    assert {(row["standing"], row["waits_for"]) for row in rows} == {("Retesting", "PR Jangler")}
    bench.prj("status", "--html", page := bench.folder / "page.html")
    assert "Being retested" in page.read_text() and "Ready to merge" not in page.read_text()
    bench.drain()
    assert (bench.verdict(renames), listed(bench)) == (CHANGES, [other.number])

    github.commit({"README.md": "Third\n"})  # now with one ready PR, and so with no batch
    bench.drain()
    assert (bench.entry(other)["tested_base"], listed(bench)) == (github.repo.tip("main"), [other.number])


def test_of_two_that_clash_resolve_merges_one_whatever_ci_said(bench, github):
    uses, renames = github.open_pull("Test clamp", USES_CLAMP), github.open_pull("Rename", RENAMES_CLAMP)
    other = innocent(github, "one")
    for pull in (uses, renames):
        github.check(pull, "tests", "SUCCESS")
    bench.drain()
    assert [note["reason"] for note in start(bench, "watch", renames)["result"]["notes"]] == ["clash"]
    github.rules["main"], uses.queued = [{"type": "merge_queue"}], True
    assert gate(bench, renames) == "clash"

    github.rules["main"], uses.queued = [], False
    digest = preview(bench, "resolve", renames, "--gate-only")
    assert confirmed(bench, "resolve", uses)["merged"] and other.number not in listed(bench)
    second = start(bench, "resolve", renames, "--gate-only", "--confirm", digest)
    assert (second["result"]["reason"], renames.state) == ("ci_failures", "OPEN")


def test_a_base_that_moves_while_resolve_runs_the_tests_is_tested_too(bench, github):
    pull = github.open_pull("Rename", RENAMES_CLAMP)
    digest = preview(bench, "resolve", pull, "--gate-only")
    before_request(bench, lambda: github.commit(USES_CLAMP), lambda call: call.path.endswith(f"pulls/{pull.number}"))
    run = start(bench, "resolve", pull, "--gate-only", "--confirm", digest)
    assert (run["merged"], pull.state, gate(bench, pull)) == (False, "OPEN", "ci_failures")


def test_a_duplicate_is_refused_by_its_label_by_a_command_and_by_the_queue(make_bench):
    bench = make_bench()
    github = bench.github
    first, twin = (github.open_pull(title, feature("one")) for title in ("Add one", "Add the function one"))
    labelled, ordered = innocent(github, "two"), innocent(github, "three")
    bench.drain()
    twin.labels.clear()
    github.label(labelled, "prj/duplicate-of:1")
    github.comment(ordered, "/prj duplicate-of 1")
    assert [gate(bench, pull) for pull in (first, twin, labelled, ordered)] == ["ready", *["duplicate"] * 3]


def test_untested_code_is_merged_by_nobody_until_ci_vouches_for_it(make_bench):
    bench = make_bench(project={"calc.py": CALC})
    github = bench.github
    pull = github.open_pull("Subtract", BREAKS_ADD)
    github.check(pull, "lint", "SUCCESS")
    (blocker,) = start(bench, "watch", pull)["result"]["blockers"]
    assert (blocker["reason"], blocker["owner"], gate(bench, pull)) == ("tests_unknown", "maintainers", "tests_unknown")
    bench.drain()
    bench.prj("ack", pull.number)
    bench.drain()
    assert bench.verdict(pull) == CHANGES

    github.check(pull, "tests", None)
    github.check(pull, "deploy preview", None)
    assert gate(bench, pull) == "ci_running"
    github.advance(hours=2)
    bench.drain()
    github.check(pull, "tests", "SUCCESS")  # GitHub's summary of the checks is still "pending"
    github.advance(hours=2)
    bench.drain()
    assert bench.verdict(pull) == READY


def test_every_failing_test_is_counted(make_bench):
    tests = "".join(
        f"    def test_{n}(self):\n        self.assertEqual(calc.add({n}, 1), {n + 1})\n" for n in range(59)
    )
    many = {"tests/test_many.py": f"import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n{tests}"}
    bench = make_bench(project=PROJECT | many)
    pull = bench.github.open_pull("Subtract", BREAKS_ADD)
    bench.drain()
    comment = bench.verdict_comment(pull)
    assert "(And 59 more.)" in bench.entry(pull)["reason"]
    assert f"- And {59 - comment.count('- **blocker**')} more." in comment  # the headline has the first
    assert "(And 59 more.)" in start(bench, "watch", pull)["result"]["blockers"][0]["detail"]


def test_a_green_batch_keeps_no_pr_ready_whose_tests_the_new_base_skips(make_bench):
    bench = make_bench(project=PROJECT | USES_CLAMP)
    github = bench.github
    clamps = github.open_pull("Reorder clamp", {"calc.py": CALC.replace("min(value, high)", "min(high, value)")})
    adds = github.open_pull("Reorder add", {"calc.py": CALC.replace("a + b", "b + a")})
    bench.drain()
    assert [bench.verdict(pull) for pull in (clamps, adds)] == [READY, READY]
    github.commit({name: text.replace("class", "@unittest.skip('no db')\nclass") for name, text in USES_CLAMP.items()})
    bench.drain()
    assert [bench.verdict(pull) for pull in (clamps, adds)] == ["please-advise", READY]
