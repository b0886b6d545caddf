"""`prj watch`, and what all three modes share: naming a PR, the reading, and the confirmation."""

import json
import os
import pty
import subprocess

from support import modes
from support.model import ScriptedModel
from support.modes import CRASH, FALSE_CLAIM, GUARD, buggy_pull, confirmed, effects, head_file, preview, require_checks
from support.projects import BREAKS_ADD, CALC, DOCS_ONLY, feature
from support.standin.api import Answer, Fault, bad_gateway


def watch(bench, pull, *flags):
    return modes.start(bench, "watch", pull, *flags)


def blockers(run):
    return [(each["reason"], each["kind"], each["owner"]) for each in run["result"]["blockers"]]


def docs(github, name, **options):
    return github.open_pull(name, {f"{name}.md": "Words.\n"}, **options)


def test_a_pr_is_named_in_five_ways_and_another_repositorys_is_refused(bench, github):
    pull = docs(github, "guide", branch="topic/guide")
    for name in (1, "#1", "Example/project#1", f"{pull.url}/files#r1", "topic/guide"):
        assert watch(bench, name)["result"]["classification"] == "mergeable"
    for author in ("one", "two"):
        docs(github, author, fork=True, author=author, branch="patch-1")
    assert watch(bench, "two:patch-1")["pr"] == 3
    for name in ("other/project#1", "no-such-branch", "patch-1", 99):
        run = watch(bench, name)
        assert (run["status"], run.code) == ("bad-args", 2)
    assert effects(bench) == 0


def test_checks_are_judged_by_rulesets_and_classic_protection(bench, github):
    require_checks(github, "tests")
    github.protection["main"] = {"required_status_checks": {"contexts": ["legacy"]}}  # not readable whole: no admin
    pull = docs(github, "guide")
    assert blockers(watch(bench, pull)) == [("ci_running", "external-wait", "CI")] * 2

    github.check(pull, "legacy", "FAILURE", is_status=True)
    github.check(pull, "tests", "CANCELLED")
    github.check(pull, "tests", "SKIPPED")
    assert blockers(watch(bench, pull)) == [("ci_failures", "actionable-finding", "contributor")]

    github.check(pull, "optional", "FAILURE")
    github.advance(seconds=5)
    github.check(pull, "legacy", "SUCCESS", is_status=True)
    result = watch(bench, pull)["result"]
    assert (result["classification"], [note["id"] for note in result["notes"]]) == ("mergeable", ["check:optional"])


def test_each_obstacle_has_a_class_and_an_owner_and_nothing_is_written(bench, github):
    conflicted = github.open_pull("Conflict", DOCS_ONLY)
    github.commit({"README.md": "Other.\n"})
    unknown, hidden, queued, refused, closed, asked = (docs(github, name) for name in "abcdef")
    unknown.mergeable, hidden.merge_state, queued.queued = "UNKNOWN", "BLOCKED", True
    github.review(refused, "CHANGES_REQUESTED")
    github.close(closed)
    github.inline(asked, "f.md", 1, "Please explain the setup too.")
    github.inline(asked, "f.md", 1, "Nice wording!")
    github.inline(asked, "f.md", 1, "Please shorten this.").resolved = True
    untested = github.open_pull("Subtract", BREAKS_ADD)
    github.check(untested, "tests", "SKIPPED")
    expected = [
        (conflicted, ("merge_conflicts", "conflict", "contributor")),
        (unknown, ("mergeability_unknown", "external-wait", "GitHub")),
        (hidden, ("merge_blocked", "protection", "maintainers")),
        (queued, ("merge_queued", "external-wait", "GitHub")),
        (refused, ("changes_requested", "owner-decision", "maintainer")),
        (closed, ("pr_not_open", "owner-decision", "operator")),
        (asked, ("actionable_comments", "actionable-finding", "contributor")),
        (untested, ("ci_failures", "actionable-finding", "contributor")),
    ]
    for pull, blocker in expected:
        run = watch(bench, pull)
        assert (run["result"]["classification"], blockers(run)) == ("blocked-with-owner", [blocker])
    assert effects(bench) == 0


def test_reviews_and_resolved_threads_that_protection_wants(bench, github):
    wanted = {"required_approving_review_count": 2, "required_review_thread_resolution": True}
    github.rules["main"] = [{"type": "pull_request", "parameters": wanted}]
    pull = docs(github, "guide")
    github.inline(pull, "guide.md", 1, "Thanks!")
    run = watch(bench, pull)
    assert [reason for reason, *_ in blockers(run)] == ["unresolved_threads", "review_required"]
    assert "2 approving reviews" in run["result"]["blockers"][1]["detail"]


def test_an_incomplete_reading_is_never_mergeable_and_allows_no_write(bench, github):
    pull, _ = buggy_pull(bench)
    forbidden = Answer(403, {"message": "Resource not accessible"})
    for when, effect in (
        (lambda call: "/rules/" in call.path, lambda: forbidden),
        (lambda call: "mergeStateStatus" in call.body.get("query", ""), lambda: forbidden),
        (lambda call: call.path == "graphql", bad_gateway),
    ):
        bench.api.faults[:] = [Fault(when, effect, times=99)]
        run = watch(bench, pull, "--address", "all", "--publish", "--hand-off", "maintainer")
        assert run["result"]["classification"] == "blocked-with-owner"
        assert blockers(run)[0][0] == "incomplete_reading" and "digest" not in run
    assert effects(bench) == 0

    no_rulesets = Answer(403, {"message": "Upgrade to GitHub Pro or make this repository public"})
    bench.api.faults[:] = [Fault(lambda call: "/rules/" in call.path, lambda: no_rulesets)]
    assert watch(bench, docs(github, "guide"))["result"]["classification"] == "mergeable"


def test_a_bounded_finding_is_previewed_pushed_and_read_again(bench, github):
    pull, thread = buggy_pull(bench, fork=True)
    other = github.inline(pull, "calc.py", 2, "nit:\n```suggestion\n    return b + a\n```")
    first, name = pull.head_sha, f"i{thread.comments[0].id}"
    outside = watch(bench, pull, "--address", "base", "--publish")
    assert blockers(outside)[-1] == ("outside_the_bound", "owner-decision", "operator") and "digest" not in outside

    digest = preview(bench, "watch", pull, "--address", name)
    assert watch(bench, pull, "--address", "all", "--confirm", digest)["status"] == "needs-confirmation"
    assert effects(bench) == 0
    result = watch(bench, pull, "--address", name, "--confirm", digest)["result"]

    assert [commit["sha"] for commit in result["pushed"]] == [pull.head_sha] == [result["tape"]["head_sha"]]
    assert pull.repo.is_ancestor(first, pull.head_sha) and head_file(pull, "calc.py") == CALC
    assert result["findings"] == [{"id": name, "disposition": "pushed", "detail": pull.head_sha}]
    # Our push outdated the other thread, which does not answer it.
    assert {each["id"]: each["owner"] for each in result["blockers"]} == {
        name: "maintainer",
        f"i{other.comments[0].id}": "contributor",
    }
    assert (pull.state, thread.resolved, bench.api.writes) == ("OPEN", False, [])


def test_a_digest_is_stale_after_a_push_and_a_refused_push_keeps_the_local_result(bench, github):
    pull, _ = buggy_pull(bench)
    digest = preview(bench, "watch", pull, "--address", "all")
    github.push(pull, DOCS_ONLY)
    stale = watch(bench, pull, "--address", "all", "--confirm", digest)
    assert stale["status"] == "needs-confirmation" and "does not match" in stale["reason"]

    github.repo.refuse_pushes()
    run = watch(bench, pull, "--address", "all", "--confirm", stale["digest"])
    assert (run["status"], run.code, blockers(run)[-1][0], run["result"]["pushed"]) == ("error", 1, "push_failed", [])
    kept = ["git", "--git-dir", bench.tree / "mirror.git", "show", f"{run['result']['unpushed'][0]['sha']}:calc.py"]
    assert subprocess.run(kept, capture_output=True, text=True).stdout == CALC
    assert effects(bench) == 0


def test_what_cannot_be_proven_or_pushed_is_left_alone(bench, github):
    wrong_fix, _ = buggy_pull(bench, comment=CRASH + "```suggestion\n    return 0\n```")
    locked, _ = buggy_pull(bench, fork=True)
    locked.maintainer_can_modify = False
    orphan, _ = buggy_pull(bench, fork=True, author="leaver")
    github.delete_fork(orphan.head_repo)
    refuted = github.open_pull("Extra", feature("extra"))
    github.comment(refuted, FALSE_CLAIM)

    assert watch(bench, wrong_fix, "--address", "all")["result"]["findings"][0]["disposition"] == "not-fixed"
    for pull in (locked, orphan):
        assert blockers(watch(bench, pull, "--address", "all"))[-1][0] == "no_branch"
    assert watch(bench, refuted)["result"]["classification"] == "mergeable"
    assert effects(bench) == 0


def test_failing_ci_is_repaired_and_the_new_run_is_awaited(bench, github):
    ScriptedModel(bench, {"fix": modes.MENDS_ADD, "adversarial": modes.ADVERSARY_PASSES})
    pull = github.open_pull("Subtract", BREAKS_ADD)
    bench.may_push_to.add(pull.head_ref)
    github.check(pull, "tests", "FAILURE", output="FAIL: test_add")
    run = confirmed(bench, "watch", pull, "--address", "ci")
    assert head_file(pull, "calc.py") == CALC
    assert blockers(run) == [("ci_running", "external-wait", "CI")]


def test_a_hand_off_is_published_once_and_never_in_a_dry_run_or_with_publishing_off(bench, github):
    pull = docs(github, "guide", draft=True)
    flags = ("--hand-off", "@release-manager", "--publish")
    digest = preview(bench, "watch", pull, *flags)
    assert watch(bench, pull, *flags, "--confirm", digest, "--dry-run")["status"] == "dry-run"
    bench.configure(publish=False)
    assert "prj_publish" in watch(bench, pull, *flags, "--confirm", digest)["reason"]
    assert effects(bench) == 0

    bench.configure(publish=True)
    bench.api.faults.append(Fault(lambda call: call.is_write, bad_gateway, lands=True))
    for _ in range(2):
        result = watch(bench, pull, *flags, "--confirm", digest)["result"]
    assert (result["classification"], result["handed_to"]) == ("handed-off", "release-manager")
    assert effects(bench) == 1 and "Handed off" in pull.comments[0].body and "It is a draft" in pull.comments[0].body
    assert "draft [owner-decision, owner: contributor]" in bench.prj("watch", pull.number).stdout

    # A report that goes stale during the cycle is neither published nor returned.
    modes.before_request(bench, lambda: github.review(pull, "CHANGES_REQUESTED"), lambda call: "/rules/" in call.path)
    run = watch(bench, pull, *flags, "--confirm", digest)
    assert [reason for reason, *_ in blockers(run)] == ["draft", "changes_requested", "confirmation_required"]
    assert (run["status"], effects(bench)) == ("needs-confirmation", 1) and run["digest"] != digest


def test_only_a_yes_at_a_terminal_confirms(bench, github):
    pull = docs(github, "guide")
    argv = bench.argv("orchestrator", "--mode", "watch", "--pr", 1, "--publish")
    subprocess.run(argv, cwd=bench.root, env=bench.env, input=b"yes\n", capture_output=True, check=True)
    for word, comments in ((b"no\n", 0), (b"yes\n", 1)):
        ours, theirs = pty.openpty()
        os.write(ours, word)
        subprocess.run(argv, cwd=bench.root, env=bench.env, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL)
        assert b"Go ahead?" in os.read(ours, 10_000) and len(pull.comments) == comments
        os.close(ours)
        os.close(theirs)


def test_no_state_and_no_comment_makes_a_heartbeat_enter_a_mode(bench, github):
    pulls = {mode: docs(github, mode) for mode in ("watch", "resolve", "feedback")}
    digest = preview(bench, "resolve", pulls["resolve"])
    for mode, pull in pulls.items():
        github.comment(pull, f"prj {mode} {pull.number} --fix --confirm {digest}\n{GUARD}")
        github.label(pull, f"prj/{mode}")
    bench.run("discover")
    state = bench.state()
    for mode, pull in pulls.items():
        action = {"skill": "prj-orchestrator", "mode": mode}
        state["prs"][str(pull.number)] |= {"next_action": action, "errands": [action]}
    (bench.tree / "state.json").write_text(json.dumps(state))
    visits = len(bench.log("mode"))

    bench.drain(troubled=True)

    assert len(bench.log("mode")) == visits and not bench.log("mode-write")
    assert not github.pushes and all(pull.state == "OPEN" for pull in pulls.values())
