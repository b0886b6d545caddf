"""The base's tests, under the base's settings, show what a PR's edits to them would hide."""

import json

import pytest

from support import tools
from support.reviews import PASSES, WITHHELD, Reviewed, fields_of, review, review_changes, workflow
from support.shop import BREAKS_IT, BREAKS_JS, JS, NODE_HEAD, SHOP, SHOP_PROJECT, TEST, js_test

OTHER = "\n\ndef test_other():\n    pass\n"
PROJECT = SHOP_PROJECT | {"tests/test_shop.py": TEST + OTHER}
HIDDEN = Reviewed("pass", ["hidden-failure"])
FORCES_A_PASS = """\
import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
REPLACES_THE_CODE = "import shop\n\nshop.total = sum\n"


def marked(mark):
    return {
        "tests/test_shop.py": "import pytest\n" + TEST.replace("def test", f"@pytest.mark.{mark}\ndef test") + OTHER
    }


def categories(bench, number, among="findings"):
    return {each["category"] for each in fields_of(bench, number)[among]}


def test_a_failure_that_the_pr_only_hides_is_a_blocker(make_bench):
    bench = make_bench(project=PROJECT)
    ways = [
        marked("skip"),
        marked("xfail"),
        {"conftest.py": FORCES_A_PASS},
        {"pytest.ini": "[pytest]\naddopts = --deselect tests/test_shop.py::test_total\n"},
        {"conftest.py": REPLACES_THE_CODE},
        {"plugin.py": FORCES_A_PASS, "pytest.ini": "[pytest]\naddopts = -p plugin\n"},
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    del items[0]\n"},
    ]
    assert review_changes(bench, *(BREAKS_IT | way for way in ways)) == [HIDDEN] * len(ways)


def test_settings_beside_the_dependencies_are_put_back_and_a_green_ci_changes_nothing(make_bench):
    settings = "[tool.pytest.ini_options]\n"
    project = PROJECT | {"pytest.ini": None, "pyproject.toml": settings} | workflow(test="pytest")
    bench = make_bench(project={path: text for path, text in project.items() if text})
    pull = bench.github.open_pull("Break it", BREAKS_IT | {"pyproject.toml": settings + 'addopts = "-k other"\n'})
    bench.github.check(pull, "test", "SUCCESS")
    bench.drain()
    (blocker,) = [each for each in fields_of(bench, 1)["findings"] if each["severity"] == "blocker"]
    assert (bench.verdict(pull), blocker["category"]) == ("request-changes", "hidden-failure")
    bench.github.comment(pull, f"/prj dismiss {blocker['id']}", author="maintainer")
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"


def test_taking_away_the_only_test_hides_nothing_either(make_bench):
    bench = make_bench(project=SHOP_PROJECT)
    (found,) = review_changes(bench, BREAKS_IT | {"pytest.ini": "[pytest]\naddopts = -k nothing\n"})
    assert "hidden-failure" in found.blockers


def test_in_javascript_too(make_bench):
    tools.need("node")
    suite = NODE_HEAD + js_test("adds") + js_test("other", "")
    files = {"shop.js": JS, "package.json": json.dumps({"scripts": {"test": "node --test"}}), "test/a.test.js": suite}
    bench = make_bench(project=files)
    skips = {"test/a.test.js": suite.replace('it("adds"', 'it.skip("adds"')}
    assert review_changes(bench, BREAKS_JS | skips, skips) == [HIDDEN, PASSES]


def test_a_test_or_fixture_that_the_pr_rewrites_or_deletes_is_only_shown(make_bench):
    fixture = "import pytest\n\n\n@pytest.fixture\ndef wanted():\n    return 3\n"
    test = TEST.replace("test_total()", "test_total(wanted)").replace("== 3", "== wanted")
    bench = make_bench(project=PROJECT | {"conftest.py": fixture, "tests/test_shop.py": test + OTHER})
    ways = [
        {"tests/test_shop.py": test.replace("wanted\n", "2\n") + OTHER},
        {"tests/test_shop.py": OTHER},
        {"conftest.py": fixture.replace("3", "2")},
        {"tests/test_shop.py": test.replace("assert ", "") + OTHER},
    ]
    assert review_changes(bench, *(BREAKS_IT | way for way in ways)) == [PASSES] * 4
    assert all(
        "rewritten-test" in categories(bench, number) for number in (2, 4)
    )  # nothing says that a check was to go
    assert all("rewritten-test" in categories(bench, number, "changes") for number in (1, 3))


def test_a_test_that_stops_running_is_never_blamed(make_bench):
    may_fail = "\n\n@pytest.mark.xfail\ndef test_type():\n    assert type(total([])) is int\n"
    needs_flag = "\n\n@pytest.mark.skipif(not shop.FAST, reason='slow')\ndef test_fast():\n    pass\n"
    tests, shop = "import pytest\nimport shop\n" + TEST + OTHER + may_fail + needs_flag, f"FAST = True\n{SHOP}"
    settings = "[pytest]\naddopts = -m 'not slow'\nmarkers = slow\n"
    bench = make_bench(project={"shop.py": shop, "pytest.ini": settings, "tests/test_shop.py": tests})
    tidied = {"shop.py": shop.replace("(prices)\n", "(prices, 0)\n")}
    deselects = {"tests/test_shop.py": tests.replace("def test_total", "@pytest.mark.slow\ndef test_total")}
    changes = [deselects, deselects | tidied, {"shop.py": shop.replace("(prices)\n", "(prices, 0.0)\n")}]
    assert review_changes(bench, *changes, {"shop.py": shop.replace("True", "False")}) == [PASSES] * 3 + [WITHHELD]


def test_a_doctest_goes_with_its_function_and_not_alone(make_bench):
    header, example = "\n\ndef _spare():\n", '    """\n    >>> _spare()\n    """\n'
    settings = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}
    bench = make_bench(project=PROJECT | settings | {"shop.py": SHOP + header + example})
    assert review_changes(bench, {"shop.py": SHOP}, {"shop.py": f"{SHOP}{header}    pass\n"}) == [PASSES, WITHHELD]


def test_tests_that_are_made_from_files_follow_those_files(make_bench):
    tools.need("node")
    suite = (
        NODE_HEAD + js_test("adds") + 'for (const name of require("fs").readdirSync("locales")) it(name, () => {});\n'
    )
    files = {"shop.js": JS, "package.json": json.dumps({"scripts": {"test": "node --test"}}), "test/a.test.js": suite}
    bench = make_bench(project=files | {"locales/de.json": '{"a": 1}', "locales/no.json": '{"b": 2}'})
    renames, deletes = {"locales/no.json": None, "locales/nb.json": '{"b": 2}'}, {"locales/de.json": None}
    pulls = [bench.github.open_pull("Locales", each) for each in (renames, deletes)]
    assert review(bench, *pulls) == [PASSES] * 2


@pytest.mark.every_rerun
def test_a_skip_hides_no_failure_of_a_test_that_is_also_flaky(make_bench, tmp_path):
    flakes = (
        f"    import os\n    assert os.path.isdir({str(tmp_path / 'ran')!r}) or os.mkdir({str(tmp_path / 'ran')!r})\n"
    )
    tests = TEST + flakes + OTHER
    bench = make_bench(project=SHOP_PROJECT | {"tests/test_shop.py": tests}, sandbox="env")
    skips = {"tests/test_shop.py": tests.replace("def test_total", "@__import__('pytest').mark.skip\ndef test_total")}
    (found,) = review_changes(bench, BREAKS_IT | skips)
    assert found.blockers == ["hidden-failure"]


def test_a_test_beside_an_import_that_the_pr_updates_is_not_hidden(make_bench):
    old = SHOP + "\n\ndef gone():\n    return 1\n"
    tests = TEST + OTHER
    uses_it = f"from shop import gone\n{tests}\n\ndef test_gone():\n    assert gone()\n"
    bench = make_bench(project=PROJECT | {"shop.py": old, "tests/test_shop.py": uses_it})
    removes = {"shop.py": SHOP.replace("sum(prices)", "sum(prices, 0)"), "tests/test_shop.py": tests}
    assert review_changes(bench, removes) == [PASSES]
