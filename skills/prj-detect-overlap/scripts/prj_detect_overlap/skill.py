"""prj-detect-overlap: scores a PR against every open PR, settles the closest pairs by evidence, and writes overlap.md."""

from __future__ import annotations

from collections.abc import Sequence

from prj_core import clock
from prj_core.context import Context
from prj_core.errors import BadArgs
from prj_core.evidence import artifacts
from prj_core.queue.phases import TO_REVIEW, Phase
from prj_core.queue.state import State
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import plural

from . import candidates, report
from .examining import Examiner, forgiving
from .footprints import Card
from .merit import weigh
from .pairs import Pair
from .pointers import settle
from .ruling import Merit, Ruling, rule
from .search import find_closest
from .trials import Trials


def _run(ctx: Context, request: Request) -> Outcome:
    entry = request.entry
    number = entry.pr_number
    if entry.draft:
        raise BadArgs(f"PR #{number} is a draft. It is compared with the others once its author marks it ready.")
    base = ctx.change(entry).base
    state = ctx.store.read()
    own, pairs, compared = find_closest(ctx, state, number, base)

    trials = Trials(ctx, base)
    pairs = Examiner(ctx, state, own, trials).examine(pairs)
    heads = {card.number: card.footprint.head for card in (own, *(pair.other for pair in pairs))}
    ready = {each for each in heads if candidates.is_ready(state, each)}
    ruling = rule(number, pairs, _merits(ctx, state, own, pairs, trials), ready)

    fields, artifact = report.build(own, pairs, ruling, compared)
    summary, files = _summary(ruling, compared), {artifacts.OVERLAP: artifact}
    if entry.phase in (Phase.DISCOVERED, Phase.PLEASE_ADVISE):
        # Run by hand out of turn: it must skip neither triage nor the maintainer's answer.
        return Outcome(summary, result=fields, files=files if entry.phase is Phase.DISCOVERED else {})
    has_changed = (entry.duplicate_of, entry.waits_for) != (ruling.duplicate_of, ruling.waits_for)
    return Outcome(
        summary,
        result=fields,
        files=files,
        withdraw=has_changed,
        update=lambda current: current._replace(duplicate_of=ruling.duplicate_of, waits_for=ruling.waits_for),
        step=TO_REVIEW,
        change_state=lambda current: settle(current, number, ruling, heads, clock.stamp()),
    )


def _merits(ctx: Context, state: State, own: Card, pairs: Sequence[Pair], trials: Trials) -> dict[int, Merit]:
    rivals = [pair.other for pair in pairs if pair.proof]
    if not rivals:
        return {}
    entry = state.entry(own.number)
    if entry.duplicate_of or entry.waits_for:  # its verdict came of the pointer that is now in question
        entry = entry._replace(duplicate_of=None, waits_for=None, decision=None)
    merits = {own.number: weigh(ctx, entry, own, trials)}
    for card in rivals:
        with forgiving(ctx, card.number):
            merits[card.number] = weigh(ctx, state.entry(card.number), card, trials)
    return merits


def _summary(ruling: Ruling, compared: int) -> str:
    if ruling.duplicate_of:
        return f"redundant: take PR {ruling.duplicate_of}"
    if ruling.waits_for:
        return f"conflicting: waits for PR {ruling.waits_for}"
    return f"{ruling.verdict}, against {plural(compared, 'other open PR')}"


SKILL = Skill(
    "prj-detect-overlap", "Finds a PR's duplicates, stack and conflicts among the open PRs.", _run, asks_model=True
)
