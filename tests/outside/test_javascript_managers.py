"""npm 12, pnpm, yarn and bun, from their makers' packages, run a tiny project in the real sandbox."""

import json
import os
from pathlib import Path

import pytest

from prj_core.languages.node.install import managers
from support import claims, tools
from support.environments import NODE_CODE, outcome, package, put_on_path, review_of
from support.installers import TOOLS, install, installed

CALC = "exports.add = (a, b) => a + b;\nexports.half = (a) => a / 2;\n"
HARNESSES = {"node --test": "node:test", "bun test": "bun:test"}
SETUP = {
    "pnpm": "pnpm install --offline",
    "yarn": "yarn install --offline",
    "yarn4": "env YARN_ENABLE_NETWORK=0 yarn install",
    "bun": "bun install --frozen-lockfile",
}
LOCK_FILES = ("pnpm-lock.yaml", "yarn.lock", "bun.lock")
HELPER = {"helper/package.json": '{"name": "helper", "version": "1.0.0"}', "helper/index.js": ""}


def suite(script, checks):
    lines = [f'const {{ test }} = require("{HARNESSES[script]}");', 'const assert = require("node:assert");']
    lines += ['const { add } = require("../calc.js");']
    return "\n".join([*lines, *(f'test("{name}", () => assert.equal({check}));' for name, check in checks.items()), ""])


def bench_with(make_bench, manager, **options):
    tools.need_bubblewrap()
    berry = TOOLS / "yarn/node_modules/.bin/yarn"
    program = (berry if berry.exists() else tools.missing("Yarn 4")) if manager == "yarn4" else installed(manager)
    bench = make_bench(project=None, in_process=True, test_timeout_seconds=30, **options)
    bench.env["PATH"] = os.pathsep.join([str(Path(program).parent), bench.env["PATH"]])
    return bench


def start(bench, program, script, tests):
    """Commits the project with the lock file that its manager writes."""
    manifest = {"name": "calc", "scripts": {"test": script}, "dependencies": {"helper": "file:./helper"}}
    files = HELPER | tests | {"package.json": json.dumps(manifest), "calc.js": f'require("helper");\n{CALC}'}
    for name, content in files.items():
        (path := bench.folder / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    install(bench, "env", "-u", "CI", program, "install", cwd=bench.folder / "clone")
    locks = {name: path.read_text() for name in LOCK_FILES if (path := bench.folder / "clone" / name).exists()}
    bench.github.commit(files | locks)
    return files["calc.js"]


@pytest.mark.parametrize(
    ("manager", "script", "command"),
    [
        ("pnpm", "node --test", "pnpm test"),
        ("yarn", "node --test", "yarn test"),
        ("yarn4", "node --test", "yarn test"),
        ("bun", "bun test", "bun run test"),
    ],
)
def test_a_break_is_found_and_a_claim_is_reproduced(make_bench, manager, script, command):
    program = manager.rstrip("4")
    bench = bench_with(make_bench, manager, setup_command=SETUP[manager])
    tests = {"test/calc.test.js": suite(script, {"adds": "add(2, 3), 5", "is fine": "1, 1"})}
    # Where a runner names the file, a namesake that is already red must not hide the break.
    tests["test/old.test.js"] = suite(script, {"adds" if manager == "bun" else "is red": "1, 2"})
    calc = start(bench, program, script, tests)
    pull = bench.github.open_pull("Change both", {"calc.js": calc.replace("a + b", "a - b").replace("/ 2", "/ 3")})
    check = "expect(half(4)).toBe(2);\n" if manager == "bun" else "assert.equal(half(4), 2);\n"
    bench.github.comment(pull, claims.report(words="This returns the wrong result.", js=check))

    bench.drain()

    review = bench.artifact(pull, "review.md")
    evidence = review["tests"]
    assert (evidence["status"], evidence["command"], len(evidence["already_failing"])) == ("fail", command, 1), review
    (blocker,) = [finding for finding in review["findings"] if finding["severity"] == "blocker"]
    assert blocker["file"] == "test/calc.test.js" and "-1 == 5" in blocker["claim"]
    claim = claims.claim_of(bench, pull)
    assert claim.verdict == "verified", claim.note


def test_pnpm_does_not_wait_for_the_network_to_fetch_a_pinned_release_or_an_unused_package(make_bench):
    bench = bench_with(make_bench, "pnpm")
    manifest = {
        "scripts": {"test": "node --test"},
        "packageManager": "pnpm@10.18.0",
        "devDependencies": {"eslint": "9"},
    }
    files = {"package.json": json.dumps(manifest), "pnpm-lock.yaml": "lockfileVersion: '9.0'\n", "calc.js": CALC}
    bench.github.commit(files | {"test/calc.test.js": suite("node --test", {"adds": "add(2, 3), 5"})})
    pull = bench.github.open_pull("Swap", {"calc.js": CALC.replace("a + b", "b + a")})
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge", bench.state().get("alerts")


BUN_IN_CI = (
    "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps: [run: bun install, run: bun test]\n"
)


@pytest.mark.parametrize(
    "files",
    [{"package.json": "{}"}, {".github/workflows/ci.yml": BUN_IN_CI, "bun.lock": ""} | package({}, test="exit 0")],
    ids=["no script", "CI passes the script by"],
)
def test_bun_test_needs_no_script(make_project, files):
    tests = {"test/calc.test.js": suite("bun test", {"adds": "add(2, 3), 5", "is fine": "1, 1"})}
    bench = make_project(files | tests | {"calc.js": CALC})
    put_on_path(bench, installed("bun"))
    review = review_of(bench, {"calc.js": CALC.replace("a + b", "a - b")})
    status, why = outcome(bench, review)
    assert (status, review["tests"]["command"]) == ("fail", "bun test") and "calc.test.js > adds fails" in why, why


BUILDS = {"postinstall": "echo 'module.exports = 1;' >index.js"}


def with_npm_12(make_project, files):
    program = TOOLS / "npm12/node_modules/.bin/npm"
    bench = make_project(files)
    put_on_path(bench, program if program.exists() else tools.missing("npm 12"))
    return bench


def test_npm_12_builds_the_dependencies_and_keeps_to_a_projects_own_list(make_project, registry):
    registry.add_npm_package("native", "1.0.0", "throw new Error('not built');", scripts=BUILDS)
    registry.add_npm_package("unwanted", "1.0.0", "", scripts={"postinstall": "exit 1"})
    used = {"helper": f"{registry.url}/npm/helper/-/helper-1.0.0.tgz", "native": "1"}
    code = NODE_CODE | {"calc.js": f"require('native'); {NODE_CODE['calc.js']}"}
    bench = with_npm_12(make_project, code | package(used))
    listing = package(used | {"unwanted": "1"}, allowScripts={"native": True, "unwanted": False})
    assert outcome(bench, review_of(bench, listing)) == ("pass", "")
    assert [each["failed"] for each in bench.log("suite") if each["scope"] == "full"] == [0, 0]


def test_npm_12_runs_the_script_that_puts_a_package_manager_in_place(make_project, registry):
    registry.add_npm_package("bun", "1.0.0", "a placeholder", scripts=BUILDS)
    bench = with_npm_12(make_project, {"README.md": ""})
    install(bench, "env", f"PRJ_CACHE={bench.folder}", "sh", "-c", managers.tool("bun", "", "").fetch, online=True)
    assert (bench.folder / "manager/node_modules/bun/index.js").read_text() == "module.exports = 1;\n"
