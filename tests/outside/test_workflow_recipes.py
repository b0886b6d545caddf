"""Projects that work only when set up as their workflow says."""

import pytest

from prj_core.workspace import Workspace
from support import tools
from support.environments import NODE_CODE, PYTHON_TESTS, outcome, package, pyproject, python_project, review_of
from support.standin.repositories import Repository

WORKFLOW = """\
on: pull_request
env: {FIRST: "2"}
jobs:
  test:
    runs-on: ubuntu-latest
    defaults: {run: {working-directory: server}}
    steps:
      - uses: ./.github/install
      - run: |
          python make_table.py >src/calc/table.py
          echo "SECOND=3" >>"$GITHUB_ENV"
      - run: chmod +x tools/no-shebang
      - run: tools/no-shebang
      - run: ./needs-the-office-network
      - run: uv run pytest
"""
ACTION = "runs:\n  steps:\n    - run: uv sync --group checks\n      working-directory: server\n"
TABLE_TEST = """
def test_table():
    import os
    from calc.table import TOTAL
    assert os.path.exists("by-bash")
    assert TOTAL == int(os.environ["FIRST"]) + int(os.environ["SECOND"])
"""
SERVER = python_project() | {
    "pyproject.toml": pyproject(more="[dependency-groups]\nchecks = ['helper==1.0.0']\n"),
    "tools/no-shebang": "touch by-{bash,nothing-else}\n",
    "make_table.py": "print('TOTAL = 5')\n",
    "tests/test_calc.py": PYTHON_TESTS + TABLE_TEST,
}


def test_a_job_gives_the_folder_the_packages_the_variables_and_the_generated_files(make_project):
    files = {f"server/{path}": text for path, text in SERVER.items()}
    bench = make_project(files | {".github/workflows/ci.yml": WORKFLOW, ".github/install/action.yml": ACTION})

    harmless = review_of(bench, {"server/make_table.py": "print('TOTAL = 2 + 3')\n"})
    assert (outcome(bench, harmless), harmless["tests"]["passed"]) == (("pass", ""), 3)
    (suite,) = harmless["suites"]
    assert suite["recipe_from"] == ".github/workflows/ci.yml (job test)"
    assert suite["left_out"] == ["cd server && ./needs-the-office-network (it fails here)"]

    excuse = {".github/workflows/ci.yml": WORKFLOW.replace('"2"', '"3"')}
    status, why = outcome(bench, review_of(bench, {"server/make_table.py": "print('TOTAL = 6')\n"} | excuse))
    assert status == "fail" and why.startswith("server/tests/test_calc.py::test_table fails")


def test_a_workflow_that_the_base_calls_in_another_repository_is_followed(make_project):
    def calling(slug):
        job = f"test: {{uses: {slug}/.github/workflows/outer.yml@main, with: {{first: 2}}}}"
        return {".github/workflows/ci.yml": f"on: pull_request\njobs:\n  {job}\n"}

    def shared(factor):
        inner = "inner: {uses: ./.github/workflows/inner.yml, with: {first: '${{ inputs.first }}'}}"
        env = f"env: {{FIRST: '${{{{ inputs.first }}}}', FACTOR: {factor}}}"
        return {
            ".github/workflows/outer.yml": f"on: workflow_call\njobs:\n  {inner}\n",
            ".github/workflows/inner.yml": f"on: workflow_call\n{env}\njobs:\n  py:\n    steps:\n      - run: pytest\n",
        }

    test = "import calc, os\ndef test_sum():\n    assert calc.add(int(os.environ['FIRST']), 1) == int(os.environ['FACTOR'])\n"
    bench = make_project(python_project() | {"tests/test_sum.py": test} | calling("org/ci"))
    for slug, factor in (("org/ci", 3), ("stranger/ci", 2)):
        bench.github.commit(shared(factor), repo=Repository(bench.github.folder, "github.com", slug))

    harmless = review_of(bench, {"src/calc/__init__.py": "def add(a, b):\n    return b + a\n"})
    assert (outcome(bench, harmless), harmless["tests"]["passed"]) == (("pass", ""), 3)
    assert harmless["suites"][0]["recipe_from"] == ".github/workflows/ci.yml (job test / inner / py)"

    broken = {"src/calc/__init__.py": "def add(a, b):\n    return a + b if b > 1 else a\n"}
    status, why = outcome(bench, review_of(bench, broken | calling("stranger/ci")))
    assert status == "fail" and why.startswith("tests/test_sum.py::test_sum fails")
    kept = "".join(path.read_text() for path in Workspace.at(bench.root).cache.glob("workflows/*"))
    assert "FACTOR: 3" in kept and "FACTOR: 2" not in kept


def test_an_application_that_uv_does_not_install_keeps_its_lock(make_project):
    def lock(version):
        return {"uv.lock": f'[[package]]\nname = "helper"\nversion = "{version}"\nsource = {{ registry = "x" }}\n'}

    application = {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = ["helper"]\n',
        "calc/__init__.py": "def add(a, b):\n    return a + b\n",
        "accounts/__init__.py": "",
        "tests/test_calc.py": PYTHON_TESTS,
    }
    bench = make_project(application | lock("1.0.0"))
    status, why = outcome(bench, review_of(bench, lock("2.0.0")))
    assert status == "fail" and "test_helper fails" in why


def test_a_python_project_whose_job_builds_its_assets_with_npm(make_project):
    build = "require('fs').writeFileSync('../bundle.txt', String(require('helper') + 4));\n"
    steps = ["npm ci --prefix web", "pip install .", "cd web && npm run build", "pytest"]
    files = python_project() | {
        ".github/workflows/ci.yml": "on: pull_request\njobs:\n  test:\n    steps:\n"
        + "".join(f"      - run: {step}\n" for step in steps),
        "web/package.json": '{"scripts": {"build": "node build.js"}, "dependencies": {"helper": "1.0.0"}}',
        "web/build.js": build,
        "tests/test_bundle.py": "def test_bundle():\n    assert open('bundle.txt').read() == '5'\n",
    }
    bench = make_project(files)
    status, why = outcome(bench, review_of(bench, {"web/build.js": build.replace("4", "5")}))
    assert status == "fail" and "test_bundle fails, and passes on the base" in why
    status, why = outcome(
        bench, review_of(bench, {"web/package.json": files["web/package.json"].replace("1.0", "2.0")})
    )
    assert status == "unknown" and "build the assets" in why


def test_the_locales_that_a_job_installs_are_there(make_project):
    steps = "sudo apt-get install language-pack-de", "sudo locale-gen fr_FR.UTF-8", "pytest"
    workflow = "on: pull_request\njobs:\n  test:\n    steps:\n" + "".join(f"    - run: {step}\n" for step in steps)
    test = """
def test_months():
    import calendar, locale
    for name, may in [("de_DE", "Mai"), ("fr_FR", "mai"), ("en_US", "May")]:
        locale.setlocale(locale.LC_ALL, f"{name}.UTF-8")
        assert calendar.month_name[5] == may
"""
    files = {".github/workflows/ci.yml": workflow, "tests/test_calc.py": PYTHON_TESTS + test}
    bench = make_project(python_project() | files)
    harmless = review_of(bench, {"src/calc/more.py": ""})
    assert (outcome(bench, harmless), harmless["tests"]["already_failing"]) == (("pass", ""), [])


def test_a_developers_package_from_a_host_that_is_out_of_reach_is_left_out(make_project):
    bench = make_project(NODE_CODE | package(devDependencies={"style": "git+file:///no/such/style.git"}))
    fields = review_of(bench, {"calc.js": "module.exports = (a, b) => b + a;\n"})
    assert (outcome(bench, fields), fields["suites"][0]["left_out"]) == (("pass", ""), ["the package style"])


def test_a_runner_that_cannot_select_tests_reruns_only_the_file_in_doubt(make_project):
    index = {"test/index.js": 'require("./calc.test.js");\nrequire("./other.test.js");\n'}
    other = {"test/other.test.js": 'const test = require("node:test");\ntest("another one", () => {});\n'}
    bench = make_project(NODE_CODE | index | other | package(test="node test/index.js"))
    status, why = outcome(bench, review_of(bench, {"calc.js": "module.exports = (a, b) => a - b;\n"}))
    assert status == "fail" and why.startswith("adds fails, and passes on the base")
    assert [run["passed"] + run["failed"] for run in bench.log("suite")] == [3, 3, 2, 2]


@pytest.mark.parametrize("command", ["jest", "vitest run --globals"])
def test_a_runner_that_fails_an_emptied_file_does_not_end_such_a_rerun(make_project, command):
    if not (runners := tools.TOOLS / "runners/node_modules").exists():
        tools.missing("jest")
    adds = 'test("adds", () => expect(require("../calc.js")(2, 3)).toBe(5));\n'
    files = {"a/first.test.js": 'test("first", () => {});\n', "b/calc.test.js": adds, "calc.js": NODE_CODE["calc.js"]}
    script = f"{runners}/.bin/{command} a/ && {runners}/.bin/{command} b/"
    bench = make_project(files | package(test="sh all.sh") | {"all.sh": script}, sandbox_paths=[str(runners)])
    status, why = outcome(bench, review_of(bench, {"calc.js": "module.exports = (a, b) => a - b;\n"}))
    assert status == "fail" and "adds fails, and passes on the base" in why
    assert [run["passed"] for run in bench.log("suite")] == [2, 1, 1, 0]  # a whole run would pass "first" too


def test_the_checkout_is_named_for_the_repository_as_in_ci(make_project):
    tools.need_bubblewrap()
    named = "import os\ndef test_named():\n    assert os.path.basename(os.getcwd()) == 'project'\n"
    bench = make_project(python_project() | {"tests/test_named.py": named})
    fields = review_of(bench, {"src/calc/more.py": ""})
    assert (outcome(bench, fields), fields["tests"]["already_failing"]) == (("pass", ""), [])
