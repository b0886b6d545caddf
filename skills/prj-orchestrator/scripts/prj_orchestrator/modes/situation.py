"""Examines a PR once: which comments still need an answer, which claims are unfixed, and what blocks it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from prj_core import clock
from prj_core.claims import ClaimTest, claim_files
from prj_core.claims.comments import Intent, has_approval_since, intent_of
from prj_core.claims.withdrawals import is_withdrawn
from prj_core.errors import NotAllowed
from prj_core.model.merge_status import MergeStatus
from prj_core.model.pulls import Comment, PullRequest
from prj_core.model.sorted_comments import CommentKind, SortedComment
from prj_core.model.steps import ClaimVerdict
from prj_core.policy.blockers import OPERATOR, Blocker, BlockerKind, OtherPrs, author_of, find_blockers
from prj_core.review.project_checks import is_a_tools_complaint
from prj_core.testing.pull_tests import PullTests
from prj_core.text import one_line
from prj_core.text.comments import parse_comment

from .branch import load_pushes
from .comment_verdicts import CommentVerdict, Judgement, judge
from .other_prs import read_other_prs
from .pipeline import Pipeline, unplanned
from .session import Session

COMMENTS, CI_FAILURES = "actionable_comments", "ci_failures"  # blockers' reasons
_TEST_NO_LONGER_FITS = re.compile(r"\b(?:Import|ModuleNotFound|Attribute|Name|Syntax)Error\b")


@dataclass(frozen=True)
class Situation:
    status: MergeStatus
    pipeline: Pipeline
    judgements: tuple[Judgement, ...]  # of the comments and claims that block the PR
    blockers: tuple[Blocker, ...]
    others: OtherPrs | None = None

    @property
    def pull(self) -> PullRequest:
        return self.status.pull


def is_open_and_whole(status: MergeStatus) -> bool:
    return status.pull.state == "OPEN" and not status.gaps


def ci_failures(blockers: Iterable[Blocker]) -> tuple[str, ...]:
    return tuple(blocker.id for blocker in blockers if blocker.reason == CI_FAILURES)


def examine(session: Session, status: MergeStatus) -> Situation:
    """Finds what blocks the PR. Runs no tests if it is closed, was read incompletely, or is in a GitHub stack."""
    pull, pipeline = status.pull, Pipeline(session, status.pull)
    maintainers = session.ctx.config.maintainer_logins
    if not is_open_and_whole(status) or status.is_in_native_stack:
        return Situation(status, pipeline, (), tuple(find_blockers(pull, maintainers, status=status)))
    pushes = load_pushes(session)
    unanswered: dict[str, tuple[Judgement, Blocker]] = {}
    for judged in (*_judge_comments(pipeline, pushes.live_threads), *_unfixed_claims(pipeline)):
        is_known_valid = judged.id in unanswered and unanswered[judged.id][0].is_valid
        if not is_known_valid and (blocker := _as_blocker(pull, judged)):
            unanswered[judged.id] = judged, blocker
    comments = [*(blocker for _, blocker in unanswered.values()), *_threads_for_protection(status, set(unanswered))]
    awaited = pushes.awaited_checks(pull.head_sha)
    findings, tests = pipeline.evidence
    others = None if session.is_for_fix_pull else read_other_prs(session.ctx, pipeline.change, status)
    blockers = find_blockers(
        pull,
        maintainers,
        findings,
        tests=tests,
        others=others,
        status=status,
        comments=comments,
        awaited_checks=awaited,
    )
    lint = {finding.id for finding in findings if is_a_tools_complaint(finding)}  # these will fail CI
    blockers = [replace(each, reason=CI_FAILURES) if each.id in lint else each for each in blockers]
    return Situation(status, pipeline, tuple(judged for judged, _ in unanswered.values()), tuple(blockers), others)


def _judge_comments(pipeline: Pipeline, live_threads: tuple[str, ...]) -> Iterator[Judgement]:
    """Judges the comments that may block the PR.

    A claim is always tested. Other comments count only in an open thread, or when a trusted person blocks merging.
    """
    pull, (records, claims) = pipeline.pull, pipeline.triage
    for comment in pull.comments_to_triage:
        record = records.get(comment.id, SortedComment())
        is_by_author = bool(pull.author.login) and comment.author.login == pull.author.login
        if comment.resolved or is_by_author or record.classification is CommentKind.NOISE:
            continue
        is_claim = record.classification is CommentKind.ACTIONABLE
        intent = intent_of(parse_comment(comment.body), is_claim=is_claim)
        is_trusted = pipeline.session.ctx.trusts(comment.author)
        if intent is Intent.PRAISE:
            continue
        if is_trusted and intent is Intent.BLOCKER:
            has_lapsed = False  # a push does not lift "do not merge"
        elif comment.thread_id:
            has_lapsed = comment.outdated and comment.thread_id not in live_threads
        else:
            has_lapsed = not (is_claim and is_trusted) or _has_push_since(pipeline, comment)
        has_lapsed = has_lapsed or has_approval_since(comment, pull) or is_withdrawn(comment, pull)
        if has_lapsed and comment.id not in claims:
            continue
        if flag := record.flag:
            yield Judgement(comment.id, CommentVerdict.UNVERIFIED, f"It was not acted on ({flag}).", comment=comment)
            continue
        judged = judge(pipeline, comment)
        if judged.claim and judged.is_valid:
            pipeline.session.save_files(claim_files(judged.claim))
        if judged.is_valid or not has_lapsed:
            yield judged


def _has_push_since(pipeline: Pipeline, comment: Comment) -> bool:
    """Whether the PR has a commit newer than the comment. Our commits do not count: they answer specific comments."""
    ours = {sha for commit in load_pushes(pipeline.session).commits for sha in (commit.sha, commit.on_branch)}
    rows = pipeline.mirror.git("rev-list", "--first-parent", "--timestamp", "-100", pipeline.change.head).splitlines()
    newest = next((int(row.split()[0]) for row in rows if row.split()[1] not in ours), 0)
    return clock.parse(comment.created_at) < datetime.fromtimestamp(min(newest, clock.now().timestamp()), UTC)


def _unfixed_claims(pipeline: Pipeline) -> Iterator[Judgement]:
    """The verified claims, from a heartbeat or a mode, whose test does not pass. Resolving a thread is no fix."""
    head = pipeline.pull.head_sha
    verified = [claim for claim in pipeline.stored_claims if claim.verdict is ClaimVerdict.VERIFIED]
    verified.sort(key=lambda claim: claim.head_sha == head)  # so that this head's version wins
    for claim in {claim.id: claim for claim in verified}.values():
        tests = pipeline.case.tests_with(trusted=claim.report.trusted)
        if claim.head_sha == head or _still_fails(tests, claim.test):
            current = unplanned(replace(claim, head_sha=head))
            evidence = f"It is verified, and at {head[:7]} this fails: `{claim.test.command}`."
            yield Judgement(claim.id, CommentVerdict.VALID, evidence, claim.test.command, claim.report.comment, current)
        elif not tests.passes(head, claim.test.command, claim.test.files):
            # The code may have been renamed, or broken in a new way. Such a test blocks the merge, but drives no
            # repair.
            evidence = f"It was verified, and at {head[:7]} this no longer runs as it did: `{claim.test.command}`."
            yield Judgement(claim.id, CommentVerdict.UNVERIFIED, evidence, claim.test.command, claim.report.comment)


def _still_fails(tests: PullTests, test: ClaimTest) -> bool:
    try:
        result = tests.run(tests.change.head, test.command, test.files)
    except NotAllowed:
        return True
    is_obsolete = _TEST_NO_LONGER_FITS.search(result.output) and not _TEST_NO_LONGER_FITS.search(test.failure)
    return bool(result.failed) and not is_obsolete


def _as_blocker(pull: PullRequest, judged: Judgement) -> Blocker | None:
    comment, evidence = judged.comment, one_line(judged.evidence, 400)
    url = comment.url if comment else ""
    if judged.verdict is CommentVerdict.UNVERIFIED and judged.cites:  # a verified claim whose test no longer fits
        return Blocker(judged.id, BlockerKind.DECISION, COMMENTS, OPERATOR, evidence, url=url)
    if judged.is_valid or (judged.verdict is CommentVerdict.UNVERIFIED and comment and comment.thread_id):
        return Blocker(judged.id, BlockerKind.FINDING, COMMENTS, author_of(pull), evidence, url=url)
    if comment is None or not (comment.thread_id or judged.verdict is CommentVerdict.UNVERIFIED):
        return None
    move = "The thread is still open." if comment.thread_id else "Its author has not approved since."
    return Blocker(
        judged.id, BlockerKind.DECISION, COMMENTS, comment.author.login or OPERATOR, f"{evidence} {move}", url=url
    )


def _threads_for_protection(status: MergeStatus, unanswered: set[str]) -> list[Blocker]:
    comments = status.pull.comments if status.protection.resolved_threads else ()
    covered = {comment.thread_id for comment in comments if comment.id in unanswered}
    detail = "Protection wants this thread resolved."
    return [
        Blocker(first.id, BlockerKind.PROTECTION, "unresolved_threads", author_of(status.pull), detail, url=first.url)
        for first in comments
        if first.database_id == first.thread_root and not first.resolved and first.thread_id not in covered
    ]
