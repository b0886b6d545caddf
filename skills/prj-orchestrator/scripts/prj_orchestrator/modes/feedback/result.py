"""The machine-readable result, and its validation before any reply is posted."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from prj_core.agent import schemas
from prj_core.errors import PrjError

from ..comment_verdicts import CommentVerdict
from ..session import ASSETS
from .analysis import SEVERITIES, Entry
from .flow import Flow

DONE, WITH_CONCERNS, NEEDS_CONTEXT, BLOCKED = "DONE", "DONE_WITH_CONCERNS", "NEEDS_CONTEXT", "BLOCKED"
SCHEMA_FILE = ASSETS / "feedback-result.schema.json"


def count_verdicts(entries: Sequence[Entry]) -> dict[str, int]:
    counts = Counter(entry.verdict for entry in entries)
    return {verdict.value: counts[verdict] for verdict in CommentVerdict}


def fix_block(flow: Flow) -> dict[str, Any]:
    remaining = Counter(note.severity for note in (flow.rounds[-1].notes if flow.rounds else ()))
    return {
        "flow_id": flow.digest,
        "flow_status": flow.status,
        "fix_pr_url": flow.fix_url or None,
        "merged_into": flow.into if flow.merge_sha else None,
        "merge_sha": flow.merge_sha or None,
        "review_rounds": len(flow.rounds),
        "remaining_findings": {severity: remaining[severity] for severity in SEVERITIES},
        "operator_confirmed": {
            "confirmed_by": flow.confirmed_by,
            "confirmed_at": flow.confirmed_at,
            "plan_digest": flow.digest,
        },
    }


def validate(result: Mapping[str, Any]) -> None:
    if problem := schemas.violation(result, json.loads(SCHEMA_FILE.read_bytes())) or _contradiction(result):
        raise PrjError(
            f"The result contradicts its schema ({problem}), so nothing more was posted. Please report this."
        )


def _contradiction(result: Mapping[str, Any]) -> str | None:
    fix = result.get("fix", {})
    problems = {
        "an analysis reports a fix or replies": result["mode"] == "analyze" and bool({"fix", "replies"} & set(result)),
        "replies were posted with no confirmation": result.get("replies", {}).get("posted") and not fix,
        "a screen that did not run has results": result["screen_status"] == "unavailable"
        and (result["screened"] or result["excluded_for_injection"]),
        "not every comment was screened": result["screen_status"] == "ran"
        and result["screened"] != result["collected"],
        "there are more verdicts than comments": sum(result["verdicts"].values()) > result["collected"],
        "a merge names no branch": fix.get("merge_sha") and not fix["merged_into"],
    }
    return next((problem for problem, holds in problems.items() if holds), None)
