"""Output in the shape that each runner prints. tests/long/test_real_runners.py runs those that we install."""

import pytest

from prj_core.model.results import WHOLE_SUITE, SuiteResult
from prj_core.policy.comparison import compare
from prj_core.sandbox.process import Completed
from prj_core.testing.reports import join_steps, read_run

JEST = """\
PASS test/b.test.js
FAIL test/a.test.js (5.1 s)
  ● calc a › means

    boom

FAIL test/c.test.js
  ● Test suite failed to run

    SyntaxError: x

Test Suites: 2 failed, 1 passed, 3 total
"""
BUN = """\
bun test v1.5.0 (9749a871a)

test/a.test.js:
printed.js:
error: boom
      at <anonymous> (test/a.test.js:3:60)
(fail) calc > works [35.70ms]
(skip) later

test/b.test.js:

# Unhandled error between tests
-------------------------------
error: Unexpected end of file
-------------------------------

test/c.test.ts:
(pass) calc > works

2 tests failed:
(fail) test/b.test.js
(fail) calc > works [35.70ms]
"""
JEST_VERBOSE = """\
FAIL test/a.test.js
  calc a
    ✓ adds (2 ms)
    ✕ means (1 ms)
    ○ skipped later

  ● calc a › means

    boom

PASS test/b.test.js
  ✓ means (1 ms)

Test Suites: 1 failed, 1 passed, 2 total
"""
VITEST_END = """
 FAIL  test/a.test.js > calc > means
Error: boom

 Test Files  1 failed | 1 passed (2)
"""
VITEST = " ✓ test/b.test.js (3 tests | 1 skipped) 4ms\n ❯ test/a.test.js (2 tests | 1 failed) 7ms\n     ✓ adds 2ms\n     × means 3ms\n"
VITEST_VERBOSE = (
    " ✓ test/a.test.js > calc > adds 2ms\n × test/a.test.js > calc > means 3ms\n   → boom\n ↓ test/a.test.js > later\n"
)
MOCHA = """\
  calc a
    ✔ adds (51ms)
a line that a test printed
    1) means
  calc b
    ✔ means

  2 passing (9ms)
  1 failing

  1) calc a
       means:
     Error: boom
"""
NODE_SPEC = "▶ calc\n  ✔ adds (0.5ms)\n  ✖ means (1.2ms)\n✖ calc (3.1ms)\n✔ alone (0.1ms)\nℹ tests 3\n\n✖ failing tests:\n\n✖ means (1.2ms)\n"


def read(output, code=1, stopped=""):
    return read_run("test", Completed(code, output, 0, stopped))


@pytest.mark.parametrize(
    ("output", "passed", "failures"),
    [
        (JEST, ["test/b.test.js"], {"test/a.test.js > calc a > means": "boom", "test/c.test.js": "SyntaxError: x"}),
        (
            JEST_VERBOSE,
            ["test/a.test.js > calc a > adds", "test/b.test.js > means"],
            {"test/a.test.js > calc a > means": "boom"},
        ),
        (VITEST + VITEST_END, ["test/b.test.js"], {"test/a.test.js > calc > means": "Error: boom"}),
        (
            VITEST_VERBOSE + VITEST_END,
            ["test/a.test.js > calc > adds"],
            {"test/a.test.js > calc > means": "Error: boom"},
        ),
        (MOCHA, ["calc a > adds", "calc b > means"], {"calc a > means": "Error: boom"}),
        (NODE_SPEC, ["calc > adds", "alone"], {"calc > means": None}),
        ("(pass) calc > adds [0.10ms]\n(fail) calc > means [1.00ms]\n", ["calc > adds"], {"calc > means": None}),
        (
            BUN,
            ["test/c.test.ts > calc > works"],
            {"test/a.test.js > calc > works": "boom", "test/b.test.js": "Unexpected end of file"},
        ),
    ],
    ids=["jest", "jest-verbose", "vitest", "vitest-verbose", "mocha", "node-spec", "ticks", "bun"],
)
def test_javascript_reporters(output, passed, failures):
    result = read(output)
    assert (result.passed, {name: result.messages.get(name) for name in result.failed}) == (passed, failures)


def test_the_exit_code_has_the_last_word():
    assert read("✓ adds\n", 139).failed == [WHOLE_SUITE]
    assert read("✓ adds\n", 0, "timeout").messages[WHOLE_SUITE] == "it was stopped at its limit on time"
    assert read("all good\n", 0).passed == [WHOLE_SUITE]
    assert read("Ran 0 tests in 0.0s\n", 0).tests == {}


def test_a_name_holds_no_control_character():
    assert read("✖ a\0b\r\n").failed == ["ab"]


def test_comparison_is_test_by_test():
    def run(**tests):
        return SuiteResult("test", 1, tests=tests)

    before = run(broken="passed", flaky="passed", red="failed", lost="passed", muted="passed")
    after = run(broken="failed", flaky="failed", red="failed", muted="skipped", gained="passed")
    comparison = compare(before, after, run(**after.tests | {"flaky": "passed"}))

    assert vars(comparison) == {
        "broken": ("broken",),
        "flaky": ("flaky",),
        "already_failing": ("red",),
        "lost": ("lost", "muted"),
        "gained": ("gained",),
    }


def test_a_case_whose_parameter_holds_the_time_is_not_lost():
    before = SuiteResult("", tests=dict.fromkeys(["t[09:00]", "t[a]", "u[09:00]"], "passed"))
    assert compare(before, SuiteResult("", tests=dict.fromkeys(["t[09:01]", "t[a]"], "passed"))).lost == ("u[09:00]",)


def test_a_silent_step_beside_a_red_one_is_no_pass():
    steps = [read_run("mocha", Completed(1, "crashed", 1)), read_run("size", Completed(0, "fine", 1))]
    assert join_steps("npm test", steps).tests == {"(step) mocha": "failed"}
