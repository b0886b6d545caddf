"""prj-triage: classifies a PR at the start of a round (--mode pr), or its new comments (--mode comment)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prj_core.agent.answer_cache import Memory
from prj_core.agent.client import Agent
from prj_core.agent.tasks import ModelFailed, may_go_without_model
from prj_core.claims import load_claims, next_step, verified_ids
from prj_core.context import Context
from prj_core.errors import BadArgs
from prj_core.git.branches import joins_history
from prj_core.git.changes import Change
from prj_core.model import artifacts
from prj_core.model.pulls import PullRequest
from prj_core.model.sorted_comments import SortedComment, read_sorted
from prj_core.model.steps import Classification, FlaggedComment, StoredTriage
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import AFTER_REVIEW, TO_OVERLAP, TO_REVIEW
from prj_core.runtime.open_tasks import CALLER, read_asked
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import plural, templates
from prj_core.text.comments import parse_comment

from . import pr_rules
from .comment_sorter import CommentSorter
from .comments import Triaged, sort_comments
from .prompts import ask_about_pr


def _run(ctx: Context, request: Request) -> Outcome:
    entry = request.entry
    if entry.seen.draft:
        raise BadArgs(f"PR #{entry.pr_number} is a draft. It is triaged once its author marks it ready.")
    pull, folder = ctx.pull(entry), ctx.workspace.pr_dir(entry.pr_number)
    is_new_round = request.mode != "comment"
    known, stored = read_sorted(folder), load_claims(folder, None)
    has_open_task = not ctx.has_caller and any(asked.skill for asked in read_asked(ctx.workspace, [entry.pr_number]))
    sorter = CommentSorter(
        ctx.agent,
        pull,
        by_hand=request.by_hand,
        acked=entry.question.acked,
        was_verified=verified_ids(folder),
        left_behind=Memory(ctx.workspace, CALLER) if has_open_task else None,
    )
    triaged = sort_comments(pull, sorter, ctx.config.maintainer_logins, known, stored, afresh=is_new_round)
    if not is_new_round:
        return _triage_new_comments(folder, entry, pull, triaged)
    others = {
        number: other.title for number, other in ctx.store.read().open_summaries().items() if number != pull.number
    }
    change = ctx.change(entry)
    by_rules = _by_rules(ctx.config.definite_no_patterns, pull, change, triaged, others)
    triage = by_rules or _by_model(ctx.agent, entry, pull, change, others)
    return _triage_pr(entry, pull, triaged, triage, has_others=bool(others))


def _step(
    pull: PullRequest,
    agent: Agent,
    maintainers: tuple[str, ...],
    pr_dir: Path,
    earlier: Mapping[str, SortedComment],
) -> Triaged:
    """Triages the comments for a mode. `earlier` is the mode's saved results, so a push costs no new model calls."""
    known = read_sorted(pr_dir) | {name: each for name, each in earlier.items() if each.by == "model"}
    sorter = CommentSorter(agent, pull, by_hand=True, was_verified=verified_ids(pr_dir))
    return sort_comments(pull, sorter, maintainers, known, (), afresh=True)


def _triage_pr(
    entry: PrEntry, pull: PullRequest, triaged: Triaged, triage: StoredTriage, *, has_others: bool
) -> Outcome:
    # Delete the last round's evidence, so that it cannot be mistaken for this round's.
    files = dict.fromkeys(artifacts.ALL) | triaged.files
    files[artifacts.TRIAGE] = _artifact(pull, triage, triaged)
    return Outcome(
        f"{triage.classification}: {triage.rationale}",
        result={"classification": triage.classification, "claims": [claim.id for claim in triaged.claims]},
        files=files,
        withdraw=True,
        update=lambda current: (
            _caught_up(current, entry)
            .with_progress(needs_retriage=False)
            .with_related(duplicate_of=None, waits_for=None)
        ),
        step=TO_OVERLAP if has_others and triage.classification is not Classification.DEFINITE_NO else TO_REVIEW,
    )


def _by_rules(
    patterns: Sequence[str], pull: PullRequest, change: Change, triaged: Triaged, titles: Mapping[int, str]
) -> StoredTriage | None:
    if not change.files and joins_history(change.mirror, change.head, change.base):  # a back-merge may have no diff
        patterns = [each for each in patterns if each != "empty-diff"]
    has_multiline_string = pr_rules.is_whitespace_only(change.files) and any(
        pr_rules.may_hold_multiline_string(change.mirror.read_text(change.head, file.path) or "")
        for file in change.files
        if not file.path.endswith(".txt")
    )
    if why := pr_rules.definite_no(patterns, pull, change.files, has_multiline_string):
        return StoredTriage(Classification.DEFINITE_NO, why)
    if triaged.claims:
        why = f"Its comments make {plural(len(triaged.claims), 'claim')} to check."
        return StoredTriage(Classification.ACTIONABLE, why)
    title = pull.title[:200].casefold()  # truncated as in the queue
    twin = next((number for number, other in titles.items() if other.casefold() == title), None)
    return StoredTriage(Classification.POSSIBLE_DUPLICATE, f"PR {twin} has the same title.") if twin else None


def _by_model(
    agent: Agent, entry: PrEntry, pull: PullRequest, change: Change, titles: Mapping[int, str]
) -> StoredTriage:
    if agent.enabled:
        try:
            return ask_about_pr(agent, pull, change.files, titles)
        except ModelFailed:
            if not may_go_without_model(entry.question.acked):
                raise
    return StoredTriage(Classification.NEEDS_REVIEW, "Nothing marks it out.")


def _triage_new_comments(folder: Path, entry: PrEntry, pull: PullRequest, triaged: Triaged) -> Outcome:
    files = dict(triaged.files)
    if earlier := StoredTriage.load(folder, pull.head_sha):
        files[artifacts.TRIAGE] = _artifact(pull, earlier, triaged)
    # Before the review, keep the pending action: the review moves on to the claims by itself.
    reroutes = triaged.has_changed_claims and entry.phase in AFTER_REVIEW
    return Outcome(
        f"{plural(len(triaged.comments), 'comment')} sorted, {plural(len(triaged.claims), 'claim')}",
        result={"comments": {name: record.classification for name, record in triaged.comments.items()}},
        files=files,
        update=lambda current: _resuming_at_claims(_caught_up(current, entry), triaged),
        step=next_step(triaged.claims) if reroutes else None,
    )


def _resuming_at_claims(entry: PrEntry, triaged: Triaged) -> PrEntry:
    """If claims changed while the PR is in PleaseAdvise, makes the ack resume at the claims."""
    if entry.question.advice and triaged.has_changed_claims and entry.question.advice.resume.phase in AFTER_REVIEW:
        return entry.with_question(advice=entry.question.advice._replace(resume=next_step(triaged.claims)))
    return entry


def _caught_up(current: PrEntry, begun: PrEntry) -> PrEntry:
    """Resets the count of new comments, unless a sweep has reread the PR meanwhile."""
    return current.with_progress(new_comments=0) if current.seen.fingerprint == begun.seen.fingerprint else current


def _artifact(pull: PullRequest, triage: StoredTriage, triaged: Triaged) -> str:
    records = triaged.comments
    flagged = [FlaggedComment(name, each.flag, each.author, each.url) for name, each in records.items() if each.flag]
    description = f"{pull.title}\n\n{pull.body}"
    if flag := parse_comment(description).flag:
        flagged.append(FlaggedComment("description", flag, pull.author.name, pull.url))
    triage = replace(triage, flagged=tuple(flagged))
    bodies = {comment.id: comment.body for comment in pull.comments} | {"description": description}
    body = templates.render(templates.assets_of(__file__), "triage.md", triage=triage, records=records, bodies=bodies)
    return triage.render(pull.head_sha, body)


SKILL = Skill(
    "prj-triage", "Classifies a PR, or its new comments.", _run, modes=("pr", "comment"), asks_model=True, step=_step
)
