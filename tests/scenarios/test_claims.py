"""Claims taken to an end with no model: from a comment to a fix PR, a reply or a question."""

from support.claims import EMPTY_MEAN, GUARD, claim_of, fix_pulls, replies, report
from support.projects import CALC, DROPS_GUARD, feature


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
    assert fix.head_sha == claim.fix_commit
    assert github.repo.read(fix.head_sha, "calc.py").decode() == CALC
    assert b"mean([]) == 0" in github.repo.read(fix.head_sha, claim.test_path)
    assert "[maintainer](" in fix.body and "worst_case_probe" in fix.body
    assert bench.verdict(fixed) == "ready-to-merge"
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
