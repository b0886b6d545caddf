"""Triaging a PR's comments, and keeping its claims in step with them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from prj_core.claims import Claim, Report, Stage, claim_files, claim_path
from prj_core.config import limits
from prj_core.model.pulls import Comment, PullRequest
from prj_core.model.sorted_comments import TRIAGED_FILE, SortedComment, unsorted
from prj_core.model.steps import ClaimVerdict
from prj_core.records import to_json
from prj_core.text.comments import parse_comment

from .comment_rules import ACTIONABLE
from .comment_sorter import CommentSorter


@dataclass
class Triaged:
    comments: dict[str, SortedComment] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)  # every claim that stands on this head
    files: dict[str, str | bytes | None] = field(default_factory=dict)
    has_changed_claims: bool = False


def sort_comments(
    pull: PullRequest,
    sorter: CommentSorter,
    maintainers: tuple[str, ...],
    known: Mapping[str, SortedComment],
    stored: Sequence[Claim],
    *,
    afresh: bool,
) -> Triaged:
    """Classifies the comments, and updates the claims to match. With `afresh`, every claim is tried again."""
    earlier = {claim.id: claim for claim in stored}
    current = {claim.id: claim for claim in earlier.values() if claim.head_sha == pull.head_sha}
    present = {comment.id for comment in pull.comments_to_triage}
    kept = {} if afresh else {name: claim for name, claim in current.items() if not _is_deleted(claim, present)}
    result = Triaged()

    # Trusted people first, so that a flood of comments cannot use up the cap on claims.
    for comment in sorted(pull.comments_to_triage, key=lambda comment: not comment.author.is_trusted(maintainers)):
        record = result.comments[comment.id] = sorter.record(comment, known.get(comment.id, SortedComment()))
        old = kept.get(comment.id)
        if record.classification is not ACTIONABLE:
            if old and old.stage is Stage.VERIFY:
                del kept[comment.id]
            continue
        claim = _claim(comment, pull, maintainers)
        is_same = old and (old.report.text, old.report.trusted) == (claim.report.text, claim.report.trusted)
        if is_same or _has_lapsed(earlier.get(comment.id), claim):
            continue
        if old or sum(bool(each.report.comment) for each in kept.values()) < limits.CLAIMS_PER_HEAD:
            kept[claim.id] = claim
        else:
            rationale = f"Only {limits.CLAIMS_PER_HEAD} claims are tried on one commit."
            result.comments[comment.id] = replace(record, flag="over-the-cap", rationale=rationale)

    fresh = unsorted(pull, known)
    kept |= {claim.id: replace(claim, stage=Stage.PLAN) for claim in kept.values() if _has_new_fix(claim, fresh)}

    changed = [claim for claim in kept.values() if claim != current.get(claim.id)]
    result.claims = list(kept.values())
    result.has_changed_claims = bool(changed) or kept.keys() != current.keys()
    result.files = {claim_path(claim_id): None for claim_id in current.keys() - kept.keys()}
    result.files |= claim_files(*changed)
    if result.comments != known:
        result.files[TRIAGED_FILE] = json.dumps(to_json(result.comments), indent=1)
    return result


def _has_new_fix(claim: Claim, fresh: list[Comment]) -> bool:
    """Whether a verified claim ended with no fix, and a new reply in its thread offers one."""
    is_unfixed = claim.verdict is ClaimVerdict.VERIFIED and claim.stage is Stage.DONE and claim.offer.delivery is None
    thread = claim.report.comment.thread_id if claim.report.comment and is_unfixed else ""
    replies = (each for each in fresh if thread and each.thread_id == thread)
    return any(parse_comment(reply.body).offers_a_fix for reply in replies)


def _is_deleted(claim: Claim, present: set[str]) -> bool:
    """Whether the claim's comment was deleted before the claim was tried."""
    return claim.report.comment is not None and claim.id not in present and claim.stage is Stage.VERIFY


def _claim(comment: Comment, pull: PullRequest, maintainers: tuple[str, ...]) -> Claim:
    text = parse_comment(comment.body)
    summary = text.summary or "The code in this comment fails."
    report = Report(summary, text.text, comment, comment.author.is_trusted(maintainers), comment.path, comment.line)
    return Claim(comment.id, pull.head_sha, report=report)


def _has_lapsed(earlier: Claim | None, claim: Claim) -> bool:
    """Whether the same claim was ambiguous on an earlier commit. If so, it is not raised again."""
    return (
        earlier is not None
        and earlier.verdict is ClaimVerdict.AMBIGUOUS
        and earlier.head_sha != claim.head_sha
        and earlier.report.text == claim.report.text
    )
