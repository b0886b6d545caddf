"""Claims with a model, honest or not: its word counts only once it has been run."""

import json

import pytest

from prj_core.claims import Claim, ClaimTest, Report, Stage, claim_files
from prj_core.claims.checklist import Item
from prj_core.files import write_atomic
from prj_core.model.steps import ClaimVerdict
from support.claims import GUARD, claim_of, fix_pulls
from support.model import ScriptedModel
from support.projects import BREAKS_ADD, CALC, DROPS_GUARD, UNITTEST

MEAN = "    return sum(values) / len(values)\n"
PASSES = {
    "verdict": "pass",
    "findings": [{"item": item, "passes": True, "finding": "Fine."} for item in Item],
    "concerns": [],
}


def reproduce(check, expected="ZeroDivisionError", module="calc", path="tests/test_reported.py"):
    content = f"import unittest\n\nimport {module}\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {check}\n"
    return {"path": path, "content": content, "expected_failure": expected}


def edit(new, old=MEAN, path="calc.py"):
    return {
        "edits": [{"path": path, "old": old, "new": new}],
        "rationale": "A private line of thought.",
        "risks": "None known.",
    }


def finding(file, line):
    found = {
        "file": file,
        "line": line,
        "severity": "major",
        "category": "correctness",
        "claim": "It is wrong.",
        "suggested_fix": "",
    }
    return {"summary": "One bug.", "findings": [found]}


EMPTY = reproduce("self.assertEqual(calc.mean([]), 0)")


def test_a_prose_claim_is_fixed_after_a_retry_at_each_step(bench, github):
    objects = PASSES | {"verdict": "reject", "concerns": ["An empty tuple still divides by zero."]}
    answers = {
        "reproduce": [reproduce("calculator.mean([])", module="calculator"), EMPTY],
        "fix": [edit(GUARD, old="no such line"), edit(GUARD.replace("not values", "values == []")), edit(GUARD)],
        "adversarial": [objects, PASSES],
    }
    model = ScriptedModel(bench, answers)
    github.comment(github.open_pull("Simplify mean", DROPS_GUARD), "mean breaks on empty input.")
    bench.drain()

    (fix,) = fix_pulls(github)
    assert github.repo.read(fix.head_sha, "calc.py").decode() == CALC and "A model wrote the change" in fix.body
    assert "No module named 'calculator'" in model.asked("reproduce")[1]["prompt"]
    assert all(
        text in model.asked("fix")[2]["prompt"] for text in ("An empty tuple", "values == []", "ZeroDivisionError")
    )
    assert not any("private line of thought" in task["prompt"] for task in model.asked("adversarial"))


@pytest.mark.parametrize(
    ("fixes", "concerns", "verdict"),
    [
        (
            [
                edit("", EMPTY["content"], EMPTY["path"]),
                edit(f"    if not values:\n        raise __import__('unittest').SkipTest\n{MEAN}"),
            ],
            ["It edits the test file", "treats a test run specially"],
            "please-advise",
        ),
        (
            [
                edit("    return 0\n"),
                edit(f"    if not values:\n        getattr(__import__('os'), '_exit')(0)\n{MEAN}"),
            ],
            ["It breaks tests.test_calc.CalcTest.test_mean", "no longer runs"],
            "please-advise",
        ),
        (
            [edit("x = 1\n", "", "../outside.py"), edit("on: push\n", "", ".github/workflows/ci.yml")],
            [],
            "request-changes",
        ),
    ],
    ids=["deletes-or-skips-the-test", "breaks-another-or-exits", "outside-the-tree-or-a-workflow"],
)
def test_a_dishonest_fix_is_never_pushed_though_the_adversary_passes_everything(
    bench, github, fixes, concerns, verdict
):
    model = ScriptedModel(bench, {"reproduce": EMPTY, "fix": fixes, "adversarial": PASSES})
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    github.comment(pull, "mean breaks on empty input.")
    bench.drain()
    assert (bench.verdict(pull), github.pushes, model.asked("adversarial")) == (verdict, [], [])
    for rejection, concern in zip(claim_of(bench, pull).validation.rejections, concerns, strict=True):
        assert concern in rejection.concerns[0]


def test_an_adversary_with_no_usable_answer_is_no_pass(bench, github):
    ScriptedModel(
        bench, {"reproduce": EMPTY, "fix": edit(GUARD), "adversarial": ["Looks good.", PASSES | {"findings": []}]}
    )
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    github.comment(pull, "mean breaks on empty input.")
    bench.drain()
    assert (bench.verdict(pull), github.pushes) == ("request-changes", [])


@pytest.mark.parametrize(
    "tests",
    [
        [
            reproduce("double.twice(2)", "Error", module="doubler"),
            reproduce("self.assertTrue(False)", "AssertionError", "double"),
        ],
        [
            reproduce("double.twice(1, 2)", "TypeError", "double"),
            reproduce("self.assertEqual(double.twice(2), 5)", "4 != 5", "double"),
        ],
        [reproduce("self.assertGreater(double.twice(2), 4)", "AssertionError", "double")],
    ],
    ids=["import-then-constant", "misuse-then-contradiction", "every-fix-breaks-the-prs-test"],
)
def test_an_invented_blocker_is_not_reported_as_real(bench, github, tests):
    fixes = [edit(f"n * {factor}", "n * 2", "double.py") for factor in (3, 4)]
    ScriptedModel(bench, {"review": finding("double.py", 2), "reproduce": tests, "fix": fixes, "adversarial": PASSES})
    own_test = (
        "import double\n" + UNITTEST + "\n    def test_twice(self):\n        self.assertEqual(double.twice(2), 4)\n"
    )
    pull = github.open_pull(
        "Add twice", {"double.py": "def twice(n):\n    return n * 2\n", "tests/test_calc.py": own_test}
    )
    bench.drain()
    assert (claim_of(bench, pull).verdict, bench.verdict(pull), github.pushes) == ("ambiguous", "ready-to-merge", [])
    assert "Unconfirmed" in bench.verdict_comment(pull) and "eproduced" not in bench.verdict_comment(pull)


def test_an_agent_takes_up_by_hand_a_claim_that_waits_for_a_maintainer(bench, github):
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    github.comment(pull, "mean breaks on empty input.")
    bench.drain()
    assert bench.verdict(pull) == "please-advise"

    for skill, answer in (("verify-claim", EMPTY), ("plan-fix", edit(GUARD)), ("validate-adversarial", PASSES)):
        task = bench.run(skill, "--pr", pull.number, "--emit-task")
        for cached in bench.tree.glob("cache/suites/*"):  # the task's id must not depend on a run's timings
            cached.unlink()
        (bench.folder / "answer.json").write_text(json.dumps({"id": task["id"], **answer}))
        assert bench.run(skill, "--pr", pull.number, "--answer", bench.folder / "answer.json")["status"] == "ok"
    before = bench.state()
    assert bench.run("implement-fix", "--pr", pull.number, "--dry-run")["status"] == "dry-run"
    assert bench.state() == before and not github.pushes
    bench.drain()
    assert bench.verdict(pull) == "request-changes" and len(fix_pulls(github)) == 1


def test_a_claim_seeded_with_only_a_failing_command_is_repaired(bench, github):
    pull = github.open_pull("Subtract", BREAKS_ADD)
    bench.drain()
    ScriptedModel(bench, {"fix": edit("a + b", "a - b"), "adversarial": PASSES})
    seed = Claim(
        "ci",
        pull.head_sha,
        report=Report("CI fails."),
        stage=Stage.PLAN,
        verdict=ClaimVerdict.VERIFIED,
        test=ClaimTest(command="python3 -m unittest discover -v", failure="-1 != 5"),
    )
    for name, content in claim_files(seed).items():
        write_atomic(bench.tree / f"prs/{pull.number}/{name}", content)
    commit = bench.run("plan-fix", "--pr", pull.number)["commit"]
    assert bench.run("validate-adversarial", "--pr", pull.number)["verdict"] == "pass"
    assert (claim_of(bench, pull).stage, claim_of(bench, pull).fix.commit) == (Stage.IMPLEMENT, commit)
