"""prj-detect-overlap: scores a PR against every open PR, settles the closest pairs by evidence, and writes overlap.md."""

from __future__ import annotations

from collections.abc import Sequence

from prj_core import artifacts, clock
from prj_core.context import Context
from prj_core.errors import BadArgs
from prj_core.outcome import Outcome
from prj_core.phases import TO_REVIEW, Phase
from prj_core.skill import Request, Skill
from prj_core.state import State
from prj_core.text import plural

from . import candidates, report
from .catalog import Catalog
from .examining import Examiner, forgiving
from .footprints import Card, is_bookkeeping
from .merit import weigh
from .pairs import Pair
from .pointers import settle
from .ruling import Merit, Ruling, rule
from .storage import with_database
from .trials import Trials


def _run(ctx: Context, request: Request) -> Outcome:
    entry = request.entry
    number = entry.pr_number
    if entry.draft:
        raise BadArgs(f"PR #{number} is a draft. It is compared with the others once its author marks it ready.")
    base = ctx.change(entry).base
    state = ctx.store.read()
    own, pairs, compared = with_database(ctx, lambda db: _closest(Catalog(db, ctx, state), state, number, base))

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


def _closest(catalog: Catalog, state: State, number: int, base: str) -> tuple[Card, list[Pair], int]:
    """This PR, the pairs worth a close look, nearest first, and how many PRs it was scored against."""
    catalog.update(number, base)
    own = catalog.cards([number])[number]
    chosen = _must_see(catalog, state, own)
    scored = catalog.index.nearest(number, chosen)
    chosen |= {likeness.pr for likeness in scored[: candidates.NEAREST] if likeness.score}
    chosen = candidates.with_leaders(chosen, catalog.numbers, state) - {number}
    if catalog.catch_up(chosen, own.base_ref, base) or chosen - {each.pr for each in scored}:
        scored = catalog.index.nearest(number, chosen)
    cards = catalog.cards(chosen)
    pairs = [candidates.first_look(own, cards[each.pr], each) for each in scored if each.pr in chosen]
    return own, pairs, len(catalog.numbers) - 1


def _must_see(catalog: Catalog, state: State, own: Card) -> set[int]:
    logs = set(filter(is_bookkeeping, own.footprint.files))
    in_earnest = catalog.numbers if own.footprint.is_cut_short else catalog.touching(set(own.footprint.files) - logs)
    logged = catalog.touching(logs) - in_earnest - {own.number}
    others = {*catalog.kin(own), *(each for each in in_earnest if candidates.is_contender(state, each))} - {own.number}
    chosen = candidates.must_see(own, catalog.cards(others).values(), state)
    elsewhere = (each for each in catalog.index.sharers(own.number, "passage") if each not in in_earnest)
    chosen.update(candidates.first_contenders(elsewhere, state))
    return chosen.union(candidates.newest_ready(logged, own.base_ref, state, candidates.MOST_LOGGED))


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
