"""`prj resolve`: the gate, its waits, the three repairs, and every way in which it stops."""

import json
import shutil

import pytest

from support import modes, tools
from support.model import ScriptedModel
from support.modes import CRASH, before_request, buggy_pull, clock_seconds, effects, head_file, preview, require_checks
from support.projects import BREAKS_ADD, CALC, DOCS_ONLY, feature
from support.standin.api import Answer, Fault, bad_gateway

MODEL_MENDS_ADD = {"fix": modes.MENDS_ADD, "adversarial": modes.ADVERSARY_PASSES}


def resolve(bench, pull, *flags):
    return modes.start(bench, "resolve", pull, *flags)


def confirmed(bench, pull, *flags):
    return modes.confirmed(bench, "resolve", pull, *flags)


def ending(bench, run):
    stored = json.loads((bench.root / "var/pr_resolver/result.json").read_text())
    assert stored == run["result"]
    assert (bench.root / "artifacts/publish_result.json").exists() == (stored["status"] == "merged")
    return stored["status"], stored["mergeAutomationDisposition"], stored["reason"]


def merges(bench):
    return [call.body for call in bench.api.writes if call.path.endswith("/merge")]


def ours(bench, title, files, **options):
    pull = bench.github.open_pull(title, files, **options)
    bench.may_push_to.add(pull.head_ref)
    return pull


def is_merge(call):
    return call.path.endswith("/merge")


@pytest.fixture
def pull(bench):
    return ours(bench, "Explain", DOCS_ONLY)


def test_it_merges_the_exact_head_after_a_yes_to_the_method_and_bounds(bench, github, pull):
    assert ending(bench, resolve(bench, pull, "--classify-only")) == ("ready", "manual_review", "ready")
    digest = preview(bench, "resolve", pull, "--merge-method", "squash")
    for other in (["--merge-method", "rebase"], ["--merge-method", "squash", "--max-iterations", 9]):
        assert resolve(bench, pull, *other, "--confirm", digest)["status"] == "needs-confirmation"
    assert resolve(bench, pull, "--merge-method", "squash", "--confirm", digest, "--dry-run")["status"] == "dry-run"
    assert effects(bench) == 0

    run = resolve(bench, pull, "--merge-method", "squash", "--confirm", digest, "--strict-exit-codes")
    assert (ending(bench, run), run.code) == (("merged", "merged", "merged"), 0)
    assert merges(bench) == [{"sha": pull.head_sha, "merge_method": "squash"}]
    assert json.loads((bench.root / "artifacts/publish_result.json").read_text())["merge_commit"] == pull.merge_commit
    assert ending(bench, resolve(bench, pull))[:2] == ("merged", "already_merged") and effects(bench) == 1
    assert "merged" in bench.prj("resolve", pull.number).stdout


def test_what_needs_a_person_stops_it_without_a_question(bench, github):
    draft, closed, hidden, refused, fine = (github.open_pull(name, {f"{name}.md": "x\n"}) for name in "abcde")
    draft.draft, hidden.merge_state = True, "BLOCKED"
    github.close(closed)
    github.review(refused, "CHANGES_REQUESTED")
    github.merge_methods = {"squash"}
    reasons = ("draft", "pr_not_open", "merge_blocked", "changes_requested", "merge_method_not_allowed")
    for pull, reason in zip((draft, closed, hidden, refused, fine), reasons, strict=True):
        run = resolve(bench, pull, "--merge-method", "merge", "--strict-exit-codes")
        assert (ending(bench, run), run.code) == (("blocked", "manual_review", reason), 3)
    assert resolve(bench, draft).code == 0 and effects(bench) == 0

    bench.api.faults.append(Fault(lambda call: True, lambda: Answer(401, {"message": "Bad credentials"})))
    logged_out = resolve(bench, fine)
    assert (ending(bench, logged_out)[:2], logged_out.code) == (("failed", "failed"), 2)


def test_a_maintainers_do_not_merge_outlives_a_push_and_ends_with_their_approval(bench, github, pull):
    github.comment(pull, "Do not merge until the release is out.", days_ago=1)
    github.comment(pull, "Do not merge, I dislike it.", author="passer-by")
    github.push(pull, {"guide.md": "x\n"})
    assert [each["owner"] for each in resolve(bench, pull, "--classify-only")["result"]["blockers"]] == ["maintainer"]
    github.review(pull, "APPROVED")
    assert resolve(bench, pull, "--classify-only")["result"]["status"] == "ready"


def test_an_admins_token_reads_classic_protection_whole(bench, github, pull):
    github.is_admin = True
    github.protection["main"] = {"required_linear_history": {"enabled": True}}
    assert resolve(bench, pull)["plan"]["merge_method"] == "squash"


def test_running_ci_is_awaited_a_minute_at_least_and_five_times_at_least(bench, github, pull):
    check = github.check(pull, "tests", None)
    assert resolve(bench, pull, "--gate-only")["result"]["next_step"] == "wait"
    run = confirmed(bench, pull, "--finalize-max-retries", 1, "--finalize-backoff-seconds", 20, "--strict-exit-codes")
    assert (ending(bench, run), run.code) == (("attempts_exhausted", "manual_review", "ci_running"), 4)
    assert clock_seconds(bench) == [60, 60, 80, 120] and len(run["result"]["attempts"]) == 5
    assert ending(bench, confirmed(bench, pull, "--finalize-max-elapsed-seconds", 100))[2] == "timeout"
    assert effects(bench) == 0

    waits = len(clock_seconds(bench))
    before_request(bench, lambda: setattr(check, "conclusion", "SUCCESS"), lambda _: len(clock_seconds(bench)) > waits)
    assert ending(bench, confirmed(bench, pull))[0] == "merged"


def test_unknown_is_asked_again_and_a_push_by_someone_else_ends_the_run(bench, github, pull):
    pull.mergeable = "UNKNOWN"

    def push():
        pull.mergeable = None
        github.push(pull, feature("extra"))

    before_request(bench, push, lambda _: clock_seconds(bench))
    run = confirmed(bench, pull)
    assert [each["reason"] for each in run["result"]["attempts"]] == ["mergeability_unknown", "ready"]
    assert ending(bench, run) == ("blocked", "manual_review", "head_changed") and effects(bench) == 0
    assert resolve(bench, pull, "--confirm", run["digest"])["status"] == "needs-confirmation"

    before_request(bench, lambda: github.push(pull, feature("more")), is_merge)
    assert ending(bench, confirmed(bench, pull))[2] == "head_changed" and pull.state == "OPEN"


def test_a_lone_bot_review_opens_a_grace_window_that_is_never_restarted(bench, github, pull):
    github.review(pull, "COMMENTED", "Summary of changes.", author="gemini-code-assist[bot]")
    first = resolve(bench, pull, "--parent", "nightly", "--strict-exit-codes")
    assert (ending(bench, first), first.code) == (("blocked", "reenter_gate", "codex_review_grace_wait"), 5)
    deadline = first["result"]["gatedContinuation"]["notBefore"]
    github.advance(minutes=4)
    assert resolve(bench, pull, "--parent", "nightly")["result"]["gatedContinuation"]["notBefore"] == deadline
    assert ending(bench, resolve(bench, pull, "--gate-only"))[1] == "manual_review"
    assert ending(bench, confirmed(bench, pull))[0] == "merged"
    assert github.stamp() >= deadline and sum(clock_seconds(bench)) <= 600

    other = github.open_pull("Guide", {"guide.md": "x\n"})
    github.review(other, "COMMENTED", "Summary of changes.", author="gemini-code-assist[bot]")
    github.comment(other, "LGTM")
    assert resolve(bench, other, "--classify-only")["result"]["status"] == "ready"
    bench.api.faults.append(Fault(lambda call: True, bad_gateway, times=99))
    assert ending(bench, resolve(bench, other, "--parent", "nightly"))[:2] == ("failed", "failed")


def test_queued_is_not_merged(bench, github, pull):
    github.rules["main"] = [{"type": "merge_queue", "parameters": {}}]
    assert ending(bench, confirmed(bench, pull, "--finalize-max-retries", 5))[::2] == (
        "attempts_exhausted",
        "merge_queued",
    )
    assert (pull.state, pull.queued, effects(bench)) == ("OPEN", True, 1)

    waits = len(clock_seconds(bench))
    before_request(bench, lambda: setattr(pull, "queued", False), lambda _: len(clock_seconds(bench)) > waits)
    assert ending(bench, confirmed(bench, pull))[2] == "dropped_from_merge_queue"

    waits = len(clock_seconds(bench))
    before_request(bench, lambda: github.merge(pull), lambda _: len(clock_seconds(bench)) > waits)
    assert ending(bench, confirmed(bench, pull))[:2] == ("merged", "merged") and effects(bench) == 2


def test_a_merge_is_believed_only_when_it_is_read_back(bench, github, pull):
    digest = preview(bench, "resolve", pull, "--finalize-max-retries", 5)
    for answer, reason in (
        (Answer(403, {"message": "No"}), "merge_refused"),
        (Answer(200, {"merged": True}), "merge_pending"),
    ):
        bench.api.faults[:] = [Fault(is_merge, lambda answer=answer: answer)]
        assert ending(bench, resolve(bench, pull, "--finalize-max-retries", 5, "--confirm", digest))[2] == reason
    bench.api.faults[:] = [Fault(is_merge, bad_gateway, lands=True)]
    assert ending(bench, resolve(bench, pull, "--finalize-max-retries", 5, "--confirm", digest))[0] == "merged"
    assert len(merges(bench)) == 3


def test_a_branch_that_is_behind_gets_its_base_and_waits_for_new_checks(bench, github, pull):
    require_checks(github, "tests", strict=True)
    github.check(pull, "tests", "SUCCESS")
    base = github.commit(feature("newer"))
    assert resolve(bench, pull, "--gate-only")["result"]["next_step"] == "fix-merge-conflicts"
    assert ending(bench, confirmed(bench, pull, "--max-iterations", 0))[::2] == (
        "attempts_exhausted",
        "merge_conflicts",
    )

    github.repo.refuse_pushes()
    run = confirmed(bench, pull)
    assert ending(bench, run) == ("blocked", "manual_review", "publish_unavailable")
    assert (run["result"]["merge_outcome"], run["result"]["next_step"], effects(bench)) == (
        "blocked",
        "manual_review",
        0,
    )

    (github.repo.path / "refuse").unlink()
    before_request(bench, lambda: github.check(pull, "tests", "SUCCESS"), lambda _: clock_seconds(bench))
    run = confirmed(bench, pull)
    assert [each["reason"] for each in run["result"]["attempts"]] == ["merge_conflicts", "ci_running", "ready"]
    assert pull.state == "MERGED" and pull.repo.is_ancestor(base, pull.head_sha)


def test_a_true_conflict_needs_a_model_a_passing_suite_and_a_second_yes(bench, github):
    pull = ours(bench, "Swap", {"calc.py": CALC.replace("a + b", "b + a")})
    github.commit({"calc.py": CALC.replace("a + b", "sum((a, b))")})
    assert "prj_agent" in confirmed(bench, pull)["result"]["detail"]

    def resolution(body):
        return {
            "edits": [{"path": "calc.py", "old": "", "new": CALC.replace("a + b", body)}],
            "rationale": "",
            "risks": "",
        }

    model = ScriptedModel(bench, {"fix": [resolution("a - b"), resolution("a * b"), resolution("sum((b, a))")]})
    run = confirmed(bench, pull)
    assert ending(bench, run)[::2] == ("blocked", "merge_conflicts") and "test_add" in run["result"]["detail"]
    assert "<<<<<<<" in model.asked("fix")[0]["prompt"] and effects(bench) == 0

    again = confirmed(bench, pull)
    assert (again["status"], pull.state) == ("needs-confirmation", "OPEN") and "sum((b, a))" in again["preview"]
    assert ending(bench, resolve(bench, pull, "--confirm", again["digest"]))[0] == "merged"
    assert b"sum((b, a))" in github.repo.read("main", "calc.py")


def test_failing_ci_is_read_reproduced_and_fixed(bench, github):
    pull = ours(bench, "Subtract", BREAKS_ADD | feature("extra"))
    github.check(pull, "tests", "FAILURE", output="FAIL: test_add (tests.test_calc.CalcTest.test_add)")
    assert ending(bench, confirmed(bench, pull)) == ("blocked", "manual_review", "ci_failures")

    ScriptedModel(bench, MODEL_MENDS_ADD)
    modes.ci_passes_after_a_push(bench, pull)
    run = confirmed(bench, pull, "--allow-model-commits")
    assert ending(bench, run)[0] == "merged" and github.repo.read("main", "calc.py").decode() == CALC


def test_a_failure_that_does_not_reproduce_gets_five_checks_and_no_commit(bench, github):
    model = ScriptedModel(bench, MODEL_MENDS_ADD)
    pull = ours(bench, "Subtract", BREAKS_ADD)
    github.check(pull, "lint", "FAILURE", output="calc.py:1: missing docstring")
    run = confirmed(bench, pull)
    assert ending(bench, run)[::2] == ("attempts_exhausted", "ci_failures") and len(run["result"]["attempts"]) == 5
    assert "missing docstring" in run["result"]["detail"] and not model.asked("fix") and effects(bench) == 0


def test_a_failure_that_the_base_has_mended_is_repaired_by_merging_it_in(bench, github):
    github.commit(BREAKS_ADD)
    pull = ours(bench, "Extra", feature("extra"))
    github.check(pull, "tests", "FAILURE", is_status=True)
    github.commit({"calc.py": CALC})
    modes.ci_passes_after_a_push(bench, pull)
    assert ending(bench, confirmed(bench, pull))[0] == "merged" and head_file(pull, "calc.py") == CALC


def test_killed_at_every_write_it_fixes_replies_resolves_and_merges_once(bench, github):
    pull, thread = buggy_pull(bench)
    run, kills = modes.run_killed_at_every_write(bench, "resolve", pull, "--confirm", preview(bench, "resolve", pull))
    assert (run["result"]["status"], kills, effects(bench)) == ("merged", 4, 4)
    assert thread.resolved and pull.head_sha in thread.comments[1].body
    assert github.repo.read("main", "calc.py").decode() == CALC
    assert run["result"]["ledger"][f"i{thread.comments[0].id}"]["commit"] == pull.head_sha


def test_a_strangers_code_is_shown_before_it_is_pushed_and_other_threads_stay_open(bench, github):
    pull, thread = buggy_pull(bench, reviewer="passer-by")
    asked = github.inline(pull, "calc.py", 1, "Please document this.")
    again = confirmed(bench, pull)
    assert again["status"] == "needs-confirmation" and "not trusted" in again["preview"] and effects(bench) == 0

    run = resolve(bench, pull, "--confirm", again["digest"])
    assert ending(bench, run) == ("blocked", "manual_review", "actionable_comments")
    assert (thread.resolved, asked.resolved, pull.state) == (True, False, "OPEN")
    assert [entry["disposition"] for entry in run["result"]["ledger"].values()] == ["resolved", "needs-a-person"]


def test_it_never_merges_over_an_unfixed_verified_claim(bench, github):
    pull, thread = buggy_pull(bench, comment=CRASH)
    bench.configure(publish=False)
    bench.drain()
    bench.configure(publish=True)
    thread.resolved = True
    github.review(pull, "APPROVED")
    github.push(pull, DOCS_ONLY)
    assert ending(bench, confirmed(bench, pull)) == ("blocked", "manual_review", "actionable_comments")
    assert effects(bench) == 0

    github.push(pull, {"calc.py": CALC.replace("return 0", "return ZERO")})  # it now fails in another way
    blockers = resolve(bench, pull, "--classify-only")["result"]["blockers"]
    assert [(each["id"], each["owner"]) for each in blockers] == [(f"i{thread.comments[0].id}", "operator")]

    github.push(pull, {"calc.py": CALC})
    assert ending(bench, confirmed(bench, pull))[0] == "merged"


@pytest.mark.real_processes
def test_without_a_skill_that_a_repair_needs_nobody_is_asked_and_nothing_is_written(bench, github, pull, monkeypatch):
    github.comment(pull, "Thanks!")
    pack, left_out = bench.folder / "skills", shutil.ignore_patterns("prj-plan-fix", "standin", "__pycache__")
    monkeypatch.setattr(tools, "SKILLS", shutil.copytree(tools.SKILLS, pack, ignore=left_out))
    for run in (resolve(bench, pull), modes.start(bench, "feedback", pull, "--fix")):
        assert (run["status"], run.code) == ("misconfigured", 2) and "digest" not in run
        assert "--copy-skill prj-plan-fix" in run["reason"]
    assert effects(bench) == 0


def test_a_pr_that_it_repairs_and_merges_is_not_left_labelled_as_needing_changes(bench, github):
    pull = ours(bench, "Break add", BREAKS_ADD | DOCS_ONLY)
    github.label(pull, "bug")
    bench.drain()
    assert bench.verdict(pull) == "request-changes"
    github.push(pull, {"calc.py": CALC})
    assert ending(bench, confirmed(bench, pull))[0] == "merged"
    bench.drain()
    assert pull.labels == ["bug"]
