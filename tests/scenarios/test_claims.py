"""Claims taken to an end with no model: from a comment to a fix PR, a reply or a question."""

from support.claims import EMPTY_MEAN, GUARD, GUARD_DIFF, claim_of, claims_of, fix_pulls, replies, report
from support.projects import BREAKS_ADD, CALC, DROPS_GUARD, PYTEST_PROJECT, feature
from support.tools import need


def test_one_claim_is_fixed_one_refuted_and_one_bad_fix_rejected(bench, github):
    fixed = github.open_pull("Simplify mean", DROPS_GUARD)
    github.inline(fixed, "calc.py", 6, report(EMPTY_MEAN, suggestion=GUARD))
    refuted = github.open_pull("Add a feature", feature("extra"))
    thread = github.inline(refuted, "calc.py", 8, report(EMPTY_MEAN, suggestion=GUARD))
    rejected = github.open_pull("Shorten mean", {"calc.py": DROPS_GUARD["calc.py"] + "\n\nVERSION = 2\n"})
    github.inline(rejected, "calc.py", 6, report(EMPTY_MEAN, suggestion="    return 0\n"))
    bench.drain()

    (fix,) = fix_pulls(github)
    claim = claim_of(bench, fixed)
    assert (fix.repo, fix.head_repo, fix.base_ref) == (github.repo, github.repo, fixed.head_ref)
    assert fix.head_sha == claim.fix.commit
    assert github.repo.read(fix.head_sha, "calc.py").decode() == CALC
    assert b"mean([]) == 0" in github.repo.read(fix.head_sha, claim.test.path)
    assert "[maintainer](" in fix.body and "worst_case_probe" in fix.body
    assert bench.verdict(fixed) == "request-changes"
    assert "Take the fix first" in bench.verdict_comment(fixed) and fix.url in bench.verdict_comment(fixed)
    assert bench.artifact(fixed, "implementation.md")["url"] == fix.url
    assert not fix.comments and not fix.labels

    assert bench.verdict(refuted) == "ready-to-merge"
    assert replies(bench, refuted) == [thread.comments[1].body]
    assert "could not reproduce" in thread.comments[1].body and "mean([]) == 0" in thread.comments[1].body

    assert bench.verdict(rejected) == "request-changes"
    assert bench.artifact(rejected, "adversarial.md")["verdict"] == "reject"
    assert "It breaks" in bench.verdict_comment(rejected) and "ZeroDivisionError" in bench.verdict_comment(rejected)

    writes = len(bench.api.writes)
    bench.drain()
    assert len(bench.api.writes) == writes

    github.merge(fix)
    bench.drain()
    assert claim_of(bench, fixed).note.startswith("Fixed")
    assert "Take the fix first" not in bench.verdict_comment(fixed)
    assert (bench.verdict(fixed), replies(bench, fixed), fix_pulls(github)) == ("ready-to-merge", [], [fix])


def test_several_claims_on_one_pr_each_reach_their_own_end(make_bench):
    bench = make_bench(project=PYTEST_PROJECT)
    github = bench.github
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    said = {
        "no fix": github.comment(pull, report(pycon=">>> mean([])\n0\n")),
        "on the base": github.comment(pull, report("def test_order():\n    assert calc.clamp(1, 5, 0) == 1\n")),
        "old": github.comment(pull, "This breaks tests/test_calc.py::test_add.", days_ago=31),
        "broken": github.comment(
            pull, report("import calculator\nassert calculator.mean([]) == 0\n"), author="reviewer"
        ),
        "shell": github.comment(
            pull, report(sh="python3 -c 'import calc; assert calc.mean([]) == 0'\n"), author="reviewer"
        ),
    }
    bench.drain()

    claims = {
        name: next(claim for claim in claims_of(bench, pull) if claim.id == f"d{comment.id}")
        for name, comment in said.items()
    }
    assert {name: claim.verdict for name, claim in claims.items()} == {
        "no fix": "verified",
        "on the base": "ambiguous",
        "old": "not-verified",
        "broken": "ambiguous",
        "shell": "ambiguous",
    }
    assert "ModuleNotFoundError" in claims["broken"].note and claims["shell"].note.startswith("Not tested")
    assert bench.artifact(pull, "verification.md")["verdict"] == "verified"
    (reply,) = replies(bench, pull)
    assert "reproduced, also on the base" in reply
    assert bench.verdict(pull) == "please-advise" and "also on the base" in bench.verdict_comment(pull)

    github.label(pull, "prj/user-ack")
    bench.drain()
    assert bench.verdict(pull) == "request-changes" and ">>> mean([])" in bench.verdict_comment(pull)
    assert not github.pushes


def test_a_fix_mends_the_named_test_that_the_review_found_failing(bench, github):
    pull = github.open_pull("Subtract", BREAKS_ADD)
    github.comment(pull, report(words="This breaks test_add.", diff="-    return a - b\n+    return a + b\n"))
    bench.drain()
    (fix,) = fix_pulls(github)
    assert github.repo.git("diff", "--name-only", "main", fix.head_sha).stdout == b""
    assert bench.verdict(pull) == "request-changes" and "Take the fix first" in bench.verdict_comment(pull)


def test_javascript_claims_are_fixed_and_refuted(make_bench):
    need("npm")
    source = "function first(items) {\n  return items.length ? items[0].trim() : '';\n}\nmodule.exports = { first };\n"
    suite = (
        "require('node:test')('first', () => require('node:assert').equal(require('../lib.js').first(['a']), 'a'));\n"
    )
    bench = make_bench(
        project={"package.json": '{"scripts": {"test": "node --test"}}', "lib.js": source, "test/lib.test.js": suite}
    )

    github = bench.github
    pull = github.open_pull(
        "Simplify first", {"lib.js": source.replace("items.length ? items[0].trim() : ''", "items[0].trim()")}
    )
    github.inline(
        pull, "lib.js", 2, report(js="assert.equal(first([]), '');\n", suggestion=source.split("\n")[1] + "\n")
    )
    github.comment(pull, report(js="import { first } from './lib';\nconsole.assert(first([' a']) === 'a');\n"))
    github.comment(
        pull, report(js="const { first } = require('./lib');\nassert.equal(frist([]), '');\n"), author="reviewer"
    )
    bench.drain()
    assert [claim.verdict for claim in claims_of(bench, pull)] == ["not-verified", "ambiguous", "verified"]
    (fix,) = fix_pulls(github)
    assert github.repo.read(fix.head_sha, "lib.js").decode() == source


def test_the_gate_rejects_a_spare_hunk_and_escalates_on_the_second_reject(bench, github):
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    spare = f"{GUARD_DIFF}@@\n-    return max(low, min(value, high))\n+    return min(high, max(value, low))\n"
    thread = github.inline(pull, "calc.py", 6, report(EMPTY_MEAN, diff=spare))
    github.reply(pull, thread, report(words="Or:", suggestion=GUARD), author="passer-by")
    github.reply(pull, thread, report(words="Or:", suggestion="    return sum(values) / len(values) or 0\n"))
    bench.drain()

    first, second = claim_of(bench, pull).validation.rejections
    assert first.concerns == ("The change at calc.py:12 is not needed: the tests pass without it.",)
    assert second.concerns == ("The test still fails with the fix.",)
    assert (bench.verdict(pull), bench.artifact(pull, "adversarial.md")["verdict"]) == ("please-advise", "escalate")
    assert (bench.tree / f"prs/{pull.number}/decisions.log").read_text().count("adversarial-escalation") == 1
    github.label(pull, "prj/user-ack")
    bench.drain()
    assert bench.verdict(pull) == "request-changes" and not github.pushes


def test_without_a_sandbox_a_strangers_reproduction_is_not_run(make_bench, tmp_path):
    bench = make_bench(sandbox="none")
    pull = bench.github.open_pull("Simplify mean", DROPS_GUARD, author="maintainer")
    bench.github.comment(pull, report(f"open({str(tmp_path / 'ran')!r}, 'w')\n{EMPTY_MEAN}"), author="reviewer")
    bench.drain()
    assert "there is no sandbox" in claim_of(bench, pull).note and not (tmp_path / "ran").exists()


def test_reports_of_one_bug_share_one_fix_pr_and_its_fate(bench, github):
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    github.comment(pull, report(pycon=">>> mean([])\n0\n"), author="reviewer")
    github.inline(pull, "calc.py", 6, report(EMPTY_MEAN, suggestion=GUARD))
    github.inline(
        pull, "calc.py", 6, report("assert mean(()) == 0\n", diff=GUARD_DIFF.replace("not values", "not len(values)"))
    )
    bench.drain()
    (fix,) = fix_pulls(github)
    assert [claim.offer.url for claim in claims_of(bench, pull)] == [fix.url] * 3
    assert bench.verdict_comment(pull).count(fix.url) == 1
    assert bench.verdict(pull) == "request-changes"

    github.close(fix)
    bench.drain()
    assert {claim.offer.delivery for claim in claims_of(bench, pull)} == {"declined"}
    github.push(pull, feature("more"))
    bench.drain()
    assert bench.verdict(pull) == "request-changes" and fix_pulls(github) == [fix]


def test_a_passing_control_refutes_nothing_and_a_test_in_a_reply_answers_for_its_thread(bench, github):
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    text = report("assert mean([2]) == 2\n", py="assert mean(NOTHING) == 0\n")
    control = github.comment(pull, text, author="reviewer")
    thread = github.inline(pull, "calc.py", 6, report(suggestion=GUARD))
    github.reply(pull, thread, report(EMPTY_MEAN, "Here is a test."))
    bench.drain()
    assert next(claim for claim in claims_of(bench, pull) if claim.id == f"d{control.id}").verdict == "ambiguous"
    assert not replies(bench, pull)
    assert bench.verdict(pull) == "request-changes" and len(fix_pulls(github)) == 1
