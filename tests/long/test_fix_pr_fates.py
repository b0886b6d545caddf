"""What can become of `prj feedback`'s fix PR, and how a model's commits are known again after it."""

import shutil

from support import claims, modes
from support.model import ScriptedModel
from support.modes import after_a_wait, before_request, clock_seconds, effects, head_file
from support.projects import CALC, DOCS_ONLY, feature
from support.standin.api import Fault, dropped

TYPO = "```suggestion\nThe guide.\n```"
ADD_IS_WRONG = "This returns the wrong result.\n\n```python\nimport calc\nassert calc.add(2, 2) == 4\n```\n"
NO_TESTS_OF_ADD = {"README.md": "# calc\n", "calc.py": CALC, "tests/__init__.py": ""} | {
    "tests/test_calc.py": "import unittest\n\nclass CalcTest(unittest.TestCase):\n    def test_it(self): import calc\n"
}
MODEL = {"fix": modes.MENDS_ADD, "adversarial": modes.ADVERSARY_PASSES} | {
    "feedback": {"intent": "concern", "explanation": "It subtracts.", "readings": [], "contrary_decisions": []}
}


def fix(bench, pull):
    return modes.confirmed(bench, "feedback", pull, "--fix")


def again(bench, pull, run):
    return modes.start(bench, "feedback", pull, "--fix", "--confirm", run["digest"])


def typo_pull(github):
    pull = github.open_pull("Explain", {"guide.md": "Teh guide.\n"})
    return pull, github.inline(pull, "guide.md", 1, TYPO)


def with_the_fix_pr(bench, act):
    github, number = bench.github, len(bench.github.pulls) + 1
    before_request(bench, lambda: act(github.pull(number)), lambda _: len(github.pulls) == number)


def merge_requests(bench):
    return [call for call in bench.api.writes if call.method == "PUT" or "enqueue" in call.body.get("query", "")]


def assert_answered(run, pull, thread):
    assert (run["result"]["status"], len(thread.comments)) == ("DONE", 2), run["result"]["summary"]
    assert run["result"]["fix"]["merge_sha"] == pull.head_sha and pull.head_sha in thread.comments[1].body


def assert_second_question(bench, pull, words):
    run = modes.confirmed(bench, "resolve", pull)
    assert (run["status"], pull.state) == ("needs-confirmation", "OPEN"), run["result"]
    assert "a model wrote" in run["preview"] and words in run["preview"]
    return run


def test_a_fix_pr_in_a_merge_queue_is_merged_only_when_the_queue_says_so(bench, github):
    pull, thread = typo_pull(github)
    github.rules[pull.head_ref] = [{"type": "merge_queue", "parameters": {}}]
    after_a_wait(bench, lambda: setattr(github.pull(2), "queued", False))
    run = fix(bench, pull)
    assert "merge queue has dropped" in run["result"]["summary"] and len(thread.comments) == 1
    assert sum(clock_seconds(bench)) < 300

    fix_pr = github.pull(2)
    fix_pr.queued = True  # by hand
    after_a_wait(bench, lambda: github.merge(fix_pr))
    assert_answered(again(bench, pull, run), pull, thread)
    assert len(merge_requests(bench)) == 1


def test_a_fix_pr_of_unknown_mergeability_is_waited_for(bench, github):
    pull, thread = typo_pull(github)

    def be_unknown(fix_pr):
        fix_pr.mergeable = "UNKNOWN"
        after_a_wait(bench, lambda: github.advance(minutes=30))

    with_the_fix_pr(bench, be_unknown)
    run = fix(bench, pull)
    assert "has not yet worked out" in run["result"]["summary"]
    assert (merge_requests(bench), len(thread.comments)) == ([], 1)

    after_a_wait(bench, lambda: setattr(github.pull(2), "mergeable", None))
    assert_answered(again(bench, pull, run), pull, thread)


def test_a_fix_pr_that_someone_else_merges_first_is_answered_for_in_the_same_run(bench, github):
    for is_time in (
        lambda call, number: f"(number: {number})" in call.body.get("query", ""),
        lambda call, _: call.method == "PUT",
    ):
        pull, thread = typo_pull(github)
        number = pull.number + 1
        before_request(
            bench,
            lambda number=number: github.merge(github.pull(number), "squash"),
            lambda call, is_time=is_time, number=number: is_time(call, number),
        )
        assert_answered(fix(bench, pull), pull, thread)


def test_a_fix_pr_that_someone_merges_over_a_finding_ends_with_concerns(bench, github):
    pull, thread = typo_pull(github)
    with_the_fix_pr(bench, lambda fix_pr: github.inline(fix_pr, "guide.md", 1, "Please reword it."))
    run = fix(bench, pull)
    github.merge(github.pull(2), "squash")
    result = again(bench, pull, run)["result"]
    assert (result["status"], result["replies"]["posted"]) == ("DONE_WITH_CONCERNS", 1)

    # The merge has outdated the thread, which is still ours to close.
    assert modes.confirmed(bench, "resolve", pull)["result"]["status"] == "merged"
    assert thread.resolved and len(thread.comments) == 2


def test_a_fix_pr_that_someone_else_changes_and_merges_leads_to_a_new_plan(bench, github):
    pull, thread = typo_pull(github)

    def change_and_merge(fix_pr):
        github.push(fix_pr, {"guide.md": "A guide.\n"})
        github.merge(fix_pr)

    with_the_fix_pr(bench, change_and_merge)
    run = fix(bench, pull)
    assert "Someone else has pushed" in run["result"]["summary"]
    before, afresh = effects(bench), again(bench, pull, run)
    assert (afresh["status"], effects(bench), len(thread.comments)) == ("needs-confirmation", before, 1)


def test_a_yes_does_not_outlive_a_retargeting(bench, github):
    github.commit({"release.md": "One.\n"}, "release", parent=github.repo.tip("main"))
    pull, thread = typo_pull(github)
    with_the_fix_pr(bench, lambda fix_pr: setattr(pull, "base_ref", "release"))
    run = fix(bench, pull)
    assert "retargeted" in run["reason"] and github.pull(2).state == "OPEN"

    afresh = again(bench, pull, run)
    assert (afresh["status"], github.pull(2).state, len(thread.comments)) == ("needs-confirmation", "OPEN", 1)
    assert_answered(again(bench, pull, afresh), pull, thread)
    assert len(github.pulls) == 2


def test_a_round_repairs_the_fix_prs_ci_and_resolve_asks_about_that_commit_though_it_was_squashed(bench, github):
    github.merge_methods = {"squash"}
    pull = github.open_pull("Tidy", {"calc.py": CALC.replace("a + b", "a - b") + "# Teh end.\n"})
    thread = github.inline(pull, "calc.py", 13, "typo\n```suggestion\n# The end.\n```")
    advisory = {"classification": "advisory", "rationale": "A typo."}
    ScriptedModel(bench, MODEL | {"triage-comment": advisory})

    def ci_fails(fix_pr):
        bench.may_push_to.add(fix_pr.head_ref)
        github.check(fix_pr, "tests", "FAILURE", output="FAIL: test_add")
        first = fix_pr.head_sha

        def ci_starts_late():
            assert fix_pr.head_sha != first and fix_pr.draft
            github.check(fix_pr, "tests", "SUCCESS")

        after_a_wait(bench, ci_starts_late)

    with_the_fix_pr(bench, ci_fails)
    run = fix(bench, pull)
    assert_answered(run, pull, thread)
    assert run["result"]["fix"]["review_rounds"] == 2 and head_file(pull, "calc.py") == CALC + "# The end.\n"
    assert github.pull(2).checks[github.pull(2).head_sha][0].conclusion == "SUCCESS"

    asked = assert_second_question(bench, pull, "+    return a + b")
    assert modes.start(bench, "resolve", pull, "--confirm", asked["digest"])["result"]["status"] == "merged"


def bug_for_a_model(make_bench):
    bench = make_bench(project=NO_TESTS_OF_ADD)
    github = bench.github
    pull = github.open_pull("Subtract", {"calc.py": CALC.replace("a + b", "a - b")} | feature("extra"))
    thread = github.inline(pull, "calc.py", 2, ADD_IS_WRONG)
    ScriptedModel(bench, MODEL)
    return bench, pull, thread


def test_a_models_fix_is_asked_about_whoever_merged_it_and_until_it_is_gone(make_bench):
    bench, pull, thread = bug_for_a_model(make_bench)
    github = bench.github
    with_the_fix_pr(bench, lambda fix_pr: github.check(fix_pr, "lint", "FAILURE", output="too long"))
    assert fix(bench, pull)["result"]["status"] == "BLOCKED"
    github.merge(github.pull(2), "squash")
    thread.resolved = True
    assert_second_question(bench, pull, "+    return a + b")

    github.push(pull, {"calc.py": CALC.replace("a + b", "b + a")}, force=True)
    assert "a model wrote" not in modes.confirmed(bench, "resolve", pull, "--gate-only").get("preview", "")
    assert pull.state == "MERGED"


def test_a_models_fix_that_a_heartbeat_offered_is_asked_about_even_without_the_mirror(make_bench):
    bench, pull, thread = bug_for_a_model(make_bench)
    github = bench.github
    bench.drain()
    github.merge(*claims.fixes_for(github, pull), "squash")
    thread.resolved = True
    assert_second_question(bench, pull, "+    return a + b")

    shutil.rmtree(bench.tree / "mirror.git")
    assert_second_question(bench, pull, "no longer in the mirror")


def test_a_fix_pr_that_opens_in_a_fork_as_the_connection_drops_is_found_again(bench, github):
    github.open_pull("Earlier", DOCS_ONLY)  # so that the fork has no PR of the same number
    pull = github.open_pull("Explain", {"guide.md": "Teh guide.\n"}, fork=True)
    thread = github.inline(pull, "guide.md", 1, TYPO)
    bench.api.faults.append(Fault(lambda call: call.is_write, dropped, lands=True))
    assert_answered(fix(bench, pull), pull, thread)
    assert len(github.pulls) == 3
