"""Random projects with every kind of awkward test, and random PRs whose truth is known.

PRJ_TEST_PROJECTS=N runs N seeds from PRJ_TEST_FIRST_SEED, each with two harmless and two breaking PRs. -rP prints each result.
"""

import os
import random
from textwrap import indent

import pytest

KINDS = (
    "green",
    "green",
    "green",
    "red",
    "flaky",
    "shared-flaky",
    "skipped",
    "skipped-majority",
    "unloadable",
    "table",
    "second-suite",
)
CANNOT_VOUCH = ("red", "skipped", "skipped-majority", "unloadable", "table", "second-suite")
FLAKE_RATE = 1 / 3
pytestmark = pytest.mark.every_rerun
FIRST_SEED = int(os.environ.get("PRJ_TEST_FIRST_SEED", 0))
ROWS = "[(1, 1), (2, 3)]"  # the second is red
FLAKY = """\
import pathlib


def connect():
    dice = pathlib.Path({dice!r})
    throws = dice.read_text()
    dice.write_text(throws[1:])
    assert throws[0] == "p"
"""
# A runner of the project's own, which names no test and never exits with an error.
SWALLOWS = """\
import contextlib, glob, runpy

for path in glob.glob("tests/test_*.py"):
    with contextlib.suppress(Exception):
        for name, test in runpy.run_path(path).items():
            if name.startswith("test_"):
                test()
"""


def module(index, result=None):
    return f"def value():\n    return {index if result is None else result}\n"


def checks(index, kind, style):
    """A flaky test throws dice that outlive the run, so that each run of it takes the next throw."""
    head = {"unloadable": "import not_installed\n"}.get(
        kind, ""
    ) + f"import unittest\n\nimport flaky\nimport part{index}\n\n"
    body = f"assert part{index}.value() == {index}\n"
    body += {"red": "assert 'known' == 'bug'\n", "flaky": "flaky.connect()\n"}.get(kind, "")
    names = ["test_value", *(f"test_more{n}" for n in range({"skipped-majority": 20, "shared-flaky": 1}.get(kind, 0)))]
    mark = "@unittest.skip('no database')\n" if kind.startswith("skipped") else ""
    if kind == "shared-flaky":
        head += "\ndef setUpModule():\n    flaky.connect()\n\n"
    if kind == "table" and style == "pytest":
        table = f"@__import__('pytest').mark.parametrize('row', {ROWS})\n"
        return f"{head}\n{table}def test_value(row):\n" + indent(body + "assert row[0] == row[1]\n", "    ")
    own = "self" if style == "unittest" else ""
    tests = "\n".join(f"{mark}def {name}({own}):\n{indent(body, '    ')}" for name in names)
    return f"{head}\nclass Part{index}(unittest.TestCase):\n{indent(tests, '    ')}" if own else f"{head}\n{tests}"


def places(index, kind):
    folder = f"service{index}/" if kind == "second-suite" else ""
    return f"{folder}part{index}.py", f"{folder}tests/test_part{index}.py"


def harmless(rng, index, kind, project):
    source, test = places(index, kind)
    if ROWS in project[test] and rng.random() < 0.7:
        return {test: project[test].replace(ROWS, f"[(0, 0), {ROWS[1:]}")}
    return rng.choice(
        [
            {source: module(index, f"{index} + 0")},
            {source: "# A remark.\n\n" + project[source]},
            {test: project[test].replace("test_value", "test_renamed")},
            {test: None, test.replace("test_part", "test_moved"): project[test]},
            {"README.md": "# More words\n"},
            {"extra.py": module(99)},
        ]
    )


def breaking(rng, index, kind, project):
    source, test = places(index, kind)
    wrong = {source: module(index, -1)}
    body = f"assert part{index}.value()"
    return rng.choice(
        [
            wrong,
            {source: module(index, "1 / 0")},
            {source: "import nowhere\n" + project[source]},
            {source: project[source].replace("value", "worth")},
            {source: "import os\n\nos._exit(0)\n"},
            wrong | {test: project[test].replace("test_value", "test_renamed")},
            wrong | {test: project[test].replace(body, f"unittest.case.TestCase().skipTest('later'); {body}")},
        ]
    )


def make_project(rng, dice):
    kinds, style = (
        ["green", *rng.choices(KINDS, k=4)],
        rng.choice(["pytest", "pytest", "unittest", "unittest", "script"]),
    )
    dice.write_text("".join("f" if rng.random() < FLAKE_RATE else "p" for _ in range(5000)))
    project = {"README.md": "# Words\n", "tests/__init__.py": "", "flaky.py": FLAKY.format(dice=str(dice))}
    project |= {"pytest": {"pytest.ini": "[pytest]\ntestpaths = tests\n"}, "script": {"check.py": SWALLOWS}}.get(
        style, {}
    )
    for index, kind in enumerate(kinds):
        source, test = places(index, kind)
        project |= {source: module(index), test: checks(index, kind, style)}
        project |= {f"service{index}/pyproject.toml": ""} if kind == "second-suite" else {}
    runner = {
        "pytest": "python3 -m pytest",
        "unittest": "python3 -m unittest discover -v",
        "script": "python3 check.py",
    }[style]
    return project, kinds, style, runner + rng.choice(["", "", " || true", " | cat"])


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + int(os.environ.get("PRJ_TEST_PROJECTS", 3))))
def test_what_breaks_a_test_is_never_ready_and_what_is_harmless_is_never_blamed(make_bench, tmp_path, seed):
    rng = random.Random(seed)
    project, kinds, style, runner = make_project(rng, tmp_path / "dice")
    bench = make_bench(project=project, sandbox="env", test_runner=runner)
    can_vouch = style != "script" and not any(kind in CANNOT_VOUCH or "flaky" in kind for kind in kinds)
    for make in (harmless, breaking) * 2:
        index = rng.randrange(len(kinds))
        files = make(rng, index, kinds[index], project)
        pull = bench.github.open_pull("Change a part", files)
        bench.drain()
        review, verdict = bench.artifact(pull, "review.md"), bench.verdict(pull)
        story = (runner, kinds, files, review)
        print("COUNT", make.__name__, style, kinds[index], review.get("tests_status"), verdict)
        if make is breaking:
            assert verdict != "ready-to-merge", story
        else:
            assert not [each for each in review["findings"] if each["severity"] == "blocker"], story
            assert verdict == "ready-to-merge" or not can_vouch, story
        bench.github.close(pull)
