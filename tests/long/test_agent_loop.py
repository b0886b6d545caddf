"""One loop for the backlog and the modes: --emit-task, then --answer until there is no task."""

from support import modes
from support.agent import answer, answer_all, edits, run_next
from support.modes import ADVERSARY_PASSES, buggy_pull, effects
from support.projects import DROPS_GUARD, feature

FINDING = {
    "file": "calc.py",
    "line": 6,
    "severity": "major",
    "category": "correctness",
    "claim": "The average of nothing now raises ZeroDivisionError, and should be 0.",
    "suggested_fix": "",
}
TEST = "import unittest\nimport calc\n\nclass T(unittest.TestCase):\n    def test_empty(self):\n        assert calc.mean([]) == 0\n"
FINDS_IT = {"summary": "It drops a guard.", "findings": [FINDING]}
MENDS_IT = {
    "reproduce": {"path": "tests/test_empty.py", "content": TEST, "expected_failure": "ZeroDivisionError"},
    "fix": edits(("calc.py", "    return sum(", "    if not values:\n        return 0\n    return sum(")),
    "adversarial": ADVERSARY_PASSES,
}


def begin(bench):
    return bench.heartbeat("--drain", "--emit-task")


def test_the_backlog_is_worked_through_and_the_fix_claims_no_second_opinion(bench, github):
    buggy, sound = github.open_pull("Simplify mean", DROPS_GUARD), github.open_pull("Extra", feature("extra"))
    task = answer_all(bench, begin(bench), {}, until="review")
    assert task["pr"] == buggy.number

    refused = answer(bench, task, FINDS_IT | {"findings": [FINDING | {"line": 900}]})
    assert (refused.code, refused["next"]) == (2, task["next"]) and "line 900" in refused["summary"]
    unknown = answer(bench, task, FINDS_IT | {"id": "0123456789abcdef"})
    assert unknown["status"] == "bad-args" and run_next(bench, unknown)["id"] == task["id"]

    done = answer_all(bench, answer(bench, task, FINDS_IT), MENDS_IT)
    assert (done["status"], done["stopped"], done["next"].split()[-1]) == ("ok", "idle", "--today")
    assert "1 request-changes, 1 ready-to-merge" in done["summary"]
    fix = github.pull(3)
    assert "no second opinion" in fix.body and "did not see" not in fix.body
    assert bench.verdict(sound) == "ready-to-merge" and "/pull/3" in bench.verdict_comment(buggy)
    assert not bench.log("model")
    assert (
        [item["pr"] for item in run_next(bench, done)["items"]]
        == [item["pr"] for item in bench.prj("today", "--json")["items"]]
        != []
    )
    assert bench.heartbeat("--status") == bench.prj("status", "--json")
    assert bench.heartbeat("--emit-task").code == bench.heartbeat("--drain", "--emit-task", "--jobs", 2).code == 2


def test_cron_waits_for_an_open_task_and_then_buries_nothing(bench, github):
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    task = answer_all(bench, begin(bench), {"review": FINDS_IT}, until="reproduce")
    other = github.open_pull("Extra", feature("extra"))
    waiting = bench.drain()
    assert waiting["stopped"] == "busy" and "open task on #1" in waiting["summary"]
    assert (bench.verdict(pull), bench.verdict(other)) == (None, "ready-to-merge")

    github.advance(minutes=31)
    bench.drain()
    comment = bench.verdict_comment(pull)
    assert "ZeroDivisionError" in comment and "Unconfirmed" not in comment

    assert begin(bench)["id"] == task["id"]
    answer_all(bench, task, MENDS_IT)
    assert "/pull/3" in bench.verdict_comment(pull)


def test_what_an_agent_said_of_a_comment_outlives_its_leaving(bench, github):
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    first = github.comment(pull, "I wonder about lists with nothing in them.")
    github.comment(pull, "I wonder about the name.")
    second = answer(bench, begin(bench), {"classification": "actionable", "rationale": "It means a crash."})
    assert second["task"] == "triage-comment"
    bench.drain("--retry-now")
    assert bench.verdict(pull) == "please-advise" and (bench.tree / f"prs/1/claims/d{first.id}").is_dir()


def test_stepping_by_hand_ends_in_a_published_verdict(bench):
    pull, _ = buggy_pull(bench)
    bench.run("discover")
    result = bench.run("triage", "--pr", pull.number)
    early = bench.run("decision", "--pr", pull.number)
    assert (early["status"], early["next"]) == ("deferred", result["next"])
    while result["skill"] != "prj-implement-fix":
        result = run_next(bench, result)
    assert bench.run("decision", "--pr", pull.number)["next"] is None
    assert "/pull/2" in bench.verdict_comment(pull)


def test_a_mode_takes_answers_and_still_writes_nothing_without_a_yes(bench):
    pull, _ = buggy_pull(bench, comment="This crashes on an empty list, where it should return 0.")
    shown = answer_all(bench, modes.start(bench, "watch", pull, "--address", "all", "--emit-task"), MENDS_IT)
    assert (shown["status"], effects(bench)) == ("needs-confirmation", 0)
    assert shown["next"].endswith(f"--emit-task --confirm {shown['digest']}")
    done = modes.start(bench, "watch", pull, "--address", "all", "--confirm", shown["digest"])
    assert "Pushed 1 commit" in done["summary"] and "if not values" in modes.head_file(pull, "calc.py")


def test_a_task_after_the_push_does_not_lose_what_was_pushed(bench, github):
    pull, thread = buggy_pull(bench)
    github.comment(pull, "Adding returns the wrong result for negative numbers.")
    untestable = {"path": "", "content": "", "expected_failure": "Too vague."}
    answers = {"reproduce": untestable, "adversarial": ADVERSARY_PASSES}
    flags = ("--address", f"i{thread.comments[0].id}", "--emit-task")
    task = run_next(bench, answer_all(bench, modes.start(bench, "watch", pull, *flags), answers))
    assert (task["task"], task["head_sha"]) == ("reproduce", pull.head_sha)
    done = answer_all(bench, task, answers)
    assert "Pushed 1 commit" in done["summary"] and "outside_the_bound" not in str(done["result"]["blockers"])


def test_a_task_is_the_same_when_asked_again_and_an_outdated_answer_is_said_to_be(bench):
    pull, _ = buggy_pull(bench, comment="nit: a terse name.")
    task = answer_all(bench, modes.start(bench, "feedback", pull, "--emit-task"), {}, until="feedback")
    assert "def mean" in task["prompt"]  # although nothing had been fetched
    bench.github.push(pull, feature("extra"))
    again = answer(bench, task, {"intent": "nitpick", "explanation": "", "readings": [], "contrary_decisions": []})
    assert again["id"] != task["id"] and "was not used" in again["summary"]


def test_a_blocked_resolve_says_so(bench, github):
    pull = github.open_pull("Extra", feature("extra"), draft=True)
    for flags, status in (((), "ok"), (("--emit-task",), "blocked")):
        run = modes.start(bench, "resolve", pull, *flags)
        assert (run.code, run["status"], run["merged"], run["next"]) == (0, status, False, None)
        assert run["summary"].startswith("Not merged") and "draft" in run["summary"]
