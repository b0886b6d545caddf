"""A project of independent modules, each with a test file, for backlogs that are tested in batches."""

from collections import Counter

import pytest

PARTS = 6


@pytest.fixture
def batching(monkeypatch):
    """However busy the machine, a batch waits for every PR, and every test file counts as equally slow."""
    from prj_core.policy.selection import Slice

    monkeypatch.setattr("prj_review.batch_wait._LEAST_WAIT_SECONDS", 3600)
    monkeypatch.setattr("prj_core.testing.mapping.Slice", lambda parts, tests, seconds: Slice(parts, tests, 1))


def checks(name, condition=None, head=""):
    condition = condition or f"{name}.value() == 1"
    body = f"class Test(unittest.TestCase):\n    def test_it(self):\n        assert {condition}\n"
    return f"import unittest\n\nimport {name}\n{head}\n\n{body}"


def modules(count=PARTS):
    project = {"README.md": "# Words\n", "tests/__init__.py": ""}
    for name in (f"p{index}" for index in range(count)):
        project |= {f"{name}.py": "def value():\n    return 1\n", f"tests/test_{name}.py": checks(name)}
    return project


def edit(project, path, old, new):
    assert old in project[path]
    return {path: project[path].replace(old, new, 1)}


def run_counts(bench):
    return Counter(each["scope"] for each in bench.log("suite"))
