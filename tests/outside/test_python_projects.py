"""Each way in which a Python project says what it needs, installed by the real uv."""

import pytest

from support import claims
from support.environments import PYTHON_CODE, outcome, pyproject, python_project, review_of, strangers_pull

HARMLESS = {"src/calc/__init__.py": "def add(a, b):\n    return b + a\n"}
POETRY = """\
[tool.poetry]
name = "calc"
version = "1"
description = ""
authors = []
[tool.poetry.dependencies]
python = "^3.9"
[tool.poetry.group.test.dependencies]
helper = ">=1.0.0"
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
"""
LOCK = '[[package]]\nname = "helper"\nversion = "1.0.0"\n'
SETUP = 'from setuptools import setup\nneeds = ["helper==" + "1.0.0"]\nsetup(name="calc", version="1", extras_require={"test": needs})\n'
TOX = "[tox]\nenvlist = py{310,311,312}-new, lint\n[testenv]\ndeps =\n    new: helper==1.0.0\n    old: absent\ncommands = pytest {posargs:tests}\n"
WORKFLOW = (
    "on: push\njobs:\n  test:\n    steps:\n      - run: |\n          pip install -r ci/pins.txt\n          pytest\n"
)
# The last file of each holds the version.
PROJECTS = {
    "uv.lock": {"pyproject.toml": pyproject(more='[dependency-groups]\ntests = ["helper"]\n'), "uv.lock": LOCK},
    "poetry": {"pyproject.toml": POETRY, "poetry.lock": LOCK},
    "pdm": {
        "pyproject.toml": pyproject(backend="pdm-backend", more='[tool.pdm.dev-dependencies]\ntest = ["helper"]\n'),
        "pdm.lock": LOCK,
    },
    "extra": {
        "pyproject.toml": pyproject(
            backend="hatchling", more='[project.optional-dependencies]\ntest = ["helper==1.0.0"]\n'
        )
    },
    "no package": {
        "requirements-dev.txt": "-r requirements.txt\n",
        "requirements.txt": "\ufeff# pins\r\nhelper==1.0.0 \r\n",
    },
    "setup.py": {"setup.py": SETUP},
    "tox": {"pyproject.toml": pyproject(), "tox.ini": TOX},
    "ci": {"pyproject.toml": pyproject(), ".github/workflows/ci.yml": WORKFLOW, "ci/pins.txt": "helper==1.0.0\n"},
}


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_the_declared_version_is_installed_and_a_bump_is_tested(make_project, files):
    bench = make_project(PYTHON_CODE | files)
    harmless = review_of(bench, HARMLESS)
    assert (outcome(bench, harmless), harmless["tests"]["passed"]) == (("pass", ""), 2)

    path, text = list(files.items())[-1]
    status, why = outcome(bench, review_of(bench, {path: text.replace("1.0.0", "2.0.0")}))
    assert status == "fail" and why.startswith("tests/test_calc.py::test_helper fails"), why


def test_a_requirement_outranks_the_lock_that_a_pr_left_behind_and_a_dropped_one_is_gone(make_project):
    bench = make_project(python_project("helper") | {"uv.lock": LOCK})
    assert "test_helper fails" in outcome(bench, review_of(bench, {"pyproject.toml": pyproject("helper>=2")}))[1]
    assert "No module named 'helper'" in outcome(bench, review_of(bench, {"pyproject.toml": pyproject()}))[1]


def test_the_recipe_is_chosen_again_when_a_later_base_needs_more(make_project):
    project = pyproject(more='[project.optional-dependencies]\nfast = ["helper==1.0.0"]\n')
    simple = "from calc import add\n\ndef test_it():\n    assert add(1, 1) == 2\n"
    bench = make_project(PYTHON_CODE | {"pyproject.toml": project, "tests/test_calc.py": simple})
    assert review_of(bench, HARMLESS)["tests"]["passed"] == 1

    bench.github.commit({"tests/test_more.py": f"import helper\n{simple}"})
    later = review_of(bench, HARMLESS)
    assert (outcome(bench, later), later["tests"]["passed"]) == (("pass", ""), 2)


def test_the_project_is_really_installed_with_its_version_from_tags(make_project):
    project = (
        '[build-system]\nrequires = ["setuptools", "setuptools-scm"]\nbuild-backend = "setuptools.build_meta"\n'
        '[project]\nname = "calc"\ndynamic = ["version"]\n[project.scripts]\nfive = "calc:main"\n'
        '[tool.setuptools_scm]\nwrite_to = "src/calc/_version.py"\n'
    )
    tests = """\
import importlib.metadata, shutil, subprocess, sys
from calc import _version

def test_version():
    assert _version.version == importlib.metadata.version("calc") and _version.version.startswith("3.4.")

def test_with_an_empty_environment():
    for argv in ([shutil.which("five")], [sys.executable, "-c", "import calc; calc.main()"]):
        assert subprocess.check_output(argv, env={}, cwd="/") == b"5\\n"
"""
    code = "def main():\n    print(5)\n"
    bench = make_project({"pyproject.toml": project, "src/calc/__init__.py": code, "tests/test_it.py": tests})
    bench.github.repo.git("tag", "-a", "-m", "Release", "v3.4.5", "main")
    bench.github.commit({"README.md": "Later.\n"})

    harmless = review_of(bench, {"src/calc/__init__.py": code + "\n"})
    assert (outcome(bench, harmless), harmless["tests"]["passed"]) == (("pass", ""), 2)
    for files in ({"src/calc/__init__.py": code.replace("5", "6")}, {"pyproject.toml": project.replace("five", "six")}):
        assert "test_with_an_empty_environment fails" in outcome(bench, review_of(bench, files))[1]


def test_a_compiled_extension_is_built_from_the_prs_source(make_project):
    source = """\
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", NULL, -1, NULL};
PyMODINIT_FUNC PyInit_fast(void) { PyObject *it = PyModule_Create(&module); PyModule_AddIntConstant(it, "FIVE", 5); return it; }
"""
    setup = 'from setuptools import Extension, setup\nsetup(name="fast", ext_modules=[Extension("fast", ["fast.c"])])\n'
    files = {"setup.py": setup, "fast.c": source, "util/refresh.py": "print('No test loads this.')\n"}
    bench = make_project(files | {"test_it.py": "import fast\ndef test_it():\n    assert fast.FIVE == 5\n"})
    assert outcome(bench, review_of(bench, {"fast.c": source.replace(", 5)", ", 2 + 3)")})) == ("pass", "")
    assert (
        "test_it.py::test_it fails" in outcome(bench, review_of(bench, {"fast.c": source.replace(", 5)", ", 6)")}))[1]
    )
    status, why = outcome(bench, review_of(bench, {"fast.c": f"nonsense\n{source}"}))
    assert status == "fail" and "fast.c:1" in why, why


def test_djangos_own_runner(make_project):
    manage = (
        "import os\nfrom django.core.management import execute_from_command_line\n"
        'os.environ["DJANGO_SETTINGS_MODULE"] = "settings"\nexecute_from_command_line()\n'
    )
    settings = 'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\nSECRET_KEY = "x"\nFIVE = 5\n'
    tests = (
        "from django.conf import settings\nfrom django.test import TestCase\n"
        "class T(TestCase):\n    def test_it(self):\n        self.assertEqual(settings.FIVE, 5)\n"
    )
    bench = make_project(
        {"manage.py": manage, "settings.py": settings, "tests.py": tests, "requirements.txt": "django\n"}
    )
    pull = strangers_pull(bench, {"settings.py": settings.replace("= 5", "= 6")})
    bench.github.comment(pull, claims.report("from django.conf import settings\nassert settings.FIVE < 6\n"))
    bench.drain()
    assert claims.claim_of(bench, pull).verdict == "verified"
    broken = bench.artifact(pull, "review.md")
    assert broken["tests"]["command"] == "python3 manage.py test"
    assert outcome(bench, broken)[1].startswith("tests.T.test_it fails, and passes on the base: AssertionError: 6 != 5")
    assert (1, "python3 manage.py test -k tests.T.test_it") in [
        (run["passed"], run["command"]) for run in bench.log("suite")
    ]


def test_the_recipe_under_which_most_tests_run_is_kept(make_project):
    optional = {
        "tests/test_calc.py": "import pytest\ndef test_a(): pass\ndef test_b(): pytest.importorskip('helper')\n"
    }
    bench = make_project(
        python_project()
        | optional
        | {"pyproject.toml": pyproject(more='[project.optional-dependencies]\nfast = ["helper"]\n')}
    )
    assert review_of(bench, HARMLESS)["tests"]["passed"] == 2
    bench.github.commit({"README.md": "Later.\n"})
    runs = len(bench.log("suite"))
    assert review_of(bench, HARMLESS)["tests"]["passed"] == 2
    assert len(bench.log("suite")) == runs + 2


def test_a_python_that_the_machine_lacks_is_named(make_project):
    bench = make_project(python_project(more='requires-python = ">=3.99"\n'))
    status, why = outcome(bench, review_of(bench, HARMLESS))
    assert status == "unknown" and "asks for python >=3.99" in why, why
