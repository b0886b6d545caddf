"""Ready PRs are tested merged into one tree."""

from support.projects import CALC, PROJECT
from support.shop import BREAKS_JS, JS, NODE_HEAD, innocent, js_test

USES_CLAMP = {
    "tests/test_clamp.py": "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n"
    "    def test_clamp(self):\n        self.assertEqual(calc.clamp(9, 0, 5), 5)\n"
}
RENAMES_CLAMP = {"calc.py": CALC.replace("def clamp", "def limit")}


def runs_of_a_drain(bench):
    before = len(bench.log("suite"))
    bench.drain()
    return len(bench.log("suite")) - before


def test_a_moved_base_costs_two_runs_for_all_and_no_write(bench, github):
    pulls = [innocent(github, name) for name in ("one", "two", "three", "four")]
    assert runs_of_a_drain(bench) == 2 + 4 + 1  # the base whole and garbled, each PR, and all together
    comments = [bench.verdict_comment(pull) for pull in pulls]
    tip = github.commit({"README.md": "Moved\n"})
    assert runs_of_a_drain(bench) == 2
    assert [bench.verdict_comment(pull) for pull in pulls] == comments
    for row in bench.prj("status", "--json")["prs"]:
        assert f"passed together with 3 other ready PRs, on {tip[:7]}" in row["why"]
    assert runs_of_a_drain(bench) == 0


def test_two_that_fail_only_together_are_known_before_either_is_merged(bench, github):
    first, renames = innocent(github, "one"), github.open_pull("Rename", RENAMES_CLAMP)
    other, uses = innocent(github, "two"), github.open_pull("Test clamp", USES_CLAMP)
    bench.drain()
    today = bench.prj("today", "--json")
    assert any("test_clamp" in each["command"] for each in bench.log("suite")[-4:])  # the new test alone finds the pair
    assert today["clashes"] == [[renames.number, uses.number]]
    assert {item["action"] for item in today["items"] if item["pr"] in today["clashes"][0]} == {"review"}
    assert [bench.verdict(pull) for pull in (first, renames, other, uses)] == ["ready-to-merge"] * 4
    assert f"so does PR {uses.number}" in bench.verdict_comment(renames)
    assert "test_clamp` fails" in bench.verdict_comment(uses) and "so does" not in bench.verdict_comment(other)

    github.merge(uses)
    bench.drain()
    assert bench.verdict(renames) == "request-changes" and bench.prj("today", "--json")["clashes"] == []


def test_the_one_that_the_new_base_breaks_is_found_and_the_rest_stand(bench, github):
    pulls = [innocent(github, "one"), github.open_pull("Rename", RENAMES_CLAMP), innocent(github, "two")]
    bench.drain()
    github.commit(USES_CLAMP)
    bench.drain()
    assert [bench.verdict(pull) for pull in pulls] == ["ready-to-merge", "request-changes", "ready-to-merge"]
    assert [bench.entry(pull).get("batch") for pull in pulls] == [2, None, 2]


def test_those_that_conflict_in_a_changelog_or_delete_a_test_still_share_one_run(make_bench):
    bench = make_bench(project=PROJECT | USES_CLAMP | {"CHANGES.md": "# Changes\n"})
    changes = ({"tests/test_clamp.py": None}, {"one.py": "ONE = 1\n"})
    pulls = [bench.github.open_pull("Change", files | {"CHANGES.md": f"# Changes\n{files}\n"}) for files in changes]
    assert runs_of_a_drain(bench) == 2 + 2 + 1
    assert [bench.entry(pull)["batch"] for pull in pulls] == [2, 2]


def test_a_test_that_vanishes_only_in_the_batch_is_no_pass_and_no_clash(make_bench):
    skip = "import os\n@unittest.skipIf(os.path.exists('one.py') and os.path.exists('two.py'), 'both')\nclass Test"
    tests = {name: text.replace("class Test", skip) for name, text in USES_CLAMP.items()}
    bench = make_bench(project=PROJECT | tests)
    pulls = [bench.github.open_pull(f"Add {name}", {f"{name}.py": "VALUE = 1\n"}) for name in ("one", "two")]
    bench.drain()
    assert [(bench.entry(pull)["batch"], bench.entry(pull).get("clashes")) for pull in pulls] == [(1, None)] * 2


def test_a_retest_tells_apart_failing_tests_whose_titles_begin_alike(make_bench):
    def shop(*titles):
        return {"test/shop.test.js": NODE_HEAD + js_test("loads", "") + "".join(map(js_test, titles))}

    bench = make_bench(
        project={"package.json": '{"scripts": {"test": "node --test"}}', "shop.js": JS} | shop("total: two")
    )
    pull = bench.github.open_pull("Skip the first", BREAKS_JS)
    bench.drain()
    bench.github.commit(shop("total: a pair"))
    bench.github.advance(days=2)
    bench.drain()
    assert "total: a pair" in bench.verdict_comment(pull)
