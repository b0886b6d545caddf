"""Builds overlap.md."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Any

from prj_core.backlog.relations import joined_reasons
from prj_core.model.overlaps import Link, RelatedPr, StoredGroup, StoredOverlap
from prj_core.text import one_line, templates

from .candidates import NEAREST
from .footprints import Card
from .group_ranking import Group, reasons_for
from .pairs import Pair, Stack
from .shared_aims import Section
from .verdict import Cover, OverlapResult

_ASSETS = templates.assets_of(__file__)
_NAMED_FILES = 5


def build(own: Card, pairs: Sequence[Pair], ruling: OverlapResult, groups: Sequence[Group]) -> StoredOverlap:
    target = ruling.duplicate_of or ruling.waits_for
    # List the PRs that the verdict rests on, even if others are more similar.
    by_weight = sorted(pairs, key=lambda pair: (pair.number != target, not (pair.proof or pair.stack)))
    listed = {pair.number for pair in by_weight[:NEAREST]}
    related = (
        RelatedPr(
            pair.number,
            ruling.verdict_on(pair),
            round(pair.score, 3),
            _lines("reasons.txt", pair=pair, own=own),
            pair.proof,
        )
        for pair in pairs
        if pair.number in listed
    )
    cover = ruling.cover or Cover(0)
    why = _why(cover.merits) if ruling.duplicate_of else ""
    members = {number for group in groups for number in group.numbers}
    return StoredOverlap(
        ruling.verdict,
        tuple(related),
        duplicate_of=ruling.duplicate_of,
        why=why,
        unaccounted=one_line(cover.unaccounted, 200),
        groups=tuple(map(_stored_group, groups)),
        waits_for=ruling.waits_for,
        parents=tuple(_link(pair) for pair in pairs if pair.stack is Stack.PARENT),
        children=tuple(_link(pair) for pair in pairs if pair.stack is Stack.CHILD),
        conflicts=tuple(_link(pair) for pair in pairs if pair.conflicts),
        notes=_lines("notes.txt", pairs=by_weight, own=own, ruling=ruling, why=why, members=members),
    )


def render(overlap: StoredOverlap, head_sha: str, compared: int) -> str:
    return overlap.render(head_sha, templates.render(_ASSETS, "overlap.md", overlap=overlap, compared=compared))


def _stored_group(group: Group) -> StoredGroup:
    best = group.recommended
    rivals = sorted(group.members.keys() - {best.pr}) if best else []
    reasons = {number: _why(reasons_for(best, group.members[number])) for number in rivals if best}
    members = sorted(group.members.values(), key=lambda each: (each is best, each.rank), reverse=True)
    tested = sorted({owner for each in members for owner in each.scores})
    table = _lines("group.md", group=group, best=best, members=members, tested=tested)
    place = _place(group.aim.places)
    return StoredGroup(group.numbers, best.pr if best else None, joined_reasons(reasons), group.aim.issue, place, table)


def _place(places: Collection[Section]) -> str:
    """Names where a group changes the code, such as `clamp in calc.py`, to distinguish a PR's several groups."""
    if not places:
        return ""
    path, heading = min(places, key=lambda place: (not place.heading, place))
    names = re.findall(r"(\w+)\(", heading[:200])
    return one_line(f"{names[0]} in {path}" if names else path, 120)


def _why(merits: Sequence[str]) -> str:
    return " ".join(_lines("why.txt", merits=merits)) if merits else ""


def _link(pair: Pair) -> Link:
    return Link(pair.number, pair.other.footprint.head, tuple(pair.conflicts or ())[:_NAMED_FILES])


def _lines(template: str, **values: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, templates.render(_ASSETS, template, **values).split("\n"))))
