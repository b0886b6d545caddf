"""Artifacts: Markdown files with front matter. Each line of that is `key: value`, with JSON or a bare word."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import EnumType, StrEnum
from pathlib import Path
from typing import Any, Self

from ..files import read_lines
from ..records import digest, field_types, from_json, to_json

TRIAGE = "triage.md"
OVERLAP = "overlap.md"
REVIEW = "review.md"
VERIFICATION = "verification.md"
FIX_PLAN = "fix-plan.md"
ADVERSARIAL = "adversarial.md"
IMPLEMENTATION = "implementation.md"
ALL = (TRIAGE, OVERLAP, REVIEW, VERIFICATION, FIX_PLAN, ADVERSARIAL, IMPLEMENTATION)
DECISIONS_LOG = "decisions.log"

_BARE_WORD = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
ALREADY_ON_BASE = "already-on-base"  # a finding's category


class Severity(StrEnum):
    BLOCKER = "blocker"
    MAJOR = "major"
    MINOR = "minor"
    NIT = "nit"


@dataclass(frozen=True)
class Finding:
    """One item of review.md's `findings`."""

    id: str
    severity: Severity
    file: str | None = None
    line: int | None = None
    claim: str = ""
    category: str = ""
    source: str = "rule"  # or "model"
    detail: str = ""  # test output, or a model's suggested fix
    # For a difference in behaviour: a program to paste, and what it does on each side.
    call: str = ""
    on_base: str = ""
    on_head: str = ""
    unlisted: int = 0  # how many more of its kind were found, and are left out of the list
    subject: str = ""  # the test that it is about, where the claim also quotes a message that may vary


@dataclass(frozen=True)
class Artifact:
    """A file as parsed, for display. Logic reads a `FrontMatter` record instead."""

    fields: Mapping[str, Any]
    body: str = ""

    @property
    def head_sha(self) -> str:
        return str(self.fields.get("head_sha", ""))


class FrontMatter:
    """The base of each artifact's record, a frozen dataclass whose fields are the keys of its front matter."""

    FILE = ""

    @classmethod
    def load(cls, pr_dir: Path, head_sha: str) -> Self | None:
        """Returns None unless the artifact is there, is readable and was written for this head."""
        try:
            return cls.load_strictly(pr_dir, head_sha)
        except ValueError:
            return None

    @classmethod
    def load_strictly(cls, pr_dir: Path, head_sha: str) -> Self | None:
        """Returns None when there is no such file. Raises ValueError, saying why, when it cannot be used."""
        if (artifact := read(pr_dir / cls.FILE)) is None:
            return None
        if artifact.head_sha != head_sha:
            raise ValueError("it is of another commit")
        fields = {key: value for key, value in artifact.fields.items() if value is not None}
        for key, kind in field_types(cls).items():
            if isinstance(kind, EnumType) and fields.get(key) not in (allowed := list[StrEnum](kind)):
                raise ValueError(f"its {key} is not one of {', '.join(allowed)}")
        try:
            return from_json(cls, cls.normalised(fields))
        except (TypeError, KeyError) as error:
            raise ValueError(f"an item in it is unreadable ({error})") from error

    def render(self, head_sha: str, body: str) -> str:
        return render(head_sha, self.stored(), body)

    def stored(self) -> dict[str, Any]:
        return {key: value for key, value in to_json(self).items() if self.is_written(key)}

    def is_written(self, key: str) -> bool:
        return True

    @staticmethod
    def normalised(fields: dict[str, Any]) -> dict[str, Any]:
        """Turns the looser forms that a person or an earlier release may have written into today's."""
        return fields


def finding(
    category: str, severity: Severity, file: str | None, line: int | None, claim: str, detail: str = ""
) -> Finding:
    """`claim` is the sentence that people read. The id is the same whenever the same thing is found again."""
    return Finding(f"{category}-{digest(file, line, claim)[:6]}", severity, file, line, claim, category, detail=detail)


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))


def render(head_sha: str, fields: Mapping[str, Any], body: str) -> str:
    lines = [f"{key}: {_format(to_json(value))}" for key, value in {"head_sha": head_sha, **fields}.items()]
    return "\n".join(["---", *lines, "---", "", body.rstrip(), ""])


def parse(text: str) -> Artifact:
    """Raises ValueError, naming the line, on anything that is not an artifact."""
    lines = text.removeprefix("\ufeff").split("\n")
    if lines[0].strip() != "---":
        raise ValueError("it does not begin with a --- line")
    fields: dict[str, Any] = {}
    for number, line in enumerate(lines[1:], start=2):
        if line.strip() == "---":
            return Artifact(fields, "\n".join(lines[number:]).strip("\r\n"))
        if not line.strip() or line.startswith("#"):
            continue
        key, colon, value = (part.strip() for part in line.partition(":"))
        if not colon or key in fields or not _BARE_WORD.fullmatch(key):
            raise ValueError(f"line {number} is not a new `key: value`")
        fields[key] = _value(key, value, number)
    raise ValueError("its front matter is not closed by a --- line")


def read(path: Path) -> Artifact | None:
    """Returns None when there is no such file. Raises ValueError when it is unreadable."""
    try:
        return parse(path.read_bytes().decode())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ValueError(error.strerror) from error


def command_answers(pr_dir: Path) -> list[str]:
    """Returns our answers to the last five commands, from decisions.log."""
    commands = [line for line in read_lines(pr_dir / DECISIONS_LOG) if line.get("kind") == "command"]
    return [str(line.get("answer")) for line in commands[-5:]]


def _format(value: Any) -> str:
    is_bare = isinstance(value, str) and _BARE_WORD.fullmatch(value)
    return value if is_bare and value not in ("true", "false", "null", "NaN", "Infinity") else json.dumps(value)


def _value(key: str, raw: str, number: int) -> Any:
    if key.endswith("_sha") and raw.isalnum() and raw != "null":
        return raw  # a hash may look like a number
    try:
        return json.loads(raw)
    except (ValueError, RecursionError):
        if raw.startswith(("[", "{", '"')):
            raise ValueError(f"line {number} holds broken JSON") from None
        return raw
