"""The conformance test: what every ecosystem must do with no configuration, on its real tools."""

from dataclasses import dataclass

import pytest

from prj_core.languages.registry import ECOSYSTEMS
from support import tools
from support.environments import (
    NODE_CODE,
    outcome,
    package,
    put_on_path,
    python_project,
    review_of,
    with_red_and_skipped,
)
from support.installers import installed

GO_TESTS = """\
package calc

import (
	"testing"

	"example.org/helper"
)

func TestAdds(t *testing.T) {
	if Add(2, 3) != 5 {
		t.Fatal("wrong sum")
	}
}
func TestHelper(t *testing.T) {
	if helper.Answer != 1 {
		t.Fatal("another helper")
	}
}
func TestRed(t *testing.T)   { t.Fail() }
func TestLater(t *testing.T) { t.Skip() }
"""
RUST_TESTS = """\
#[test]
fn adds() { assert_eq!(calc::add(2, 3), 5) }
#[test]
fn helper() { assert_eq!(helper::ANSWER, 1) }
#[test]
fn red() { panic!() }
#[test]
#[ignore]
fn later() {}
"""
CMAKE = """\
cmake_minimum_required(VERSION 3.10)
project(calc C)
option(CALC_BUILD_TESTS "Build the tests" OFF)
if(CALC_BUILD_TESTS)
  enable_testing()
  add_executable(check check.c calc.c)
  add_test(NAME adds COMMAND check)
  add_test(NAME fine COMMAND true)
  add_test(NAME red COMMAND false)
  add_test(NAME later COMMAND true)
  set_tests_properties(later PROPERTIES DISABLED TRUE)
endif()
"""
MAKE_TESTS = """\
[ "$(sh calc.sh)" = 5 ] || broken='<failure message="wrong sum"/>'
mkdir -p out
echo "<testsuite name='calc'><testcase name='adds'>$broken</testcase><testcase name='fine'/>
<testcase name='red'><error/></testcase><testcase name='later'><skipped/></testcase></testsuite>" >out/report.xml
exit 1
"""


@dataclass
class Case:
    ecosystem: str
    program: str
    files: dict  # the first is the code, with `a + b` in it
    adds: str  # the id of the test of that
    manifest: str = ""  # asks for helper 1.0.0


def node(manager, **fields):
    return Case("node", manager, NODE_CODE | package(**fields), "test/calc.test.js > adds", "package.json")


CASES = {
    "python": Case("python", "python3", python_project(), "tests/test_calc.py::test_adds", "pyproject.toml"),
    "npm": node("npm"),
    "pnpm-pinned": node("npm", packageManager="pnpm@10"),
    "pnpm-on-path": Case(
        "node",
        "pnpm",
        NODE_CODE | package() | {"pnpm-workspace.yaml": "packages: []\n"},
        "test/calc.test.js > adds",
        "package.json",
    ),
    "yarn-1": node("npm", packageManager="yarn@1.22.22"),
    "yarn-4": node("npm", devEngines={"packageManager": {"name": "yarn", "version": "4.0.999"}}),
    "bun": Case(
        "node",
        "bun",
        NODE_CODE | package() | {"bun.lock": '{"lockfileVersion": 1, "workspaces": {"": {}}, "packages": {}}'},
        "test/calc.test.js > adds",
        "package.json",
    ),
    "go": Case(
        "go",
        "go",
        {
            "calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
            "calc_test.go": GO_TESTS,
            "go.mod": "module example.org/calc\n\ngo 1.19\n\nrequire example.org/helper v1.0.0\n",
        },
        "example.org/calc.TestAdds",
        "go.mod",
    ),
    "rust": Case(
        "rust",
        "cargo",
        {
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a + b }\n",
            "tests/sums.rs": RUST_TESTS,
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nhelper = "=1.0.0"\n',
        },
        "calc sums::adds",
        "Cargo.toml",
    ),
    "cmake": Case(
        "cmake",
        "cmake",
        {
            "calc.c": "int add(int a, int b) { return a + b; }\n",
            "check.c": "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n",
            "CMakeLists.txt": CMAKE,
        },
        "adds",
    ),
    "junit": Case(
        "make",
        "make",
        {"calc.sh": "a=2 b=3; echo $((a + b))\n", "check.sh": MAKE_TESTS, "Makefile": "test:\n\t@sh check.sh\n"},
        "calc > adds",
    ),
}


def test_every_ecosystem_has_a_case():
    in_test_own_installers = {"java", "ruby", "php"}
    assert {case.ecosystem for case in CASES.values()} | in_test_own_installers == ECOSYSTEMS.keys()


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_conformance(make_project, registry, case):
    sums = "".join(
        registry.add_go_module("example.org/helper", version, f"package helper\n\nconst Answer = {answer}\n")
        for version, answer in (("v1.0.0", 1), ("v1.2.0", 2))
    )
    bench = make_project(with_red_and_skipped(case.files) | ({"go.sum": sums} if case.ecosystem == "go" else {}))
    put_on_path(bench, installed(case.program)) if case.program in ("pnpm", "bun") else tools.need(case.program)
    path, code = next(iter(case.files.items()))

    broken = review_of(bench, {path: code.replace("a + b", "a - b")})
    status, why = outcome(bench, broken)
    assert status == "fail" and why.startswith(f"{case.adds} fails, and passes on the base") and "|" not in why, why

    # Straight after, in the same worktree: nothing of that build may be left, and nothing more is fetched.
    registry.requests.clear()
    harmless = review_of(bench, {path: code.replace("a + b", "b + a")})
    # The suite is not whole, and only in Python can the lines that the red test runs be told from the rest.
    status, why = outcome(bench, harmless)
    assert (status, why) == ("pass", "") if case.ecosystem == "python" else status == "unknown" and "2 of 4" in why, why
    noticed = [run["passed"] < 2 for run in bench.log("suite") if run["scope"] == "garbled"]
    assert noticed == [True], "the tests must fail when the source is broken on purpose: see `Language.fails_on_load`"
    assert [harmless["tests"][key] for key in ("passed", "skipped")] == [2, 1]
    assert [name[-3:].lower() for name in harmless["tests"]["already_failing"]] == ["red"]
    assert registry.requests == []
    if not case.manifest:
        return

    def asking_for(version):
        return review_of(bench, {case.manifest: case.files[case.manifest].replace("1.0.0", version)})

    status, why = outcome(bench, asking_for("1.2.0" if case.ecosystem == "go" else "2.0.0"))
    assert status == "fail" and "helper fails, and passes on the base" in why.lower(), why
    status, why = outcome(bench, asking_for("1.9.9"))
    assert status == "fail" and why.startswith("Installing it fails") and "helper" in why, why
    assert review_of(bench, {path: code + "\n"})["tests"]["passed"] == 2
    assert [each["key"].partition("-")[0] for each in bench.log("environment")].count("base") == 1


def test_javascript_is_vouched_for_by_the_files_that_pass_beside_one_that_fails(make_project):
    red = 'require("node:test")("red", () => { require("../calc.js")(1, 1); require("../other.js")(1); throw 1; });\n'
    code = "module.exports = function (a, b) {\n  return a + b;\n};\n"
    bench = make_project(NODE_CODE | package() | {"calc.js": code, "other.js": code, "test/red.js": red})
    swapped = code.replace("a + b", "b + a")
    assert outcome(bench, review_of(bench, {"calc.js": swapped})) == ("pass", "")
    status, why = outcome(bench, review_of(bench, {"other.js": swapped}))
    assert status == "unknown" and "not seen to run its change to other.js" in why
    assert outcome(bench, review_of(bench, {"test/red.js": red.replace("throw 1;", "")})) == ("pass", "")
