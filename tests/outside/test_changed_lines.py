"""Which changed lines the real runners reach, told by the run that is made anyway."""

import json
import os
import subprocess
from difflib import SequenceMatcher

import pytest

from prj_core.config import Config
from prj_core.config.values import repo
from prj_core.git.mirror import Mirror
from prj_core.languages.behaviour import Coverage, Gap
from prj_core.languages.capture import capturing, split_reports
from prj_core.model.edits import Edit
from prj_core.model.recipes import Runner
from prj_core.runlog import RunLog
from prj_core.sandbox.sandbox import Sandbox
from prj_core.testing.coverage import coverage_of, watch_for
from prj_core.testing.edits import Edits
from prj_core.testing.requests import Origin, RunRequest
from prj_core.testing.suites import Suites
from prj_core.workspace import Workspace
from support import tools

RUNNERS = tools.TOOLS / "runners/node_modules"
UNKNOWN = Coverage(False, (), False)
CODE = """\
// Signs.
const WORDS = {
  up: "plus",
};

function sign(n) {
  if (n < 0) {
    return "minus";
  }
  return WORDS.up;
}

function unused(n) {
  return n * 2;
}
"""
TYPED = "interface Words {\n  up: string;\n}\n" + CODE.replace("(n)", "(n: number)").replace(
    "function", "export function"
)
COMMON = CODE + "module.exports = { sign, unused };\n"
MODULE = CODE.replace("function", "export function")
CHECK = 'it("signs", () => { if (sign(1) !== "plus") throw new Error("wrong"); });\n'
REQUIRES = 'const { sign } = require("../src/sign.js");\n' + CHECK
IMPORTS = 'import { sign } from "../src/sign.js";\n' + CHECK
NODE_IT = 'const { it } = require("node:test");\n'
VITEST_IT = 'import { it } from "vitest";\n'


def edit(path, old, new):
    changes = [
        each for each in SequenceMatcher(None, old.split("\n"), new.split("\n")).get_opcodes() if each[0] != "equal"
    ]
    added, removed = (
        frozenset(number + 1 for each in changes for number in range(*each[start : start + 2])) for start in (3, 1)
    )
    return Edit(path, path, old, new, added, removed)


@pytest.fixture
def watch(tmp_path):
    """Runs the command on the files, of which the first is the one that changed."""
    tools.need_bubblewrap()
    shown = (str(RUNNERS),) if RUNNERS.exists() else tools.missing("the JavaScript runners")
    config, workspace = Config(repo("example/project"), sandbox_paths=shown), Workspace.at(tmp_path)
    mirror = Mirror(workspace, config.repo)
    suites = Suites(config, workspace, mirror, Sandbox(config, workspace), RunLog(workspace))

    def watch(command, files, old=""):
        path, new = next(iter(files.items()))
        manifest = json.loads(files.get("package.json", "{}")) | {"scripts": {"test": command}}
        files = files | {"package.json": json.dumps(manifest)}
        command = f"mkdir node_modules; ln -s {RUNNERS}/* {RUNNERS}/.bin node_modules; npm test"
        tree = mirror.with_files(mirror.git("mktree"), {name: text.encode() for name, text in files.items()})
        edits = Edits((edit(path, old, new),), (), True)
        result = suites.run(
            RunRequest(tree, Runner("custom", command), Origin(is_trusted=True), watch=watch_for(edits))
        )
        assert result.passed and not result.failed, result.output
        watch.output, watch.traces = result.output, result.traces
        return coverage_of(edits, result.traces or {})

    return watch


def gaps(path, first=0):
    return Coverage(True, (Gap(path, first + 8, "sign"), Gap(path, first + 13, "unused")))


@pytest.mark.parametrize(
    ("command", "code", "test"),
    [
        ("NODE_OPTIONS=--no-warnings node --test", COMMON, NODE_IT + REQUIRES),
        ("mocha", MODULE, IMPORTS),
        ("jest", COMMON, REQUIRES),
        ("vitest run --pool threads", MODULE, VITEST_IT + IMPORTS),
    ],
    ids=["node", "mocha", "jest", "vitest"],
)
def test_the_branch_and_the_function_that_no_test_runs(watch, command, code, test):
    manifest = json.dumps({"type": "module"} if code == MODULE else {})
    found = watch(command, {"src/sign.js": code, "test/a.test.js": test, "package.json": manifest})
    assert found == gaps("src/sign.js"), watch.traces


@pytest.mark.parametrize("command", ["c8 mocha", "jest --coverage"])
def test_the_projects_own_coverage_still_counts(watch, command):
    assert watch(command, {"src/sign.js": COMMON, "test/a.test.js": REQUIRES}) == gaps("src/sign.js"), watch.traces
    assert ("8-9,13-15" if "c8" in command else "8,14") in watch.output


BUNDLE = "esbuild src/sign.ts --format=cjs --outfile=made/all.js"
OF_THE_BUNDLE = REQUIRES.replace("src/sign", "made/all")


@pytest.mark.parametrize(
    ("command", "test"),
    [("vitest run", VITEST_IT + IMPORTS), (f"{BUNDLE} --sourcemap && mocha", OF_THE_BUNDLE)],
    ids=["vitest", "bundle"],
)
def test_typescript_is_followed_through_its_source_map(watch, command, test):
    found = watch(command, {"src/sign.ts": TYPED, "test/a.test.js": test})
    assert found == gaps("src/sign.ts", 3), watch.traces


def in_a_child(options):
    run = f"""require("child_process").execFileSync(process.execPath, ["-p", "require('./src/sign').sign(-1)"], {options})"""
    return f'{REQUIRES}it("in a child", () => {run});\n'


def test_a_child_process_is_followed(watch):
    found = watch("mocha", {"src/sign.js": COMMON, "test/a.js": in_a_child("{}")})
    assert found.gaps == (Gap("src/sign.js", 13, "unused"),)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("mocha", {"src/sign.js": COMMON, "test/a.js": in_a_child("{ env: {} }")}),
        (f"{BUNDLE} && mocha", {"src/sign.ts": TYPED, "test/a.js": OF_THE_BUNDLE}),
    ],
    ids=["a child with no environment", "no source map"],
)
def test_no_gap_is_named_where_code_may_have_run_out_of_sight(watch, command, files):
    found = watch(command, files)
    assert (found.gaps, found.is_complete) == ((), False)


def test_a_test_that_replaces_the_file_system_neither_sees_the_tracer_nor_blinds_it(watch):
    test = """it("writes nothing", () => {
      const [fs, used] = [require("fs"), []];
      const real = { ...fs };
      for (const name of ["openSync", "writeSync", "writeFileSync"]) fs[name] = () => used.push(name);
      sign(-1);
      for (const name of ["openSync", "writeSync", "writeFileSync"]) fs[name] = real[name];
      if (used.length) throw new Error(used);
    });"""
    found = watch("mocha", {"src/sign.js": COMMON, "test/a.js": REQUIRES + test})
    assert found.gaps == (Gap("src/sign.js", 13, "unused"),)


def test_a_file_that_no_test_loads(watch):
    files = {"src/other.js": COMMON, "test/a.js": 'it("is fine", () => {});'}
    found = watch("mocha", files, old=COMMON.replace("n * 2", "n + n"))
    assert found == Coverage(False, (Gap("src/other.js", 14, "unused"),))


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        ('"more"', '"plus"', Coverage(True)),
        ("sign(m)", "sign(n)", Coverage(True)),
        ("  return n + n;", "  // Twice.\n  return n + n;", Coverage(False)),
        ("  return WORDS.up;", '  if (!n) return "zero";\n  return WORDS.up;', UNKNOWN),
    ],
    ids=["in a literal", "a signature", "a comment", "half a line"],
)
def test_lines_with_no_statement_of_their_own(watch, was, now, expected):
    code = COMMON.replace("n * 2", "n + n")
    old, new = (code, code.replace(was, now)) if was in code else (code.replace(now, was), code)
    assert watch("mocha", {"src/sign.js": new, "test/a.js": REQUIRES}, old) == expected, watch.traces


def test_a_return_of_a_bare_name_is_seen(watch):
    new = COMMON.replace("  return WORDS.up;", "  const word = WORDS.up;\n  return word;")
    assert watch("mocha", {"src/sign.js": new, "test/a.js": REQUIRES}, COMMON) == Coverage(True), watch.traces


GO = {
    "inner/sign.go": """\
package inner

type Words struct {
	Up string
}

// Sign says which.
func (w *Words) Sign(n int) string {
	if n < 0 {
		// Never zero.
		return "minus"
	}
	return w.Up
}
""",
    "go.mod": "module example.org/calc\n\ngo 1.20\n",
    "calc_test.go": """\
package calc

import (
	"testing"

	"example.org/calc/inner"
)

func TestSign(t *testing.T) { (&inner.Words{}).Sign(1) }
""",
}


@pytest.mark.parametrize("starts_programs", [False, True])
def test_go_is_covered_from_another_package(tmp_path, starts_programs):
    """Outside the sandbox, where the standard library need not be compiled again."""
    tools.need("go")
    more = {"exec_test.go": 'package calc\n\nimport _ "os/exec"\n'} if starts_programs else {}
    for path, text in (GO | more).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    edits = Edits((edit("inner/sign.go", "", GO["inner/sign.go"]),), (), True)
    line, afterwards = capturing("go test -v ./...", "a", may_be_anything=False, watch=watch_for(edits))
    env = os.environ | {"TMPDIR": str(tmp_path.parent), "CGO_ENABLED": "0"}
    printed = subprocess.check_output(f"({line}) || exit\n{afterwards}", shell=True, cwd=tmp_path, env=env, text=True)
    named = Coverage(True, (Gap("inner/sign.go", 11, "Words.Sign"),))
    assert coverage_of(edits, dict(split_reports(printed))) == (Coverage(True, (), False) if starts_programs else named)
