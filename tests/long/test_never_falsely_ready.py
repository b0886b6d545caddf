"""PRs that a green-looking run could pass for ready."""

import json

import pytest

from support import tools
from support.claims import claim_of
from support.model import ScriptedModel
from support.projects import feature, guide
from support.shop import (
    BREAKS_IT,
    BREAKS_JS,
    JS,
    JS_HEAD,
    NODE_HEAD,
    SHOP,
    SHOP_PROJECT,
    TEST,
    findings,
    innocent,
    js_test,
    outcome,
)

READY, BLOCKED, UNKNOWN = ("ready-to-merge", "pass"), ("request-changes", "fail"), ("please-advise", "unknown")


def node_project(test="node --test", **scripts):
    return {"shop.js": JS, "package.json": json.dumps({"scripts": {"test": test, **scripts}}, indent=2)}


def test_singling_out_one_test_hides_no_failure_and_a_skip_alone_blocks_nothing(make_bench):
    suite = JS_HEAD + "".join(js_test(f"case {number}") for number in range(100))
    mocha = tools.TOOLS / "runners/node_modules/.bin/mocha"
    if not mocha.exists():
        tools.missing("mocha")
    project = {"shop.js": JS, "test/shop.js": suite}
    bench = make_bench(project=project, test_runner=str(mocha), sandbox_paths=[str(mocha.parents[1])])
    only = bench.github.open_pull("Only", BREAKS_JS | {"test/shop.js": suite + js_test("new", "total([])", "it.only")})
    skips = bench.github.open_pull("Skip", {"test/shop.js": suite.replace('it("case 7"', 'it.skip("case 7"')})
    bench.drain()
    assert (bench.verdict(only), outcome(bench, skips)) == ("request-changes", READY)
    assert ("hidden-failure", "blocker") in findings(bench, only)
    assert "99 of 100 passed" in bench.verdict_comment(skips)


def test_an_import_error_that_the_tests_swallow_is_a_blocker(make_bench):
    optional = 'import pytest\n\ntax = pytest.importorskip("tax", exc_type=ImportError)\n\n\ndef test_tax():\n    assert tax.RATE\n'
    bench = make_bench(project=SHOP_PROJECT | {"tax.py": "RATE = 1\n", "tests/test_tax.py": optional})
    changes = {
        "tax.py": "import no_such_module\nRATE = 1\n",
        "tests/test_tax.py": optional + "\n\ndef test_more():\n    pass\n",
    }
    pull = bench.github.open_pull("Import more", changes)
    bench.drain()
    assert bench.verdict(pull) == "request-changes" and ("does-not-load", "blocker") in findings(bench, pull)


def test_the_suite_runs_for_documents_and_past_a_conflict_in_the_changelog(make_bench):
    readme = ">>> from shop import total\n>>> total([1, 2])\n3\n"
    project = SHOP_PROJECT | {
        "pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n",
        "README.md": readme,
        "CHANGES.md": "a\n",
    }
    bench = make_bench(project=project)
    wrong = bench.github.open_pull("Docs", {"README.md": readme.replace("3", "4")})
    logged = bench.github.open_pull("Log it", feature("extra") | {"CHANGES.md": "b\n"})
    bench.github.commit({"CHANGES.md": "c\n"})
    bench.drain()
    assert outcome(bench, wrong) == BLOCKED
    assert (outcome(bench, logged), findings(bench, logged)) == (("request-changes", "pass"), [("conflict", "blocker")])


def test_a_red_first_step_does_not_hide_the_second(make_bench):
    first = "def test_green():\n    pass\n\n\ndef test_red():\n    assert False\n"
    steps = ("python3 -m pytest -q first", "python3 -m pytest -q tests")
    files = SHOP_PROJECT | {
        "first/test_first.py": first,
        "Makefile": "test:\n" + "".join(f"\t{step}\n" for step in steps),
    }
    for runner in ("make test", " && ".join(steps)):
        bench = make_bench(project=files, test_runner=runner)
        pull = bench.github.open_pull("Break it", BREAKS_IT)
        bench.drain()
        assert outcome(bench, pull) == UNKNOWN

    bench = make_bench(project=files | {"Makefile": f"test:\n\t{steps[1]}\n\t{steps[0]}\n"}, test_runner="make test")
    pull = bench.github.open_pull("Tidy", {"shop.py": SHOP.replace("sum(prices)", "sum(prices, 0)")})
    bench.drain()
    assert outcome(bench, pull) == READY


def test_a_change_that_only_tests_which_cannot_run_would_reach_is_unknown(make_bench):
    more = "\n\ndef _rate():\n    return 2\n\n\ndef tax(price):\n    return price * _rate()\n\n\ndef on_windows():\n    return 1\n"
    unloadable = (
        "import no_such_module\nfrom shop import tax, total\n\n\ndef test_tax():\n    assert tax(total([1])) == 2\n"
    )
    skipped = 'import pytest\nimport shop\n\n\n@pytest.mark.skipif(True, reason="Windows")\ndef test_windows():\n    assert shop.on_windows()\n'
    shop = SHOP + more
    bench = make_bench(
        project=SHOP_PROJECT | {"shop.py": shop, "tests/test_tax.py": unloadable, "tests/test_win.py": skipped}
    )
    cases = [
        (shop.replace("def tax(price):\n    return price * _rate()\n", ""), UNKNOWN),
        (shop.replace("return 2", "return 3"), UNKNOWN),
        (shop.replace("return 1", "return 0"), UNKNOWN),
        (shop.replace("sum(prices)", "sum(prices, 0)"), READY),
    ]
    pulls = [bench.github.open_pull(f"Change {index}", {"shop.py": text}) for index, (text, _) in enumerate(cases)]
    bench.drain()
    assert [outcome(bench, pull) for pull in pulls] == [expected for _, expected in cases]
    assert "1 of 2 passed here. 1 test file could not be loaded" in bench.verdict_comment(pulls[-1])


def test_a_red_test_that_now_fails_earlier_is_a_blocker_and_one_that_gets_further_blames_nobody(make_bench):
    lines = ("assert total([1, 2]) == 3", "assert total([]) == 1", "assert total([5]) == 9")
    red = "from shop import total\n\n\ndef test_other():\n    pass\n\n\ndef test_red():\n" + "".join(
        f"    {line}\n" for line in lines
    )
    bench = make_bench(project=SHOP_PROJECT | {"tests/test_shop.py": red})
    further = bench.github.open_pull("Mend some", {"shop.py": SHOP.replace("sum(prices)", "sum(prices) or 1")})
    bench.drain()
    bench.github.close(further)
    earlier = bench.github.open_pull("Break it", BREAKS_IT)
    bench.drain()
    assert [outcome(bench, earlier), outcome(bench, further)] == [BLOCKED, UNKNOWN]


def test_in_javascript_a_namesake_or_a_later_red_line_excuses_nothing(make_bench):
    red = NODE_HEAD + js_test("fine", "") + js_test("works", "assert.equal(1, 2)")
    for files in (
        {"test/a.test.js": red, "test/b.test.js": NODE_HEAD + js_test("works")},
        {"test/a.test.js": red.replace("assert.equal(1, 2)", "assert.equal(total([1, 2]), 3); assert.equal(1, 2)")},
    ):
        bench = make_bench(project=node_project() | files)
        broken, harmless = bench.github.open_pull("Break it", BREAKS_JS), guide(bench.github, "usage")
        bench.drain()
        assert [outcome(bench, broken), outcome(bench, harmless)] == [BLOCKED, READY]


@pytest.mark.every_rerun
def test_a_flake_in_the_bases_one_run_excuses_nothing_later(make_bench, tmp_path):
    flakes_once = (
        f"    import os\n    assert os.path.isdir({str(tmp_path / 'ran')!r}) or os.mkdir({str(tmp_path / 'ran')!r})\n"
    )
    tests = TEST.replace("    assert total", flakes_once + "    assert total") + "\n\ndef test_other():\n    pass\n"
    bench = make_bench(project=SHOP_PROJECT | {"tests/test_shop.py": tests}, sandbox="env")
    first = guide(bench.github, "usage")
    bench.drain()
    later = bench.github.open_pull("Break it", BREAKS_IT)
    bench.drain()
    assert [outcome(bench, first), outcome(bench, later)] == [READY, BLOCKED]


def test_ci_stands_in_only_when_it_is_known_to_test_and_nothing_required_is_missing(make_bench):
    workflow = "jobs:\n  linux:\n    name: Python ${{ matrix.v }}\n    steps:\n      - run: pytest\n  site:\n    steps:\n      - run: mkdocs build\n"
    bench = make_bench(project={"shop.py": SHOP, ".github/workflows/main.yml": workflow}, sandbox="none")
    github = bench.github
    github.commit({}, "guarded", parent=github.repo.tip("main"))
    required = {"required_status_checks": [{"context": "build"}]}
    github.rules["guarded"] = [{"type": "required_status_checks", "parameters": required}]
    cases = [
        ("add-to-project", "guarded", None),
        ("tests", "guarded", None),
        ("add-to-project", "main", "please-advise"),
    ]
    cases += [("site", "main", "please-advise"), ("Python 3.12", "main", "ready-to-merge")]
    pulls = [innocent(github, f"part_{index}", base=base) for index, (_, base, _) in enumerate(cases)]
    for pull, (name, *_) in zip(pulls, cases, strict=True):
        github.check(pull, name, "SUCCESS")
    bench.drain()
    assert [bench.verdict(pull) for pull in pulls] == [expected for *_, expected in cases]
    assert "Waiting for CI" in bench.entry(pulls[0])["reason"]

    github.check(pulls[1], "build", "SUCCESS")
    bench.drain()
    assert "CI passes" in bench.verdict_comment(pulls[1])


def test_a_script_that_the_test_command_calls_is_run_as_the_base_has_it(make_bench):
    suite = {"test/shop.test.js": NODE_HEAD + js_test("adds")}
    for project, neutered in (
        (node_project("npm run unit", unit="node --test"), node_project("npm run unit", unit="true")),
        (node_project("sh scripts/unit.sh") | {"scripts/unit.sh": "node --test\n"}, {"scripts/unit.sh": "true\n"}),
    ):
        bench = make_bench(project=project | suite)
        pull = bench.github.open_pull("Break it quietly", neutered | BREAKS_JS)
        bench.drain()
        assert outcome(bench, pull) == BLOCKED and "adds fails" in bench.verdict_comment(pull)
        assert findings(bench, pull) == [("test-failure", "blocker")]
        assert [each["category"] for each in bench.artifact(pull, "review.md")["changes"]] == ["test-config"]


def test_a_models_finding_that_was_never_tried_stays_major(make_bench):
    bench = make_bench(project=SHOP_PROJECT)
    finding = {"file": "shop.py", "line": 2, "severity": "major", "category": "correctness", "suggested_fix": None}
    review = {"summary": "One bug.", "findings": [finding | {"claim": "Negative prices are dropped."}]}
    ScriptedModel(bench, {"review": review})
    pull = bench.github.open_pull("Filter", {"shop.py": SHOP.replace("(prices)\n", "(p for p in prices if p > 0)\n")})
    while not (bench.tree / "prs/1/review.md").exists():
        bench.heartbeat()
    bench.configure(agent="none")
    bench.drain()
    assert claim_of(bench, pull).verdict == "ambiguous"
    assert "**major**" in bench.verdict_comment(pull) and "Unconfirmed" not in bench.verdict_comment(pull)
