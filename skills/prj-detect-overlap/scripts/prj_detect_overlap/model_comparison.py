"""A model's comparison of two PRs. It is asked once per pair, so that both PRs get the same answer."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from prj_core.agent import schemas
from prj_core.agent.client import Agent
from prj_core.agent.tasks import Task
from prj_core.files import read_json
from prj_core.git.mirror import Mirror
from prj_core.model.overlaps import OverlapVerdict, RivalProof
from prj_core.model.pulls import read_stored
from prj_core.records import digest, write_json
from prj_core.text import one_line, templates
from prj_core.workspace import Workspace

from .footprints import Card
from .pairs import Pair

SCHEMA = schemas.record(verdict=schemas.one_of(*map(str, OverlapVerdict)), rationale=schemas.STRING)
_DIFF_CHARS = 24_000


def comparison_prompt(workspace: Workspace, mirror: Mirror, own: Card, pair: Pair, room: int) -> tuple[str, bool]:
    """Returns the prompt, which is the same from either PR's side, and whether both diffs fit in it."""
    diff_chars = min(_DIFF_CHARS, room // 2)
    sides = [_side(workspace, mirror, own, pair.passes_theirs), _side(workspace, mirror, pair.other, pair.passes_ours)]
    prompt = templates.render(
        templates.assets_of(__file__),
        "prompt-overlap.md",
        sides=sorted(sides, key=lambda side: side["number"]),
        diff_chars=diff_chars,
    )
    return prompt, all(len(side["diff"]) <= diff_chars for side in sides)


def add_opinion(agent: Agent, workspace: Workspace, own: Card, pair: Pair, prompt: str, *, is_whole: bool) -> Pair:
    key = digest(prompt, agent.identity)
    path = workspace.cache / "overlap-opinions" / f"{key}.json"
    answer = read_json(path)
    if schemas.violation(answer, SCHEMA):
        answer = agent.ask(Task("overlap", own.number, own.footprint.head, prompt, SCHEMA))
        write_json(path, answer, durable=False)
    verdict = OverlapVerdict(answer["verdict"])
    if verdict is OverlapVerdict.REDUNDANT and not is_whole:
        verdict = OverlapVerdict.COMPLEMENTARY  # the PRs may differ in the part that the model did not see
    return replace(
        pair,
        model_verdict=verdict,
        model_rationale=one_line(answer["rationale"]),
        proof=RivalProof.MODEL if verdict is OverlapVerdict.REDUNDANT else None,
    )


def _side(workspace: Workspace, mirror: Mirror, card: Card, passes_other: bool | None) -> dict[str, Any]:
    pull = read_stored(workspace.pr_dir(card.number))
    return {
        "number": card.number,
        "text": f"{pull.title}\n\n{pull.body}" if pull else "",
        "diff": mirror.diff_text(card.footprint.fork_point, card.footprint.head),
        "passes_other": passes_other,
    }
