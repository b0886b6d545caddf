"""What is read from a workflow. tests/outside/test_workflow_recipes.py runs such recipes."""

import json
from dataclasses import replace
from itertools import takewhile

import pytest

from prj_core.environments.build_logs import CANNOT_BUILD
from prj_core.environments.recipe_selection import Trial, choose
from prj_core.formats.source import Source
from prj_core.languages import ci_tests
from prj_core.languages.ci_steps import ANY_PR
from prj_core.languages.places import ROOT
from prj_core.languages.python.install.requirements import Requirements, setup_argument
from prj_core.languages.registry import command_for_tests
from prj_core.languages.runners import recipes
from prj_core.languages.suite_list import find_suites, main_suite
from prj_core.languages.suite_map import SuiteMap
from prj_core.model.recipes import Recipe, Runner
from prj_core.model.results import SETUP, UNFINISHED, WHOLE_SUITE, SuiteResult, step_id
from support.environments import NODE_CODE, package, pyproject, python_project

GROUPS = "[dependency-groups]\ndev = ['a']\nslow = ['b']\n[project.optional-dependencies]\ncli = ['c']\n"
PROJECT = python_project(more=GROUPS) | {"pins.txt": ""}


def job(*steps, top="", name="test", file="ci"):
    lines = "".join(f"      - {json.dumps(step if isinstance(step, dict) else {'run': step})}\n" for step in steps)
    return {f".github/workflows/{file}.yml": f"on: pull_request\njobs:\n  {name}:\n    {top}\n    steps:\n{lines}"}


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def recipe(files, changed=None):
    """The first recipe of the first place of the suite that sees the file."""
    source = Source.of_texts(files, files.get)
    suites = SuiteMap(listed := find_suites(source), main_suite(listed, None), ANY_PR)
    place = suites.places_of(suites.seeing([changed])[0], source)[0] if changed else ROOT
    return recipes(source, None, place)[0]


def test_steps_are_sorted_and_those_that_we_go_without_are_named():
    found = recipe(
        PROJECT
        | job(
            "sudo apt-get install -y cowsay\npip install -r pins.txt\npython --version",
            "ruff check .",
            {"run": "export A=1\ncd tests && ./make-data", "env": {"SIZE": "it's small"}},
            "./server &\nsleep 5",
            "pytest",
            "./upload",
        )
    )
    assert found.needs == ("file pins.txt",) and found.origin[0] == ".github/workflows/ci.yml (job test)"
    assert found.prepare == ("export SIZE='it'\"'\"'s small'; cd tests && bash -e -c 'export A=1\n./make-data'",)
    assert found.left_out == ("sudo apt-get install -y cowsay", "ruff check .", "./server &", "sleep 5")


@pytest.mark.parametrize(
    ("line", "needs"),
    [
        ("uv sync", {"group dev"}),
        ("uv sync --all-groups --extra cli", {"group dev", "group slow", "extra cli"}),
        ("uv sync --no-dev --all-extras", {"extra *"}),
        ("uv run --with d --no-dev ./prepare --extra e", {"package d"}),
        ("uv run --env-file .env -w d --no-dev --extra cli ./prepare", {"package d", "extra cli"}),
        ("poetry install --no-root --without slow", {"group dev", "no-install"}),
        ("pdm install -G cli", {"group dev", "group slow", "group cli", "extra cli"}),
        ("pdm sync -dGcli --without slow", {"group dev", "group cli", "extra cli"}),
        ("pdm install -G:all", {"group dev", "group slow", "extra *"}),
        ("python -m pip install -U pip '.[cli]' 'fw==${{ matrix.v }}'", {"package .[cli]", "package fw==2"}),
        ("if [ -f pins.txt ]; then pip install -r pins.txt; fi", {"file pins.txt"}),
    ],
)
def test_what_an_install_asks_for(line, needs):
    assert set(recipe(PROJECT | job(line, "pytest", top="strategy: {matrix: {v: [1, 2]}}")).needs) == needs


def test_a_workspace_is_installed_at_its_root_and_tested_where_ci_tests_it():
    root = {"pyproject.toml": "[tool.uv.workspace]\nmembers = ['apps/*']\n", "uv.lock": ""}
    other = {"apps/b/pyproject.toml": pyproject().replace("calc", "other")}
    ci = job("uv sync --all-packages", {"run": "uv run pytest tests", "working-directory": "apps/a"})
    found = recipe(root | under("apps/a", PROJECT) | other | ci, "apps/a/src/calc/__init__.py")
    assert (found.folder, found.command) == ("", "cd apps/a && python3 -m pytest tests")
    assert {"lock uv.lock", "package ./apps/a", "package ./apps/b", "group apps/a:dev"} <= set(found.needs)
    selected = command_for_tests(Runner(found.kind, found.command), ["apps/a/tests/test_calc.py::test_adds"])
    assert selected == "cd apps/a && python3 -m pytest tests/test_calc.py::test_adds"


def test_a_list_of_folders_that_only_ci_can_work_out_stands_for_each_of_them():
    step = {"run": "pytest -p no:cacheprovider", "working-directory": "libs/${{ matrix.lib }}"}
    ci = job(step, top="strategy: {matrix: {lib: '${{ fromJson(needs.a.outputs.b) }}'}}")
    found = recipe(under("libs/a", PROJECT) | under("libs/b", PROJECT) | ci, "libs/b/src/calc/__init__.py")
    assert (found.folder, found.command) == ("libs/b", "cd libs/b && python3 -m pytest -p no:cacheprovider")


@pytest.mark.parametrize("command", ["npm test -w b", "npm test --prefix packages/b", "yarn workspace b test"])
def test_a_command_at_the_root_that_tests_one_package_is_that_packages(command):
    files = {"package.json": json.dumps({"workspaces": ["packages/*"]})}
    for name in "ab":
        files |= under(f"packages/{name}", NODE_CODE | package(name=name))
    files |= job(command)
    assert recipe(files, "packages/b/calc.js").command == command != recipe(files, "packages/a/calc.js").command


def test_variables_are_kept_except_those_that_only_ci_knows_or_that_would_steer_us():
    env = "env: {A: 'x $y', TOKEN: '${{ secrets.T }}', SHA: '${{ github.sha }}', PATH: /x, PIP_INDEX_URL: x, AT: '${{ github.workspace }}/a'}"
    assert set(recipe(PROJECT | job("pytest", top=env)).variables) == {"A='x $y'", "TOKEN=", 'AT="$GITHUB_WORKSPACE"/a'}


def test_runs_that_differ_in_a_variable_or_a_marker_all_happen():
    found = recipe(
        PROJECT | job("pytest tests", "PURE=1 pytest tests", "pytest -m slow", "pytest --doctest-modules src")
    )
    assert found.steps == (
        "python3 -m pytest tests",
        "PURE=1 python3 -m pytest tests",
        "python3 -m pytest -m slow",
        "python3 -m pytest --doctest-modules src",
    )


@pytest.mark.parametrize("listed", ["py", "py312"])
def test_the_tox_environment_that_ci_names_gives_the_packages_the_folder_and_the_variables(listed):
    tox = (
        f"[tox]\nenvlist = {listed}-{{lite,pg}}\n[testenv]\nchangedir = tests\nsetenv = pg: DB=pg\ncommands = pytest\n"
    )
    found = recipe(PROJECT | {"tox.ini": tox} | job("tox -e py-pg"))
    assert (found.command, "tox py-pg" in found.needs) == ("cd tests && python3 -m pytest", True)
    assert "DB=pg" in found.variables


def test_a_jobs_variable_picks_the_tox_environment_through_the_projects_table():
    tox = "[tox]\nenvlist = py{311,312}-dj{5,main}-{pg,my}\n[testenv]\ncommands = pytest\n"
    picks = "[gh-actions:env]\nDB =\n  postgres: pg\n  mysql: my\n"
    assert (
        "tox py312-dj5-pg" in recipe(PROJECT | {"tox.ini": tox + picks} | job("tox", top="env: {DB: postgres}")).needs
    )


def test_a_folder_that_only_tox_makes_is_not_entered():
    tox = "[testenv]\nchangedir = .tox\ncommands = pytest {envsitepackagesdir}/tests\n"
    assert recipe(PROJECT | {"tox.ini": tox}).command == "python3 -m pytest ./tests"


def test_a_job_whose_variable_picks_a_task_without_tests_is_no_suite():
    tox = "[tox]\nenvlist = py311, style\n[testenv]\ncommands = pytest\n[testenv:style]\ncommands = black --check .\n"
    files = PROJECT | {"tox.ini": tox} | job({"run": "tox", "env": {"TOXENV": "style"}}, name="style", file="a")
    assert [suite.jobs for suite in find_suites(Source.of_texts(files, files.get))] == [()]


@pytest.mark.parametrize(("action", "key"), [("nick-fields/retry@v3", "command"), ("coactions/setup-xvfb@v1", "run")])
def test_a_command_that_an_action_only_wraps_is_followed(action, key):
    found = recipe(PROJECT | job({"uses": action, "with": {key: "pytest -m quick"}}))
    assert (found.command, found.follows_ci) == ("python3 -m pytest -m quick", True)


@pytest.mark.parametrize(
    "steps",
    [
        ["echo 'READY=true' >> $GITHUB_ENV", {"if": "env.READY == 'true'", "run": "pytest"}],
        [{"shell": 'script -q -c "bash -eo pipefail {0}"', "run": "pytest"}],
        ["tox -e $(echo py3.11 | tr -d .)"],
    ],
)
def test_a_job_is_followed_though_only_a_run_can_tell_how_its_test_step_starts(steps):
    assert recipe(PROJECT | {"tox.ini": "[testenv]\ncommands = pytest\n"} | job(*steps)).follows_ci


@pytest.mark.parametrize(
    "other",
    [
        job("pytest other", name="minimum-versions", file="a"),
        job("pytest other", top="runs-on: windows-latest", file="a"),
        job("pytest other", top="if: github.event_name == 'schedule'", file="a"),
        job({"uses": "actions/checkout@v5", "with": {"path": "us"}}, "pytest other", file="a"),
    ],
)
def test_the_most_ordinary_job_is_followed(other):
    assert recipe(PROJECT | other | job("pytest tests")).command == "python3 -m pytest tests"


def tried(*results, unreached=0, **fields):
    """The recipes that are run, given the result of each in turn, and the one that is kept."""
    ladder, runs = [Recipe("python", "pytest", f"run {index}", **fields) for index in range(3)], []

    def run(runner):
        runs.append(runner)
        return Trial(runner, results[min(len(runs), len(results)) - 1], unreached)

    kept = choose(ladder, None, "base", run, lambda recipe, _: recipe.services, is_configured=False).runner
    return len(runs), kept.recipe


def result(status, why):
    return SuiteResult("", tests={"a": "passed", "b": status}, messages={"b": why})


@pytest.mark.parametrize(
    ("first", "runs"),
    [
        (result("passed", ""), 1),
        (result("skipped", "only on Windows"), 1),
        (result("failed", "ConnectionRefusedError: [Errno 111] Connection refused"), 1),
        (SuiteResult("", tests={"(whole suite)": "failed"}, output="getaddrinfo ENOTFOUND search"), 1),
        (result("skipped", "could not import 'yaml'"), 3),
        (result("failed", "AttributeError"), 3),
    ],
)
def test_another_recipe_is_tried_only_for_a_cause_that_it_could_mend(first, runs):
    assert tried(first)[0] == runs


def test_a_test_that_hangs_with_todays_packages_is_tried_once_with_those_of_its_own_time():
    hangs = replace(result("failed", UNFINISHED), stopped="timeout")
    assert (tried(hangs)[0], tried(hangs, is_only_for_failures=True)[0]) == (1, 2)
    mended = SuiteResult("", tests={"a": "passed", "b": "passed"})
    assert tried(hangs, mended, is_only_for_failures=True)[1].command == "run 1"


def test_another_command_is_tried_for_tests_that_were_never_reached():
    assert tried(result("passed", ""), unreached=5, is_fallback=True)[0] == 3


def test_a_step_that_fails_on_the_base_is_left_out_and_named():
    failing = SuiteResult("", tests={"a": "passed", step_id("./b"): "failed"})
    kept = tried(failing, SuiteResult("", tests={"a": "passed"}), prepare=("./a", "./b"))[1]
    assert (kept.prepare, kept.left_out) == (("./a",), ("./b (it fails here)",))


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("jest --coverage", "cd web && npm test -- test/calc.test.js"),
        ("eslint . && tsc && vitest run", "cd web && tsc; vitest run test/calc.test.js"),
        ("jest --reporters default", None),
        ("mocha -R dot --timeout 5000", "cd web && npm test -- test/calc.test.js"),
        ("mocha -r ./setup --recursive test ./test/", "cd web && mocha -r ./setup --recursive test/calc.test.js"),
        ("nyc --reporter text mocha 'test/**/*.js'", "cd web && nyc --reporter text mocha test/calc.test.js"),
        ("mocha --ignore 'test/slow/*'", "cd web && npm test -- test/calc.test.js"),
        ("tap --reporter=terse test/*.test.js", "cd web && tap --reporter=terse test/calc.test.js"),
        ("c8 --100 node --import tsx --test", "cd web && npm test -- test/calc.test.js"),
        ("mocha 'test/test_*' --exit", "cd web && mocha --exit test/calc.test.js"),
        ("vitest --project unit", "cd web && npm test -- test/calc.test.js"),
        ("mocha test | tee log", None),
        ("tape test/*.js", None),
    ],
)
def test_a_javascript_runner_that_takes_files_reruns_only_those(script, command):
    found = recipe(under("web", NODE_CODE | package(test=script)), "web/calc.js")
    assert command_for_tests(Runner(found.kind, found.command, "", found), ["web/test/calc.test.js > adds"]) == command


def test_a_build_that_fails_twice_alike_is_not_tried_with_more_packages():
    broken = SuiteResult("", tests={SETUP: "failed"}, messages={SETUP: "the project cannot be built: no compiler"})
    assert (tried(broken)[0], tried(broken, skips_the_build=True)[0]) == (2, 3)


def test_a_build_hooks_own_packages_are_fetched():
    files = python_project(more="[tool.hatch.build.hooks.assets]\ndependencies = ['hatch-assets']\n")
    wanted = Requirements(Source.of_texts(files, files.get))
    wanted.add_package(".")
    assert "hatch-assets" in wanted.for_building


def test_optional_packages_that_ci_adds_between_two_runs_are_installed_at_once():
    run = "`which django-admin` test tests"
    found = recipe(PROJECT | job("pip install fw==2", run, "pip install optional", "pip install fw==1", run))
    assert (found.command, found.needs) == ("python3 -m django test tests", ("package fw==2", "package optional"))


@pytest.mark.parametrize("line", ["npm install-ci-test", "npm cit", "npm it"])
def test_one_command_that_installs_and_tests_is_followed_as_two(line):
    steps = ({"uses": "actions/setup-node@v4", "with": {"node-version": "22"}}, line)
    found = recipe(NODE_CODE | package(test="mocha") | job(*steps))
    assert (found.command, found.prepare, "22" in str(found.tools)) == ("npm test", (), True)


def test_parallel_steps_are_taken_in_turn_and_one_that_never_ends_is_left_out():
    serve, make = ({"id": name, "run": f"./{name}", "background": True} for name in ("serve", "make-data"))
    together = {"parallel": [{"run": "./make-more"}, {"run": "pytest -x"}]}
    found = recipe(PROJECT | job("pip install .", serve, make, {"wait": "make-data"}, together, {"cancel": "serve"}))
    assert (found.prepare, found.left_out) == (("./make-data", "./make-more"), ("./serve",))


def test_tests_that_need_docker_are_reported_after_one_build():
    said = "docker.errors.DockerException: Error while fetching server API version"
    assert tried(result("failed", said))[0] == 1


def test_a_suite_that_ci_splits_among_its_legs_is_run_whole():
    sharded = job("npm ci", "npm test -- --shard=${{ matrix.n }}/2", top="strategy: {matrix: {n: [1, 2]}}")
    found = recipe(NODE_CODE | package(test="jest") | sharded)
    assert found.follows_ci and "shard" not in found.command


@pytest.mark.parametrize(
    ("top", "version"),
    [
        ("runs-on: ubuntu-24.04-arm", "3.12"),
        (
            "runs-on: ${{ matrix.os }}\n    strategy: {matrix: {include: [{os: a-arm, v: '3.14'}, {os: a, v: '3.13'}]}}",
            "3.13",
        ),
    ],
)
def test_a_leg_on_arm_is_followed_where_there_is_no_other(top, version):
    set_up = {"uses": "actions/setup-python@v5", "with": {"python-version": "${{ matrix.v || '3.12' }}"}}
    assert recipe(PROJECT | job(set_up, "pytest", top=top)).tools[0].versions[0] == version


def test_of_two_ordinary_jobs_the_one_with_more_legs_is_followed():
    jobs = job("pytest", file="a") | job("pytest", file="b", top="strategy: {matrix: {v: [1, 2]}}")
    assert "b.yml" in recipe(PROJECT | jobs).origin[0]


def test_a_task_is_followed_through_its_tables_and_given_its_arguments():
    tasks = """[tool.poe.tasks]
install = "uv sync --no-dev"
unit = {cmd = "pytest -p no:cacheprovider"}
test = {sequence = [{ref = "unit"}, {shell = "echo done"}]}
"""
    found = recipe(python_project(more=GROUPS + tasks) | job("poe install --group slow", "poe test"))
    assert (found.needs[0], found.command) == ("group slow", "python3 -m pytest -p no:cacheprovider")


def test_a_benchmark_that_is_named_like_a_test_makes_no_suite():
    files = package(workspaces=["web"]) | under("web", NODE_CODE | package()) | {"tools/perf/test.js": ""}
    assert [suite.folder for suite in find_suites(Source.of_texts(files, files.get))] == ["web"]


@pytest.mark.parametrize("step", [{"run": "pytest", "working-directory": "user/app"}, "cd user/app && pytest"])
def test_the_tests_of_another_repository_are_not_this_ones(step):
    theirs = {"uses": "actions/checkout@v5", "with": {"repository": "user/app", "path": "./user/app"}}
    files = PROJECT | job({"uses": "actions/checkout@v5"}, theirs, step, file="a") | job("pytest tests")
    assert recipe(files).command == "python3 -m pytest tests"
    (suite,) = find_suites(Source.of_texts(files, files.get))
    assert [each.job.file for each in suite.jobs] == [".github/workflows/ci.yml"]


def test_the_jobs_variables_are_dropped_before_another_environment_is_built():
    files = PROJECT | job("pytest tests", top="env: {SETTINGS: gone}")
    found = recipes(Source.of_texts(files, files.get), None, ROOT)
    same_build = list(takewhile(lambda each: each.needs == found[0].needs, found))
    assert found[0].variables == ("SETTINGS=gone",) and () in [each.variables for each in same_build]


def test_a_script_that_wants_the_network_is_followed_by_the_runner_itself():
    ladder = [Recipe("python", "custom", "./tox.sh"), Recipe("python", "pytest", "pytest")]
    offline = SuiteResult("", tests={"(whole suite)": "failed"}, output="Temporary failure in name resolution")
    results = {"./tox.sh": offline, "pytest": result("passed", "")}
    run = lambda runner: Trial(runner, results[runner.command])  # noqa: E731
    assert choose(ladder, None, "base", run, lambda *_: (), is_configured=False).runner.command == "pytest"


def test_the_options_that_a_project_adds_to_pytest_are_kept_when_tests_are_selected():
    conftest = "def pytest_addoption(parser):\n    parser.addoption('--slow', action='store_true')\n    parser.addoption('--url')\n"
    found = recipe(PROJECT | {"conftest.py": conftest} | job("pytest --slow tests --url x:1 --durations=3"))
    assert found.command == "python3 -m pytest tests --slow --url=x:1"
    assert command_for_tests(Runner("pytest", found.command), ["a.py"]) == "python3 -m pytest --slow --url=x:1 a.py"


@pytest.mark.parametrize("tests", [{WHOLE_SUITE: "passed"}, {step_id("./announce"): "failed"}])
def test_a_command_that_passes_and_names_no_test_is_not_tried_with_other_packages(tests):
    tried = []

    def run(runner):
        tried.append(runner.recipe.needs)
        return Trial(runner, SuiteResult(runner.command, tests=tests))

    first = Recipe("node", "npm", "npm test", ("first",), prepare=("./announce",))
    others = [replace(first, needs=("second",)), replace(first, command="npm run unit", needs=("third",))]
    choose([first, *others], None, "base", run, lambda *_: (), is_configured=False)
    assert list(dict.fromkeys(tried)) == [("first",), ("third",)]


def test_a_nested_site_with_no_tests_hosts_those_of_the_project():
    site = {"site/manage.py": "import django\n"}
    assert (
        recipe(PROJECT | site | job("cd site && python manage.py test calc")).command
        == "cd site && python3 manage.py test calc"
    )


def test_a_leg_that_takes_packages_from_their_development_branches_comes_last():
    matrix = "strategy: {matrix: {python: ['3.12', '3.13'], include: [{python: '3.13', deps: devel}]}}"
    found = recipe(PROJECT | job({"run": "pytest", "env": {"V": "${{ matrix.python }}"}}, top=matrix))
    assert found.variables == ("V=3.12",)


def test_a_step_that_only_clears_away_an_earlier_install_is_not_run():
    steps = "npm install --production", "rm -rf node_modules", "rm calc.js", "npm install", "npm test"
    assert recipe(NODE_CODE | package() | job(*steps)).prepare == ("rm calc.js",)


@pytest.mark.parametrize("module", ["tests.everything", "tests"])
def test_a_projects_own_runner_is_followed_as_a_module_too(module):
    runners = {"tests/everything.py": "", "tests/__main__.py": ""}
    ci = job("pip install .", f"python -m {module} .", file="test-and-deploy") | job(
        "pytest tests/slow", file="nightly"
    )
    assert recipe(PROJECT | runners | ci).command == f"python -m {module} ."


def test_a_job_that_only_checks_types_comes_after_one_that_tests():
    files = NODE_CODE | package(scripts={"test:types": "tsc", "test:unit": "node --test"})
    found = recipe(files | job("npm run test:types", file="a") | job("npm run test:unit", file="b"))
    assert found.command == "npm run test:unit"


@pytest.mark.parametrize(
    ("line", "tools"),
    [
        ("tox -e py-my", ["mariadb-connector-c"]),
        ("tox -e py-pg", []),
        ("pip install . psycopg2; pytest", ["libpq"]),
    ],
)
def test_a_driver_with_no_wheel_gets_its_library(line, tools):
    tox = (
        "[tox]\nenvlist = py-{my,pg}\n[testenv]\ncommands = pytest\ndeps =\n  my: mysqlclient\n  pg: psycopg2-binary\n"
    )
    assert [each.name for each in recipe(PROJECT | {"tox.ini": tox} | job(line)).tools] == tools


def test_the_examples_of_a_workspace_are_not_among_its_tests():
    members = under("packages/a", NODE_CODE | package()) | under("examples/b", NODE_CODE | package())
    files = members | {"package.json": '{"workspaces": ["packages/*", "examples/*"]}'}
    assert recipe(files).steps == ("cd packages/a && npm test",)


@pytest.mark.parametrize(
    "question", ["tox --version", "python -m tox --help", "make --version", "./all.sh --help", "pytest --version"]
)
def test_a_task_runner_that_is_only_asked_about_itself_runs_no_task(question):
    files = {
        "tox.ini": "[tox]\nenvlist = slow\n[testenv]\ncommands = pytest slow\n",
        "Makefile": "all:\n\tpytest slow\n",
        "all.sh": "#!/bin/sh\npytest slow\n",
    }
    found = recipe(PROJECT | files | job(question, "pytest tests"))
    assert (found.command, found.prepare) == ("python3 -m pytest tests", ())


@pytest.mark.parametrize(
    "line",
    [
        "pip install --progress-bar=off wanted",
        "pip install --timeout 60 --trusted-host example.org wanted",
        "pip install --an-option-of-next-year value --upgrade wanted",
        "pip install -qU --no-cache-dir wanted -t build",
        "pip install --no-binary other --user wanted -qr absent.in",
        "uv pip install --prerelease allow --no-build-isolation-package other --system wanted",
    ],
)
def test_the_value_of_an_option_is_never_fetched_as_a_package(line):
    needs = recipe(PROJECT | job(line, "pytest")).needs
    assert [need for need in needs if need.startswith("package ")] == ["package wanted"]


@pytest.mark.parametrize(
    ("argument", "packages"),
    [
        ("read('requirements-dev.txt')", []),
        ("extras['testing'] + ['a']", ["a"]),
        ("('a', 'b>=1') if 'test' in sys.argv else ['c']", ["a", "b>=1", "c"]),
    ],
)
def test_only_what_setup_lists_is_fetched_as_a_package(argument, packages):
    files = {"setup.py": f"setup(tests_require={argument})"}
    assert setup_argument(Source.of_texts(files, files.get), "tests_require") == packages


JUSTFILE = """\
folder := "tests"

[private]
default:
  @just --list

install:
    uv sync --group slow

data size="10": install
    ./make-data {{ size }}

# Runs the tests
test *args: data
\tuv run pytest {{args}} {{folder}}/test_calc.py
"""


def test_a_justfile_is_followed_and_just_is_provided():
    found = recipe(
        PROJECT
        | {"justfile": JUSTFILE, "make-data": "#!/usr/bin/env python\n"}
        | job("just install", "just test -p no:cacheprovider")
    )
    assert found.command == "python3 -m pytest -p no:cacheprovider tests/test_calc.py"
    assert "group slow" in found.needs and found.prepare == ("./make-data 10",)
    assert "just" in [tool.name for tool in found.tools]


@pytest.mark.parametrize(
    ("versions", "tried"), [("'3.9', '3.11', '3.13'", ["3.13", "3.11"]), ("'3.12.1'", ["3.12 >=3.12.1"])]
)
def test_an_older_leg_is_tried_when_the_newest_cannot_be_built(versions, tried):
    setup = {"uses": "actions/setup-python@v5", "with": {"python-version": "${{ matrix.v }}"}}
    files = PROJECT | job(setup, "pip install .", "pytest", top=f"strategy: {{matrix: {{v: [{versions}]}}}}")
    seen = []

    def run(runner):
        seen.append(version := runner.recipe.tools[0].versions[0])
        tests = {"a": "passed"} if version == "3.11" else {SETUP: "failed"}
        return Trial(runner, SuiteResult("", tests=tests, messages={SETUP: f"{CANNOT_BUILD}: no wheel"}))

    listed = recipes(Source.of_texts(files, files.get), None, ROOT)
    choice = choose(listed, None, "base", run, lambda recipe, result: (), is_configured=False)
    assert list(dict.fromkeys(seen)) == tried and choice.runner.recipe.tools[0].versions[0] == tried[-1]


def test_a_task_that_only_cleans_is_not_run():
    found = recipe(
        PROJECT | {"Makefile": "clean:\n\tpython setup.py clean\n"} | job("make clean", "pip install .", "pytest")
    )
    assert (found.generate, found.prepare, found.left_out) == ((), (), ())


def test_a_case_that_is_named_by_a_path_is_rerun_with_the_other_cases_of_its_test():
    tests = ["t/[id]/test_a.py::test_it[t/1.txt]", "t/[id]/test_a.py::test_it[t/2.txt]", "t/test_b.py::test_it[1]"]
    command = command_for_tests(Runner("pytest", "python3 -m pytest"), tests)
    assert command == "python3 -m pytest 't/[id]/test_a.py::test_it' 't/test_b.py::test_it[1]'"


@pytest.mark.parametrize(
    ("scripts", "needs"),
    [({"prepare": "yarn build", "build": "tsc"}, "manager yarn 1"), ({"docs": "yarn x"}, "manager npm")],
)
def test_with_no_lock_file_the_scripts_tell_the_manager(scripts, needs):
    assert recipe(NODE_CODE | package(scripts=scripts)).needs[0] == needs


def test_a_job_that_calls_hatchs_own_test_command_is_followed():
    assert recipe(PROJECT | job("hatch test --cover")).follows_ci


@pytest.mark.parametrize("line", ["playwright-test test/* --runner tape --browser=chromium", "vitest run --browser"])
def test_a_job_that_asks_for_a_browser_is_not_the_one_followed_however_large_its_matrix(line):
    manifest = json.dumps({"name": "shop", "scripts": {"test": "node --test", "test:web": line}})
    files = NODE_CODE | {"package.json": manifest} | job("npm install", "npm test")
    files |= job("npm install", "npm run test:web", top="strategy: {matrix: {node: [20, 22]}}", name="web", file="web")
    assert recipe(files).origin[0] == ".github/workflows/ci.yml (job test)"


@pytest.mark.parametrize(
    ("line", "paths"),
    [("npm test", ()), ("make test", ()), ("go test", ()), ("npm test test", ("test",)), ("mocha test", ("test",))],
)
def test_a_subcommand_is_not_the_folder_of_the_same_name(line, paths):
    files = {"test/a.js": ""} | job(line)
    (found,) = ci_tests.test_jobs_of(Source.of_texts(files, files.get))
    assert [call.paths for call in found.calls] == [paths]


def test_a_browser_option_of_another_program_does_not_make_it_a_javascript_test():
    files = PROJECT | job("./bundle --browser", "pytest --browser firefox")
    (found,) = ci_tests.test_jobs_of(Source.of_texts(files, files.get))
    assert [(call.line, call.language.name) for call in found.calls] == [("pytest --browser firefox", "Python")]
