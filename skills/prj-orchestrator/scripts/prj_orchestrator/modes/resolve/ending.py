"""How a resolver run ends, and the two files that report this to other programs."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prj_core.files import write_atomic

RESULT_FILE = Path("var/pr_resolver/result.json")
PUBLISH_FILE = Path("artifacts/publish_result.json")
MERGED, ALREADY_MERGED, REENTER_GATE = "merged", "already_merged", "reenter_gate"
MANUAL_REVIEW, FAILED = "manual_review", "failed"
STRICT_EXIT_CODES = {"merged": 0, "ready": 0, "failed": 1, "blocked": 3, "attempts_exhausted": 4}
REENTER_EXIT_CODE = 5


@dataclass(frozen=True)
class Ending:
    status: str  # a key of STRICT_EXIT_CODES
    disposition: str
    reason: str
    detail: str
    next_step: str = MANUAL_REVIEW
    not_before: str = ""

    @property
    def strict_exit_code(self) -> int:
        return REENTER_EXIT_CODE if self.disposition == REENTER_GATE else STRICT_EXIT_CODES[self.status]

    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "status": self.status,
            "merge_outcome": {"attempts_exhausted": "blocked", "ready": "skipped"}.get(self.status, self.status),
            "mergeAutomationDisposition": self.disposition,
            "reason": self.reason,
            "final_reason": self.reason,
            "next_step": self.next_step,
            "detail": self.detail,
        }
        if self.disposition == REENTER_GATE:
            fields["gatedContinuation"] = {"reason": self.reason, "notBefore": self.not_before}
        return fields


def blocked(reason: str, detail: str, next_step: str = MANUAL_REVIEW) -> Ending:
    return Ending("blocked", MANUAL_REVIEW, reason, detail, next_step)


def exhausted(reason: str, detail: str) -> Ending:
    return Ending("attempts_exhausted", MANUAL_REVIEW, reason, detail)


def failed(reason: str, detail: str) -> Ending:
    return Ending("failed", FAILED, reason, detail)


def write_result(root: Path, result: Mapping[str, Any]) -> None:
    """Writes RESULT_FILE. PUBLISH_FILE is written if the PR is merged, and deleted otherwise."""
    if result["status"] == MERGED:
        keys = ("repo", "pr", "url", "head_sha", "merge_commit", "pushed", "mergeAutomationDisposition", "finished_at")
        _write(root / PUBLISH_FILE, {"status": "verified", "merged": True, **{key: result[key] for key in keys}})
    else:
        (root / PUBLISH_FILE).unlink(missing_ok=True)
    _write(root / RESULT_FILE, result)


def _write(path: Path, content: Mapping[str, Any]) -> None:
    if not path.parent.exists():  # keep a folder that we create out of the user's git status
        write_atomic(path.parent / ".gitignore", f"/.gitignore\n/{path.name}\n")
    write_atomic(path, json.dumps(content, indent=1) + "\n")
