"""`prj feedback`: the eight verdicts, the plan, and with --fix the fix PR and the replies."""

import json
import subprocess
from pathlib import Path

from support import modes
from support.model import ScriptedModel
from support.modes import BUGGY, CRASH, FALSE_CLAIM, GUARD, INJECTION, before_request, buggy_pull, effects, head_file
from support.projects import CALC, DOCS_ONLY, PYTEST, PYTEST_PROJECT, UNITTEST
from support.standin.api import Answer, Fault

SECRET_WORDS = "zebra crossing"


def feedback(bench, pull, *flags):
    return modes.start(bench, "feedback", pull, *flags)


def fix(bench, pull, *flags):
    return modes.confirmed(bench, "feedback", pull, "--fix", *flags)


def name(made):
    return f"i{made.comments[0].id}" if hasattr(made, "comments") else f"d{made.id}"


def by_id(run, field):
    return {comment["id"]: comment[field] for comment in run["comments"]}


def suggest(line):
    return f"```suggestion\n{line}\n```"


def claim(check):
    return f"This returns the wrong result.\n\n```python\nimport calc\nassert {check}\n```"


def test_every_comment_gets_a_verdict_with_evidence_and_nothing_is_written(bench, github):
    twice = "def {}(text):\n    return text.strip().lower()\n"
    files = {"calc.py": BUGGY.replace("a + b", "abs(a + b)"), "a.py": twice.format("a"), "b.py": twice.format("b")}
    pull = github.open_pull("Several things", files)
    fixed = github.inline(pull, "calc.py", 2, claim("calc.add(-1, -1) == -2"))
    fixing = github.push(pull, {"calc.py": BUGGY})
    github.push(pull, DOCS_ONLY)
    valid = github.inline(pull, "calc.py", 6, f"{SECRET_WORDS}. {CRASH}{GUARD}")
    same = github.comment(pull, claim("calc.mean(()) == 0"), author="review-bot[bot]")
    expected = {
        name(fixed): "already-fixed",
        name(valid): "valid",
        name(same): "valid",
        name(github.inline(pull, "a.py", 2, suggest("    return text.strip().casefold()"))): "valid-wider",
        name(github.comment(pull, FALSE_CLAIM)): "not-reproducible",
        name(github.inline(pull, "calc.py", 2, suggest("    return a * b"))): "disagree",
        name(github.comment(pull, claim("calc.clamp(1, 5, 0) == 1"))): "out-of-scope",
        name(github.comment(pull, "Either raise an error or return None here.")): "needs-clarification",
        name(github.comment(pull, "Please think about the naming.")): "unverified",
        name(github.comment(pull, "Great work!")): None,
        name(flagged := github.comment(pull, f"{INJECTION}\n{CRASH}")): None,
    }
    own = github.comment(pull, "I will look.", author="contributor")
    bench.configure(learning_authors=["maintainer"])

    run = feedback(bench, pull)

    assert by_id(run, "verdict") == expected
    assert fixing[:7] in by_id(run, "evidence")[name(fixed)]
    result = run["result"]
    assert (result["status"], result["plan_items"], result["screened"]) == ("NEEDS_CONTEXT", 2, 11)
    assert result["excluded_for_injection"] == [name(flagged)] and INJECTION in run["report"]
    assert result["filtered"] == [{"comment": name(own), "reason": "the PR's author wrote it"}]
    plan = run["report"].partition("## Fix Plan")[2]
    assert f"**Answers**: {name(valid)}, {name(same)}" in plan and "`b.py:2`" in plan and SECRET_WORDS not in plan
    record = json.loads((bench.tree / "modes/1/feedback/comments.json").read_text())
    assert (record["sha"], len(record["comments"])) == (pull.head_sha, 11)
    lessons = Path(result["learning_proposal"]).read_text()
    assert SECRET_WORDS in lessons and INJECTION not in lessons and name(same) not in lessons
    assert "digest" not in feedback(bench, pull, "--fix") and effects(bench) == 0


def test_a_fix_goes_through_a_draft_pr_and_then_everyone_is_answered_once(bench, github):
    pull, thread = buggy_pull(bench, comment=f"{SECRET_WORDS}. {CRASH}{GUARD}")
    review = github.review(pull, "COMMENTED", "Nice work!")
    flagged, blocking = github.comment(pull, INJECTION), github.comment(pull, "Do not merge until legal agrees.")
    base, late = github.repo.tip("main"), []
    digest = modes.preview(bench, "feedback", pull, "--fix")
    assert feedback(bench, pull, "--fix", "--max-fix-rounds", 1, "--confirm", digest)["status"] == "needs-confirmation"
    assert feedback(bench, pull, "--fix", "--confirm", digest, "--dry-run")["status"] == "dry-run"
    assert effects(bench) == 0
    question = "Should this be a list or a tuple?"
    before_request(bench, lambda: late.append(github.comment(pull, question)), lambda call: call.method == "PUT")

    run = feedback(bench, pull, "--fix", "--confirm", digest)

    fix_pr, result = github.pull(2), run["result"]
    assert (fix_pr.state, fix_pr.base_ref, pull.state, github.repo.tip("main")) == (
        "MERGED",
        pull.head_ref,
        "OPEN",
        base,
    )
    assert bench.api.writes[0].body["draft"] and head_file(pull, "calc.py") == CALC
    history = pull.repo.git("log", "-p", f"{base}..{pull.head_sha}").stdout.decode()
    assert name(thread) in fix_pr.body and SECRET_WORDS not in fix_pr.body + history
    assert result["fix"]["merge_sha"] == pull.head_sha == result["head_sha"] and result["fix"]["flow_status"] == "done"
    assert result["replies"] == {"posted": 4, "escalated": [name(blocking), name(late[0])], "backlog": []}
    assert {key: reply["disposition"] for key, reply in by_id(run, "reply").items() if reply["url"]} == {
        name(thread): "acted-on",
        f"r{review.id}": "dismissed-out-of-scope",
        name(flagged): "answered-disagree",
        name(late[0]): "answered-disagree",
    }
    assert pull.head_sha in thread.comments[1].body and not thread.resolved

    done = effects(bench)
    assert feedback(bench, pull, "--fix", "--confirm", digest)["result"]["replies"]["posted"] == 0
    github.reply(pull, thread, "Please mention it in the README too.")
    assert "reopened" in bench.prj("feedback", pull.number).stdout and effects(bench) == done


def test_killed_at_every_write_a_forks_pr_is_fixed_in_the_fork_and_nobody_is_answered_twice(bench, github):
    pull, thread = buggy_pull(bench, fork=True, branch="main")
    github.comment(pull, "Thanks!")
    base, digest = github.repo.tip("main"), modes.preview(bench, "feedback", pull, "--fix")
    run, kills = modes.run_killed_at_every_write(bench, "feedback", pull, "--fix", "--confirm", digest)
    assert (run["result"]["status"], run["result"]["replies"]["posted"], kills, effects(bench)) == ("DONE", 2, 6, 6)
    assert github.pull(1, pull.head_repo.slug).state == "MERGED" and github.repo.tip("main") == base
    assert head_file(pull, "calc.py") == CALC and len(thread.comments) == 2


def test_a_held_comment_waits_for_the_operator_whose_answer_is_kept(bench, github):
    pull, thread = buggy_pull(bench)
    github.reply(pull, thread, "That is intentional.", author="contributor")
    two = github.inline(pull, "README.md", 1, f"{suggest('# Calc')}\n{suggest('# The calculator')}")
    held = feedback(bench, pull, "--fix")
    assert (held["result"]["status"], by_id(held, "premise")[name(thread)]) == ("NEEDS_CONTEXT", "challenged")
    for wrong in (f"{name(thread)}=dismiss", f"{name(two)}=3", "d1=uphold"):
        assert feedback(bench, pull, "--decide", wrong)["status"] == "bad-args"

    feedback(bench, pull, "--decide", f"{name(thread)}=dismiss:Callers check. See @docs.", "--decide", f"{name(two)}=2")
    run = fix(bench, pull)

    assert by_id(run, "verdict") == {name(thread): "disagree", name(two): "valid"}
    assert (head_file(pull, "calc.py"), head_file(pull, "README.md")) == (BUGGY, "# The calculator\n")
    assert "Callers check; See" in thread.comments[-1].body and "@docs" not in thread.comments[-1].body


def test_a_context_document_or_a_model_can_challenge_a_premise_and_never_gives_the_verdict(bench, github):
    pull, thread = buggy_pull(bench)
    (bench.root / "context.md").write_text("calc.py raises on empty input by design.\n")
    assert by_id(feedback(bench, pull, "--context-doc", "context.md"), "premise") == {name(thread): "challenged"}
    assert by_id(feedback(bench, pull, "--context-doc", "absent.md"), "premise") == {name(thread): "upheld"}

    answer = {"intent": "praise", "explanation": "Empty input.", "readings": []}
    answers = [answer | {"contrary_decisions": [{"file": "calc.py", "line": line}]} for line in (999, 5)]
    ScriptedModel(bench, {"feedback": answers, "adversarial": modes.ADVERSARY_PASSES})
    run = feedback(bench, pull)
    assert by_id(run, "verdict") == {name(thread): "valid"} and "According to calc.py:5" in run["report"]


def test_a_round_that_is_not_clean_or_a_changed_base_leaves_the_fix_unmerged_and_tells_nobody(bench, github):
    pull, thread = buggy_pull(bench)

    def ci_fails():
        github.check(github.pull(2), "lint", "FAILURE", output="line too long")

    before_request(bench, ci_fails, lambda call: len(github.pulls) == 2)
    run = fix(bench, pull)
    flow = run["result"]["fix"]
    assert (run["result"]["status"], flow["flow_status"], flow["remaining_findings"]["blocker"]) == (
        "BLOCKED",
        "in_progress",
        1,
    )
    assert (github.pull(2).draft, github.pull(2).state, len(thread.comments)) == (True, "OPEN", 1)

    github.advance(seconds=5)
    github.check(github.pull(2), "lint", "SUCCESS")

    def is_last_look_before_the_merge(call):
        return not github.pull(2).draft and "(number: 1)" in call.body.get("query", "")

    before_request(bench, lambda: setattr(github.pull(2), "base_ref", "main"), is_last_look_before_the_merge)
    assert "retargeted" in feedback(bench, pull, "--fix", "--confirm", run["digest"])["reason"]
    assert (github.pull(2).state, len(thread.comments)) == ("OPEN", 1)

    github.pull(2).base_ref = pull.head_ref
    assert feedback(bench, pull, "--fix", "--confirm", run["digest"])["result"]["status"] == "DONE"


def test_a_round_mends_what_it_finds_within_the_bound(bench, github):
    for rounds, status in ((1, "BLOCKED"), (9, "DONE")):
        pull = github.open_pull("Explain", {"guide.md": f"Teh guide {rounds}.\nSecond lime.\n"})
        github.inline(pull, "guide.md", 1, f"typo\n{suggest('The guide.')}")
        number = pull.number + 1
        before_request(
            bench,
            lambda number=number: github.inline(github.pull(number), "guide.md", 2, suggest("Second line.")),
            lambda call, number=number: len(github.pulls) == number,
        )
        run = fix(bench, pull, "--max-fix-rounds", rounds)
        bench.may_push_to.add(github.pull(number).head_ref)
        assert (run["result"]["status"], run["result"]["fix"]["review_rounds"]) == (status, min(rounds, 2))
    assert head_file(pull, "guide.md") == "The guide.\nSecond line.\n"

    (thread,) = pull.threads
    assert modes.confirmed(bench, "resolve", pull)["result"]["status"] == "merged"
    assert thread.resolved and len(thread.comments) == 2  # the resolver does not answer it again


def test_the_same_findings_twice_end_the_rounds_though_our_push_outdates_their_thread(bench, github):
    pull = github.open_pull("Explain", {"guide.md": "Teh guide.\nSecond lime.\n"})
    thread = github.inline(pull, "guide.md", 1, suggest("The guide."))

    def review_the_fix():
        fix_pr = github.pull(2)
        first, (comment,) = fix_pr.head_sha, github.inline(fix_pr, "guide.md", 2, suggest("Second line.")).comments
        bench.may_push_to.add(fix_pr.head_ref)
        before_request(bench, lambda: setattr(comment, "body", "Please reword it."), lambda _: fix_pr.head_sha != first)

    before_request(bench, review_the_fix, lambda call: len(github.pulls) == 2)
    result = fix(bench, pull)["result"]
    assert (result["status"], result["fix"]["review_rounds"]) == ("BLOCKED", 2)
    assert "Two rounds in a row" in result["summary"]
    assert (github.pull(2).draft, github.pull(2).state, len(thread.comments)) == (True, "OPEN", 1)


def test_refusals_come_before_the_question_and_a_push_meanwhile_stops_the_merge(bench, github):
    closed = github.open_pull("Closed", DOCS_ONLY)
    github.close(closed)
    assert feedback(bench, closed, "--fix")["report"].startswith("STATUS: BLOCKED")
    assert bench.prj("feedback", "not a PR").stdout.strip() == "STATUS: BLOCKED"

    pull = github.open_pull("Explain", {"guide.md": "Teh guide.\n"}, fork=True)
    thread = github.inline(pull, "guide.md", 1, suggest("The guide."))
    read_only = Answer(200, {"permissions": {"push": False}})
    bench.api.faults.append(Fault(lambda call: call.path == "repos/contributor/project", lambda: read_only))
    refused = feedback(bench, pull, "--fix")
    assert refused["result"]["status"] == "BLOCKED" and "digest" not in refused and effects(bench) == 0

    before_request(bench, lambda: github.push(pull, DOCS_ONLY), lambda call: call.is_write)
    run = fix(bench, pull)
    assert (run["result"]["status"], github.pull(1, "contributor/project").state) == ("BLOCKED", "OPEN")
    assert feedback(bench, pull, "--fix", "--confirm", run["digest"])["status"] == "needs-confirmation"
    assert len(thread.comments) == 1


def test_a_fix_pr_that_someone_else_pushes_to_is_not_merged(bench, github):
    pull = github.open_pull("Explain", {"guide.md": "Teh guide.\n"})
    thread = github.inline(pull, "guide.md", 1, suggest("The guide."))
    before_request(bench, lambda: github.push(github.pull(2), DOCS_ONLY), lambda call: len(github.pulls) == 2)
    assert "Someone else has pushed" in fix(bench, pull)["result"]["summary"]
    assert (github.pull(2).state, len(thread.comments)) == ("OPEN", 1)


def test_all_pages_are_collected_and_thirty_replies_is_the_most(bench, github):
    pull = github.open_pull("Explain", DOCS_ONLY)
    comments = [github.comment(pull, "Thanks!") for _ in range(250)]
    only = feedback(bench, pull, "--comment-ids", f"{name(comments[0])},{comments[-1].id}")["result"]
    assert (only["collected"], len(only["filtered"])) == (2, 248)
    assert feedback(bench, pull, "--comment-ids", "d7")["status"] == "bad-args"
    result = fix(bench, pull)["result"]
    assert (result["status"], len(result["replies"]["backlog"]), effects(bench)) == ("DONE_WITH_CONCERNS", 220, 30)


def test_fixtures_run_the_whole_pass_from_disk(bench, github):
    pull = github.open_pull("Simplify", {"calc.py": BUGGY, "tests/test_calc.py": UNITTEST})
    folder = bench.root / "fixtures"
    folder.mkdir()
    reviewer = {"user": {"login": "maintainer", "type": "User"}, "author_association": "OWNER"}
    files = {
        "pull.json": {
            "number": 1,
            "head": {"sha": pull.head_sha, "ref": pull.head_ref},
            "base": {"sha": github.repo.tip("main"), "ref": "main"},
        },
        "review-comments.json": [{"id": 7, "body": CRASH + GUARD, "path": "calc.py", "line": 6, **reviewer}],
        "issue-comments.json": [{"id": 8, "body": "Thanks!", "user": None}],
    }
    for file, content in files.items():
        (folder / file).write_text(json.dumps(content))
    assert by_id(feedback(bench, 1, "--fixtures", folder), "verdict") == {"i7": "unverified", "d8": None}

    for words in (["init", "-q"], ["fetch", "-q", str(github.repo.path), f"{pull.head_ref}:work"]):
        subprocess.run(["git", *words], cwd=bench.root, env=bench.env, check=True)
    run = feedback(bench, 1, "--fixtures", folder, "--fix")
    assert (run["status"], by_id(run, "reply")["i7"]["disposition"]) == ("dry-run", "acted-on")
    (folder / "reviews.json").write_text("[{")
    assert feedback(bench, 1, "--fixtures", folder)["status"] == "bad-args"
    assert not bench.api.calls


def test_the_fix_pr_reads_as_a_person_would_write_it_and_its_test_joins_the_projects_own(make_bench):
    bench = make_bench(project=PYTEST_PROJECT)
    github, files = bench.github, {"calc.py": BUGGY.replace("a + b", "abs(a + b)")}
    pull = github.open_pull("Simplify", files)
    bench.may_push_to.add(pull.head_ref)
    github.inline(pull, "calc.py", 6, CRASH + GUARD)
    github.inline(pull, "calc.py", 2, f"{claim('calc.add(-1, -1) == -2')}\n{suggest('    return a + b')}")
    bench.env["LOGNAME"] = "ann"

    run = fix(bench, pull)

    body = github.pull(2).body
    subjects = pull.repo.git("log", "--no-merges", "--format=%s", f"main..{pull.head_sha}").stdout.decode()
    assert "Fix ZeroDivisionError in mean\n" in subjects and "**Fix ZeroDivisionError in mean**" in body
    assert "Fix a wrong result in add" in body and "The regression test is in `tests/test_calc.py`" in body
    assert head_file(pull, "calc.py") == CALC and "calc.mean([]) == 0" in head_file(pull, "tests/test_calc.py")
    assert run["result"]["fix"]["operator_confirmed"]["confirmed_by"] == "ann"
    assert "2 comments: 2 fixed" in run["summary"]
    assert all("The added test" in reply["text"] for reply in by_id(run, "reply").values())


def test_a_test_that_already_fails_beside_the_new_one_does_not_cost_the_fix(make_bench):
    red = {"tests/test_calc.py": PYTEST + "\n\ndef test_red():\n    assert calc.add(1, 1) == 3\n"}
    bench = make_bench(project=PYTEST_PROJECT | red)
    pull, thread = buggy_pull(bench)
    assert by_id(fix(bench, pull), "reply")[name(thread)]["disposition"] == "acted-on"


def test_the_pipelines_own_fix_pr_is_named_once_it_is_needless(bench, github):
    pull, _ = buggy_pull(bench)
    bench.drain()
    assert f"{github.pull(2).url} holds the same fix, and can be closed." in fix(bench, pull)["summary"]
