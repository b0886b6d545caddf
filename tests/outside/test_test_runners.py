"""Real runners give whole ids and true counts, wherever in a command they are called."""

import json
import sys

import pytest

from prj_core.config import Config
from prj_core.config.values import repo
from prj_core.git.mirror import Mirror
from prj_core.model.recipes import Runner
from prj_core.policy.comparison import compare
from prj_core.runlog import RunLog
from prj_core.sandbox.sandbox import Sandbox
from prj_core.testing.requests import Origin, RunRequest
from prj_core.testing.suites import Suites
from prj_core.workspace import Workspace
from support import tools

RUNNERS = tools.TOOLS / "runners/node_modules"
OLD_RUNNERS = tools.TOOLS / "old-runners/node_modules"
_BODY = """
describe("calc", () => {
  it("works", () => { if (%s) throw new Error("boom"); });
  it("works", () => { if (/prj-|--bail=0|--reporter/.test(process.argv.slice(2))) throw new Error("our options show"); });
  %s("later", () => {});
});
"""
_HEADS = {
    "jest": "",
    "mocha": "",
    "jasmine": "",
    "vitest": 'import { describe, it } from "vitest";',
    "node --test": 'const { describe, it } = require("node:test");',
}


@pytest.fixture
def run(tmp_path):
    tools.need_bubblewrap()
    shown = (str(RUNNERS), str(OLD_RUNNERS)) if RUNNERS.exists() else tools.missing("the JavaScript runners")
    config, workspace = (
        Config(repo("example/project"), sandbox_paths=shown, test_timeout_seconds=120),
        Workspace.at(tmp_path),
    )
    mirror = Mirror(workspace, config.repo)
    suites = Suites(config, workspace, mirror, Sandbox(config, workspace), RunLog(workspace))

    def run(command, files):
        tree = mirror.with_files(mirror.git("mktree"), {path: text.encode() for path, text in files.items()})
        line = f"export OLD={OLD_RUNNERS}/.bin; mkdir node_modules; ln -s {RUNNERS}/* {RUNNERS}/.bin node_modules; {command}"
        return suites.run(RunRequest(tree, Runner("custom", ""), Origin(is_trusted=True), command=line))

    return run


def script(line):
    return {"package.json": json.dumps({"scripts": {"test": "npm run inner && echo done", "inner": line}})}


@pytest.mark.parametrize(
    "line",
    [
        "NODE_OPTIONS=--no-warnings jest --bail --runInBand",
        "vitest run --reporter dot",
        "mocha -R dot --bail --expose-gc",
        "$OLD/mocha --bail",
        "node wrap.js node_modules/.bin/mocha -R dot",
        "jasmine --random=false test/*.js",
        "node --test --test-reporter=spec",
        "c8 node --test",
    ],
)
def test_javascript(run, line):
    name = next(name for name in _HEADS if name in line)
    skip = "xit" if name == "jasmine" else "it.skip"
    files = {
        f"test/{file}.test.js": _HEADS[name] + _BODY % (fails, skip) for file, fails in (("a", "true"), ("b", "false"))
    }
    wrapper = 'process.argv.splice(1, 2, require("path").resolve(process.argv[2])); require("module").runMain();'
    result = run("npm test", files | script(line) | {"wrap.js": wrapper})
    joint = " " if name == "jasmine" else " > "
    expected = {
        f"test/{file}.test.js > calc{joint}{test}": status
        for file in "ab"
        for test, status in (
            ("works", "failed" if file == "a" else "passed"),
            ("works (#2)", "passed"),
            ("later", "skipped"),
        )
    }
    assert result.tests == expected, result.output
    assert "boom" in result.messages[result.failed[0]]


@pytest.mark.parametrize(
    ("program", "ids"),
    [
        ("ava", ["a > red", "a > fine", "b > red", "b > fine"]),
        ("tap", ["test/a.js > red", "test/a.js > fine", "test/b.js > red", "test/b.js > fine"]),
        ("$OLD/tap", ["test/a.js > red", "test/a.js > fine", "test/b.js > red", "test/b.js > fine"]),
        ("tape", ["red", "fine", "red (#2)", "fine (#2)"]),
    ],
)
def test_runners_that_speak_tap(run, program, ids):
    load, equal = {"ava": ('"ava")', "is"), "tap": ('"tap").test', "equal"), "tape": ('"tape")', "equal")}[
        program.removeprefix("$OLD/")
    ]
    end = "" if program == "ava" else "t.end();"
    code = f"""const test = require({load};
test("red", (t) => {{ t.{equal}(1, 1); t.{equal}(1, 2); {end} }});
test("fine", (t) => {{ t.{equal}(1, 1); t.{equal}(2, 2); {end} }});
"""
    result = run("npm test", {"test/a.js": code, "test/b.js": code} | script(f"{program} test/a.js test/b.js"))
    assert result.tests == dict(zip(ids, ["failed", "passed"] * 2, strict=True)), result.output


@pytest.mark.parametrize("line", ["jest", "vitest run", "node --test"])
def test_a_javascript_file_that_cannot_load_is_named(run, line):
    result = run("npm test", {"test/a.test.js": 'require("absent");\n'} | script(line))
    assert result.unloadable == ("test/a.test.js",), result.output


def test_pytest_whose_settings_are_in_another_folder(run):
    files = {"tests/pytest.ini": "[pytest]\n", "tests/test_a.py": "def test_it(): pass\n", "docs/index.md": ""}
    assert run("pytest tests", files).tests == {"tests/test_a.py::test_it": "passed"}
    assert run("(cd docs && pytest ../tests)", files).tests == {"tests/test_a.py::test_it": "passed"}


def test_two_runs_of_pytest_and_one_of_unittest_in_one_command(run):
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): print('... FAILED')\n"
    files = {
        "one/test_a.py": "import pytest\n@pytest.mark.parametrize('x', ['a - b]'])\ndef test_it(x): assert not x\n",
        "one/test_broken.py": "import absent\n",
        "two/test_a.py": "def test_it(): pass\n",
        "test_old.py": case,
        "test_unloadable.py": "import absent\n",
    }
    result = run("(cd one && pytest -x); (cd two && pytest -q); python3 -m unittest -q", files)
    assert result.tests == {
        "one/test_broken.py": "failed",
        "one/test_a.py::test_it[a - b]]": "failed",
        "two/test_a.py::test_it": "passed",
        "test_old.T.test_it": "passed",
        "test_unloadable": "failed",
    }
    assert result.unloadable == ("one/test_broken.py", "test_unloadable")
    assert "No module named 'absent'" in result.messages["test_unloadable"]


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_red_subtest_does_not_hide_another(run, runner):
    def with_red(*numbers):
        code = f"""import unittest
class T(unittest.TestCase):
    def test_each(self):
        for n in range(3):
            with self.subTest(n=n):
                self.assertNotIn(n, {numbers})
"""
        return run(f"python3 -m {runner}", {"test_a.py": code})

    one, two = with_red(0), with_red(0, 2)
    assert len(one.tests) == len(one.failed) == 1 and one.subtests == {one.failed[0]: ["(n=0)"]}
    assert (compare(one, two).broken, compare(two, one).broken) == (tuple(one.failed), ())


def test_what_a_test_itself_runs_is_no_part_of_the_suite(run):
    code = f"""import os, subprocess, unittest
def test_outer(tmp_path):
    (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
    assert subprocess.run([{sys.executable!r}, "-m", "pytest", str(tmp_path)]).returncode == 1
    unittest.TextTestRunner().run(unittest.TestSuite([unittest.FunctionTestCase(lambda: 1 / 0)]))
    assert not {{"NO_COLOR", "COLUMNS", "PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTHONDONTWRITEBYTECODE"}} & os.environ.keys()
"""
    result = run("pytest -s", {"test_a.py": code})
    assert result.tests == {"test_a.py::test_outer": "passed"}, result.output


def test_workers_report_once_and_a_crash_names_its_test(run):
    assert run("pytest -n 2", {"test_a.py": "def test_a(): pass\ndef test_b(): pass\n"}).tests == {
        "test_a.py::test_a": "passed",
        "test_a.py::test_b": "passed",
    }
    crashed = run("pytest", {"test_a.py": "import os\ndef test_a(): pass\ndef test_b(): os.abort()\n"})
    assert crashed.tests == {"test_a.py::test_a": "passed", "test_a.py::test_b": "failed"}


def test_junit_xml_counts_only_if_this_run_wrote_it_and_only_once(run):
    report = "<testsuites><testsuite name='s'><testcase classname='a.B' name='%s'/></testsuite></testsuites>"
    files = {"fixture.xml": report % "old", "test_a.py": "def test_a(): pass\n"}
    result = run(f'pytest --junitxml=own.xml; mkdir "a b"; echo "{report % "fresh"}" >"a b/TEST-x.xml"', files)
    assert result.tests == {"test_a.py::test_a": "passed", "a.B > fresh": "passed"}


def test_an_exception_that_ends_tape_names_its_test(run):
    code = 'const test = require("tape");\ntest("fine", (t) => { t.ok(1); t.end(); });\ntest("throws", () => { null.x; });\n'
    assert run("npm test", {"a.js": code} | script("tape a.js")).tests == {"fine": "passed", "throws": "failed"}


def test_lab(run):
    code = 'const { it } = (exports.lab = require("@hapi/lab").script());\nit("red", () => { null.x; });\nit("fine", () => {});\n'
    assert run("npm test", {"test/a.js": code} | script("lab -r json")).tests == {"red": "failed", "fine": "passed"}


RUBY_CASES = """class Calc < {base}
  def test_adds = assert_equal(5, 5)
  def test_red = raise("a \\"boom\\"")
  def test_later = {skip}
end"""
RSPEC = 'describe("Calc") { it("adds") {}; it("red") { raise "a \\"boom\\"" }; xit("later") {} }'


@pytest.mark.parametrize(
    ("command", "text", "prefix"),
    [
        ("rspec", RSPEC, "spec/a_spec.rb > Calc "),
        ("ruby -rminitest/autorun", RUBY_CASES.format(base="Minitest::Test", skip="skip"), "Calc > test_"),
        ("ruby -rtest/unit", RUBY_CASES.format(base="Test::Unit::TestCase", skip="omit"), "Calc > test_"),
    ],
    ids=["rspec", "minitest", "test-unit"],
)
def test_rubys_runners_name_each_test(run, command, text, prefix):
    tools.need(command.split()[0])
    result = run(f"{command} spec/a_spec.rb", {"spec/a_spec.rb": text})
    assert result.tests == {f"{prefix}adds": "passed", f"{prefix}red": "failed", f"{prefix}later": "skipped"}
    assert 'a "boom"' in result.messages[f"{prefix}red"]


def test_node_ends_when_a_failed_test_leaves_something_open(run):
    code = 'require("node:test")("leaks", () => { setInterval(() => {}, 1000); null.x; });\n'
    result = run("npm test", {"test/a.js": code, "test/plain.js": ""} | script("node --test"))
    assert (result.stopped, result.tests) == ("", {"test/a.js > leaks": "failed", "test/plain.js": "passed"})
