"""GitHub Actions colours its logs, and gh's releases differ in what they do with that."""

import pytest

from prj_core.config import load_config
from prj_core.github.client import GitHub
from prj_core.github.lookups import check_output
from prj_core.model.pulls import Check, CheckState
from prj_core.workspace import Workspace
from support import tools
from support.in_process import environment
from support.projects import feature

LOGS = {
    "\x1b[31mFAILED\x1b[0m tests/test_calc.py::\x1b[1mtest_add\x1b[0m": "FAILED tests/test_calc.py::test_add",
    "collected\n" * 9000 + "\x1b[2K\x1b[1Gnot ok 3 - mean": "not ok 3 - mean",
    "\x1b]0;a title\x07--- FAIL: TestMean": "--- FAIL: TestMean",
    "no colours here": "no colours here",
}


@pytest.mark.parametrize("find_gh", [lambda: tools.need("gh"), tools.newest_gh], ids=["the machine's", "the newest"])
def test_a_log_is_read_to_its_end_without_its_escape_sequences(make_bench, find_gh):
    bench = make_bench(gh=find_gh())
    pull = bench.github.open_pull("Add a feature", feature("one"))
    with environment(bench.env):
        client = GitHub(load_config(bench.root)[0], Workspace.at(bench.root))
        for log, last_line in LOGS.items():
            run = bench.github.check(pull, "tests", "FAILURE", output=log)
            printed = check_output(client, Check("tests", CheckState.FAILED, run_id=run.id))
            assert printed.strip().endswith(last_line) and "\x1b" not in printed
