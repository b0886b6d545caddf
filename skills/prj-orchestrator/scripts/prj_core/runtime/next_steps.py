"""Every printed result says what happened, in `summary`, and which command to run next, in `next`."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..pack import ORCHESTRATOR, find_skill
from ..queue import lifecycle
from ..queue.entries import PrEntry
from ..queue.phases import TRIAGE_COMMENTS, Action

_SETUP = "prj-setup"


class Next(NamedTuple):
    """A value for a result's `next`: a skill to run. It is printed as a shell line."""

    skill: str
    flags: tuple[str, ...] = ()


class Again(NamedTuple):
    """A value for `next`: the running command again, with these flags replacing any of the same names."""

    flags: tuple[str, ...] = ()


TODAY = Next(ORCHESTRATOR, ("--today",))
DRAIN = Next(ORCHESTRATOR, ("--drain",))


def pending_action(entry: PrEntry) -> Action | None:
    if entry.question.advice or not entry.is_open:
        return None
    if entry.progress.new_comments and not (entry.next_action and entry.next_action.skill == TRIAGE_COMMENTS.skill):
        return TRIAGE_COMMENTS
    return next(iter(entry.progress.errands), entry.next_action)


def by_hand(action: Action, pr: int | None) -> Next:
    """Returns the command that runs this action. The orchestrator's own actions run only through a heartbeat."""
    if action.skill == ORCHESTRATOR:
        return Next(ORCHESTRATOR)
    return Next(action.skill, (*(("--pr", str(pr)) if pr else ()), *(("--mode", action.mode) if action.mode else ())))


def after_step(entry: PrEntry, *, publishes: bool) -> Next | None:
    if action := pending_action(entry):
        return by_hand(action, entry.pr_number)
    has_more = (entry.question.advice and not entry.question.was_asked) or (publishes and entry.unsent.items)
    return DRAIN if has_more else None


def why_unpublished(entry: PrEntry) -> str:
    is_held = lifecycle.has_unsent_verdict(entry) and lifecycle.holds_back_writes(entry)
    return f"It is not published yet: {pending_action(entry)} is due first." if is_held else ""


def next_command(result: dict[str, Any], running: Next, root: Path) -> str | None:
    step = result["next"] if "next" in result else _by_status(result, running)
    if isinstance(step, Again):
        step = Next(running.skill, (*_without(running.flags, step.flags), *step.flags))
    elif isinstance(step, Next) and "--project-root" in map(_name, running.flags):
        step = Next(step.skill, (*step.flags, "--project-root", str(root)))
    if not isinstance(step, Next):
        return step
    folder = find_skill(step.skill, root) if step.skill else None
    return shlex.join([sys.executable, str(folder / "scripts/run.py"), *step.flags]) if folder else None


def _by_status(result: dict[str, Any], running: Next) -> Next | Again | None:
    status = result["status"]
    if status == "needs-confirmation":
        return Again(("--confirm", result["digest"]))
    if status == "misconfigured":
        return None if running.skill == _SETUP else Next(_SETUP, ("--doctor",))
    is_refused_answer = status == "bad-args" and "--answer" in map(_name, running.flags)
    return Again() if status in ("busy", "deferred") or is_refused_answer else None


def _without(flags: Sequence[str], new: Sequence[str]) -> list[str]:
    """Drops the flags that `new` replaces. --answer becomes --emit-task, since that answer is already stored."""
    names, kept, rest = set(map(_name, flags)), [], iter(flags)
    replaced = {"--answer", "--emit-task", *(word for word in new if word.startswith("--"))}
    for word in rest:
        if _name(word) not in replaced:
            kept.append(word)
        elif word in ("--answer", "--confirm"):
            next(rest, None)
    is_exchange = names & {"--answer", "--emit-task"} and not {"--answer", "--emit-task"} & set(new)
    return [*kept, *(["--emit-task"] if is_exchange else [])]


def _name(word: str) -> str:
    return word.partition("=")[0]
