"""Which checks a project declares, at which release, and whether its CI enforces them."""

import json

import pytest

from prj_core.formats.source import Source
from prj_core.languages.ci_steps import Occasion, matches
from prj_core.review.changelog_rule import broken_rule
from prj_core.review.declared_checks import declared_checks
from prj_core.review.project_checks import CHECKERS

CI = ".github/workflows/ci.yml"


def ci(*steps, on="pull_request", job=""):
    listed = "".join(f"    - {step if ': ' in step.partition(chr(10))[0] else f'run: {step}'}\n" for step in steps)
    return {CI: f"on: {on}\njobs:\n  lint:\n    {job}\n    steps:\n{listed}"}


def hooks(hook="id: flake8", top="", rev="7.0.0"):
    return {".pre-commit-config.yaml": f"{top}\nrepos:\n- repo: x\n  rev: {rev}\n  hooks:\n  - {{{hook}}}\n"}


def scripts(**given):
    return {"package.json": json.dumps({"scripts": given})}


def source(files):
    files = {"src/a.py": "", "web/a.js": ""} | files
    return Source.of_texts(files, files.get)


def declared(files):
    return declared_checks(source(files), Occasion("main", ["src/a.py"]), CHECKERS)


TOX = {
    "tox.ini": "[tox]\nenvlist = py311,lint\n[testenv]\ncommands = pytest\n[testenv:lint]\ndeps = flake8==6.0\ncommands = flake8\n"
}
NOX = {"noxfile.py": "@nox.session\ndef lint(s):\n    s.install('flake8==5.0')\n    s.run('flake8', *s.posargs)\n"}
ENFORCED = {
    "directly": ci("flake8"),
    "a list of events": ci("python -m flake8", on="[push, pull_request]"),
    "its paths": ci("flake8", on="{pull_request: {paths: ['**.py'], branches: [main]}}"),
    "a wrapper": ci("uv run --group lint --frozen flake8"),
    "a wrapper's values": ci("uv run --env-file .env -w helper --index=mirror --offline -m flake8"),
    "another wrapper's switch": ci("env -i time -p flake8"),
    "or exit": ci("flake8 || exit 1"),
    "not a draft": ci("flake8", job="if: ${{ always() && github.event_name != 'schedule' }}"),
    "pre-commit": ci("pre-commit run --color always -a") | hooks(),
    "its action": ci("uses: pre-commit/action@v3") | hooks(),
    "its service": hooks(top="ci: {autofix_prs: false}"),
    "tox": ci("tox -e lint") | TOX,
    "bare tox": ci("tox") | TOX,
    "a matrix": ci("tox -e ${{ matrix.env }}", job="strategy: {matrix: {env: [py311], include: [{env: lint}]}}") | TOX,
    "nox": ci("nox -s lint") | NOX,
    "hatch": ci("hatch run lint:all") | {"hatch.toml": "[envs.lint.scripts]\nstyle = 'flake8 {args}'\nall = ['style']"},
    "make": ci("make all") | {"Makefile": "LINT ?= flake8\nall: lint\nlint:\n\t@$(LINT)\n"},
    "a script": ci("bash lint.sh") | {"lint.sh": "#!/bin/sh\nset -eu\nflake8\necho done\n"},
    "a called workflow": {
        CI: "on: pull_request\njobs:\n  a:\n    uses: ./b.yml\n",
        "b.yml": ci("flake8", on="workflow_call")[CI],
    },
}
NOT_ENFORCED = {
    "on a push": ci("flake8", on="push"),
    "other paths": ci("flake8", on="{pull_request: {paths-ignore: ['src/**']}}"),
    "another branch": ci("flake8", on="{pull_request: {branches: [stable]}}"),
    "on closing": ci("flake8", on="{pull_request: {types: [closed]}}"),
    "an excused step": ci("run: flake8\n      continue-on-error: true"),
    "an excused job": ci("flake8", job="continue-on-error: ${{ matrix.experimental }}"),
    "a condition": ci("flake8", job="if: github.ref == 'refs/heads/main'"),
    "or true": ci("flake8 && echo fine || true"),
    "a pipe": ci("flake8 | tee log"),
    "set +e": ci("run: |\n        set +e\n        flake8\n        echo"),
    "unknown files": ci("flake8 $(git diff --name-only)"),
    "files from a pipe": ci("git ls-files src | xargs flake8"),
    "hooks alone": hooks(),
    "another hook": ci("pre-commit run black") | hooks(),
    "a skipped hook": ci("SKIP=flake8 pre-commit run") | hooks(),
    "skipped by the service": hooks(top="ci:\n  skip: [flake8]"),
    "another environment": ci("tox -e py311") | TOX,
    "tox picks by Python": ci("tox") | {"tox.ini": TOX["tox.ini"] + "[gh-actions]\npython = 3.11: py311\n"},
    "an ignored outcome": ci("tox") | {"tox.ini": TOX["tox.ini"] + "ignore_outcome = true\n"},
    "make ignores it": ci("make lint") | {"Makefile": "lint:\n\t-flake8\n"},
    "a script goes on": ci("./lint.sh") | {"lint.sh": "#!/bin/sh\nflake8\necho done\n"},
    "settings alone": {"setup.cfg": "[flake8]\nmax-line-length = 99\n"},
}


@pytest.mark.parametrize("name", ENFORCED | NOT_ENFORCED)
def test_what_ci_enforces(name):
    found = declared((ENFORCED | NOT_ENFORCED)[name])
    assert [(check.checker.name, check.is_enforced) for check in found] == [("flake8", name in ENFORCED)]


@pytest.mark.parametrize(
    "files",
    [
        ci("pip install flake8", "echo flake8", "flake8 --version", "flake8 --exit-zero"),
        ci("pre-commit run") | hooks("id: flake8, stages: [manual]"),
        ci("make a") | {"Makefile": "a: b\nb: a\n"},
        {CI: "on: [\njobs: {{{", ".pre-commit-config.yaml": "repos: 7", "package.json": "[]"},
    ],
)
def test_what_is_no_check(files):
    assert declared(files) == []


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (ci("black ."), [("black", ".", False)]),
        (ci("black .", "git diff --exit-code"), [("black", ".", True)]),
        (ci("uses: psf/black@stable"), [("black", ".", True)]),
        (ci("ruff check --output-format github --fix src"), [("ruff check", "src", False)]),
        (ci("ruff check") | {"ruff.toml": "fix = true"}, [("ruff check", "", False)]),
        (ci("ruff format --check") | {"pyproject.toml": "[tool.black]"}, [("ruff format", "", True)]),
        (ci("gofmt -s -l ."), [("gofmt", "-s .", False)]),
        (ci('if [ -n "$(gofmt -l .)" ]; then exit 1; fi'), [("gofmt", ".", True)]),
        (ci("RUSTFLAGS=-Dwarnings cargo clippy --locked"), [("cargo clippy", "-- -Dwarnings", True)]),
        (
            ci("yarn check")
            | scripts(check="run-s lint:*", **{"lint:a": "eslint -f unix 'a/**' b/*", "lint:b": "tsc -p ."}),
            [("eslint", "'a/**' b/*", True), ("tsc", "-p .", True)],
        ),
        (scripts(format="prettier --write web"), [("prettier", "web", False)]),
    ],
)
def test_how_it_is_called(files, wanted):
    assert [(each.checker.name, " ".join(each.arguments), each.is_enforced) for each in declared(files)] == wanted


LOCK = {"uv.lock": "[[package]]\nname = 'flake8'\nversion = '4.0'\n"}


@pytest.mark.parametrize(
    ("files", "packages", "is_exact"),
    [
        (ci("flake8"), ["flake8"], True),
        (ci("flake8") | LOCK, ["flake8==4.0"], True),
        (ci("pip install flake8==3.0 flake8-bugbear six", "flake8") | LOCK, ["flake8==3.0", "flake8-bugbear"], True),
        (ci("uvx flake8@2.0"), ["flake8==2.0"], True),
        (ci("flake8") | {"requirements-dev.txt": "flake8~=1.0  # old\n"}, ["flake8~=1.0"], True),
        (ci("tox -e lint") | TOX, ["flake8==6.0"], True),
        (ci("nox -s lint") | NOX, ["flake8==5.0"], True),
        (hooks("id: flake8, additional_dependencies: [a==1]") | LOCK, ["flake8==7.0.0", "a==1"], True),
        (hooks(rev=f"{'a' * 40}  # frozen: v7.1"), ["flake8==7.1"], True),
        (hooks(rev="a" * 40), ["flake8"], False),
        (hooks("id: flake8, additional_dependencies: ['git+https://example.org/a']"), ["flake8==7.0.0"], False),
        (ci("npx prettier@3.1 -c ."), ["prettier@3.1"], True),
        (ci("cargo +nightly fmt --check"), [], False),
        (ci("uses: dtolnay/rust-toolchain@nightly", "cargo fmt --check"), [], False),
    ],
)
def test_which_release(files, packages, is_exact):
    (check,) = declared(files)
    assert (list(check.needs.packages), check.needs.is_exact) == (packages, is_exact)


def test_which_files():
    (hooked,) = declared(hooks("id: flake8, exclude: ^src/gen", top="files: ^src/"))
    assert list(filter(hooked.covers, ["src/a.py", "src/gen.py", "b.py", "src/a.txt"])) == ["src/a.py"]
    (inner,) = declared(ci("cd web && eslint -c a.js a.js"))
    assert list(filter(inner.covers, ["web/b.js", "b.js"])) == ["web/b.js"]
    assert inner.on(["web/--fix.js", "web/a b.js"], source({})) == ["-c", "a.js", "./--fix.js", "'a b.js'"]


@pytest.mark.parametrize(
    ("patterns", "wanted"),
    [
        (["*.py"], ["a.py"]),
        (["**/a.py"], ["a.py", "src/a.py"]),
        (["src/**", "!**/ba.py"], ["src/a.py"]),
        (["**a" * 50 + "b"], []),
    ],
)
def test_a_workflows_path_filter(patterns, wanted):
    assert [path for path in ("a.py", "src/a.py", "src/ba.py", "a" * 200) if matches(path, patterns)] == wanted


TOWNCRIER = {"pyproject.toml": "[tool.towncrier]\ndirectory = 'notes'\n"}
CHANGESETS = {".changeset/config.json": "{}"}
ENFORCER = ci("uses: dangoslen/changelog-enforcer@v3\n      with: {skipLabels: 'trivial, chore'}")
GREP = ci(
    "git diff --name-only origin/main | grep CHANGES.md",
    job="if: \"!contains(github.event.pull_request.labels.*.name, 'tiny')\"",
)


def guide(text):
    return {"CONTRIBUTING.md": text, "CHANGELOG.md": ""}


@pytest.mark.parametrize(
    ("files", "paths", "labels", "wanted"),
    [
        (TOWNCRIER, [], [], "asked"),
        (TOWNCRIER | ci("towncrier check"), [], [], "enforced"),
        (TOWNCRIER | ci("towncrier check"), ["notes/1.bugfix"], [], None),
        (TOWNCRIER | ci("towncrier check"), [], ["Skip News"], None),
        (CHANGESETS | ci("pnpm changeset status"), [], [], "enforced"),
        (CHANGESETS, [".changeset/a.md"], [], None),
        (CHANGESETS | {"package.json": '{"private": true}'}, [], [], None),
        (ENFORCER, [], [], "enforced"),
        (ENFORCER, ["CHANGELOG.md"], [], None),
        (ENFORCER, [], ["chore"], None),
        (GREP, [], [], "enforced"),
        (GREP, [], ["tiny"], None),
        (ci("grep -q Unreleased CHANGELOG.md"), [], [], None),
        (guide("- Add an entry to the\n  changelog."), [], [], "asked"),
        (guide("Do not update the changelog."), [], [], None),
        (guide("If it is a feature, update CHANGELOG.md."), [], [], None),
        (guide("Welcome\n\n## Releasing\n\n1. Update the changelog"), [], [], None),
        ({"CHANGELOG.md": ""}, [], [], None),
    ],
)
def test_the_changelog_rule(files, paths, labels, wanted):
    rule = broken_rule(source(files), Occasion("main", ["src/a.py", *paths], labels))
    assert (rule and ("enforced" if rule.job else "asked")) == wanted
    assert broken_rule(source(files), Occasion("main", ["tests/test_a.py", "README.md"])) is None
