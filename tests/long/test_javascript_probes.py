"""The behaviour diff, the proof and the rewritten tests on JavaScript and TypeScript, as a maintainer sees them."""

import json
import shlex
from pathlib import Path

import pytest

from support import tools
from support.claims import claim_of
from support.projects import PROJECT

RUNNERS = tools.TOOLS / "runners/node_modules"
STATS = """\
function sum(numbers) {
  return numbers.reduce((a, b) => a + b, 0);
}

function total(numbers, options = {}) {
  return options.rounded ? Math.round(sum(numbers)) : sum(numbers);
}

class Basket {
  constructor() {
    this._prices = [];
  }

  add(price) {
    this._prices.push(price);
  }

  async dearest() {
    return Math.max(...this._prices);
  }
}

function ticket(name) {
  return `${name}-${Date.now()}-${Math.random()}`;
}
"""
CHECKS = """\
test("totals", () => assert.equal(total([1, 2, 3]), 6));
test("dearest", async () => {
  const basket = new Basket();
  basket.add(2);
  basket.add(5);
  assert.equal(await basket.dearest(), 5);
});
test("tickets", () => assert.ok(ticket("a")));
"""
NAMES = "{ total, Basket, ticket }"
CRASH = ("a + b, 0)", "a + b)")


def manifest(test="node --test", **fields):
    return {"package.json": json.dumps({"name": "stats", "scripts": {"test": test}} | fields)}


def common():
    head = 'const { test } = require("node:test");\nconst assert = require("node:assert");\n'
    return {
        "lib/stats.js": f"{STATS}\nmodule.exports = {NAMES};\n",
        "test/stats.test.js": f'{head}const {NAMES} = require("..");\n{CHECKS}',
    } | manifest(main="lib/stats.js")


def module(suffix="js", runner="node:test", **fields):
    head = f'import {{ test }} from "{runner}";\nimport assert from "node:assert";\n'
    code = STATS.replace("(numbers", "(numbers: number[]", 2) if suffix == "ts" else STATS
    return {
        f"src/index.{suffix}": f"{code}\nexport {NAMES};\n",
        f"test/stats.test.{suffix}": f'{head}import {NAMES} from "../src/index.js";\n{CHECKS}',
    } | manifest(type="module", **fields)


@pytest.fixture
def start(bench):
    tools.need_bubblewrap()
    tools.need("npm")

    def start(files, *, with_runners=False):
        if with_runners:
            shown = [str(RUNNERS)] if RUNNERS.exists() else tools.missing("the JavaScript runners")
            links = f"mkdir node_modules; ln -s {RUNNERS}/* {RUNNERS}/.bin node_modules"
            bench.configure(sandbox_paths=shown, setup_command=links)
        bench.configure(probe_seconds=30)
        bench.github.commit(dict.fromkeys(PROJECT) | files)
        path, code = next(iter(files.items()))
        return lambda was, now: {path: code.replace(was, now)}

    return start


def review_of(bench, files, title="Tidy"):
    pull = bench.github.open_pull(title, files, fork=True, author="stranger")
    bench.drain()
    return bench.artifact(pull, "review.md")


def found(fields, *categories, among="findings"):
    return [each for each in fields[among] if each["category"] in (categories or ("new-crash", "behaviour-change"))]


@pytest.mark.parametrize("kind", ["common", "module", "typescript"])
def test_a_new_crash_in_a_private_helper_becomes_a_verified_claim(bench, start, kind):
    files = {"common": common(), "module": module(), "typescript": module("ts", "vitest", test="vitest run")}[kind]
    pull = bench.github.open_pull("Tidy", start(files, with_runners=kind == "typescript")(*CRASH))
    bench.drain()
    fields = bench.artifact(pull, "review.md")
    (crash,) = found(fields, "new-crash")
    assert crash["call"].endswith("total([])")
    assert (crash["line"], crash["on_base"], fields["proof"]) == (2, "0", "exercised")
    assert crash["on_head"].startswith("TypeError: Reduce of empty array")
    claim = claim_of(bench, pull)
    assert (claim.verdict, claim.test.passes_on_base) == ("verified", True), claim
    assert bench.verdict(pull) == "request-changes"


@pytest.mark.parametrize("has_python", [True, False])
def test_under_a_prefix_the_review_says_when_there_is_no_python_to_compare_with(bench, start, has_python):
    """The prefix shows only the system's folders, as a container would."""
    shown = [word for path in ("/usr", "/bin", "/lib", "/lib64", "/etc") for word in ("--ro-bind-try", path, path)]
    if not has_python:
        pythons = [path for folder in ("/bin", "/usr/bin", "/usr/local/bin") for path in Path(folder).glob("python3*")]
        shown += [word for path in pythons if not path.is_symlink() for word in ("--ro-bind", "/dev/null", str(path))]
    box = f"bwrap --unshare-all {shlex.join(shown)} --proc /proc --dev /dev --tmpfs /tmp"
    bench.configure(sandbox=f"{box} --bind {{worktree}} /work --chdir /work")
    pull = bench.github.open_pull("Tidy", start(common())(*CRASH))
    bench.drain()
    findings = found(bench.artifact(pull, "review.md"), "new-crash", "not-compared")
    assert [each["category"] for each in findings] == ["new-crash" if has_python else "not-compared"]
    assert ("needs Python 3.8" in bench.verdict_comment(pull)) is not has_python


def test_a_throw_on_purpose_is_shown_and_does_not_block(bench, start):
    guard = '  if (!numbers.length) throw new TypeError("empty");\n  return numbers.reduce'
    (change,) = found(review_of(bench, start(common())("  return numbers.reduce", guard)))
    assert (change["severity"], change["on_head"]) == ("major", "TypeError: empty")


def test_a_method_is_reached_through_the_object_that_a_test_builds(bench, start):
    (change,) = found(review_of(bench, start(common())("Math.max(...", "Math.max(0, ...")))
    assert change["call"].endswith("\nawait new stats.Basket().dearest()")
    assert (change["on_base"], change["on_head"]) == ("-Infinity", "0")


def test_an_option_that_no_test_passes(bench, start):
    (change,) = found(review_of(bench, start(common())("Math.round", "Math.floor")))
    assert "{ rounded: " in change["call"]


def library(code, call):
    test = f'require("node:test").test("it", () => void require("..").{call});\n'
    return {"index.js": code, "test/index.test.js": test} | manifest()


def test_an_endless_loop_is_stopped_and_named(bench, start):
    code = "exports.countdown = (start) => {\n  while (start > 0) start -= 2;\n  return start;\n};\n"
    (change,) = found(review_of(bench, start(library(code, "countdown(4)"))("> 0", "!== 0")))
    assert (change["severity"], change["on_head"]) == ("major", "does not finish")


def test_a_pattern_outside_any_function_is_probed_and_the_projects_output_does_no_harm(bench, start):
    code = (
        "const NAME = /^\\w+$/;\n"
        + "\n" * 10
        + 'exports.isName = (text) => process.stdout.write("{") && NAME.test(text);\n'
    )
    (change,) = found(review_of(bench, start(library(code, 'isName("ab")'))("w+", "w*")))
    assert (change["call"].endswith('isName("")'), change["on_base"], change["on_head"]) == (True, "false", "true")


def test_chance_private_fields_and_a_refactoring_are_no_difference(bench, start):
    files = start(common())("a + b, 0)", "b + a, 0)")
    files = {path: code.replace("_prices", "_all").replace("}-${Math", "}+${Math") for path, code in files.items()}
    assert found(review_of(bench, files)) == []
    assert len(bench.log("probe")) == 1


def test_an_edited_assertion_is_a_rewritten_test_and_asks_for_its_change(bench, start):
    files = start(common())("a + b, 0)", "a + b, 1)")
    files["test/stats.test.js"] = common()["test/stats.test.js"].replace("3]), 6", "3]), 7")
    fields = review_of(bench, files, "Start from one")
    (rewritten,), (change,) = found(fields, "rewritten-test", among="changes"), found(fields, among="changes")
    assert "test/stats.test.js > totals" in rewritten["claim"]
    assert (found(fields), change["on_base"], change["on_head"]) == ([], "6", "7")


def test_an_updated_snapshot_is_a_rewritten_test(bench, start):
    test = 'test("totals", () => expect(require("..").total([1, 2])).toMatchSnapshot());\n'
    path, snapshot = (
        "test/__snapshots__/stats.test.js.snap",
        "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`totals 1`] = `3`;\n",
    )
    files = common() | manifest("jest", main="lib/stats.js") | {"test/stats.test.js": test, path: snapshot}
    changed = start(files, with_runners=True)("a + b, 0)", "a + b, 1)")
    fields = review_of(bench, changed | {path: snapshot.replace("`3`", "`4`")})
    (rewritten,) = found(fields, "rewritten-test")
    assert "test/stats.test.js > totals" in rewritten["claim"]


def test_another_spelling_of_a_pattern_is_no_difference(bench, start):
    propose = start(library("exports.whole = (word) => new RegExp(`^(?:${word})$`);\n", 'whole("a")'))
    assert not found(review_of(bench, propose("(?:", "(?:(?:)")), "behaviour-change")
