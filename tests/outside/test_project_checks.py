"""The project's own checks, on the real tools."""

import subprocess

import pytest

from prj_core.claims.repairs.checks import repair_checks
from prj_core.git.changes import Change
from prj_core.model.pulls import Check, CheckState, PullRequest
from prj_core.review.case import Case
from prj_core.review.project_checks import find_failed_checks
from prj_core.testing.pull_tests import PullTests
from support import tools
from support.checks import stocked, workflow
from support.environments import package, pyproject
from support.shop import SHOP_PROJECT, findings, innocent

CODE = "src/calc/__init__.py"
ADD = "import os\n\n\ndef add(a: int, b: int) -> int:\n    return a + b\n"
PYTHON = {CODE: ADD, "tests/test_calc.py": "def test_it():\n    pass\n", "src/calc/old.py": "x  =  1\n"}


def ruff_hooks(version):
    hooks = "[{id: ruff, args: [--fix, --select, F]}, {id: ruff-format}]"
    return {".pre-commit-config.yaml": f"repos:\n- repo: ruff-pre-commit\n  rev: v{version}\n  hooks: {hooks}\n"}


def checked(bench, files, **fields):
    """The findings as (severity, file, line, claim), and each check's release or why it was not run."""
    pull = bench.github.open_pull("Change", files)
    with bench.context() as ctx:
        mirror = ctx.mirror
        mirror.fetch(["refs/heads/main", f"refs/pull/{pull.number}/head"])
        head = bench.github.repo.tip(pull.head_ref)
        tests = PullTests(ctx.suites, Change(mirror, bench.github.repo.tip("main"), head), trusts_dependencies=False)
        result = find_failed_checks(tests, PullRequest(pull.number, head, base_ref="main", **fields))
    found, runs = result.findings, result.checks
    assert {each.category for each in found} <= {"project-check"}
    rows = [(each.severity, each.file, each.line, each.claim) for each in found]
    return rows, {run.name: run.why_not or run.version for run in runs}


def places(rows):
    return [row[:3] for row in rows]


def test_hooks_run_at_their_release_and_only_what_is_new_counts(make_project, registry):
    version = stocked("wheels/ruff-*")
    bench = make_project(PYTHON | ruff_hooks(version) | workflow("pre-commit run --all-files"))
    odd = "-x $(y) 'z.py"
    faulty = {CODE: f"import sys\n{ADD}", "src/calc/old.py": "x  =  2\n", odd: "a = 1\nb  = 2\n"}
    rows, runs = checked(bench, faulty)
    assert places(rows) == [("blocker", CODE, 1), ("blocker", odd, 2)]
    assert "F401 `sys` imported but unused" in rows[0][3]
    assert runs == {"ruff check": version, "ruff format": version}

    registry.requests.clear()
    before = len(bench.log("check")), len(bench.log("suite"))
    assert checked(bench, {"src/calc/new.py": "y = 1\n"}) == ([], runs)
    assert (len(bench.log("check")), len(bench.log("suite"))) == (before[0] + 2, before[1])  # and none on the base
    assert registry.requests == []

    rows, _ = checked(bench, faulty, checks=(Check("lint", CheckState.PASSED),))
    assert {row[0] for row in rows} == {"minor"}
    rows, runs = checked(bench, faulty | ruff_hooks("99.0.0"))
    assert rows == [] and "99.0.0 could not be fetched" in runs["ruff check"]


def test_one_complaint_on_several_lines_of_a_file_is_one_finding(make_project):
    def too_long(digits):
        return f"a = {'1' * digits}\n"

    bench = make_project(PYTHON | workflow("pip install ruff && ruff check --select E501"))
    rows, _ = checked(
        bench, {"src/calc/new.py": too_long(90) + too_long(91) + too_long(92), "src/calc/other.py": too_long(90)}
    )
    assert places(rows) == [("blocker", "src/calc/new.py", 1), ("blocker", "src/calc/other.py", 1)]
    assert ["2 more lines" in row[3] for row in rows] == [True, False]


@pytest.mark.parametrize(("on_the_base", "severity"), [("", "blocker"), ("import sys\n", "minor")])
def test_a_tool_with_no_pinned_release_blocks_only_if_the_base_passes_it(make_project, on_the_base, severity):
    files = {CODE: on_the_base} | workflow("pip install ruff && ruff check --select F")
    rows, _ = checked(make_project(PYTHON | files), {"src/calc/new.py": "import os\n"})
    assert places(rows) == [(severity, "src/calc/new.py", 1)]


@pytest.mark.parametrize(("on_the_base", "rows"), [("", [("minor", "src/calc/new.py", 1)]), ("import sys\n", [])])
def test_a_tool_that_only_has_settings_counts_only_if_the_base_passes_it(make_project, on_the_base, rows):
    files = {CODE: on_the_base, "ruff.toml": "[lint]\nselect = ['F']\n"}
    assert places(checked(make_project(PYTHON | files), {"src/calc/new.py": "import os\n"})[0]) == rows


def test_a_tool_that_cannot_be_had_is_nobodys_fault(make_project, registry):
    bench = make_project(PYTHON | ruff_hooks("0.0.999") | workflow("pre-commit run --all-files"))
    registry.is_down = True
    rows, runs = checked(bench, {CODE: f"import sys\n{ADD}"})
    assert rows == [] and "could not be fetched" in runs["ruff check"]


def test_a_project_with_no_checks_runs_and_fetches_nothing(make_project, registry):
    bench = make_project(PYTHON | workflow("pytest"))
    assert checked(bench, {CODE: f"import sys\n{ADD}"}) == ([], {})
    assert (bench.log("check"), bench.log("environment"), registry.requests) == ([], [], [])


def test_a_type_checker_sees_the_dependencies_and_the_callers(make_project):
    version = stocked("wheels/mypy-*")
    user = "import pytest\nfrom calc import add\n\nadd(1, 2)\n"
    files = {
        "pyproject.toml": pyproject(more=f'[dependency-groups]\nlint = ["mypy=={version}"]\n'),
        "src/calc/use.py": user,
    }
    bench = make_project(PYTHON | files | workflow("uv run mypy --follow-imports=skip src"))
    rows, runs = checked(bench, {CODE: ADD.replace("b: int", "b: int, c: int")})
    assert (places(rows), runs) == ([("blocker", "src/calc/use.py", 4)], {"mypy": version})

    # Later PRs start from the base's cache, which neither hides an edit of the same size nor holds the first PR's.
    (cache,) = bench.tree.glob("**/cache-*/files")
    kept = {path: path.read_bytes() for path in cache.rglob("*") if path.is_file()}
    assert kept and checked(bench, {"src/calc/old.py": "x  =  2\n"})[0] == []
    rows, _ = checked(bench, {CODE: ADD.replace("b: int) -> int", "b: int) -> str")})
    assert places(rows) == [("blocker", CODE, 5)]
    assert kept == {path: path.read_bytes() for path in cache.rglob("*") if path.is_file()}


@pytest.mark.parametrize("is_a_test_step", [False, True])
def test_a_package_script_keeps_to_its_folders_and_is_not_reported_twice(make_project, is_a_test_step):
    version = stocked("tarballs/prettier-*")
    test = "npm run lint && node --test" if is_a_test_step else "node --test"
    files = package({"prettier": version}, test, {"lint": "prettier -c lib"})
    files |= {"lib/a.js": "a();\n", "a.test.js": "require('node:test')('it', () => {})\n"}
    bench = make_project(files | workflow("npm run lint"))
    rows, runs = checked(bench, {"lib/a.js": "a();\nb( )\n", "other.js": "c( )\n"})
    assert (places(rows), runs) == (
        ([], {}) if is_a_test_step else ([("blocker", "lib/a.js", 2)], {"prettier": version})
    )


def test_a_test_step_that_is_red_on_the_base_hides_nothing(make_project):
    files = package({"prettier": stocked("tarballs/prettier-*")}, "prettier -c lib && node --test")
    files |= {"lib/old.js": "a( )\n", "a.test.js": "require('node:test')('it', () => {})\n"}
    rows, _ = checked(make_project(files | workflow("npm test")), {"lib/new.js": "b( )\n"})
    assert places(rows) == [("blocker", "lib/new.js", 1)]


def test_gofmt(make_project):
    tools.need("go")
    bench = make_project({"a.go": "package a\n", "b.go": "package  a\n"} | workflow('test -z "$(gofmt -l .)"'))
    rows, _ = checked(bench, {"a.go": "package a\n\nvar  x = 1\n", "b.go": "package  a\n\nvar y = 1\n"})
    assert places(rows) == [("blocker", "a.go", 3)]


def test_cargo_fmt_and_clippy(make_project):
    if subprocess.run([tools.need("cargo"), "clippy", "-V"], capture_output=True).returncode:
        pytest.skip("this Rust has no clippy")
    code = "pub fn one() -> u8 {\n    1\n}\n"
    files = {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": code}
    bench = make_project(files | workflow("cargo fmt --check || true", "cargo clippy --all-targets -- -D warnings"))
    rows, _ = checked(bench, {"src/lib.rs": code.replace("1", "return  1;")})
    assert places(rows) == [("blocker", "src/lib.rs", 2), ("minor", "src/lib.rs", 2)]
    assert "clippy::needless_return" in rows[0][3]


RUST = {
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[test]\nfn it() {}\n",
}


@pytest.mark.parametrize(
    ("program", "command", "path", "faulty", "mended"),
    [
        ("node", "npm test", "lib/it's new.js", "b( )\n", "b();\n"),
        ("rustfmt", "cargo fmt --check", "src/lib.rs", "#[test]\nfn  it() {}\n", RUST["src/lib.rs"]),
    ],
    ids=["prettier", "cargo-fmt"],
)
def test_a_tools_own_fixer_mends_what_the_pr_brought(make_project, program, command, path, faulty, mended):
    tools.need(program)
    node = package({"prettier": stocked("tarballs/prettier-*")}, "node --test && prettier -c lib")
    node |= {"lib/old.js": "a();\n", "a.test.js": "require('node:test')('it', () => {})\n"}
    bench = make_project({"node": node, "rustfmt": RUST}[program] | workflow(command))
    pull = bench.github.open_pull("Change", {path: faulty})
    with bench.context() as ctx:
        ctx.mirror.fetch(["refs/heads/main", f"refs/pull/{pull.number}/head"])
        change = Change(ctx.mirror, bench.github.repo.tip("main"), pull.head_sha)
        read = PullRequest(pull.number, pull.head_sha, base_ref="main")
        tree = repair_checks(Case(read, change, ctx.suites, ctx.agent, (), "bot"), "", ()).sha
        assert (ctx.mirror.changed_paths(pull.head_sha, tree), ctx.mirror.read_text(tree, path)) == ([path], mended)


def test_a_ready_pr_that_a_new_base_stops_from_loading_or_from_passing_a_check_is_taken_back(make_project):
    check = workflow(f"pip install ruff=={stocked('wheels/ruff-*')}", "ruff check .")
    bench = make_project(SHOP_PROJECT | check | {"ruff.toml": 'lint.select = ["F"]\n', "rates.py": "VAT = 20\n"})
    github = bench.github
    imports = github.open_pull("Add a tax", {"tax.py": "from rates import VAT\n\nTAX = VAT\n"})
    prints, other = github.open_pull("Greet", {"greet.py": "def greet():\n    print('Hello')\n"}), innocent(github)
    github.check(prints, "lint", "SUCCESS")  # on the old base
    bench.drain()
    assert {bench.verdict(pull) for pull in (imports, prints, other)} == {"ready-to-merge"}

    github.commit({"rates.py": "RATE = 20\n", "ruff.toml": 'lint.select = ["F", "T20"]\n'})
    bench.drain()
    assert [bench.verdict(pull) for pull in (imports, prints, other)] == [*["request-changes"] * 2, "ready-to-merge"]
    assert ("does-not-load", "blocker") in findings(bench, imports)
    assert ("project-check", "blocker") in findings(bench, prints)
