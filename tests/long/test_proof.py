"""How far a Python project's tests vouch for a PR."""

import pytest

from support.projects import CALC, DROPS_GUARD, PROJECT, UNITTEST
from support.shop import SHOP, SHOP_PROJECT, TEST, findings

GUARDED = SHOP.replace("    return", "    if prices is None:\n        return 0\n    return")
TESTS = "tests/test_shop.py"
CHECK = "    assert total(None) == 0\n"
CASES = {
    "a new test": ({"shop.py": GUARDED, TESTS: f"{TEST}\n\ndef test_none():\n{CHECK}"}, "proven"),
    "a new line in a test": ({"shop.py": GUARDED, TESTS: TEST + CHECK}, "proven"),
    "a refactoring": ({"shop.py": SHOP.replace("sum(prices)", "sum(list(prices))")}, "exercised"),
    "a branch that no test takes": ({"shop.py": GUARDED}, "unexercised"),
    "a function that no test calls": ({"tax.py": "def tax(price):\n    return price / 5\n"}, "unexercised"),
    "documents": ({"README.md": "Words\n"}, "unknown"),
}


def test_each_kind_of_pr_gets_its_proof_for_one_run_more_at_most(make_bench):
    bench = make_bench(project=SHOP_PROJECT)
    for name, (files, proof) in CASES.items():
        pull, runs = bench.github.open_pull(name, files), len(bench.log("suite")) or 2  # the base, whole and garbled
        bench.drain()
        assert (bench.artifact(pull, "review.md")["proof"], bench.verdict(pull)) == (proof, "ready-to-merge"), name
        assert len(bench.log("suite")) - runs == 1 + (TESTS in files)
        (row,) = bench.prj("status", "--json")["prs"]
        assert row["proof"] == proof and ("No test runs the changed lines" in row["why"]) == (proof == "unexercised")
        bench.github.close(pull)


@pytest.mark.parametrize(
    ("required", "ready"),
    [("exercised", {"a new test", "a refactoring", "documents"}), ("proven", {"a new test", "documents"})],
)
def test_a_project_can_demand_proof(make_bench, required, ready):
    bench = make_bench(project=SHOP_PROJECT, ready_requires=required)
    for name in ("a new test", "a refactoring", "a branch that no test takes", "documents"):
        pull = bench.github.open_pull(name, CASES[name][0])
        bench.drain()
        assert (bench.verdict(pull) == "ready-to-merge") == (name in ready), name
        assert ("This project asks for" in bench.verdict_comment(pull)) == (name not in ready)
        is_mergeable = bench.prj("watch", pull.number, "--json")["result"]["classification"] == "mergeable"
        assert is_mergeable == (name in ready)
        bench.github.close(pull)


@pytest.mark.parametrize(
    ("words", "options", "proof"),
    [("'-m', 'shop'", "", "exercised"), ("'-m', 'shop'", ", env={}", "unknown"), ("'shop.py'", "", "unknown")],
)
def test_code_that_runs_in_another_process_is_never_said_not_to_run(make_bench, words, options, proof):
    program = SHOP + "\n\nprint(total([1, 2]))\n"
    run = f"subprocess.check_output([sys.executable, {words}]{options})"
    test = f"import subprocess\nimport sys\n\n\ndef test_it():\n    assert {run}.strip() == b'3'\n"
    bench = make_bench(project=SHOP_PROJECT | {"shop.py": program, TESTS: test})
    pull = bench.github.open_pull("Tidy", {"shop.py": program.replace("sum(prices)", "sum(list(prices))")})
    bench.drain()
    assert (bench.artifact(pull, "review.md")["proof"], bench.verdict(pull)) == (proof, "ready-to-merge")


@pytest.mark.parametrize("kept_in", ["the test", "a snapshot"])
def test_an_expectation_that_is_edited_to_match_a_break_is_shown(make_bench, kept_in):
    reads = TEST.replace("== 3", "== int(open('tests/total.golden').read())")
    path, text = (TESTS, TEST) if kept_in == "the test" else ("tests/total.golden", "3\n")
    bench = make_bench(project=SHOP_PROJECT | {TESTS: reads} | {path: text})
    pull = bench.github.open_pull(
        "Tidy", {"shop.py": SHOP.replace("sum(prices)", "sum(prices[1:])"), path: text.replace("3", "2")}
    )
    bench.drain()
    assert (findings(bench, pull), bench.verdict(pull)) == ([("rewritten-test", "major")], "ready-to-merge")
    assert "No blocker, but it rewrites `tests/test_shop.py::test_total`" in bench.entry(pull)["reason"]
    assert bench.artifact(pull, "review.md")["proof"] == "exercised" and len(bench.log("suite")) == 4


def test_a_test_that_is_only_reworded_is_no_finding(make_bench):
    bench = make_bench(project=SHOP_PROJECT)
    pull = bench.github.open_pull("Tidy", CASES["a refactoring"][0] | {TESTS: TEST.replace("[1, 2]", "[2, 1]")})
    bench.drain()
    assert findings(bench, pull) == []


def test_an_old_test_that_never_ends_on_the_new_code_is_stopped_early(make_bench, monkeypatch):
    monkeypatch.setattr("prj_core.testing.suites._LEAST_EXPERIMENT_SECONDS", 3)
    waits = TEST + "    while total([1]) != 1:\n        pass\n"
    bench = make_bench(project=SHOP_PROJECT | {TESTS: waits}, test_timeout_seconds=3600)
    bench.in_process = True
    broken = SHOP.replace("sum(prices)", "sum(prices) * (len(prices) > 1)")
    pull = bench.github.open_pull("Tidy", {"shop.py": broken, TESTS: TEST})
    bench.drain()
    assert findings(bench, pull) == [("rewritten-test", "major")]


@pytest.mark.parametrize("new_test", ["\n    def test_zero(self):\n", ""], ids=["added", "edited"])
def test_a_test_at_the_end_of_a_long_file_still_proves_the_change(make_bench, new_test):
    many = "".join(
        f"\n    def test_sum_{index}(self):\n        self.assertEqual(calc.add(1, 0), 1)\n" for index in range(300)
    )
    tests = f"{UNITTEST}{many}\n    def test_the_last(self):\n        self.assertEqual(calc.mean([2]), 2)\n"
    bench = make_bench(project=PROJECT | DROPS_GUARD | {"tests/test_calc.py": tests})
    check = f"{new_test}        self.assertEqual(calc.mean([]), 0)\n"
    pull = bench.github.open_pull("Guard mean", {"calc.py": CALC, "tests/test_calc.py": tests + check})
    bench.drain()
    assert bench.artifact(pull, "review.md")["proof"] == "proven"


def test_a_new_test_that_passes_either_way_is_faulted_only_where_nothing_else_shows_the_change(make_bench):
    control = f"{TEST}\n\ndef test_nothing():\n    assert not total([])\n"
    doubled = SHOP.replace("sum(prices)", "2 * sum(prices)")
    changes = [
        {"shop.py": GUARDED, TESTS: control},
        {"shop.py": f"# Sums.\n{SHOP}", TESTS: control},
        {"shop.py": doubled, TESTS: control.replace("== 3", "== 6")},
    ]
    bench = make_bench(project=SHOP_PROJECT)
    pulls = [bench.github.open_pull("Change the total", files) for files in changes]
    bench.drain()
    assert [("vacuous-test", "minor") in findings(bench, pull) for pull in pulls] == [True, False, False]


def test_an_inherited_test_proves_the_change_though_its_name_is_not_in_the_edit(make_bench):
    shared = "class Checks:\n    def test_totals(self):\n        self.check()\n"
    test = "from checks import Checks\nfrom shop import total\n\n\nclass TestShop(Checks):\n    def check(self):\n"
    test += "        assert total([1, 2]) == 3\n"
    bench = make_bench(project=SHOP_PROJECT | {"tests/checks.py": shared, TESTS: test})
    control = "\n\ndef test_one():\n    assert total([1]) == 1\n"
    pull = bench.github.open_pull("Allow None", {"shop.py": GUARDED, TESTS: f"{test}    {CHECK}{control}"})
    bench.drain()
    assert (bench.artifact(pull, "review.md")["proof"], findings(bench, pull)) == ("proven", [])


def test_a_suite_that_names_no_test_can_prove_a_change(make_bench):
    script = "from shop import total\n\nassert total([1, 2]) == 3\n"
    project = {"shop.py": SHOP, "tests/__init__.py": "", "tests/totals.py": script}
    bench = make_bench(project=project, test_runner="python3 -m tests.totals")
    needed = bench.github.open_pull("Allow None", {"shop.py": GUARDED, "tests/totals.py": script + CHECK.lstrip()})
    tidied = {"shop.py": SHOP.replace("sum(prices)", "sum(list(prices))")}
    idle = bench.github.open_pull("Tidy", tidied | {"tests/totals.py": script + "assert total([1]) == 1\n"})
    bench.drain()
    assert bench.artifact(needed, "review.md")["proof_note"] == "Proven: the suite fails without this change."
    assert bench.artifact(idle, "review.md")["proof"] != "proven" and findings(bench, idle) == []
