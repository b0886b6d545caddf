"""prj-discover: the only skill that writes GitHub's facts into the queue."""

from __future__ import annotations

import json
from argparse import ArgumentParser

from prj_core import clock
from prj_core.config.values import Repo
from prj_core.context import Context
from prj_core.git.stacks import Held, find_held, note_held
from prj_core.github.issues import issue_files
from prj_core.github.reader import PullReader
from prj_core.model.pulls import META_FILE
from prj_core.queue import lifecycle
from prj_core.queue.phases import REFRESH, Decision
from prj_core.queue.state import State
from prj_core.records import to_json
from prj_core.runtime.failures import note_system_failure
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill

from . import progress
from .reconcile import after_silence, reconcile, with_fix_states
from .sweep import Sweep, read_sweep

_READY_RULES = 1  # raise this when readiness gets stricter, so that stored ready verdicts are judged again


def _run(ctx: Context, request: Request) -> Outcome:
    before = ctx.store.read()
    sweep = read_sweep(ctx.reader, before, ctx.workspace, ctx.config, full=bool(request.options.get("full")))
    pulls = [sighting.pull for sighting in sweep.sightings]
    added = [pull.number for pull in pulls if pull.state == "OPEN" and before.get(pull.number) is None]
    archived = sorted({pull.number for pull in pulls if pull.state != "OPEN"} | sweep.gone)
    updated = sorted({pull.number for pull in pulls} - {*added, *archived})
    summary, result = f"{len(added)} new, {len(updated)} changed, {len(archived)} closed", {}
    if sweep.progress.is_unfinished:
        summary += "; the next sweep goes on from here"
    if stop := sweep.stopped_by:
        result = {"reason": str(stop)} | ({"until": stop.until} if stop.until else {})
    unread = sorted(sweep.progress.unreadable)

    held = _find_contained_prs(ctx, sweep, before)

    def change_state(state: State) -> None:
        _apply(sweep, ctx.config.maintainer_logins, state)
        note_held(state, held)
        _record_sweep(sweep, ctx.reader, ctx.configured_repo, state)

    return Outcome(
        summary,
        stop.status if stop else "ok",
        result={"added": added, "updated": updated, "archived": archived, "unread": unread, **result},
        files={f"prs/{pull.number}/{META_FILE}": json.dumps(to_json(pull)) for pull in pulls} | issue_files(pulls),
        change_state=change_state,
    )


def _find_contained_prs(ctx: Context, sweep: Sweep, before: State) -> list[Held]:
    """Finds PRs that contain other PRs' commits: a new or updated PR may be a prerequisite of a ready one."""
    known, pulls = before.open_summaries(), (each.pull for each in sweep.sightings if each.pull.state == "OPEN")
    if all(pull.number in known and known[pull.number].head_sha == pull.head_sha for pull in pulls):
        return []
    _apply(sweep, ctx.config.maintainer_logins, after := before.copy())
    ready = (after.entry(number) for number, each in known.items() if each.decision == Decision.READY_TO_MERGE)
    bases = {entry.seen.base_ref: entry.verdict.tested_base for entry in ready if entry.verdict.tested_base}
    return [each for base_ref, base in bases.items() for each in find_held(ctx.mirror, after, base_ref, base)]


def _apply(sweep: Sweep, maintainers: tuple[str, ...], state: State) -> None:
    now, at = clock.now(), clock.stamp()
    restarted = set()
    for sighting in sweep.sightings:
        old = state.get(sighting.pull.number)
        if old or sighting.pull.state == "OPEN":
            state.put(entry := reconcile(old, sighting, maintainers, now))
            if old and entry.progress.round != old.progress.round:
                restarted.add(entry.pr_number)
    for entry in filter(None, map(state.get, sweep.gone)):
        state.put(lifecycle.archive(entry, "CLOSED", at))
    if restarted or sweep.gone:
        lifecycle.wake_dependants(state, restarted | sweep.gone, at)
    for entry in state.ready_entries() if state.notes.ready_rules < _READY_RULES else ():
        state.put(lifecycle.add_errand(lifecycle.withdraw(entry) if entry.verdict.has_fix else entry, REFRESH))
    state.note(ready_rules=_READY_RULES)
    for entry in state.with_fix_prs() if sweep.fix_states else ():
        state.put(with_fix_states(entry, sweep.fix_states))
    for entry in filter(None, map(state.get, sweep.progress.unreadable)):
        state.put(entry.with_seen(stale=entry.is_open))  # so that nothing acts on outdated data
    for entry in () if sweep.progress.is_unfinished else state.awaiting_silence():
        state.put(after_silence(entry, now))


def _record_sweep(sweep: Sweep, reader: PullReader, configured: Repo, state: State) -> None:
    at, repo, remaining = clock.stamp(), reader.github.repo, sweep.progress
    state.clear_alert(SKILL.name)
    if sweep.stopped_by:
        note_system_failure(state, SKILL.name, sweep.stopped_by, clock.now())
    moved = f"{configured} is now {repo}, and is followed there. Run `prj setup --repo {repo}`."
    for name, message in {"moved": moved if repo != configured else "", progress.ALERT: remaining.alert}.items():
        if message:
            state.raise_alert(name, message, at)
        else:
            state.clear_alert(name)
    state.keep_record(progress.KEY, remaining)
    state.note(
        repo=str(repo),
        last_sweep_at=at,
        last_full_sweep_at=at if sweep.has_ended_pass else state.notes.last_full_sweep_at,
        sweep_watermark=sweep.watermark,
        sweep_wanted=remaining.is_unfinished or bool(state.stale_numbers() - remaining.unreadable),
        base_tips={**({} if sweep.is_full else state.notes.base_tips), **reader.tips},
        own_prs=sweep.ours,
        bot_login=reader.bot_login,
        default_branch=reader.default_branch,
    )


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true", help="compare every open PR now, as is done hourly")


SKILL = Skill(
    "prj-discover",
    "Brings the queue in step with the repository's open PRs.",
    _run,
    per_pr=False,
    add_arguments=_add_arguments,
)
