"""One bounded repair, as commits in the mirror."""

from __future__ import annotations

from collections.abc import Sequence

from ..findings import Situation
from ..repairs.base import merge_base_in
from ..repairs.ci import NeedsBase, repair_ci
from ..repairs.comments import group_by_fix, stack_fixes
from ..repairs.commits import CannotRepair, Commit
from ..session import Session
from .threads import write_ledger


def prepare_repair(session: Session, seen: Situation, reason: str) -> Sequence[Commit]:
    """Returns at least one commit, or raises CannotRepair."""
    if reason == "merge_conflicts":
        return [merge_base_in(seen.pipeline)]
    if reason == "ci_failures":
        failing = tuple(blocker.id for blocker in seen.blockers if blocker.reason == reason)
        try:
            return [repair_ci(seen.pipeline, seen.pull.failed_checks, failing)]
        except NeedsBase:
            return [merge_base_in(seen.pipeline)]
    return _repair_comments(session, seen)


def _repair_comments(session: Session, seen: Situation) -> Sequence[Commit]:
    stack = stack_fixes(
        seen.pipeline, group_by_fix(seen.pipeline, [judged for judged in seen.judgements if judged.is_valid])
    )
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
    write_ledger(session, entries)
    if not stack.commits:
        name, detail = next(iter(why.items()))
        raise CannotRepair(f"Comment {name} needs a person. {detail}")
    return stack.commits
