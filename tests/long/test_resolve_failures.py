"""`prj resolve` when the PR or GitHub moves or fails under it. The changes are prose, so that no suite has to run."""

import json
import signal

import pytest

from support import modes
from support.model import ScriptedModel
from support.modes import before_request, clock_seconds, effects, preview
from support.standin.api import Answer, Fault, bad_gateway, secondary_limit

TYPO = "typo:\n```suggestion\nWords.\n```"
FEW_CHECKS = ("--finalize-max-retries", 5)
MERGED = ("merged", "merged", "merged")
UNPUBLISHED = ("blocked", "manual_review", "publish_unavailable")


def resolve(bench, pull, *flags):
    return modes.start(bench, "resolve", pull, *flags)


def confirmed(bench, pull, *flags):
    return modes.confirmed(bench, "resolve", pull, *flags)


def stored(bench):
    result = json.loads((bench.root / "var/pr_resolver/result.json").read_text())
    assert (bench.root / "artifacts/publish_result.json").exists() == (result["status"] == "merged")
    return result


def ending(bench, run):
    result = stored(bench)
    assert result == run["result"]
    return result["status"], result["mergeAutomationDisposition"], result["reason"]


def is_merge(call):
    return call.path.endswith("/merge")


def after_the_next_yes(bench):
    earlier = len(bench.log("confirmed"))
    return lambda call: len(bench.log("confirmed")) > earlier


def guide(bench, name="guide", **options):
    pull = bench.github.open_pull(name, {f"{name}.md": "Wrods.\n"}, **options)
    bench.may_push_to.add(pull.head_ref)
    return pull


@pytest.fixture
def pull(bench):
    return guide(bench)


def test_a_locked_or_deleted_fork_is_publish_unavailable_and_no_commit_is_offered(bench, github):
    locked, orphan = guide(bench, fork=True), guide(bench, fork=True, author="leaver")
    locked.maintainer_can_modify = False
    github.delete_fork(orphan.head_repo)
    github.inline(locked, "guide.md", 1, TYPO, author="passer-by")  # whose code would need a second yes
    github.inline(orphan, "guide.md", 1, TYPO)
    for pull, why in ((locked, "not allowed edits"), (orphan, "has been deleted")):
        run = confirmed(bench, pull)
        assert ending(bench, run) == UNPUBLISHED and why in run["result"]["detail"]
        assert (run["result"]["final_reason"], run["result"]["next_step"]) == ("publish_unavailable", "manual_review")
    assert effects(bench) == 0


def test_a_connection_lost_during_the_push_stops_it_and_the_same_command_goes_on(bench, github, pull):
    thread = github.inline(pull, "guide.md", 1, TYPO)
    hook = github.repo.path / "hooks/pre-receive"
    usual, digest = hook.read_text(), preview(bench, "resolve", pull)
    hook.write_text("#!/bin/sh\nkill -9 $PPID\nexit 1\n")  # the stand-in's end of this push

    run = resolve(bench, pull, "--confirm", digest)
    assert ending(bench, run) == UNPUBLISHED and "could not reach" in run["result"]["detail"]
    assert (run["result"]["pushed"], thread.resolved, effects(bench)) == ([], False, 0)

    hook.write_text(usual)
    assert ending(bench, resolve(bench, pull, "--confirm", digest)) == MERGED
    assert github.repo.read("main", "guide.md") == b"Words.\n"


def test_a_repair_that_the_api_never_shows_is_not_merged(bench, github, pull, monkeypatch):
    github.inline(pull, "guide.md", 1, TYPO)
    monkeypatch.setattr(github, "branch_moved", lambda repo, branch: None)
    assert ending(bench, confirmed(bench, pull)) == ("blocked", "manual_review", "incomplete_reading")
    assert (len(github.pushes), bench.api.writes) == (1, [])


def test_conflicts_that_cannot_be_proven_never_reach_the_model(make_bench):
    workflow = ".github/workflows/ci.yml"
    bench = make_bench(project={workflow: "name: old\n", "logo.png": b"\x89\0old", "README.md": "old\n"})
    model, github = ScriptedModel(bench, {"fix": modes.MENDS_ADD}), bench.github
    expected = [
        (github.open_pull("Workflow", {workflow: "name: ours\n"}), f"conflict in {workflow}"),
        (github.open_pull("Logo", {"logo.png": b"\x89\0ours"}), "conflict in logo.png"),
        (github.open_pull("No runner", {"README.md": "ours\n"}), "tests cannot be run"),
    ]
    github.commit({workflow: "name: theirs\n", "logo.png": b"\x89\0theirs", "README.md": "theirs\n"})
    for pull, why in expected:
        run = confirmed(bench, pull)
        assert ending(bench, run) == ("blocked", "manual_review", "merge_conflicts") and why in run["result"]["detail"]
    assert not model.asked("fix") and effects(bench) == 0


def test_failing_ci_with_no_test_runner_gets_five_checks_and_no_commit(make_bench):
    bench = make_bench(project={"README.md": "# notes\n"})
    model, pull = ScriptedModel(bench, {"fix": modes.MENDS_ADD}), guide(bench)
    bench.github.check(pull, "tests", "FAILURE")
    run = confirmed(bench, pull)
    assert ending(bench, run) == ("attempts_exhausted", "manual_review", "ci_failures")
    assert "cannot be run here" in run["result"]["detail"] and len(run["result"]["attempts"]) == 5
    assert not model.asked("fix") and effects(bench) == 0


def test_a_merge_that_is_refused_again_and_again_is_given_up(bench, pull):
    flags = ("--confirm", preview(bench, "resolve", pull))
    bench.api.faults[:] = [
        Fault(is_merge, lambda: Answer(405, {"message": "Base branch was modified"}), times=3),
        Fault(is_merge, lambda: Answer(409, {"message": "Head branch was modified"}), times=3),
    ]
    assert ending(bench, resolve(bench, pull, *flags)) == ("blocked", "manual_review", "merge_refused")
    assert (len(bench.api.writes), clock_seconds(bench), pull.state) == (5, [30, 60, 120, 120], "OPEN")


def test_no_wait_after_a_refused_merge_passes_the_time_limit(bench, pull):
    bench.api.faults.append(Fault(is_merge, lambda: Answer(405, {"message": "Base branch was modified"}), times=99))
    run = confirmed(bench, pull, "--finalize-max-elapsed-seconds", 80)
    assert ending(bench, run) == ("attempts_exhausted", "manual_review", "timeout") and clock_seconds(bench) == [30]


def test_no_repair_begins_past_the_time_limit(bench, github, pull):
    github.inline(pull, "guide.md", 1, TYPO)
    run = confirmed(bench, pull, "--finalize-max-elapsed-seconds", 0)
    assert ending(bench, run) == ("attempts_exhausted", "manual_review", "timeout")
    assert (run["result"]["iterations"], effects(bench)) == (0, 0)


def test_after_the_yes_an_outage_is_waited_for_within_the_limits(bench, github, pull):
    flags = (*FEW_CHECKS, "--strict-exit-codes", "--confirm", preview(bench, "resolve", pull, *FEW_CHECKS))
    bench.api.faults[:] = [Fault(after_the_next_yes(bench), bad_gateway, times=99)]
    run = resolve(bench, pull, *flags)
    assert (ending(bench, run), run.code) == (("failed", "failed", "github_unavailable"), 1)
    assert (len(clock_seconds(bench)), effects(bench)) == (4, 0)

    bench.api.faults[:] = [Fault(is_merge, bad_gateway, times=2)]
    assert ending(bench, resolve(bench, pull, *flags)) == MERGED and len(clock_seconds(bench)) == 5


def test_after_the_yes_a_rate_limit_is_waited_out_but_never_handed_to_a_parent(bench, github, pull):
    bench.api.faults[:] = [Fault(is_merge, secondary_limit)]
    assert ending(bench, confirmed(bench, pull)) == MERGED
    assert len(bench.api.writes) == 2 and sum(clock_seconds(bench)) > 50  # the usual first wait is 30

    bench.api.faults[:] = [Fault(is_merge, secondary_limit)]
    run = confirmed(bench, guide(bench, "other"), "--parent", "nightly")
    assert ending(bench, run) == ("failed", "failed", "github_unavailable") and "gatedContinuation" not in run["result"]


def test_what_happens_between_the_gate_and_the_merge_goes_through_the_gate(bench, github):
    for name, act, reason in (
        ("held", lambda pull: github.comment(pull, "Do not merge yet."), "actionable_comments"),
        ("checked", lambda pull: github.check(pull, "optional", None), "ci_running"),
    ):
        pull = guide(bench, name)
        digest = preview(bench, "resolve", pull, "--gate-only")
        before_request(bench, lambda act=act, pull=pull: act(pull), after_the_next_yes(bench))
        result = resolve(bench, pull, "--gate-only", "--confirm", digest)["result"]
        assert [each["reason"] for each in result["attempts"]] == ["ready", reason]
    assert effects(bench) == 0


def test_an_incomplete_reading_is_neither_merged_nor_handed_to_a_parent(bench, pull):
    digest = preview(bench, "resolve", pull)
    bench.api.faults.append(Fault(lambda call: "/rules/" in call.path, lambda: Answer(403, {"message": "No"}), times=9))
    for flags in ((), ("--parent", "nightly")):
        run = resolve(bench, pull, "--confirm", digest, *flags)
        assert ending(bench, run) == ("blocked", "manual_review", "incomplete_reading")
    assert effects(bench) == 0


def test_gate_only_merges_after_a_yes_and_its_yes_allows_no_repair(bench, github, pull):
    digest = preview(bench, "resolve", pull, "--gate-only")
    thread = github.inline(pull, "guide.md", 1, TYPO)
    assert resolve(bench, pull, "--gate-only", "--confirm", digest)["result"]["next_step"] == "fix-comments"
    assert resolve(bench, pull, "--confirm", digest)["status"] == "needs-confirmation" and effects(bench) == 0
    thread.resolved = True
    assert ending(bench, resolve(bench, pull, "--gate-only", "--confirm", digest)) == MERGED and effects(bench) == 1


def test_running_ci_is_handed_to_a_parent_for_a_minute_at_least(bench, github, pull):
    flags = ("--parent", "nightly", "--finalize-backoff-seconds", 1, "--strict-exit-codes")
    flags += ("--confirm", preview(bench, "resolve", pull, *flags))
    check, in_a_minute = github.check(pull, "tests", None), github.stamp(days_ago=-60 / 86_400)
    run = resolve(bench, pull, *flags)
    assert (ending(bench, run), run.code) == (("blocked", "reenter_gate", "ci_running"), 5)
    assert run["result"]["gatedContinuation"]["notBefore"] >= in_a_minute
    assert (clock_seconds(bench), effects(bench)) == ([], 0)
    check.conclusion = "SUCCESS"
    assert ending(bench, resolve(bench, pull, *flags)) == MERGED


def test_a_thread_that_a_person_reopens_is_theirs_to_close(bench, github, pull):
    thread, pull.merge_state = github.inline(pull, "guide.md", 1, TYPO), "BLOCKED"
    assert ending(bench, confirmed(bench, pull))[2] == "merge_blocked" and thread.resolved
    thread.resolved, pull.merge_state, before = False, None, effects(bench)
    run = confirmed(bench, pull)
    assert ending(bench, run) == ("blocked", "manual_review", "actionable_comments")
    assert [each["owner"] for each in run["result"]["blockers"]] == ["maintainer"]
    assert (thread.resolved, effects(bench)) == (False, before)


def test_a_killed_run_leaves_no_earlier_success_behind(bench, pull):
    bench.github.merge(pull)
    assert ending(bench, resolve(bench, pull))[0] == "merged"
    other = guide(bench, "other")
    with bench.github.lock:  # no request is answered until the fault is in place
        process = bench.start("--mode", "resolve", "--pr", other.number)
        bench.api.faults.append(Fault(lambda call: True, process.kill))
    process.communicate(timeout=600)
    assert process.returncode == -signal.SIGKILL
    assert (stored(bench)["mergeAutomationDisposition"], stored(bench)["reason"]) == ("failed", "unfinished")


def test_with_publishing_off_not_even_an_earlier_yes_writes(bench, github, pull):
    flags = ("--confirm", preview(bench, "resolve", pull))
    bench.api.faults.append(Fault(is_merge, lambda: Answer(403, {"message": "No"})))
    assert ending(bench, resolve(bench, pull, *flags))[2] == "merge_refused"
    bench.configure(publish=False)
    run = resolve(bench, pull, *flags, "--strict-exit-codes")
    assert (run["status"], run.code, ending(bench, run)[0]) == ("dry-run", 3, "blocked")
    assert "prj_publish" in run["result"]["detail"] and (effects(bench), pull.state) == (1, "OPEN")


def test_the_authors_own_do_not_merge_holds_until_they_lift_it(bench, github, pull):
    github.comment(pull, "Please don't merge this yet, I found a problem.", author="contributor")
    github.push(pull, {"more.md": "More.\n"})
    github.review(pull, "APPROVED")
    github.comment(pull, "Ready to merge.", author="passer-by")
    thread = github.inline(pull, "guide.md", 1, TYPO)
    run = resolve(bench, pull)
    assert ending(bench, run) == ("blocked", "manual_review", "author_hold") and "digest" not in run

    thread.resolved = True
    (blocker,) = modes.start(bench, "watch", pull)["result"]["blockers"]
    assert (blocker["kind"], blocker["owner"], effects(bench)) == ("owner-decision", "contributor", 0)

    github.comment(pull, "Fixed the blocker. This is ready to merge.", author="contributor")
    assert resolve(bench, pull, "--classify-only")["result"]["status"] == "ready"
