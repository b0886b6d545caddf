"""With a backlog and a slow suite, each PR gets only its selected tests, and the whole suite is run on many at once."""

from collections import Counter

import pytest

from support.backlogs import PARTS, batching, checks, edit, modules, run_counts
from support.shop import findings

pytestmark = pytest.mark.usefixtures(batching.__name__)
READY, NOT_READY = "ready-to-merge", "request-changes"


def how_tested(bench, pull):
    tests = bench.artifact(pull, "review.md")["tests"]
    return bench.verdict(pull), tests["selected"], tests["batch"]


def test_a_backlog_shares_one_run_and_a_failing_pr_hears_first(make_bench):
    project = modules() | {"tests/test_p4.py": checks("p4", "p4.value() and p4.value.__doc__ is None")}
    bench = make_bench(project=project, batch_seconds=0)
    changes = [
        edit(project, "p0.py", "return 1", "return 2 - 1"),
        {"extra.py": "def value():\n    return 1\n", "tests/test_extra.py": checks("extra")},
        {"README.md": "# More\n"},
        edit(project, "p1.py", "return 1", "return 2"),
        edit(project, "p2.py", "def", "LIMIT = 1\n\n\ndef"),
        edit(project, "p4.py", "    return", "    'Words.'\n    return"),
    ]
    pulls = [bench.github.open_pull(f"Change {index}", files) for index, files in enumerate(changes)]
    bench.drain()
    assert [how_tested(bench, pull) for pull in pulls] == [
        (READY, 1, 3),
        (READY, 2, 3),
        (READY, 1, 3),
        (NOT_READY, 1, 0),
        (READY, 0, 0),  # it runs on import
        (NOT_READY, 1, 0),
    ]
    assert findings(bench, pulls[3]) == [("test-failure", "blocker")]
    assert bench.artifact(pulls[3], "review.md")["tests"]["passed"] == 0
    assert [each["pr"] for each in bench.log("action") if each["skill"] == "prj-decision"] == [4, 6, 1, 2, 3, 5]
    # The base, the PR that runs on import, the batch, and all the ready PRs together.
    assert run_counts(bench) >= Counter(mapping=PARTS) and run_counts(bench)["full"] == 4
