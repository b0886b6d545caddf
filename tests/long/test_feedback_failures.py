"""`prj feedback --fix` when it must refuse or stop. No reviewer hears of a fix that is not in their PR."""

import json
import shutil
import sys

import pytest

from support import modes, tools
from support.modes import before_request, effects, head_file
from support.projects import DOCS_ONLY
from support.standin.api import Answer, Fault

FORBIDDEN = Answer(403, {"message": "Resource not accessible"})
GUIDE = {"guide.md": "Teh guide.\n\nLime 3.\n\nLime 5.\n\nLime 7.\n"}


def suggest(github, pull, path, line, text):
    return github.inline(pull, path, line, f"```suggestion\n{text}\n```")


def typo_pull(github, **options):
    pull = github.open_pull("Explain", GUIDE, **options)
    return pull, suggest(github, pull, "guide.md", 1, "The guide.")


def name(thread):
    return f"i{thread.comments[0].id}"


def ask(bench, pull, *flags):
    return modes.start(bench, "feedback", pull, "--fix", *flags)


def fix(bench, pull, *flags):
    return modes.confirmed(bench, "feedback", pull, "--fix", *flags)


def again(bench, pull, run):
    return ask(bench, pull, "--confirm", run["digest"])


def once_the_fix_pr_opens(bench, act):
    number = len(bench.github.pulls) + 1
    before_request(bench, lambda: act(bench.github.pull(number)), lambda _: len(bench.github.pulls) == number)


def once_the_fix_merges(bench, pull, act):
    first = pull.head_sha
    before_request(bench, act, lambda _: pull.head_sha != first)


def make_waits_long(bench):
    """Each of the product's sleeps is followed by ten more minutes, so that a wait runs out in a few looks."""

    def hook(call):
        if modes.clock_seconds(bench)[-1:] not in ([], [600]):
            bench.github.advance(minutes=10)

    bench.api.before = hook


def assert_blocked(run, words, thread):
    result = run["result"]
    assert (result["status"], result["replies"]["posted"], len(thread.comments)) == ("BLOCKED", 0, 1)
    assert words in result["summary"]


def assert_finished(run, pull, thread):
    assert (run["result"]["status"], len(thread.comments)) == ("DONE", 2)
    assert head_file(pull, "guide.md").startswith("The guide.") and pull.head_sha in thread.comments[1].body


def test_a_fix_that_cannot_start_is_refused_before_the_question(bench, github):
    def assert_refused(pull, thread, words):
        run = ask(bench, pull)
        assert_blocked(run, words, thread)
        assert "digest" not in run and run["result"]["plan_items"] == 1 and effects(bench) == 0

    orphan, thread = typo_pull(github, fork=True)
    github.delete_fork(orphan.head_repo)
    assert_refused(orphan, thread, "has been deleted")

    bench.api.faults.append(Fault(lambda call: "/rules/" in call.path, lambda: FORBIDDEN))
    assert_refused(*typo_pull(github), "Could not read the protection of main")

    github.repo.set_ref("refs/heads/release", github.repo.tip("main"))
    github.commit(GUIDE)
    details = {"title": "Release", "body": "", "author": "contributor", "draft": False}
    release = github.create_pull(github.repo, github.repo, "main", "release", **details)
    assert_refused(release, suggest(github, release, "guide.md", 1, "The guide."), "the default branch")


def test_a_fix_pr_is_not_merged_until_each_thing_in_its_way_is_gone(bench, github):
    pull, thread = typo_pull(github)
    digest = modes.preview(bench, "feedback", pull, "--fix")

    def assert_that_publishing_off_writes_nothing():
        before = effects(bench)
        bench.configure(publish=False)
        run = ask(bench, pull, "--confirm", digest)
        assert (run["status"], effects(bench)) == ("dry-run", before) and "prj_publish is false" in run["reason"]
        bench.configure(publish=True)

    assert_that_publishing_off_writes_nothing()

    once_the_fix_pr_opens(bench, github.close)
    run = ask(bench, pull, "--confirm", digest)
    assert_blocked(run, "closed by someone else. Reopen it", thread)
    fix_pr = github.pull(2)
    github.reopen(fix_pr)
    assert_that_publishing_off_writes_nothing()  # nor when the run was confirmed and has begun

    check = github.check(fix_pr, "tests", None)
    make_waits_long(bench)
    assert_blocked(again(bench, pull, run), "its checks have not finished", thread)
    assert 1800 <= sum(modes.clock_seconds(bench)) < 3600
    check.conclusion = "SUCCESS"

    bench.api.faults.append(Fault(lambda call: f"/rules/branches/{pull.head_ref}" in call.path, lambda: FORBIDDEN))
    assert_blocked(again(bench, pull, run), "Could not read", thread)
    assert fix_pr.draft  # a round that could not read everything is not a clean one

    github.rules[pull.head_ref] = [{"type": "pull_request", "parameters": {"required_approving_review_count": 1}}]
    assert_blocked(again(bench, pull, run), "Protection wants 1 approving review", thread)
    assert not any(call.method == "PUT" for call in bench.api.writes)
    github.review(fix_pr, "APPROVED")

    for answer, words in (
        (Answer(405, {"message": "Base branch was modified"}), "Base branch was modified"),
        (Answer(200, {"merged": True, "sha": fix_pr.head_sha}), "does not show it as merged"),
    ):
        bench.api.faults.append(Fault(lambda call: call.method == "PUT", lambda answer=answer: answer))
        stopped = again(bench, pull, run)
        assert_blocked(stopped, words, thread)
        assert (fix_pr.state, stopped["result"]["fix"]["merge_sha"]) == ("OPEN", None)

    assert_finished(again(bench, pull, run), pull, thread)
    assert len(github.pulls) == 2


def test_a_fix_branch_that_holds_a_foreign_commit_is_left_alone(bench, github):
    pull, thread = typo_pull(github)
    shown = ask(bench, pull)
    branch = shown["plan"]["branch"]
    foreign = github.commit(DOCS_ONLY, branch, parent=pull.head_sha)
    assert_blocked(again(bench, pull, shown), f"Someone else has pushed to {branch}", thread)
    assert (github.repo.tip(branch), effects(bench)) == (foreign, 0)


def test_a_pr_that_is_closed_or_rewritten_after_the_merge_gets_no_reply(bench, github):
    pull, thread = typo_pull(github)
    first = pull.head_sha
    once_the_fix_merges(bench, pull, lambda: github.close(pull))
    run = fix(bench, pull)
    assert_blocked(run, "Reopen it", thread)
    merge = run["result"]["fix"]["merge_sha"]
    assert merge == pull.head_sha

    github.repo.set_ref(f"refs/heads/{pull.head_ref}", first)
    github.reopen(pull)
    assert_blocked(again(bench, pull, run), f"does not hold the merged fix. Merge {merge}", thread)

    github.repo.set_ref(f"refs/heads/{pull.head_ref}", merge)
    github.branch_moved(github.repo, pull.head_ref)
    assert_finished(again(bench, pull, run), pull, thread)

    pull, thread = typo_pull(github)
    once_the_fix_merges(bench, pull, lambda: github.push(pull, GUIDE | DOCS_ONLY, force=True))
    run = fix(bench, pull)
    assert_blocked(run, "Run the command again", thread)
    afresh = again(bench, pull, run)
    assert afresh["status"] == "needs-confirmation" and afresh["digest"] != run["digest"]
    assert len(thread.comments) == 1


def test_three_rounds_are_the_most_whatever_is_asked_for(bench, github):
    pull, thread = typo_pull(github)
    heads = []

    def find_fault_with_each_push(call):
        github.notice_pushes()
        if len(github.pulls) == 2 and (fix_pr := github.pull(2)).head_sha not in heads:
            heads.append(fix_pr.head_sha)
            bench.may_push_to.add(fix_pr.head_ref)
            line = 2 * len(heads) + 1
            suggest(github, fix_pr, "guide.md", line, f"Line {line}.")

    bench.api.before = find_fault_with_each_push
    run = fix(bench, pull, "--max-fix-rounds", 9)
    for stopped in (run, again(bench, pull, run)):  # running it again buys no fourth round
        assert_blocked(stopped, "after 3 review rounds", thread)
        assert (stopped["result"]["fix"]["flow_status"], len(heads)) == ("in_progress", 3)
    fix_pr = github.pull(2)
    assert (fix_pr.state, fix_pr.draft) == ("OPEN", True)
    assert head_file(fix_pr, "guide.md") == "The guide.\n\nLine 3.\n\nLine 5.\n\nLime 7.\n"


def test_a_round_changes_only_the_files_of_the_confirmed_plan(bench, github):
    pull, thread = typo_pull(github)

    def review(fix_pr):
        bench.may_push_to.add(fix_pr.head_ref)
        suggest(github, fix_pr, "README.md", 1, "# The calculator")
        suggest(github, fix_pr, "guide.md", 3, "Line 3.")

    once_the_fix_pr_opens(bench, review)
    run = fix(bench, pull)
    fix_pr = github.pull(2)
    assert head_file(fix_pr, "README.md") == "# calc\n" and "Line 3." in head_file(fix_pr, "guide.md")
    assert_blocked(run, f"follow-up: {name(fix_pr.threads[0])}", thread)

    fix_pr.threads[0].resolved = True
    assert_finished(again(bench, pull, run), pull, thread)
    assert head_file(pull, "README.md") == "# calc\n"


def test_a_held_comment_is_fixed_when_upheld_and_goes_to_the_backlog_when_deferred(bench, github):
    pull = github.open_pull("Explain", GUIDE | {"requirements.txt": "jinja2\n"})
    meant = suggest(github, pull, "guide.md", 1, "The guide.")
    github.reply(pull, meant, "That is intentional.", author="contributor")
    owners = suggest(github, pull, "requirements.txt", 1, "jinja2>=3")

    held = ask(bench, pull, "--decide", f"{name(meant)}=uphold")
    assert [comment["premise"] for comment in held["comments"]] == ["challenged", "owner-decision"]
    assert held["result"]["status"] == "NEEDS_CONTEXT" and "digest" not in held and effects(bench) == 0

    result = fix(bench, pull, "--decide", f"{name(owners)}=defer:After the release.")["result"]
    assert (result["status"], result["replies"]["backlog"]) == ("DONE_WITH_CONCERNS", [name(owners)])
    assert head_file(pull, "guide.md").startswith("The guide.") and head_file(pull, "requirements.txt") == "jinja2\n"
    assert "Fixed in" in meant.comments[-1].body and "Deferred: After the release." in owners.comments[-1].body


@pytest.mark.real_processes
def test_a_reply_that_is_too_long_or_a_result_that_fails_its_schema_posts_nothing(bench, github):
    """No comment can cause either, so this runs a copy of the skills whose assets have been edited."""
    pull = github.open_pull("Explain", DOCS_ONLY)
    github.comment(pull, "Thanks!")
    skills = shutil.copytree(tools.SKILLS, bench.folder / "skills")
    bench.argv = lambda skill, *args: [sys.executable, str(skills / f"prj-{skill}/scripts/run.py"), *map(str, args)]
    shown = ask(bench, pull)
    assets = skills / "prj-orchestrator/assets/modes"
    schema = json.loads((assets / "feedback-result.schema.json").read_text())
    for file, edited, words in (
        ("feedback-reply.md", "One. Two. Three.", "is over two sentences"),
        ("feedback-result.schema.json", json.dumps(schema | {"required": ["absent"]}), "contradicts its schema"),
    ):
        original = (assets / file).read_text()
        (assets / file).write_text(edited)
        run = again(bench, pull, shown)
        assert run.code != 0 and words in run["reason"] and effects(bench) == 0
        (assets / file).write_text(original)
    assert again(bench, pull, shown)["result"]["replies"]["posted"] == 1
