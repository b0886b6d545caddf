"""Whether the tests pin a change, and whether a PR's own examples are true, with no model."""

import json

import pytest

from support import tools
from support.projects import CALC, PROJECT, PYTEST, PYTEST_PROJECT, UNITTEST
from support.reviews import review

SHIPPING = """

def shipping(weight, rate=2):
    print("weighing", weight + 1)
    if weight > 10:
        return 50
    steps = 0
    while weight > 0:
        weight -= 1
        steps += 1
    return steps * rate
"""
LOOSE = ["calc.shipping(30) == 50", "calc.shipping(3) == 6"]
TIGHT = [*LOOSE, "calc.shipping(10) == 20"]
RATES = """\
function shipping(weight) {
  console.debug("weighing", weight + 1);
  if (weight > 10) return 50;
  return weight * 3;
}
"""


def found(bench, pull, category):
    findings = bench.artifact(pull, "review.md")["findings"]
    return [
        (each["severity"], each["file"], each["line"], each["claim"])
        for each in findings
        if each["category"] == category
    ]


def proof(bench, pull):
    return bench.artifact(pull, "review.md")["proof"]


@pytest.mark.parametrize("runner", ["unittest", "pytest", "pytest, with the project as a plug-in"])
def test_an_edit_that_no_test_notices_is_shown_and_one_that_hangs_is_noticed(make_bench, runner):
    plug_in = {"pytest.ini": "[pytest]\naddopts = -p calc\n"} if "plug-in" in runner else {}
    bench = make_bench(project=PROJECT if runner == "unittest" else PYTEST_PROJECT | plug_in, probe_seconds=120)

    def adding(checks):
        start = (
            f"{UNITTEST}\n    def test_shipping(self):\n        "
            if runner == "unittest"
            else f"{PYTEST}\n\ndef test_shipping():\n    "
        )
        return {"calc.py": CALC + SHIPPING, "tests/test_calc.py": f"{start}assert {' and '.join(checks)}\n"}

    loose, tight = (bench.github.open_pull("Add shipping", adding(checks)) for checks in (LOOSE, TIGHT))
    review(bench, loose, tight)

    claim = "No test notices when `weight > 10` becomes `weight >= 10`. None is at that boundary."
    assert found(bench, loose, "weak-test") == [("minor", "calc.py", 17, claim)]
    assert found(bench, tight, "weak-test") == []
    assert (proof(bench, loose), proof(bench, tight)) == ("exercised", "proven")
    assert len(bench.log("mutants")) == 2  # one run screens all of a PR's


def test_a_hunk_that_can_be_undone_is_shown_unless_nothing_is_meant_to_change(make_bench):
    bench = make_bench(probe_seconds=120)
    code = CALC.replace("a + b", "float(a + b)")
    test = {
        "tests/test_calc.py": UNITTEST + "\n    def test_float(self):\n        assert repr(calc.add(1, 1)) == '2.0'\n"
    }
    files = {"calc.py": code.replace("sum(values) / len(values)", "round(sum(values) / len(values), ndigits=9)")}
    loose = bench.github.open_pull("Add floats", files | test)
    reworded = {"calc.py": code.replace("values", "numbers")}
    renames = bench.github.open_pull("Add floats, with better names", reworded | test)
    tidies = bench.github.open_pull("Refactor", files | test)
    comments = bench.github.open_pull("Explain", {"calc.py": CALC.replace("a + b", "a + b  # the sum")})
    review(bench, loose, renames, tidies)
    runs = len(bench.log("mutants"))
    review(bench, comments)

    claim = "No test notices when this part of the change is undone."
    assert found(bench, loose, "weak-test") == [("minor", "calc.py", 8, claim)]
    assert [found(bench, pull, "weak-test") for pull in (renames, tidies, comments)] == [[], [], []]
    assert len(bench.log("mutants")) == runs


def test_a_test_that_the_screening_cannot_see_still_counts(make_bench):
    """The second test gets its value from a cache, so it never runs the line itself."""
    bench = make_bench(probe_seconds=120)
    code = "import functools\n\n\n@functools.cache\ndef double(n):\n    return n * 2\n"
    tests = (
        "    def test_a(self):\n        twice.double(4)\n\n    def test_b(self):\n        assert twice.double(4) == 8\n"
    )
    files = {
        "twice.py": code,
        "tests/test_twice.py": f"import unittest, twice\nclass Twice(unittest.TestCase):\n{tests}",
    }
    review(bench, pull := bench.github.open_pull("Add double", files))

    assert (found(bench, pull, "weak-test"), proof(bench, pull)) == ([], "proven")


def test_javascript_has_mutants_and_examples_too(make_bench):
    tools.need("node")
    header = (
        'const test = require("node:test");\nconst assert = require("assert");\nconst rates = require("../rates.js");\n'
    )
    project = {
        "package.json": json.dumps({"name": "rates", "main": "rates.js", "scripts": {"test": "node --test"}}),
        "rates.js": "exports.FREE = 0;\n",
        "test/rates.test.js": f'{header}test("free", () => assert.equal(rates.FREE, 0));\n',
    }
    bench = make_bench(project=project, probe_seconds=60)
    comment = "/**\n * @example\n * shipping(2) // => 6\n * shipping(11) // => 33\n */\n"
    check = 'test("ships", () => assert.deepEqual([2, 30].map(rates.shipping), [6, 50]));\n'
    files = {
        "rates.js": f"exports.FREE = 0;\n{comment}{RATES}exports.shipping = shipping;\n",
        "test/rates.test.js": project["test/rates.test.js"] + check,
    }
    review(bench, pull := bench.github.open_pull("Add shipping", files))

    assert [(line, "`weight >= 10`" in claim) for *_, line, claim in found(bench, pull, "weak-test")] == [(9, True)]
    claim = "This example is false: `shipping(11)` gives `50`, not `33`."
    assert found(bench, pull, "example-fails") == [("major", "rates.js", 5, claim)]


def test_a_false_example_is_found_and_one_that_cannot_run_or_shows_the_past_is_not(make_bench):
    bench = make_bench(probe_seconds=60)
    files = {"calc.py": CALC.replace("return 0", "return -1")}
    session = "```python\n>>> import calc\n>>> calc.mean([])\n0\n>>> calc.mean([])\n{}\n```"
    false = bench.github.open_pull("Change the empty mean", files, body=session.format("-2"))
    true = bench.github.open_pull("Change the empty mean", files, body=session.format("-1"))
    usage = "# calc\n\n```python\nadd(1, 2)  # 3\nmean([1, 2])  # 1\nmean([2, 6])  # 3\n```\n"
    unrunnable = (
        "\n## Files\n\n```python\nmean(open('prices.txt'))  # 7\n```\n\n## More\n\n```python\nmean(prices)  # 7\n```\n"
    )
    document = bench.github.open_pull("Show its use", {"README.md": usage + unrunnable})
    reviews = review(bench, false, true, document)

    assert [each.blockers for each in reviews] == [["example-fails"], [], []]
    assert "`calc.mean([])` gives `-1`, not `-2`" in found(bench, false, "example-fails")[0][3]
    assert found(bench, true, "example-fails") == []
    claim = "This example is false: `mean([2, 6])` gives `4.0`, not `3`."
    assert found(bench, document, "example-fails") == [("major", "README.md", 6, claim)]


def test_mending_the_description_lifts_its_block(make_bench):
    bench = make_bench(probe_seconds=60)
    pull = bench.github.open_pull("Explain", {"README.md": "# sums\n"}, body="- `add(2, 2)` returns `5`")
    bench.drain()
    assert bench.verdict(pull) == "request-changes"

    bench.github.advance(hours=1)
    pull.body = "- `add(2, 2)` returns `4`"
    bench.github.touch(pull)
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"
