"""One bounded repair, as commits in the mirror."""

from __future__ import annotations

from contextlib import suppress

from prj_core.claims.repairs.commits import CannotRepair, Commit
from prj_core.claims.repairs.conflicts import merge_base_in

from ..repairs.ci import NeedsBase, repair_ci
from ..repairs.comments import group_by_fix, stack_fixes
from ..situation import CI_FAILURES, COMMENTS, Situation, ci_failures
from .threads import write_ledger


def prepare_repair(seen: Situation, reason: str) -> list[Commit]:
    """Returns at least one commit, or raises CannotRepair."""
    if reason == COMMENTS:
        return _repair_comments(seen)
    if reason == CI_FAILURES:
        with suppress(NeedsBase):
            return [repair_ci(seen.pipeline, seen.pull.failed_checks, ci_failures(seen.blockers))]
    return [merge_base_in(seen.pipeline.case)]


def _repair_comments(seen: Situation) -> list[Commit]:
    stack = stack_fixes(seen.pipeline.case, group_by_fix(seen.pipeline, seen.judgements))
    fixes = {name: commit.sha for commit in stack.commits for name in commit.answers}
    why = {judged.id: stack.left.get(judged.id, judged.evidence) for judged in seen.judgements}
    entries = {
        judged.id: {
            "disposition": "fixed-locally" if judged.id in fixes else "needs-a-person",
            "verdict": judged.verdict.value,
            "commit": fixes.get(judged.id, ""),
            "detail": why[judged.id],
        }
        for judged in seen.judgements
    }
    write_ledger(seen.pipeline.session, entries)
    if not stack.commits:
        name, detail = next(iter(why.items()))
        raise CannotRepair(f"Comment {name} needs a person. {detail}")
    return stack.commits
