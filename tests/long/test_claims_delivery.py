"""How a proven fix reaches the contributor, and what follows when it is refused, declined or outdated."""

import subprocess

from support.claims import EMPTY_MEAN, GUARD, buggy_pull, claim_of, fix_pulls, fixes_for, replies, report
from support.projects import CALC, DROPS_GUARD, PROJECT, feature
from support.standin.api import Fault, bad_gateway


def test_only_a_trusted_fix_to_a_branch_at_home_is_pushed_to_the_main_repository(bench, github):
    from_stranger = buggy_pull(github, "one", reporter="reviewer")
    from_main = buggy_pull(github, "two", fork=True, branch="main")
    closed_fork = buggy_pull(github, "three", fork=True, author="guarded")
    closed_fork.head_repo.takes_pulls = False
    bench.drain()

    assert {push.slug for push in github.pushes} == {"jangler-bot/project"}
    assert sum(call.path.endswith("/forks") for call in bench.api.writes) == 1
    for pull in (from_stranger, from_main):
        (fix,) = fixes_for(github, pull)
        assert (fix.repo, fix.base_ref) == (pull.head_repo, pull.head_ref)
        assert fix.url in bench.verdict_comment(pull)
    assert not fixes_for(github, closed_fork)
    assert "GitHub would not take it" in bench.verdict_comment(closed_fork)
    assert "+    if not values:" in bench.verdict_comment(closed_fork)


def test_with_the_fork_gone_the_patch_in_the_verdict_applies_and_keeps_every_other_byte(make_bench, tmp_path):
    def as_stored(text):
        return f"# coding: latin-1\n# caf\xe9\n{text}".rstrip("\n").replace("\n", "\r\n").encode("latin-1")

    bench = make_bench(project=PROJECT | {"calc.py": as_stored(CALC)})
    github = bench.github
    pull = github.open_pull("Simplify mean", {"calc.py": as_stored(DROPS_GUARD["calc.py"])}, fork=True)
    github.inline(pull, "calc.py", 8, report(EMPTY_MEAN, suggestion=GUARD).replace("\n", "\r\n"))
    github.delete_fork(pull.head_repo)
    bench.drain()

    comment = bench.verdict_comment(pull)
    assert "repository has been deleted" in comment and not github.pushes
    (tmp_path / "calc.py").write_bytes(as_stored(DROPS_GUARD["calc.py"]))
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_calc.py").write_text(PROJECT["tests/test_calc.py"])
    patch = comment.partition("```diff\n")[2].partition("```")[0]
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path, env=bench.env, check=True)
    assert (tmp_path / "calc.py").read_bytes() == as_stored(CALC)


def test_a_fix_waits_for_publishing_survives_a_502_and_is_not_offered_again_once_declined(make_bench):
    bench = make_bench(publish=False)
    github = bench.github
    pull = buggy_pull(github, "one")
    bench.drain()
    assert not bench.api.writes and not github.pushes

    bench.configure(publish=True)
    bench.api.faults.append(
        fault := Fault(lambda call: call.is_write and call.path.endswith("/pulls"), bad_gateway, lands=True)
    )
    bench.drain()
    (fix,) = fix_pulls(github)
    assert fault.fired and fix.url in bench.verdict_comment(pull)
    assert not [call for call in bench.api.writes if call.method == "PATCH"]  # no verdict went out without the address

    github.close(fix)
    bench.drain()
    assert bench.verdict(pull) == "request-changes" and "closed without being merged" in bench.verdict_comment(pull)
    github.push(pull, feature("two"))
    bench.drain()
    assert bench.verdict(pull) == "request-changes" and "not offered again" in bench.verdict_comment(pull)
    assert fix_pulls(github) == [fix]


def test_after_a_push_a_fix_pr_stands_while_it_fits_and_is_replaced_when_it_does_not(bench, github):
    pull = buggy_pull(github, "one")
    bench.drain()
    github.push(pull, feature("two"))
    bench.drain()
    (first,) = fix_pulls(github)
    assert first.url in bench.verdict_comment(pull)
    assert bench.entry(pull)["fix_prs"][0]["head_sha"] == pull.head_sha

    moved = '"""Sums."""\n\n'  # outdates the suggestion, whose line is now another
    github.push(pull, {"calc.py": moved + DROPS_GUARD["calc.py"]}, force=True)
    bench.drain()
    _, second = fix_pulls(github)
    assert github.repo.read(second.head_sha, "calc.py").decode() == moved + CALC
    assert first.url in second.body and second.url in bench.verdict_comment(pull)

    github.close(first)
    github.push(pull, {"calc.py": moved + CALC})
    bench.drain()
    assert f"The fix PR {second.number} in example/project is no longer needed" in claim_of(bench, pull).note
    assert not replies(bench, pull)


def test_killed_after_the_push_it_opens_one_pr_and_reports_it_when_orphaned(bench, github):
    pull = buggy_pull(github, "one")
    process = bench.start("--drain")

    def kill_before_opening(call):
        if call.is_write and call.path.endswith("/pulls"):
            process.kill()
            return True
        return False

    bench.api.faults.append(Fault(kill_before_opening, bad_gateway))
    process.communicate()
    assert len(github.pushes) == 1 and not fix_pulls(github)
    bench.drain()
    (fix,) = fix_pulls(github)
    assert len(github.pushes) == 1

    github.merge(pull)
    bench.drain()
    assert fix.state == "OPEN" and github.repo.tip(fix.head_ref)
    bench.run("report-daily")
    assert any(fix.url in path.read_text() for path in bench.tree.glob("reports/*.md"))


def test_a_suggestion_that_comes_after_the_verdict_is_taken_up(bench, github):
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    thread = github.inline(pull, "calc.py", 6, report(EMPTY_MEAN))
    bench.drain()
    assert bench.verdict(pull) == "request-changes"
    github.reply(pull, thread, report(words="Like so:", suggestion=GUARD))
    bench.drain()
    assert bench.verdict(pull) == "request-changes" and len(fix_pulls(github)) == 1


def test_a_fix_addresses_the_failing_test_that_it_mends_however_the_finding_is_worded(bench, github):
    tests = (
        "import unittest\n\nimport calc\n\n\nclass T(unittest.TestCase):\n"
        "    def test_mended(self):\n        self.assertEqual(calc.mean([]), 0)\n\n"
        "    def test_left(self):\n        self.assertEqual(calc.add(1, 1), 3)\n"
    )
    pull = github.open_pull("Simplify mean", DROPS_GUARD | {"tests/test_more.py": tests})
    bench.drain()
    review = bench.tree / f"prs/{pull.number}/review.md"
    review.write_text(review.read_text().replace(" fails, and ", " is red, and "))
    by_line = {
        each["line"]: each for each in bench.artifact(pull, "review.md")["findings"] if " is red" in each["claim"]
    }
    assert sorted(by_line) == [7, 10]

    github.inline(pull, "calc.py", 6, report(EMPTY_MEAN, suggestion=GUARD))
    bench.drain()
    addressed = bench.artifact(pull, "implementation.md")["addresses_finding"]
    assert addressed == [claim_of(bench, pull).id, by_line[7]["id"]]
