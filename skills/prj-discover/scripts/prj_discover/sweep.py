"""Reading what has changed on GitHub, in as few requests as will do."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import timedelta

from prj_core import clock
from prj_core.claims.comments import TRIAGED_FILE
from prj_core.context import Context
from prj_core.evidence import artifacts
from prj_core.files import read_json
from prj_core.github.parsing import Brief
from prj_core.github.pulls import Person, PullRequest
from prj_core.queue.lifecycle import ACK_LABEL, RETRIAGE_LABEL
from prj_core.queue.state import State

from .reconcile import Sighting, commands

FULL_PASS_EVERY = timedelta(hours=1)


@dataclass
class Sweep:
    is_full: bool
    sightings: list[Sighting] = field(default_factory=list)
    gone: set[int] = field(default_factory=set)  # asked for by number, and GitHub has no such PR
    ours: dict[str, str] = field(default_factory=dict)  # fingerprints of our own open fix PRs
    fix_states: dict[tuple[str, int], str] = field(default_factory=dict)


def read_changes(ctx: Context, state: State, *, full: bool) -> Sweep:
    """Either the whole reading succeeds or it raises, so a failed page can never make a PR look closed."""
    ctx.reader.forget()
    ctx.github.check_quotas()
    watermark = state.data.get("sweep_watermark") or ""
    is_full = (
        full or not watermark or clock.has_elapsed(state.data.get("last_full_sweep_at"), FULL_PASS_EVERY, clock.now())
    )
    sweep = Sweep(is_full, ours=dict(state.data.get("own_prs", {})))
    entries = {int(number): raw for number, raw in state.raw_entries.items() if raw["phase"] != "Archived"}
    known = {number: raw.get("fingerprint") for number, raw in entries.items()} | {
        int(n): mark for n, mark in sweep.ours.items()
    }

    if not watermark and not known:
        pulls = list(ctx.reader.all_open())
    else:
        briefs = list(ctx.reader.open_briefs() if is_full else ctx.reader.briefs_since(watermark))
        wanted = {brief.number for brief in briefs if _has_changed(brief, known)}
        wanted |= {number for number, raw in entries.items() if raw.get("stale")}
        # A fingerprint takes UNKNOWN for MERGEABLE, so the end of a conflict may not show in it.
        wanted |= {
            brief.number for brief in briefs if brief.merges and entries.get(brief.number, {}).get("conflicting")
        }
        # Nor does a command label that we took off, and that someone put on again within the same second.
        orders = {ACK_LABEL, RETRIAGE_LABEL} if ctx.config.publish else set()
        wanted |= {brief.number for brief in briefs if brief.number in entries and orders.intersection(brief.labels)}
        if is_full:
            wanted |= set(known) - {brief.number for brief in briefs}
        # Nor does any check's result, while another keeps the rollup red.
        red = {number for number, raw in entries.items() if is_full and raw.get("checks_red")} - wanted
        pulls = ctx.reader.read_many(sorted(wanted | red))
        sweep.gone = wanted - {pull.number for pull in pulls}
        pulls = [
            pull for pull in pulls if pull.number not in red or pull.signals != entries[pull.number].get("signals")
        ]

    for pull in pulls:
        if not pull.ours:
            sweep.sightings.append(_sighting(ctx, state, pull))
        elif pull.state == "OPEN":
            sweep.ours[str(pull.number)] = pull.fingerprint
        else:
            sweep.ours.pop(str(pull.number), None)
            sweep.fix_states[ctx.config.repo.slug, pull.number] = pull.state
    sweep.ours = {number: mark for number, mark in sweep.ours.items() if int(number) not in sweep.gone}
    sweep.fix_states |= _read_fix_states(ctx, state, sweep)
    return sweep


def _has_changed(brief: Brief, known: dict[int, str | None]) -> bool:
    return known[brief.number] != brief.fingerprint if brief.number in known else brief.state == "OPEN"


def _sighting(ctx: Context, state: State, pull: PullRequest) -> Sighting:
    triaged = read_json(ctx.workspace.pr_dir(pull.number) / TRIAGED_FILE) or {}
    untriaged = sum(
        triaged.get(comment.id, {}).get("revision") != comment.revision for comment in pull.comments_to_triage
    )
    actors = {event.actor for event in commands(state.get(pull.number), pull)}
    trusted = frozenset(actor.login for actor in actors if _is_trusted(ctx, actor, pull))
    pull = ctx.reader.with_required_checks(pull) if pull.failed_checks else pull
    return Sighting(pull, untriaged, trusted, pull.mergeable == "CONFLICTING" and _review_found_conflict(ctx, pull))


def _review_found_conflict(ctx: Context, pull: PullRequest) -> bool:
    review = artifacts.read_current(ctx.workspace.pr_dir(pull.number) / artifacts.REVIEW, pull.head_sha)
    findings = review and review.fields.get("findings")
    return isinstance(findings, list) and any(
        isinstance(finding, dict) and finding.get("category") == "conflict" for finding in findings
    )


def _is_trusted(ctx: Context, actor: Person, pull: PullRequest) -> bool:
    """A label event does not say how its actor is associated with the repository."""
    appearances = (actor, pull.author, *(comment.author for comment in pull.comments))
    if not actor.login or any(ctx.trusts(person) for person in appearances if person.login == actor.login):
        return bool(actor.login)
    if actor.is_bot:
        return False
    access = ctx.github.get_optional(f"repos/{ctx.config.repo.slug}/collaborators/{actor.login}/permission") or {}
    return access.get("permission") in ("admin", "write") or access.get("role_name") == "triage"


def _read_fix_states(ctx: Context, state: State, sweep: Sweep) -> dict[tuple[str, int], str]:
    """For fix PRs that the listing does not show as open: those in forks, mostly."""
    slug = ctx.config.repo.slug
    unseen = [
        (fix["repo"], fix["number"])
        for raw in state.raw_entries.values()
        if "fix_prs" in raw and raw["phase"] != "Archived"
        for fix in raw["fix_prs"]
        if fix["state"] == "OPEN" and not (fix["repo"] == slug and str(fix["number"]) in sweep.ours)
    ]
    states = {}
    for start in range(0, len(unseen), 50):
        batch = unseen[start : start + 50]
        parts = (
            'f{}: repository(owner: "{}", name: "{}") {{ pullRequest(number: {}) {{ state }} }}'.format(
                index, *repo.split("/"), number
            )
            for index, (repo, number) in enumerate(batch)
        )
        data = ctx.github.query(f"query {{ {' '.join(parts)} }}")
        for index, fix in enumerate(batch):
            states[fix] = ((data[f"f{index}"] or {}).get("pullRequest") or {}).get("state", "CLOSED")
    return states
