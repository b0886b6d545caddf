"""How a resolver run ends, and the two files that report this to other programs."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from prj_core.files import write_atomic

RESULT_FILE = Path("var/pr_resolver/result.json")
PUBLISH_FILE = Path("artifacts/publish_result.json")


class Status(StrEnum):
    MERGED = "merged"
    READY = "ready"
    FAILED = "failed"
    BLOCKED = "blocked"
    EXHAUSTED = "attempts_exhausted"


class Disposition(StrEnum):
    """What the automation that started the run is to do."""

    MERGED = "merged"
    ALREADY_MERGED = "already_merged"
    REENTER_GATE = "reenter_gate"
    MANUAL_REVIEW = "manual_review"
    FAILED = "failed"


_STRICT_EXIT_CODES = {Status.MERGED: 0, Status.READY: 0, Status.FAILED: 1, Status.BLOCKED: 3, Status.EXHAUSTED: 4}
_REENTER_EXIT_CODE = 5


@dataclass(frozen=True)
class Ending:
    status: Status
    disposition: Disposition
    reason: str
    detail: str
    next_step: str = Disposition.MANUAL_REVIEW
    not_before: str = ""

    @property
    def is_handed_back(self) -> bool:
        return self.disposition is Disposition.REENTER_GATE

    @property
    def strict_exit_code(self) -> int:
        return _REENTER_EXIT_CODE if self.is_handed_back else _STRICT_EXIT_CODES[self.status]

    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "status": self.status,
            "merge_outcome": {Status.EXHAUSTED: "blocked", Status.READY: "skipped"}.get(self.status, self.status),
            "mergeAutomationDisposition": self.disposition,
            "reason": self.reason,
            "final_reason": self.reason,
            "next_step": self.next_step,
            "detail": self.detail,
        }
        if self.is_handed_back:
            fields["gatedContinuation"] = {"reason": self.reason, "notBefore": self.not_before}
        return fields


def blocked(reason: str, detail: str, next_step: str = Disposition.MANUAL_REVIEW) -> Ending:
    return Ending(Status.BLOCKED, Disposition.MANUAL_REVIEW, reason, detail, next_step)


def handed_back(reason: str, detail: str, not_before: str) -> Ending:
    return Ending(Status.BLOCKED, Disposition.REENTER_GATE, reason, detail, Disposition.REENTER_GATE, not_before)


def exhausted(reason: str, detail: str) -> Ending:
    return Ending(Status.EXHAUSTED, Disposition.MANUAL_REVIEW, reason, detail)


def failed(reason: str, detail: str) -> Ending:
    return Ending(Status.FAILED, Disposition.FAILED, reason, detail)


def write_result(root: Path, result: Mapping[str, Any]) -> None:
    """Writes RESULT_FILE. PUBLISH_FILE is written if the PR is merged, and deleted otherwise."""
    if result["status"] == Status.MERGED:
        keys = ("repo", "pr", "url", "head_sha", "merge_commit", "pushed", "mergeAutomationDisposition", "finished_at")
        _write(root / PUBLISH_FILE, {"status": "verified", "merged": True, **{key: result[key] for key in keys}})
    else:
        (root / PUBLISH_FILE).unlink(missing_ok=True)
    _write(root / RESULT_FILE, result)


def _write(path: Path, content: Mapping[str, Any]) -> None:
    if not path.parent.exists():  # keep a folder that we create out of the user's git status
        write_atomic(path.parent / ".gitignore", f"/.gitignore\n/{path.name}\n")
    write_atomic(path, json.dumps(content, indent=1) + "\n")
