"""A backlog with one item of each kind that `prj do` carries out."""

from types import SimpleNamespace

from prj_core.model.pulls import marker_key

from .modes import buggy_pull
from .projects import guide


def with_its_test(name, code, check):
    test = f"import unittest\n\nimport {name}\n\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n        assert {check}\n"
    return {f"{name}.py": code, f"tests/test_{name}.py": test}


def days_list(bench):
    github, double = (
        bench.github,
        with_its_test("double", "def double(n):\n    return n * 2\n", "double.double(3) == 6"),
    )
    pulls = SimpleNamespace(
        winner=github.open_pull("Add double", double),
        loser=github.open_pull("Double a number", double, author="second", fork=True),
        unwanted=guide(github, "jokes"),
        buggy=buggy_pull(bench)[0],
    )
    github.comment(pulls.unwanted, "/prj reject Jokes belong in the wiki.")
    return pulls


def closing_comments(bench, pull):
    return [each.body for each in bench.our_comments(pull) if marker_key(each.body).startswith("closing")]


def merges_and_closings(bench):
    """The requests, by PR number, whether or not they had an effect."""
    calls = (call for call in bench.api.writes if "/pulls/" in call.path and call.method in ("PUT", "PATCH"))
    return [int(call.path.split("/")[4]) for call in calls]
