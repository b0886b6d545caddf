"""Reading recipes, and telling a package's name from an address. tests/outside/ runs them on the real tools."""

import json

import pytest

from prj_core.environments.build_logs import cause_of, is_outage
from prj_core.formats.source import Source
from prj_core.languages.python.install import poetry
from prj_core.languages.python.tasks import sessions
from prj_core.languages.registry import ECOSYSTEMS
from prj_core.languages.runners import recipes
from prj_core.model.recipes import Unavailable
from support.environments import package, pyproject, python_project

TOOLCHAINS = {"python": "/a/python3.11\n/a/uv\n", "node": "v20.0.0\n/a/npm\n"}


def source(files):
    return Source.of_texts(files, files.get)


def plan(base, change=None):
    theirs = source(base)
    recipe = recipes(theirs)[0]
    ours = source(base | change) if change else theirs
    return ECOSYSTEMS[recipe.ecosystem].install.plan(recipe, ours, theirs, TOOLCHAINS[recipe.ecosystem], None)


def workflow(*lines):
    return {
        ".github/workflows/test.yml": "jobs:\n  test:\n    steps:\n"
        + "".join(f"      - run: {line}\n" for line in lines)
    }


@pytest.mark.parametrize(
    ("lines", "command"),
    [
        (["uv run --with pytest coverage run -m pytest -n auto --cov src tests"], "python3 -m pytest tests"),
        (["pytest tests/test_calc.py", "pytest"], "python3 -m pytest"),
        (["pytest -k fast -m 'not network' --doctest-modules"], "python3 -m pytest -m 'not network' --doctest-modules"),
        ([">\n          python -m unittest\n          discover -s tests"], "python3 -m unittest discover -s tests -v"),
        (["pytest ${{ matrix.args }} | tee log"], "python3 -m pytest"),
    ],
)
def test_the_command_is_the_one_that_ci_runs_less_its_wrappers(lines, command):
    assert recipes(source(python_project() | workflow(*lines)))[0].command == command


def test_tox_gives_its_most_ordinary_test_environment():
    text = """\
[tox]
env_list = lint, 3.1{0-3}-{tests,mypy}-fw{1,2}, py311-tests-latest
[newest]
deps =
    https://example.org/one.zip
    https://example.org/two.zip
[testenv]
deps =
    fw1: fw<2
    fw2: fw>=2
    latest: {[newest]deps}
    !latest: -r {toxinidir}/pins.txt
    py{39,310}: old
commands =
    mypy: pytest -k test_mypy
    tests: pytest {posargs:tests}
"""
    session = sessions(source({"tox.ini": text}), 11)["tox"]
    assert (session.lines, session.commands) == (["fw>=2", "-r ./pins.txt"], ["pytest tests"])


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("^1.2", ">=1.2,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("1.*", "==1.*"),
        ("*", ""),
        ("^1 || ^2", ">=1,<2 || >=2,<3"),
    ],
)
def test_poetrys_ranges(theirs, ours):
    assert poetry.specifier(theirs) == ours


@pytest.mark.parametrize(
    ("scripts", "steps"),
    [
        ({"test": "mocha"}, ()),
        ({"test": "cd lib && mocha"}, ()),
        (
            {"pretest": "eslint .", "test": "npm run unit && karma start", "unit": "tsc && jest"},
            ("eslint .", "tsc", "jest"),
        ),
        ({"test": "run-s test:*", "test:a": "ava", "test:b": "tsd"}, ("npm run test:a", "npm run test:b")),
        ({"test": 'pnpm run "/^test:.*/"', "test:a": "ava", "test:b": "tsd"}, ("pnpm run test:a", "pnpm run test:b")),
        ({"test": "echo 'a && b' && tap"}, ("echo 'a && b'", "tap")),
    ],
)
def test_a_script_is_taken_apart_where_that_is_safe(scripts, steps):
    assert recipes(source(package(scripts=scripts)))[0].steps == steps


def test_only_what_decides_the_dependencies_asks_for_another_environment():
    for base, same, other in (
        (
            python_project(),
            {"pyproject.toml": pyproject("helper==1.0.0", more="[tool.ruff]\n")},
            python_project("helper"),
        ),
        (package(), package(version="2", scripts={"lint": "x"}), package({"helper": "2"})),
    ):
        assert plan(base).key == plan(base, same).key != plan(base, other).key


@pytest.mark.parametrize(
    "line",
    [
        "a @ https://x.org/a.whl",
        "git+https://x.org/a",
        "--extra-index-url https://x.org",
        "-f https://x.org",
        "a==${TOKEN}",
        "/prj/cache/fetch",
    ],
)
def test_a_python_address_is_noticed(line):
    base = python_project() | {"requirements-test.txt": "a[b]>=1,<2; python_version < '3.12'\n"}
    assert not plan(base).sources and plan(base, {"requirements-test.txt": line}).sources


@pytest.mark.parametrize(
    "change",
    [
        *(
            package({"a": spec})
            for spec in (
                "user/repo",
                "git+ssh://x.org/a",
                "file:../../cache/fetch",
                "file:/prj",
                "file:./.npmrc",
                "exec:./a.js",
            )
        ),
        package(overrides={"a": {"b": "https://x.org/b.tgz"}}),
        {"package-lock.json": json.dumps({"packages": {"a": {"resolved": "https://x.org/a.tgz"}}}, indent=2)},
        {"package-lock.json": '{"resolved": "\\u0068ttps:\\/\\/x.org"}'},
        {"pnpm-workspace.yaml": "catalog:\n  a: ${TOKEN}\n"},
    ],
)
def test_a_javascript_address_is_noticed(change):
    base = package({"a": "^1 || 2", "b": "npm:@c/d@1", "f": "workspace:*"})
    assert not plan(base).sources and plan(base, change).sources


def test_a_fetch_sees_none_of_a_prs_settings_or_scripts():
    base = package() | {"pnpm-workspace.yaml": "shamefullyHoist: true\n"}
    hostile = package(
        {"a": "1"}, scripts={"preinstall": "x"}, packageManager="x", pnpm={"configDependencies": {"x": "1"}}
    )
    hostile |= {
        ".npmrc": "x",
        ".pnpmfile.cjs": "x",
        "pnpm-workspace.yaml": "pnpmfile: x\ncatalog:\n  a: '1'\rregistry: x\n",
    }
    assert plan(base, hostile).files == {
        "package.json": b'{"name": "calc", "dependencies": {"a": "1"}}',
        "pnpm-workspace.yaml": b"shamefullyHoist: true\ncatalog:\n  a: '1'\n",
    }


@pytest.mark.parametrize(
    "text", ["", "[", "project = 1\ntool = 2", "[project]\ndependencies = 3\n[build-system]\nbackend-path = 1", "[]"]
)
def test_a_malformed_manifest_is_no_crash(text):
    assert plan(python_project(), {"pyproject.toml": text}).key and plan(package(), {"package.json": text}).key


def test_the_cause_is_not_the_last_line():
    pip = "Collecting a\nERROR: No matching distribution found for a\n\n[notice] A new release of pip is available\n"
    npm = "npm warn old\nnpm error code ETARGET\nnpm error notarget No version for a@9.\nnpm error A complete log is in: x\n"
    assert cause_of(pip) == "ERROR: No matching distribution found for a"
    assert cause_of(npm) == "code ETARGET notarget No version for a@9."
    assert not is_outage(pip + "a==1.503 needs b") and is_outage("npm error code E503")


def test_a_django_project_with_no_workflow_is_tested_by_its_own_script():
    files = {"manage.py": "import django\n", "tests.py": "", "requirements.txt": "django\n"}
    assert recipes(source(files))[0].command == "python3 manage.py test"


def test_a_pr_that_moves_a_list_of_dependencies_is_not_tested_but_one_that_shortens_it_is():
    base = python_project(more="[dependency-groups]\ntest = ['a', 'b']\n")
    assert "b" not in plan(base, python_project(more="[dependency-groups]\ntest = ['a']\n")).names
    with pytest.raises(Unavailable, match=r"removes a list of dependencies .*\(group test\)"):
        plan(base, python_project(more="[dependency-groups]\nchecks = ['a', 'b']\n"))


def test_a_pr_that_changes_its_package_manager_gets_the_versions_of_its_new_lock():
    files, locked = (
        python_project(more="[dependency-groups]\ntest = ['a']\n"),
        "[[package]]\nname = 'a'\nversion = '{}'\n",
    )
    base, head = source(files | {"pdm.lock": locked.format(1)}), source(files | {"uv.lock": locked.format(2)})
    assert "a==2" in ECOSYSTEMS["python"].install.plan(recipes(base)[0], head, base, TOOLCHAINS["python"], None).fetch


def test_a_hatch_environment_of_any_name_is_followed_through_its_matrix():
    more = "[tool.hatch.envs.dev]\ndependencies = ['pytest', 'a']\nscripts.all = 'pytest tests'\n"
    files = python_project(more=more) | workflow("hatch run +py=3.12 dev:all")
    assert "a" in plan(files).names and recipes(source(files))[0].command == "python3 -m pytest tests"
