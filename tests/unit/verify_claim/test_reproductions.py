"""Reproductions made from comments, and run for real on two folders that stand for the base and the head."""

import pytest

from prj_core.claims.reports.soundness import contradiction, flaw
from prj_core.claims.reports.trial import BASE, HEAD, HEAD_AGAIN, try_reproduction
from prj_core.claims.steps.model_tests import answer_problem
from prj_core.formats.source import Source
from prj_core.languages.open_project import open_project
from prj_core.languages.project import Reproduction
from prj_core.model.results import SuiteResult
from support.claims import report
from support.projects import BREAKS_ADD, CALC, DROPS_GUARD, PROJECT, PYTEST_PROJECT
from support.reproductions import found_in, project_of, shown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (report("def test_empty():\n    assert mean([]) == 0\n"), "reproduced"),
        (report("    def test_empty(self):\n        self.assertEqual(calc.mean([]), 0)\n"), "reproduced"),
        (report("from calc import *\nassert mean([]) == 0\n"), "reproduced"),
        (report("mean([])\n", "This crashes."), "reproduced"),
        ("This breaks: `assert mean([]) == 0`", "reproduced"),
        (
            report(
                diff="--- a/tests/test_calc.py\n+++ b/tests/test_calc.py\n+    def test_e(self):\n+        assert calc.mean([]) == 0\n"
            ),
            "reproduced",
        ),
        (report('text = """a\nb"""\nassert add(len(text), 0) == 3\n'), "passes"),
        (report(pycon=">>> mean([2])\n2.0\n"), "transcript"),
        (
            report(pycon=">>> mean([])\nTraceback (most recent call last):\nZeroDivisionError: division by zero\n"),
            "reproduced",
        ),
        (report("assert add(1, 1) == 3\n"), "also-on-base"),
        (report("assert average([]) == 0\n"), "unusable"),
        (report(pycon=">>> average([])\n0\n"), "unusable"),
        (report("assert calc.average([]) == 0\n"), "unusable"),
        (report("def test_it(self):\n    self.skipTest('no')\n    assert mean([]) == 0\n"), "unusable"),
    ],
)
def test_what_a_python_comment_shows(tmp_path, text, expected):
    assert shown(tmp_path, text) == expected


def test_a_name_error_counts_only_when_it_is_the_prs_own_and_is_what_was_reported(tmp_path):
    typo = {"calc.py": CALC.replace("a + b", "a + c")}
    assert shown(tmp_path, report("add(1, 2)\n", "This raises NameError."), change=typo) == "reproduced"
    assert shown(tmp_path, report("assert add(1, 2) == 4\n"), change=typo) == "unusable"


def test_a_bug_in_code_that_the_base_lacks_is_reproduced(tmp_path):
    change = {"double.py": "def twice(n):\n    return n * n\n"}
    assert shown(tmp_path, report("assert twice(3) == 6\n"), PYTEST_PROJECT, change) == "reproduced"


def test_a_missing_fixture_shows_nothing(tmp_path):
    assert shown(tmp_path, report("def test_it(values):\n    assert mean(values) == 0\n"), PYTEST_PROJECT) == "unusable"


@pytest.mark.parametrize(
    "text",
    [
        "This breaks on empty input, and test_mean does not cover it.",
        "This breaks test_that_is_not_there.",
        report(sh="python3 -c 'assert False'\n"),
        report("def mean(values):\n    assert values\n    return 0\n"),
        report("values = list()\n", "This is wrong."),
    ],
)
def test_what_is_no_reproduction(text):
    assert found_in(text, project_of(PROJECT)) == []


def test_a_shell_block_gives_only_the_name_of_a_test():
    text = report(sh="touch x; pytest tests/test_calc.py::test_mean; touch y\n")
    (test,) = found_in(text, project_of(PYTEST_PROJECT))
    assert test.command == "python3 -m pytest -q --tb=short tests/test_calc.py::test_mean"


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("import calc\nassert 1 == 2\n", "whatever the code does"),
        ("def mean(values):\n    return 0\nassert mean([]) == 0\n", "none of the project's code"),
    ],
)
def test_a_test_that_cannot_depend_on_the_pr_is_not_run(code, why):
    (test,) = found_in(report(code), project := project_of(PROJECT))
    assert why in flaw(test, project)


@pytest.mark.parametrize(
    ("path", "own", "claimed", "conflicts"),
    [
        ("tests/test_x.py", "with pytest.raises(ValueError):\n    calc.mean([])", "assert mean([]) == 0", True),
        ("tests/test_x.py", "self.assertEqual(calc.mean([]), 0.0)", "assert mean([]) == 0", False),
        ("tests/test_x.py", "assert mean(values) == 1", "assert mean(values) == 0", False),
        ("test/x.test.js", "expect(mean([])).toBe(null);", "assert.equal(calc.mean([]), 0);", True),
    ],
)
def test_contradicting_the_prs_own_tests(path, own, claimed, conflicts):
    test = Reproduction(path.replace("x", "claim"), claimed, "", "test")
    assert bool(contradiction(test, project_of({path: own}, [path]))) is conflicts


def result(output):
    return SuiteResult("", int(bool(output)), tests={"t": "failed" if output else "passed"}, output=output)


def test_a_failure_that_does_not_repeat_is_not_verified():
    runs = {HEAD: result("E   AssertionError: no"), HEAD_AGAIN: result(""), BASE: result("")}
    assert try_reproduction(Reproduction("test_x.py", "", "", "test"), "", runs.get).shown == "flaky"


def test_an_echo_of_the_tests_source_is_not_the_expected_failure():
    test = Reproduction("test_x.py", "    check()  # KeyError\n", "", "model", "KeyError")
    runs = {HEAD: result("    check()  # KeyError\nE   OSError: no"), BASE: result("")}
    assert try_reproduction(test, "", runs.get).shown == "unusable"


@pytest.mark.parametrize(
    "path",
    [
        "../test_x.py",
        "/test_x.py",
        "calc.py",
        "new.py",
        "tests/test_calc.py",
        "tests/conftest.py",
        "calc.py/test_x.py",
        "tests/x.sh",
    ],
)
def test_a_model_may_only_add_a_test_file(path):
    assert answer_problem(path, "x", "Error", project_of(PROJECT))
    assert answer_problem("tests/test_new.py", "x", "Error", project_of(PROJECT)) is None


@pytest.mark.parametrize("line", ["E   assert [2] == [1, 2]", "E   Failed: DID NOT RAISE ValueError"])
def test_a_failed_check_is_an_assertion_error_though_pytest_does_not_say_so(line):
    runs = {HEAD: result(line), HEAD_AGAIN: result(line), BASE: result("")}
    test = Reproduction("test_x.py", "", "", "model", "AssertionError")
    assert try_reproduction(test, "", runs.get).shown == "reproduced"


def test_a_test_may_use_the_helpers_of_the_test_file_that_it_was_written_for(tmp_path):
    base = PROJECT | {
        "tests/test_calc.py": "import unittest\nimport calc\n\ndef of_nothing():\n    return calc.mean([])\n"
    }
    assert shown(tmp_path, report("assert of_nothing() == 0\nassert unittest.mock.ANY == 1\n"), base) == "reproduced"


def test_in_new_code_an_error_of_the_tests_own_making_is_no_bug(tmp_path):
    change = {"double.py": "def twice(n):\n    return n * 2\n"}
    assert shown(tmp_path, report("assert twice(int('two')) == 4\n"), change=change) == "unusable"


def test_importing_new_code_is_not_using_it():
    test = Reproduction("test_x.py", "import calc\n\ndef test_it():\n    n = 1\n    assert n == 2\n", "", "model")
    assert "none of the project's code" in flaw(test, project_of(PROJECT))


def test_vitest_is_always_imported_as_a_module():
    base = Source.of_texts((), {"package.json": '{"scripts": {"test": "vitest run"}}'}.get)
    project = open_project(["lib.js"], {}.get, None, ["lib.js"], base)
    (test,) = found_in(report(js="expect(require('./lib').first([])).toBe('');\n"), project)
    assert test.source.startswith('import { expect, test } from "vitest";')


NEW_CODE = {"double.py": "def twice(n):\n    return n * 2\n"}
CRASH = "Traceback (most recent call last):\n  ...\nZeroDivisionError: division by zero\n"
LENIENT = {"calc.py": CALC.replace("a + b", "(a or 0) + b")}


@pytest.mark.parametrize(
    ("words", "code", "change", "expected"),
    [
        ("This crashes.", f">>> mean([])\n{CRASH}", DROPS_GUARD, "reproduced"),
        ("This crashes.", f">>> twice(0)\n{CRASH}", NEW_CODE, "passes"),
        ("This breaks.", f">>> twice(0)\n{CRASH}", NEW_CODE, "passes"),
        ("This should raise.", f">>> twice(0)\n{CRASH}", NEW_CODE, "reproduced"),
        ("This breaks.", ">>> mean([])\nZeroDivisionError: division by zero\n", DROPS_GUARD, "reproduced"),
        ("This returns `9`, which is wrong.", ">>> twice(3)\n9\n", NEW_CODE, "transcript"),
        ("This is wrong.", ">>> add(2, 3)\n-1  # expected 5\n", BREAKS_ADD, "reproduced"),
        ("This is wrong.", ">>> twice(3)\n9  # should be 6\n", NEW_CODE, "passes"),
        ("This is wrong.", ">>> n = add(2, 3)  # expected 5\n>>> n\n5\n", DROPS_GUARD, "passes"),
        ("This crashes.", ">>> twice(3)\n", NEW_CODE, "passes"),
        ("This crashes.", "with self.assertRaises(ZeroDivisionError):\n    mean([])\n", DROPS_GUARD, "transcript"),
        ("This crashes.", "with self.assertRaises(ZeroDivisionError):\n    twice(0)\n", NEW_CODE, "transcript"),
        ("This crashes.", "with self.assertRaises(ValueError):\n    twice(None)\n", NEW_CODE, "reproduced"),
        ("On main this raises, which is better.", "add(None, 1)\n", LENIENT, "transcript"),
        ("In version 1.2 we had a check:", ">>> add(None, 1)\nTypeError: no\n", LENIENT, "transcript"),
        ("This prints 5.", "def test_it():\n    print(add(2, 3))\n", NEW_CODE, "transcript"),
        ("This crashes.", "def test_it():\n    add(2, 3)\n", NEW_CODE, "passes"),
        ("This crashes.", f">>> add(2, 3)\n{CRASH}", NEW_CODE, "transcript"),
        ("This crashes.", "import calc\ncalc.mean([1])\nimport calc\ncalc.mean([])\n", DROPS_GUARD, "reproduced"),
        ("This crashes. Expected: `mean` should cope.", "mean([])\n", NEW_CODE, "passes"),
        ("It should be `five`.", ">>> add(2, 3)\n-1\n", BREAKS_ADD, "transcript"),
    ],
)
def test_code_that_shows_the_bug_is_not_taken_for_the_wish(tmp_path, words, code, change, expected):
    assert shown(tmp_path, report(code, words), change=change) == expected


@pytest.mark.parametrize(
    "text",
    [
        "This breaks on empty input. The test only has `assert calc.mean([1, 3]) == 2`.",
        report("def test_mean():\n    assert calc.mean([1, 3]) == 2\n", "This breaks on [], which this test misses:"),
        report(text="tests/test_calc.py:14: in test_mine\nZeroDivisionError: division by zero\n"),
    ],
)
def test_what_would_pass_with_the_bug_there_is_no_reproduction(text):
    assert found_in(text, project_of(PYTEST_PROJECT)) == []


@pytest.mark.parametrize(
    ("language", "code", "is_sound"),
    [
        ("js", "expect(first([])).toEqual(0);\n", True),
        ("js", "assert.equal(0, first([]));\n", True),
        ("js", "first([]);\nassert.equal(1, 2);\n", False),
        ("js", "first([]);\nexpect(true).toBe(false);\n", False),
        ("python", "try:\n    mean(None)\nexcept TypeError:\n    return\npytest.fail('accepted')\n", True),
    ],
)
def test_which_checks_depend_on_the_code(language, code, is_sound):
    project = project_of(PYTEST_PROJECT | {"lib.js": "function first() {}\n"}, ["lib.js", "calc.py"])
    (test,) = found_in(report(**{language: code}), project)
    assert (flaw(test, project) is None) is is_sound


def test_a_method_keeps_its_fixtures(tmp_path):
    text = report("def test_it(self, tmp_path):\n    assert mean(list(tmp_path.iterdir())) == 0\n")
    assert shown(tmp_path, text, PYTEST_PROJECT) == "reproduced"
