"""A model's comparison of two PRs. It is asked once per pair, so that both PRs get the same answer."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from prj_core.agent import schemas
from prj_core.agent.tasks import Task
from prj_core.context import Context
from prj_core.files import read_json, write_atomic
from prj_core.records import digest
from prj_core.text import one_line, templates

from .footprints import Card
from .pairs import Pair, Proof, Verdict

SCHEMA = schemas.record(verdict=schemas.one_of(*map(str, Verdict)), rationale=schemas.STRING)
_DIFF_CHARS = 24_000


def build_prompt(ctx: Context, own: Card, pair: Pair) -> tuple[str, bool]:
    """The same from either side. Also says whether both diffs are shown whole."""
    sides = [_side(ctx, own, pair.passes_theirs), _side(ctx, pair.other, pair.passes_ours)]
    prompt = templates.render(
        templates.assets_of(__file__),
        "prompt-overlap.md",
        sides=sorted(sides, key=lambda side: side["number"]),
        diff_chars=_DIFF_CHARS,
    )
    return prompt, all(len(side["diff"]) <= _DIFF_CHARS for side in sides)


def with_opinion(ctx: Context, own: Card, pair: Pair, prompt: str, *, is_whole: bool) -> Pair:
    config = ctx.config
    key = digest(prompt, config.agent, config.agent_model, config.agent_url, config.agent_command)
    path = ctx.workspace.cache / "overlap-opinions" / f"{key}.json"
    answer = read_json(path)
    if schemas.violation(answer, SCHEMA):
        answer = ctx.agent.ask(Task("overlap", own.number, own.footprint.head, prompt, SCHEMA))
        write_atomic(path, json.dumps(answer), durable=False)
    verdict = Verdict(answer["verdict"])
    if verdict is Verdict.REDUNDANT and not is_whole:
        verdict = Verdict.COMPLEMENTARY  # the part that it did not see may be what sets them apart
    return replace(
        pair,
        model_verdict=verdict,
        model_rationale=one_line(answer["rationale"]),
        proof=Proof.MODEL if verdict is Verdict.REDUNDANT else None,
    )


def _side(ctx: Context, card: Card, passes_other: bool | None) -> dict[str, Any]:
    pull = ctx.stored_pull(card.number)
    return {
        "number": card.number,
        "text": f"{pull.title}\n\n{pull.body}" if pull else "",
        "diff": ctx.mirror.diff_text(card.footprint.fork_point, card.footprint.head),
        "passes_other": passes_other,
    }
