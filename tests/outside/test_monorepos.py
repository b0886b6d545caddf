"""Repositories with several suites, each in its own folder and environment."""

import json

from prj_core.claims.proof import prove_fix
from prj_core.git.changes import load_change
from prj_core.languages.registry import command_for_tests
from prj_core.model.recipes import Runner
from prj_core.testing.pull_tests import PullTests
from support import tools
from support.claims import claim_of, claims_of, fix_pulls, report
from support.environments import NODE_CODE, PYTHON_CODE, package, pyproject, python_project
from support.reviews import FAILS, PASSES, WITHHELD, review, workflow

ADD = "def add(a, b):\n    return a + b\n"
UNITTEST = """\
import unittest

from shop.prices import add


class Test(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(add(2, 3), 5)
"""
GO = "package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n\nfunc Twice(a int) int {\n\treturn 2 * a\n}\n"
GO_TEST = """\
package calc

import "testing"

func TestAdds(t *testing.T) {
	if Add(2, 3) != 5 {
		t.Fatal("wrong sum")
	}
}
"""
RUFF = '[dependency-groups]\nlint = ["ruff==0.17.8"]\n[tool.ruff.lint]\nselect = ["F"]\n'
CI = ".github/workflows/ci.yml"
LIB, APP, WEB = "lib/src/calc/__init__.py", "app/shop/prices.py", "web/calc.js"


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def application(folder):
    """It is not installed, has no `__init__.py` in its code, and its runner names no file."""
    files = {"requirements.txt": "helper==2.0.0\n", "shop/prices.py": ADD, "shop/rates.py": "RATE = 1\n"}
    return inside(folder, files | {"tests/__init__.py": "", "tests/test_prices.py": UNITTEST})


MIXED = (
    inside("lib", python_project(more=RUFF))
    | application("app")
    | application("admin")
    | inside("web", NODE_CODE | package(test="sh ../tooling/go"))
    | inside("legacy", PYTHON_CODE | {"pyproject.toml": pyproject("no-such-package").replace("calc", "old")})
    | {"tooling/go": "node --test\n", ".gitignore": "*.pyc\n"}
    | workflow(
        lib=("lib", "pytest"),
        lint=("lib", "ruff check ."),
        app=("app", "python -m unittest"),
        admin=("admin", "python -m unittest"),
        web=("web", "sudo apt-get install -y libvips && npm test"),
        legacy=("legacy", "pytest"),
    )
)


def edit(project, path, new, old="a + b"):
    assert old in project[path]
    return {path: project[path].replace(old, new)}


def broken(project, *paths):
    return {path: edit(project, path, "a - b")[path] for path in paths}


def harmless(project, *paths):
    return {path: edit(project, path, "b + a")[path] for path in paths}


def reviewed(bench, files):
    """The result, review.md's fields, and the folders in which tests were run on the PR."""
    pull, before = bench.github.open_pull("Change", files), len(bench.log("suite"))
    (result,) = review(bench, pull)
    folders = {run["command"].split()[1] for run in bench.log("suite")[before:]}
    return result, bench.artifact(pull, "review.md"), folders


def claims(fields, category):
    return [each["claim"] for each in fields["findings"] if each["category"] == category]


def blamed(fields):
    failures = (each for each in fields["findings"] if each["category"] == "test-failure")
    return {each["claim"].partition(" fails")[0]: each["file"] for each in failures}


def suites(fields):
    return {each["name"]: (each["status"], each["passed"]) for each in fields["suites"]}


def test_each_suite_of_a_mixed_repository_speaks_for_its_own_folder(make_project):
    bench = make_project(MIXED)

    result, fields, folders = reviewed(bench, harmless(MIXED, LIB, WEB))
    assert (result, folders, fields["proof"]) == (PASSES, {"lib", "web"}, "exercised")
    assert suites(fields) == {"Python in lib": ("pass", 2), "JavaScript in web": ("pass", 2)}
    assert fields["tests"]["passed"] == 4

    # Two suites have a test of one name, and only one of them breaks. A third's script is weakened.
    quietly = broken(MIXED, APP, WEB) | {"tooling/go": "true\n"}
    result, fields, _ = reviewed(bench, harmless(MIXED, "admin/shop/prices.py") | quietly)
    assert result == FAILS and suites(fields)["Python in admin"] == ("pass", 1)
    assert blamed(fields) == {
        "tests.test_prices.Test.test_adds (in app/)": "app/tests/test_prices.py",
        "web/test/calc.test.js > adds": "web/test/calc.test.js",
    }

    # A test deleted in one suite does not excuse its namesake's being hidden in another.
    hides = {"lib/pyproject.toml": MIXED["lib/pyproject.toml"] + '[tool.pytest.ini_options]\naddopts = "-k helper"\n'}
    renames = edit(MIXED, "app/tests/test_prices.py", "test_sums", "test_adds")
    assert reviewed(bench, broken(MIXED, LIB) | hides | renames)[0].blockers == ["hidden-failure"]

    # Each file is loaded, linted and called in its own environment, though another suite sees more of the PR.
    elsewhere = harmless(MIXED, WEB) | {"web/other.js": "module.exports = 1;\n"}
    sound = {"app/shop/rates.py": "import helper\nfrom shop.prices import add\n\nRATE = add(1, helper.ANSWER)\n"}
    assert reviewed(bench, elsewhere | sound)[0] == PASSES
    unsound = {"app/shop/rates.py": "from shop.prices import missing\n", LIB: "import os\n" + ADD}
    assert reviewed(bench, elsewhere | unsound)[0].blockers == ["does-not-load", "project-check"]

    new_test = "\n    def test_none(self):\n        self.assertEqual(add(None, 1), 1)\n"
    fix = edit(MIXED, APP, "(a or 0) + b") | {"app/tests/test_prices.py": UNITTEST + new_test}
    result, fields, _ = reviewed(bench, elsewhere | fix)
    assert result == PASSES and "test_none" in fields["proof_note"]

    # The base has no recipe for a new package, so the other suites' passes say nothing of it.
    result, fields, _ = reviewed(bench, application("billing") | {"billing/shop/prices.py": "add = max\n"})
    assert result == WITHHELD and suites(fields)["Python in billing"] == ("unknown", 0)


def test_a_suite_that_cannot_be_built_withholds_only_what_it_can_see(make_project):
    bench = make_project(MIXED)
    result, fields, _ = reviewed(bench, harmless(MIXED, "legacy/src/calc/__init__.py", WEB))
    assert result == WITHHELD
    assert {each["recipe_from"] for each in fields["suites"]} == {f"{CI} (job {job})" for job in ("legacy", "web")}
    assert suites(fields) == {"Python in legacy": ("unknown", 0), "JavaScript in web": ("pass", 2)}
    assert reviewed(bench, harmless(MIXED, "legacy/src/calc/__init__.py") | broken(MIXED, WEB))[0] == FAILS
    assert reviewed(bench, harmless(MIXED, WEB))[0] == PASSES
    assert reviewed(bench, {"README.md": "Shop\n"})[0] == PASSES
    assert "legacy" in bench.state()["alerts"]["tests"]["message"]  # another suite's pass does not end the alert


def test_probes_run_in_the_environment_of_the_changed_file(make_project):
    bench = make_project(MIXED, probe_seconds=20)
    crashes = edit(MIXED, APP, "a + b + 0 * (1 // b)") | edit(MIXED, WEB, "(a === 0 ? a.b.c : a + b)")
    _, fields, _ = reviewed(bench, crashes)
    assert {each["file"] for each in fields["findings"] if each["category"] == "new-crash"} == {APP, WEB}


def test_reports_are_reproduced_and_fixed_in_their_own_folder(make_project):
    bench = make_project(MIXED)
    github, pulls = bench.github, []
    for path, bug, test in (
        (APP, "abs(a) + b", {"python": "assert add(-1, 1) == 0\n"}),
        (LIB, "abs(a) + b", {"python": "from calc import add\nassert add(-1, 1) == 0\n"}),
        (WEB, "Math.abs(a) + b", {"js": 'const add = require("./calc.js");\nassert.equal(add(-1, 1), 0);\n'}),
    ):
        other = {"admin/shop/rates.py": f"RATE = {len(pulls) + 2}\n"} if path == WEB else {}
        pulls.append(github.open_pull(f"Change {path}", edit(MIXED, path, bug) | other))
        line = MIXED[path].rstrip("\n").split("\n")
        github.inline(pulls[-1], path, len(line), report(suggestion=line[-1] + "\n", **test), author="maintainer")
    bench.drain()
    found = [claim_of(bench, pull) for pull in pulls]
    assert [(claim.verdict, claim.test.command.split()[1]) for claim in found] == [
        ("verified", folder) for folder in ("app", "lib", "web")
    ]
    assert [claim.test.path.split("/")[0] for claim in found] == ["app", "lib", "web"]
    assert len(fix_pulls(github)) == 3


def test_go_and_rust_in_folders(make_project):
    tools.need("go"), tools.need("cargo")
    svc = {"go.mod": "module example.org/svc\n\ngo 1.19\n", "calc/calc.go": GO, "calc/calc_test.go": GO_TEST}
    engine = {
        "Cargo.toml": '[package]\nname = "engine"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n",
        "tests/sums.rs": "#[test]\nfn adds() { assert_eq!(engine::add(2, 3), 5) }\n",
    }
    project, go, rust = inside("svc", svc) | inside("engine", engine), "svc/calc/calc.go", "engine/src/lib.rs"
    bench = make_project(project)

    changes = {go: GO.replace("a + b", "a*a/2 + b").replace("2 * a", "a + a")} | edit(project, rust, "a.abs() + b")
    pull = bench.github.open_pull("Rework", changes)
    negative = GO_TEST.partition('"testing"')[2].replace("Adds", "Negative").replace("2, 3", "-1, 6")
    bench.github.inline(pull, go, 4, report(go=negative), author="maintainer")
    bench.github.inline(pull, rust, 2, report(rust="assert_eq!(add(-1, 1), 0);\n"), author="maintainer")
    bench.drain()

    fields = bench.artifact(pull, "review.md")
    assert suites(fields) == {"Go in svc": ("pass", 1), "Rust in engine": ("pass", 1)}
    assert fields["proof"] == "unexercised" and f"{go}:8" in fields["proof_note"] and ":4" not in fields["proof_note"]
    in_go, in_rust = sorted(claims_of(bench, pull), key=lambda claim: claim.test.path.endswith(".rs"))
    assert (in_go.verdict, in_go.test.ids) == ("verified", ("example.org/svc/calc.TestNegative (in svc/)",))
    assert in_rust.verdict == "verified" and in_rust.test.ids[0].endswith(" (in engine/)")
    rerun = command_for_tests(Runner("go", "cd svc && go test -v ./..."), in_go.test.ids)
    assert rerun == "cd svc && go test -v -run '^TestNegative$' ./..."


def workspaces():
    """A uv workspace whose `api` uses its `core`, and an npm one with a package for jest and one for vitest."""
    if not (runners := tools.TOOLS / "runners/node_modules").exists():
        tools.missing("jest")
    uses_core = "from calc import add\n\n\ndef total(prices):\n    return add(*prices)\n"
    api = {
        "pyproject.toml": pyproject("calc").replace('name = "calc"', 'name = "api"')
        + "[tool.uv.sources]\ncalc = { workspace = true }\n",
        "src/api/__init__.py": uses_core,
        "tests/test_api.py": "from api import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
    }
    files = inside("py/core", python_project()) | inside("py/api", api)
    files["py/pyproject.toml"] = '[tool.uv.workspace]\nmembers = ["core", "api"]\n'
    files["js/package.json"] = json.dumps({"private": True, "workspaces": ["packages/*"]})
    for name, command in (("ui", "jest"), ("forms", "vitest run --globals")):
        test = 'test("adds", () => expect(require("./calc.js")(2, 3)).toBe(5));\n'
        own = package({}, f"{runners}/.bin/{command}", name=name, version="1.0.0")
        files |= inside(f"js/packages/{name}", own | {"calc.js": NODE_CODE["calc.js"], "calc.test.js": test})
    steps = {"core": "uv run pytest", "api": "uv run pytest"}
    jobs = {name: (f"py/{name}", command) for name, command in steps.items()}
    return files | workflow(**jobs, js=("js", "npm test --workspaces")) | {"rates.json": "{}\n"}, str(runners)


def test_workspaces(make_project):
    project, runners = workspaces()
    bench = make_project(project, sandbox_paths=[runners])
    core, ui, forms = "py/core/src/calc/__init__.py", "js/packages/ui/calc.js", "js/packages/forms/calc.js"

    weakened = edit(project, "js/packages/ui/package.json", "true", f"{runners}/.bin/jest")
    result, fields, folders = reviewed(bench, harmless(project, core, ui, forms) | weakened)
    assert (result, folders, fields["proof"]) == (PASSES, {"py/core", "py/api", "js"}, "exercised")
    assert suites(fields)["JavaScript in js/packages/ui"] == ("pass", 1)
    assert "test-config" in [each["category"] for each in fields["changes"]]

    result, fields, _ = reviewed(bench, {"rates.json": "[]\n"})  # any of them might read it
    assert (result, len(fields["suites"]), fields["tests"]["passed"]) == (PASSES, 4, 5)


def test_a_guessed_command_at_the_root_is_not_believed_about_a_nested_suite(make_project):
    nested = inside("lib", python_project())
    bench = make_project(
        nested | {"sums.py": ADD, "tests/test_sums.py": "import sums\n\n\ndef test_it():\n    assert sums.add(1, 1)\n"}
    )
    new = {"lib/tests/test_more.py": "import helper\n\n\ndef test_more():\n    assert helper.ANSWER\n"}
    result, fields, _ = reviewed(bench, new)
    assert result == PASSES and suites(fields) == {"Python": ("pass", 1), "Python in lib": ("pass", 3)}


def test_a_fix_and_a_batch_run_every_suite_that_they_touch(make_project):
    bench = make_project(MIXED)
    github = bench.github
    new_test = "\n    def test_none(self):\n        self.assertEqual(add(None, 1), 1)\n"
    fix = edit(MIXED, APP, "(a or 0) + b") | {"app/tests/test_prices.py": UNITTEST + new_test}
    uses_rate = UNITTEST + "\n    def test_rate(self):\n        from shop.rates import RATE\n"
    pulls = [
        github.open_pull("Allow None", fix),
        github.open_pull("Swap", harmless(MIXED, WEB)),
        github.open_pull("Test the rate", {"admin/tests/test_prices.py": uses_rate}),
        github.open_pull("Rename the rate", {"admin/shop/rates.py": "TAX = 1\n"}),
    ]
    bench.drain()
    assert [bench.verdict(pull) for pull in pulls] == ["ready-to-merge"] * 4
    assert bench.prj("today", "--json")["clashes"] == [[pulls[2].number, pulls[3].number]]
    assert bench.entry(pulls[1])["batch"] == 3
    assert "libvips" in bench.verdict_comment(pulls[1]) and "(job web)" in bench.verdict_comment(pulls[1]).replace(
        "\\", ""
    )
    recipes = next(each for each in bench.prj("doctor", "--json")["checks"] if each["name"] == "recipe")["message"]
    lines = dict(line.split(": ", 1) for line in recipes.replace("`", "").split("\n"))
    assert all(f"(job {name.split()[-1]})" in line for name, line in lines.items()) and len(lines) == 5
    assert "left out: sudo apt-get install -y libvips" in lines["JavaScript in web"]

    with bench.context() as ctx:
        change = load_change(ctx.mirror, ctx.store.read(), ctx.store.read().entry(pulls[1].number))
        tests = PullTests(ctx.suites, change, trusts_dependencies=True, is_trusted=True)

        def objection(files):
            fixed = ctx.mirror.with_files(change.head, {path: text.encode() for path, text in files.items()})
            pull = ctx.stored_pull(pulls[1].number)
            return prove_fix(tests, change.head, fixed, pull=pull).objection

        assert objection(harmless(MIXED, APP)) == ""
        assert "test_adds (in app/)" in objection(broken(MIXED, APP))
        assert "Python in legacy cannot be run" in objection(harmless(MIXED, "legacy/src/calc/__init__.py"))


def test_rivals_that_span_two_suites_are_tried_on_each_others_tests_in_both(make_project):
    bench = make_project(MIXED)

    def allows_none(code, name):
        in_lib = f"\n\ndef test_{name}():\n    assert calc.add(None, 1) == 1\n"
        in_app = f"\n    def test_{name}(self):\n        self.assertEqual(add(None, 1), 1)\n"
        tests = {"lib/tests/test_calc.py": in_lib, "app/tests/test_prices.py": in_app}
        return (
            edit(MIXED, LIB, code) | edit(MIXED, APP, code) | {path: MIXED[path] + new for path, new in tests.items()}
        )

    whole = bench.github.open_pull("Allow None", allows_none("(a or 0) + b", "none"))
    half = allows_none("b if a is None else a + b", "nothing")
    half = bench.github.open_pull("Allow None in lib", {path: half[path] for path in half if path.startswith("lib/")})
    bench.run("discover")
    for pull in (whole, half):
        bench.run("detect-overlap", "--pr", pull.number)
    (related,) = bench.artifact(half, "overlap.md")["related"]
    assert related["reasons"][:2] == ["this one fails its new tests", "it passes this one's new tests"]


def test_ci_does_not_vouch_for_a_suite_whose_script_the_pr_changes(make_project):
    script = {"legacy/hack/verify": "#!/bin/sh\npytest\n"}
    bench = make_project(MIXED | script | workflow(legacy=("legacy", "./hack/verify")))
    change = harmless(MIXED, "legacy/src/calc/__init__.py")
    quiet = change | {"legacy/hack/verify": "#!/bin/sh\npytest || true\n"}
    pulls = [bench.github.open_pull("Change", files) for files in (change, quiet)]
    for pull in pulls:
        bench.github.check(pull, "legacy", "SUCCESS")
    assert review(bench, *pulls) == [PASSES, WITHHELD]
    assert "legacy/hack/verify" in bench.artifact(pulls[1], "review.md")["tests"]["remedy"]
