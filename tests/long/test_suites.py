"""A PR is ready only on the word of every suite that can see its change."""

import json

import pytest

from support import tools
from support.projects import feature
from support.reviews import FAILS, PASSES, WITHHELD, fields_of, review, review_changes, workflow
from support.shop import BREAKS_IT, BREAKS_JS, JS, JS_HEAD, NODE_HEAD, SHOP, SHOP_PROJECT, TEST, js_test, outcome

TIDIES = {"shop.py": SHOP.replace("sum(prices)", "sum(prices, 0)")}
TAX = "def tax(price):\n    return price * 2\n"
BREAKS_TAX = {"tax.py": TAX.replace("2", "3")}
SCRIPT = JS_HEAD.replace("../", "./") + "assert.equal(total([1, 2]), 3);\n"


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def package(test):
    return {"package.json": json.dumps({"scripts": {"test": test}}), "shop.js": JS}


WEB = under("web", package("node --test") | {"test/shop.test.js": NODE_HEAD + js_test("adds")})
GO = {
    "agent/go.mod": "module agent\n",
    "agent/a.go": "package agent\n\nfunc One() int { return 1 }\n",
    "agent/a_test.go": 'package agent\n\nimport "testing"\n\nfunc TestOne(t *testing.T) {}\n',
}
JAVA = {
    "jvm/pom.xml": "<project/>",
    "jvm/src/main/java/A.java": "class A {}",
    "jvm/src/test/java/ATest.java": "class B {}",
}
SERVICE = {
    "service/pyproject.toml": "",
    "service/cart.py": SHOP,
    "service/tests/test_cart.py": TEST.replace("shop", "cart"),
}


def test_a_suite_that_we_do_not_run_withholds_only_what_it_can_see(make_bench):
    only_ours = {"pytest.ini": "[pytest]\ntestpaths = tests\n"}
    bench = make_bench(project=SHOP_PROJECT | only_ours | WEB | GO | JAVA | SERVICE, environment="off")
    changes = [
        under("web", BREAKS_JS),
        {"agent/a.go": GO["agent/a.go"].replace("1", "2")},
        {"jvm/src/main/java/A.java": "class A { int b; }"},
        {"service/cart.py": BREAKS_IT["shop.py"]},
        TIDIES,
        {"web/README.md": "Words.\n"},
    ]
    assert review_changes(bench, *changes) == [WITHHELD] * 4 + [PASSES] * 2
    first = fields_of(bench, 1)
    assert [(each["name"], each["status"], each["passed"]) for each in first["suites"]] == [
        ("Python", "pass", 1),
        ("JavaScript in web", "unknown", 0),
    ]
    assert "JavaScript in web" in first["tests"]["why_not_here"] and first["tests"]["passed"] == 1


def test_ci_speaks_only_for_the_suite_that_its_job_runs(make_bench):
    bench = make_bench(
        project=SHOP_PROJECT | WEB | workflow(server="pytest", client=("web", "npm test")), environment="off"
    )
    change = {"web/shop.js": JS.replace("sum + price", "price + sum")}
    silenced = change | {"web/package.json": json.dumps({"scripts": {"test": "true"}})}
    cases = [(change, "server"), (change, "client"), (silenced, "client"), (change | workflow(client="true"), "client")]
    pulls = [bench.github.open_pull("Change it", files) for files, _ in cases]
    for pull, (_, job) in zip(pulls, cases, strict=True):
        bench.github.check(pull, job, "SUCCESS")
    assert review(bench, *pulls) == [WITHHELD, PASSES, WITHHELD, WITHHELD]
    assert [each["source"] for each in fields_of(bench, 2)["suites"]] == ["here", "ci"]


def test_a_command_that_runs_a_second_suite_vouches_for_it_though_it_names_no_test(make_bench):
    web = under("web", package("node test.js") | {"test.js": SCRIPT})
    bench = make_bench(project=SHOP_PROJECT | web, test_runner="python3 -m pytest && node web/test.js")
    assert review_changes(bench, {"web/shop.js": f"// Adds.\n{JS}"}, under("web", BREAKS_JS)) == [PASSES, FAILS]


def test_a_job_that_runs_other_tests_is_a_suite_of_its_own(make_bench):
    ci = workflow(unit="pytest", smoke="sh tests/smoke.sh") | {"tests/smoke.sh": "#!/bin/sh\npython3 shop.py\n"}
    bench = make_bench(project=SHOP_PROJECT | ci)
    waiting, passed = (bench.github.open_pull("Tidy", TIDIES) for _ in range(2))
    bench.github.check(passed, "smoke", "SUCCESS")
    assert review(bench, waiting, passed) == [WITHHELD, PASSES]


def many(mark, body="assert tax(1) == 2"):
    return f"import pytest\nfrom tax import tax\n\n\n{mark}@pytest.mark.parametrize('n', range(54))\ndef test_tax(n):\n    {body}\n"


NOT_RUN = {
    "skipped": (many("@pytest.mark.skip(reason='no database')\n"), "54 skipped: `no database`"),
    "refused": (many("", "tax(1)\n    raise ConnectionError('no server')"), "54 failed"),
    "unloadable": ("import no_driver\n" + many(""), "not loaded"),
    "left out": ("__test__ = False\n" + many(""), "not run by the command"),
}


@pytest.mark.parametrize("kind", NOT_RUN)
def test_a_suite_that_is_not_whole_vouches_only_for_lines_that_its_passing_tests_run(make_bench, kind):
    tests, reason = NOT_RUN[kind]
    bench = make_bench(project=SHOP_PROJECT | {"tax.py": TAX + "\n\nRATE = 2\n", "tests/test_tax.py": tests})
    changes = [
        {"tax.py": BREAKS_TAX["tax.py"] + "\n\nRATE = 2\n"},
        {"tax.py": TAX + "\n\nRATE = 3\n"},
        {"rates.json": "{}"},
        TIDIES,
        {"tax.py": f"# Doubles.\n{TAX}\n\nRATE = 2\n"},
    ]
    assert review_changes(bench, *changes) == [WITHHELD] * 3 + [PASSES] * 2
    assert reason in fields_of(bench, 1)["tests"]["why_not_here"]


def test_tests_that_are_expected_to_fail_leave_a_suite_whole(make_bench):
    known = "import pytest\n\n\n@pytest.mark.xfail\ndef test_a_known_bug():\n    assert False\n"
    bench = make_bench(project=SHOP_PROJECT | {"pytest.ini": "[pytest]\n", "tests/test_known.py": known})
    pull = bench.github.open_pull("Add a module", feature("unused"))
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"


def test_the_verdict_says_how_many_passed_and_that_new_tests_were_skipped(make_bench):
    bench = make_bench(project=SHOP_PROJECT | {"tax.py": TAX, "tests/test_tax.py": NOT_RUN["refused"][0]})
    tidy = bench.github.open_pull("Tidy", TIDIES)
    bench.drain()
    assert "1 of 55 passed here" in bench.verdict_comment(tidy)
    bench = make_bench(project=SHOP_PROJECT)
    new = "import pytest\n\n\n@pytest.mark.skip(reason='needs Windows')\ndef test_paths():\n    pass\n"
    pull = bench.github.open_pull("Test more", {"tests/test_paths.py": new})
    bench.drain()
    said = [bench.verdict_comment(pull).partition("\n\n")[0], bench.prj("today").stdout]
    assert "was skipped" in said[0] and "needs Windows" in said[0] and "they pass" not in said[1]


def test_lines_that_only_a_red_test_runs_are_not_vouched_for_even_by_a_whole_suite(make_bench):
    green = "import pytest\n\n\n@pytest.mark.parametrize('n', range(60))\ndef test_many(n):\n    pass\n"
    red = "from tax import tax\n\n\ndef test_tax():\n    assert tax(1) == int(open('cases/one').read())\n"
    files = {"tax.py": TAX, "tests/test_many.py": green, "tests/test_tax.py": red}
    bench = make_bench(project=SHOP_PROJECT | files)
    assert review_changes(bench, BREAKS_TAX, feature("untested")) == [WITHHELD, PASSES]
    assert fields_of(bench, 1)["proof"] == "unknown"


@pytest.mark.parametrize(
    "files",
    [
        package("node test.js || true") | {"test.js": SCRIPT},
        package("node test.js | cat") | {"test.js": SCRIPT},
        package("node test.js") | {"test.js": SCRIPT.replace("assert.equal(", "try { assert.equal(") + "} catch {}\n"},
        package("node test.js") | {"dist/shop.js.txt": JS, "test.js": SCRIPT.replace("./shop", "./dist/shop.js.txt")},
    ],
    ids=["or-true", "piped", "caught", "tests-a-copy"],
)
def test_a_command_that_cannot_fail_vouches_for_nothing(make_bench, files):
    tools.need("node")
    bench = make_bench(project=files)
    pull = bench.github.open_pull("Break it", BREAKS_JS)
    bench.drain()
    assert outcome(bench, pull) == ("please-advise", "unknown") and "broken on purpose" in bench.verdict_comment(pull)


def test_a_step_that_loads_the_source_and_runs_no_test_vouches_neither_here_nor_in_ci(make_bench):
    tools.need("node")
    scripts = {"test": "no-such-runner", "test:init": "node test/init.js"}
    tests = {"test/init.js": "require('../shop').total([]);\n", "test/shop.spec.js": JS_HEAD + js_test("adds")}
    project = {"package.json": json.dumps({"scripts": scripts}), "shop.js": JS} | tests
    bench = make_bench(project=project | workflow(setup="npm run test:init"))
    pulls = [bench.github.open_pull("Break it", BREAKS_JS) for _ in range(2)]
    bench.github.check(pulls[1], "setup", "SUCCESS")
    assert review(bench, *pulls) == [WITHHELD, WITHHELD]
    assert "does not run it" in fields_of(bench, 1)["tests"]["why_not_here"]


def test_being_seen_to_fail_costs_one_run_for_the_recipe(make_bench):
    tools.need("node")
    bench = make_bench(project=package("node test.js") | {"test.js": SCRIPT})
    assert review_changes(bench, {"a.js": "// One.\n"}) == [PASSES]
    bench.github.commit({"notes.txt": "More.\n"})
    assert review_changes(bench, {"b.js": "// Two.\n"}) == [PASSES]
    assert [run["scope"] for run in bench.log("suite")] == ["full", "full", "garbled", "full", "full"]


def test_a_run_that_ends_before_any_test_is_told_with_its_exception(make_bench):
    bench = make_bench(project=SHOP_PROJECT | {"tests/conftest.py": "import shop\n"})
    assert review_changes(bench, {"shop.py": f"import no_such_module\n{SHOP}"}) == [FAILS]
    assert "No module named 'no_such_module'" in fields_of(bench, 1)["findings"][0]["claim"]
