"""The contract between a skill and whatever starts it. A skill's package exposes `skill.SKILL`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import BadArgs
from ..queue.entries import PrEntry

if TYPE_CHECKING:
    from argparse import ArgumentParser

    from ..context import Context
    from .outcome import Outcome


class Request(NamedTuple):
    mode: str | None = None
    pr: PrEntry | None = None
    options: Mapping[str, Any] = MappingProxyType({})  # the skill's own flags; empty in a heartbeat
    by_hand: bool = False

    @property
    def entry(self) -> PrEntry:
        """The PR's entry. Only for per-PR skills, which always have one."""
        assert self.pr is not None
        return self.pr

    def refuse_closed_pr(self) -> None:
        if (entry := self.pr) and not entry.is_open:
            raise BadArgs(f"PR #{entry.pr_number} is {entry.seen.closed_as.lower() or 'closed'}. Name an open PR.")


class Skill(NamedTuple):
    name: str
    description: str
    run: Callable[[Context, Request], Outcome]
    per_pr: bool = True
    modes: tuple[str, ...] = ()  # values for --mode
    asks_model: bool = False  # adds --emit-task and --answer
    add_arguments: Callable[[ArgumentParser], None] | None = None
    step: Callable[..., Any] | None = None  # the skill's work without a queue, for the modes to call
