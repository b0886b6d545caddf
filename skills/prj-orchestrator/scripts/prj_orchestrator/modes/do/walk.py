"""At a terminal: goes through the plan one item at a time, with a key for each answer."""

from __future__ import annotations

import os
import sys
import termios
import tty
from collections.abc import Sequence

from prj_core.context import Context
from prj_core.errors import PrjError
from prj_core.git.changes import load_change
from prj_core.text import cut, printable

from ...commands import show
from ..wording import render
from .plan import Step

_PROMPT = "[a]ccept, [s]kip, [e]vidence, [d]iff, [q]uit asking? "
_DIFF_CHARS = 100_000
_END_OF_INPUT = (b"", b"\x04")


def choose(ctx: Context, steps: Sequence[Step]) -> list[Step]:
    """Returns the accepted steps. Nothing is done until the plan that they make is confirmed."""
    items: dict[int, list[Step]] = {}
    for step in steps:
        items.setdefault(step.item, []).append(step)
    accepted: list[Step] = []
    for position, item in enumerate(items.values(), 1):
        _say(f"\n({position} of {len(items)}) {render('do-steps.txt', steps=item)}")
        while (key := _read_key()) in "ed":
            for step in item:
                _say(_details(ctx, step, key))
        if key == "q":
            break
        accepted += item if key == "a" else []
    _say("")
    return accepted


def _details(ctx: Context, step: Step, key: str) -> str:
    try:
        state = ctx.store.read()
        if key == "e":
            return show.describe(show.read_evidence(ctx, step.pr))
        change = load_change(ctx.mirror, state, state.entry(step.pr)._replace(head_sha=step.head_sha))
        return f"== #{step.pr}\n{cut(ctx.mirror.diff_text(change.fork_point, change.head), _DIFF_CHARS)}"
    except PrjError as error:  # the answers given so far must not be lost
        return str(error)


def _read_key() -> str:
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSANOW)
        print(_PROMPT, end="", file=sys.stderr, flush=True)
        while (key := os.read(terminal, 1)) not in (b"a", b"s", b"e", b"d", b"q"):
            if key in _END_OF_INPUT:
                raise KeyboardInterrupt
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, before)
    _say(key.decode())
    return key.decode()


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
