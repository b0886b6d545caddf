"""What a skill asks of a model, and how an answer can fail."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..errors import PrjError
from ..records import digest

Answer = dict[str, Any]
# Returns why a well-formed answer cannot be used, such as a line that does not exist; or None.
AnswerCheck = Callable[[Answer], str | None]


class ModelFailed(PrjError):
    """The model gave no usable answer, even after a retry. This never counts as a pass."""

    # The reason may quote the operator's own server or program.
    in_public = "The model's answer could not be used. The run log has the reason."


def may_go_without_model(acked: Collection[str]) -> bool:
    """Whether a step may fall back on the rules, because a maintainer has acked its repeated failures on this head."""
    return "failure" in acked


@dataclass(frozen=True)
class Task:
    name: str  # triage-pr, triage-comment, review, overlap, reproduce, fix, adversarial, ...
    pr: int
    head_sha: str
    prompt: str  # must be deterministic, since it is part of the answer cache's key
    schema: Mapping[str, Any]
    # Values for fields that an answer omits. The schema still lists them as required, as strict back ends demand.
    defaults: Mapping[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return digest(self.name, self.pr, self.head_sha, self.prompt)
