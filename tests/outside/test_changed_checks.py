"""An enforced check that a PR changes is run as the PR has it. Failing that, only CI can speak for it."""

from prj_core.git.changes import Change
from prj_core.model.pulls import Check, CheckState, PullRequest
from prj_core.review.project_checks import find_failed_checks
from prj_core.testing.pull_tests import PullTests
from support.checks import stocked, workflow
from support.environments import package
from support.registry import zipped

CODE = {"calc.py": "import os\n", "test_calc.py": "def test_it():\n    pass\n"}
COMPLAINS = "print('calc.py:1: error: Stricter now  [misc]'); raise SystemExit(1)"


def checked(bench, files, *, trusted=False, ci=None):
    pull = bench.github.open_pull("Change", files)
    with bench.context() as ctx:
        ctx.mirror.fetch(["refs/heads/main", f"refs/pull/{pull.number}/head"])
        change = Change(ctx.mirror, bench.github.repo.tip("main"), pull.head_sha)
        read = PullRequest(pull.number, pull.head_sha, base_ref="main", checks=(Check("lint", ci),) if ci else ())
        return find_failed_checks(PullTests(ctx.suites, change, trusts_dependencies=trusted), read)


def shown(result):
    return [(each.severity, each.file) for each in result.findings], len(result.missing)


def add_mypy(registry, version, body="pass", metadata=""):
    """A small program in mypy's place, so that releases can differ."""
    info = f"mypy-{version}.dist-info"
    files = {
        "mypy.py": f"import sys\ndef main():\n    if '--version' in sys.argv: return print('mypy {version}')\n    {body}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: mypy\nVersion: {version}\n{metadata}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\nmypy = mypy:main\n",
        f"{info}/RECORD": "",
    }
    registry.add_python_file(f"mypy-{version}-py3-none-any.whl", zipped(files))


def test_a_bumped_type_checker_runs_at_its_new_release(make_project, registry):
    add_mypy(registry, "0.1")
    add_mypy(registry, "0.2")
    add_mypy(registry, "0.3", COMPLAINS)
    add_mypy(registry, "0.4", metadata="Requires-Dist: helper\n")

    def pinned(version):
        return {"requirements-lint.txt": f"mypy=={version}\n"}

    bench = make_project(CODE | pinned("0.1") | workflow("pip install -r requirements-lint.txt", "mypy ."))
    registry.attach(bench, is_private=True)

    fine = checked(bench, pinned("0.2"))
    assert shown(fine) == ([], 0) and [run.version for run in fine.checks] == ["0.2"]
    assert shown(checked(bench, pinned("0.3"))) == ([("blocker", "calc.py")], 0)
    assert shown(checked(bench, pinned("0.3"), ci=CheckState.PASSED)) == ([("minor", "calc.py")], 0)

    # It brings a package that the base does not use, from an index that may be private.
    assert shown(checked(bench, pinned("0.4"))) == ([], 1)
    assert shown(checked(bench, pinned("0.4"), ci=CheckState.FAILED)) == ([], 1)
    assert shown(checked(bench, pinned("0.4"), ci=CheckState.PASSED)) == ([], 0)
    assert shown(checked(bench, pinned("0.4"), trusted=True)) == ([], 0)


def test_changed_arguments_and_settings_are_tried_on_files_that_the_pr_leaves_alone(make_project):
    install = f"pip install ruff=={stocked('wheels/ruff-*')}"
    settings = {"ruff.toml": '[lint]\nselect = ["E9"]\n'}
    bench = make_project(CODE | settings | workflow(install, "ruff check ."))
    blocked = ([("blocker", "calc.py")], 0)
    assert shown(checked(bench, {"ruff.toml": '[lint]\nselect = ["F"]\n'})) == blocked
    assert shown(checked(bench, workflow(install, "ruff check --select F ."))) == blocked
    assert shown(checked(bench, {"ruff.toml": '[lint]\nselect = ["W"]\n'})) == ([], 0)
    assert shown(checked(bench, {"ruff.toml": '[lint]\nselect = ["nonsense"]\n'})) == ([], 1)
    assert shown(checked(bench, workflow(install, "ruff check --select F . || true"))) == ([], 0)
    assert checked(bench, {"README.md": "Words.\n"}).checks == []


def test_a_tool_among_the_projects_own_packages(make_project, registry):
    for version, output in (("1.0.0", ""), ("2.0.0", "a.ts(1,1): error TS2322: Stricter now.")):
        says = f"console.log(process.argv.includes('--version') ? 'Version {version}' : '{output}')"
        registry.add_npm_package("typescript", version, f"#!/usr/bin/env node\n{says}", bin={"tsc": "index.js"})
    files = {"a.ts": "", "a.test.js": "require('node:test')('it', () => {})\n"} | workflow("npx tsc --noEmit")
    bench = make_project(files | package({"typescript": "1.0.0"}))
    assert shown(checked(bench, package({"typescript": "2.0.0"}))) == ([("blocker", "a.ts")], 0)
