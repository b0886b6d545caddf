"""prj-triage: classifies a PR at the start of a round (--mode pr), or its new comments (--mode comment)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from prj_core.agent.tasks import ModelFailed, may_go_without_model
from prj_core.claims import next_step
from prj_core.claims.comments import parse_comment
from prj_core.context import Context
from prj_core.errors import BadArgs
from prj_core.evidence import artifacts
from prj_core.github.pulls import PullRequest
from prj_core.queue.phases import AFTER_REVIEW, TO_OVERLAP, TO_REVIEW, Phase
from prj_core.queue.state import PrEntry
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import plural, templates

from . import pr_rules
from .asking import sort_pr
from .comments import Triaged, triage_comments
from .sorting import Sorter


def _run(ctx: Context, request: Request) -> Outcome:
    entry = request.entry
    if entry.draft:
        raise BadArgs(f"PR #{entry.pr_number} is a draft. It is triaged once its author marks it ready.")
    pull = ctx.pull(entry)
    is_new_round = request.mode != "comment"
    comments = triage_comments(ctx, pull, Sorter(ctx, request, pull), afresh=is_new_round)
    return (_triage_pr if is_new_round else _triage_new_comments)(ctx, entry, pull, comments)


def _triage_pr(ctx: Context, entry: PrEntry, pull: PullRequest, comments: Triaged) -> Outcome:
    others = [
        raw
        for key, raw in ctx.store.read().raw_entries.items()
        if int(key) != pull.number and raw["phase"] != Phase.ARCHIVED
    ]
    classification, rationale = _classify(ctx, entry, pull, comments, others)
    # Evidence of the last round goes, so that none of it can be mistaken for this round's.
    files = dict.fromkeys(artifacts.ALL) | comments.files
    files[artifacts.TRIAGE] = _artifact(pull, {"classification": classification, "rationale": rationale}, comments)
    return Outcome(
        f"{classification}: {rationale}",
        result={"classification": classification, "claims": [claim.id for claim in comments.claims]},
        files=files,
        withdraw=True,
        update=lambda current: _caught_up(current, entry)._replace(
            needs_retriage=False, duplicate_of=None, waits_for=None
        ),
        step=TO_OVERLAP if others and classification != "definite-no" else TO_REVIEW,
    )


def _classify(
    ctx: Context, entry: PrEntry, pull: PullRequest, comments: Triaged, others: list[dict[str, Any]]
) -> tuple[str, str]:
    change = ctx.change(entry)
    has_multiline_string = pr_rules.is_whitespace_only(change.files) and any(
        pr_rules.may_hold_multiline_string(ctx.mirror.read_text(change.head, file.path) or "")
        for file in change.files
        if not file.path.endswith(".txt")
    )
    if why := pr_rules.definite_no(ctx.config.definite_no_patterns, pull, change.files, has_multiline_string):
        return "definite-no", why
    if comments.claims:
        return "actionable", f"Its comments make {plural(len(comments.claims), 'claim')} to check."
    if twin := next((raw for raw in others if raw.get("title", "").casefold() == entry.title.casefold()), None):
        return "possible-duplicate", f"PR {twin['pr_number']} has the same title."
    if ctx.agent.enabled:
        try:
            return sort_pr(ctx, pull, change.files, {raw["pr_number"]: raw.get("title", "") for raw in others})
        except ModelFailed:
            if not may_go_without_model(entry.acked):
                raise
    return "needs-review", "Nothing marks it out."


def _triage_new_comments(ctx: Context, entry: PrEntry, pull: PullRequest, comments: Triaged) -> Outcome:
    files = dict(comments.files)
    if earlier := artifacts.read_current(ctx.workspace.pr_dir(pull.number) / artifacts.TRIAGE, pull.head_sha):
        files[artifacts.TRIAGE] = _artifact(pull, earlier.fields, comments)
    # Before the review the pending action stands: the review goes on to the claims by itself.
    reroutes = comments.has_changed_claims and entry.phase in AFTER_REVIEW
    return Outcome(
        f"{plural(len(comments.records), 'comment')} sorted, {plural(len(comments.claims), 'claim')}",
        result={"comments": {name: record["classification"] for name, record in comments.records.items()}},
        files=files,
        update=lambda current: _resuming_at_claims(_caught_up(current, entry), comments),
        step=next_step(comments.claims) if reroutes else None,
    )


def _resuming_at_claims(entry: PrEntry, comments: Triaged) -> PrEntry:
    """A claim that arrives while the maintainer is being asked is tried after the ack, not skipped."""
    if entry.advice and comments.has_changed_claims and entry.advice.resume.phase in AFTER_REVIEW:
        return entry._replace(advice=entry.advice._replace(resume=next_step(comments.claims)))
    return entry


def _caught_up(current: PrEntry, begun: PrEntry) -> PrEntry:
    """If a sweep read the PR again meanwhile, its count stands."""
    return current._replace(new_comments_since_triage=0) if current.fingerprint == begun.fingerprint else current


def _artifact(pull: PullRequest, fields: Mapping[str, Any], comments: Triaged) -> str:
    flagged = [
        {"id": name, **{key: record[key] for key in ("flag", "author", "url")}}
        for name, record in comments.records.items()
        if record["flag"]
    ]
    description = f"{pull.title}\n\n{pull.body}"
    if flag := parse_comment(description).flag:
        flagged.append({"id": "description", "flag": flag, "author": pull.author.name, "url": pull.url})
    fields = {
        "classification": fields.get("classification"),
        "rationale": fields.get("rationale", ""),
        "flagged": flagged,
    }
    bodies = {comment.id: comment.body for comment in pull.comments} | {"description": description}
    body = templates.render(
        templates.assets_of(__file__), "triage.md", **fields, records=comments.records, bodies=bodies
    )
    return artifacts.render(pull.head_sha, fields, body)


SKILL = Skill("prj-triage", "Classifies a PR, or its new comments.", _run, modes=("pr", "comment"), asks_model=True)
