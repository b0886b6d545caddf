"""The evidence that the classifier needs: which comments still stand, which claims are unfixed, what fails here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from prj_core import claims, clock
from prj_core.claims import Claim, Stage, claim_files, load_claims
from prj_core.claims.comments import parse_comment
from prj_core.errors import PrjError
from prj_core.files import write_atomic
from prj_core.git import paths
from prj_core.github.pulls import CheckState, Comment, PullRequest
from prj_core.text import one_line

from .branch import load_pushes
from .intent import Intent, intent_of
from .judging import Judgement, Verdict, judge
from .obstacles import OPERATOR, Evidence, Kind, Obstacle, author_of, classify
from .tape import Tape
from .visit import Visit
from .workshop import Workshop

COMMENTS = "actionable_comments"
_TEST_NO_LONGER_FITS = re.compile(r"\b(?:Import|ModuleNotFound|Attribute|Name|Syntax)Error\b")


@dataclass(frozen=True)
class Situation:
    tape: Tape
    shop: Workshop
    judgements: tuple[Judgement, ...]  # of the comments and claims that stand in the way
    obstacles: tuple[Obstacle, ...]

    @property
    def pull(self) -> PullRequest:
        return self.tape.pull


def examine(visit: Visit, tape: Tape) -> Situation:
    """A closed PR or an incomplete reading is classified as it is, and nothing is run."""
    pull, shop = tape.pull, Workshop(visit, tape.pull)
    standing: dict[str, tuple[Judgement, Obstacle]] = {}
    evidence = Evidence()
    if pull.state == "OPEN" and not tape.gaps:
        pushes = load_pushes(visit)
        for judged in (*_judge_comments(shop, pushes.live_threads), *_unfixed_claims(shop)):
            is_known_valid = judged.id in standing and standing[judged.id][0].is_valid
            if not is_known_valid and (obstacle := _obstacle(pull, judged)):
                standing[judged.id] = judged, obstacle
        found = [obstacle for _, obstacle in standing.values()]
        found += _threads_for_protection(tape, set(standing))
        evidence = Evidence(tuple(found), _broken_tests(shop), pushes.awaited_checks(pull.head_sha))
    obstacles = classify(tape, evidence, visit.ctx.config.maintainer_logins)
    return Situation(tape, shop, tuple(judged for judged, _ in standing.values()), tuple(obstacles))


def _judge_comments(shop: Workshop, live_threads: tuple[str, ...]) -> Iterator[Judgement]:
    """A claim is always tried. Other comments count in an open thread, or when a trusted person blocks the merge."""
    pull, (records, made) = shop.pull, shop.triaged
    for comment in pull.comments_to_triage:
        record = records.get(comment.id, {})
        is_own = bool(pull.author.login) and comment.author.login == pull.author.login
        if comment.resolved or is_own or record.get("classification") == "noise":
            continue
        is_claim = record.get("classification") == "actionable"
        intent = intent_of(parse_comment(comment.body), is_claim=is_claim)
        is_trusted = shop.visit.ctx.trusts(comment.author)
        if intent is Intent.PRAISE:
            continue
        if is_trusted and intent is Intent.BLOCKER:
            has_lapsed = False  # no push answers "do not merge"
        elif comment.thread_id:
            has_lapsed = comment.outdated and comment.thread_id not in live_threads
        else:
            has_lapsed = not (is_claim and is_trusted) or _has_push_since(shop, comment)
        has_lapsed = has_lapsed or _has_approval_since(pull, comment)
        if has_lapsed and comment.id not in made:
            continue
        if flag := record.get("flag"):
            yield Judgement(comment.id, Verdict.UNVERIFIED, f"It was not acted on ({flag}).", comment=comment)
            continue
        judged = judge(shop, comment)
        if judged.claim and judged.is_valid:
            for name, content in claim_files(judged.claim).items():
                write_atomic(shop.visit.folder / name, content or "")
        if judged.is_valid or not has_lapsed:
            yield judged


def _has_approval_since(pull: PullRequest, comment: Comment) -> bool:
    later = pull.comments[pull.comments.index(comment) :]
    return bool(comment.author.login) and any(
        each.review_state == "APPROVED" and each.author.login == comment.author.login for each in later
    )


def _has_push_since(shop: Workshop, comment: Comment) -> bool:
    """Our own pushes do not count: they answer only what they say they answer."""
    ours = {sha for commit in load_pushes(shop.visit).commits for sha in (commit.sha, commit.on_branch)}
    rows = shop.mirror.git("rev-list", "--first-parent", "--timestamp", "-100", shop.change.head).splitlines()
    newest = next((int(row.split()[0]) for row in rows if row.split()[1] not in ours), 0)
    return clock.parse(comment.created_at) < datetime.fromtimestamp(min(newest, clock.now().timestamp()), UTC)


def _unfixed_claims(shop: Workshop) -> Iterator[Judgement]:
    """Verified earlier, by a heartbeat or by us. Resolving its thread does not fix a claim; only a passing test does."""
    visit, head = shop.visit, shop.pull.head_sha
    try:
        known = [*load_claims(visit.folder, None), *load_claims(visit.ctx.workspace.pr_dir(visit.number), None)]
    except ValueError as error:
        raise PrjError(
            f"A stored claim about PR #{visit.number} cannot be read ({error}). Delete its folder."
        ) from None
    verified = sorted(
        (claim for claim in known if claim.verdict is claims.Verdict.VERIFIED), key=lambda claim: claim.head_sha == head
    )
    for claim in {claim.id: claim for claim in verified}.values():
        if claim.head_sha == head or _still_fails(shop, claim):
            current = replace(claim, head_sha=head, stage=Stage.PLAN, fix_commit="", rejections=(), delivery=None)
            evidence = f"It is verified, and at {head[:7]} this fails: `{claim.test_command}`."
            yield Judgement(claim.id, Verdict.VALID, evidence, claim.test_command, claim.comment, current)
        elif not shop.passes(shop.change.head, claim.test_command, claim):
            # The code may have been renamed, or broken anew. No repair is made on such a test, and no merge over it.
            evidence = f"It was verified, and at {head[:7]} this no longer runs as it did: `{claim.test_command}`."
            yield Judgement(claim.id, Verdict.UNVERIFIED, evidence, claim.test_command, claim.comment)


def _still_fails(shop: Workshop, claim: Claim) -> bool:
    if not shop.may_run:
        return True
    result = shop.run(shop.change.head, claim.test_command, claim)
    is_obsolete = _TEST_NO_LONGER_FITS.search(result.output) and not _TEST_NO_LONGER_FITS.search(claim.failure)
    return bool(result.failed) and not is_obsolete


def _obstacle(pull: PullRequest, judged: Judgement) -> Obstacle | None:
    comment, evidence = judged.comment, one_line(judged.evidence, 400)
    url = comment.url if comment else ""
    if judged.verdict is Verdict.UNVERIFIED and judged.cites:  # a verified claim whose test no longer fits
        return Obstacle(judged.id, Kind.DECISION, COMMENTS, OPERATOR, evidence, url=url)
    if judged.is_valid or (judged.verdict is Verdict.UNVERIFIED and comment and comment.thread_id):
        return Obstacle(judged.id, Kind.FINDING, COMMENTS, author_of(pull), evidence, url=url)
    if comment is None or not (comment.thread_id or judged.verdict is Verdict.UNVERIFIED):
        return None
    move = "The thread is still open." if comment.thread_id else "Its author has not approved since."
    return Obstacle(judged.id, Kind.DECISION, COMMENTS, comment.author.login or OPERATOR, f"{evidence} {move}", url=url)


def _threads_for_protection(tape: Tape, standing: set[str]) -> list[Obstacle]:
    comments = tape.pull.comments if tape.protection.resolved_threads else ()
    covered = {comment.thread_id for comment in comments if comment.id in standing}
    detail = "Protection wants this thread resolved."
    return [
        Obstacle(first.id, Kind.PROTECTION, "unresolved_threads", author_of(tape.pull), detail, url=first.url)
        for first in comments
        if first.database_id == first.thread_root and not first.resolved and first.thread_id not in covered
    ]


def _broken_tests(shop: Workshop) -> tuple[str, ...]:
    """Where no check speaks for the tests, we run them. A skipped check satisfies a gate, and proves nothing."""
    if any(check.state is not CheckState.SKIPPED for check in shop.pull.checks):
        return ()
    change = shop.change
    if change.merge.conflicts or all(paths.is_documentation(file.path) for file in change.files):
        return ()
    return shop.regressions(change.base, change.merge.tree, count_lost=False) or ()
