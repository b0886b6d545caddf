"""What the search's timings mean: a slowdown, or the measure of a speed-up that the PR claims. No I/O."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from ..model.artifacts import Finding, Severity, finding
from ..text import code, printable
from ..text.comments import own_sentences
from .differences import subject_of

SLOWDOWN = "slowdown"
SPEED = re.compile(
    r"\b(?:faster|quicker|speed(?:s|ing)?[ -]?up|sped up|perf|performance|optimi[sz]\w+|efficien\w+"
    r"|improve\w* (?:\S+ ){0,3}speed)\b",
    re.I,
)
_DENIAL = re.compile(r"\b(?:no|not|never|without|slower|costs?|negligible)\b|n't\b", re.I)
_SLOWDOWN, _AT_A_THOUSANDFOLD = 3, 10  # ratios that count as slower; the second is for input 1,000 times a test's
_BEYOND_NOISE = 1.5  # a ratio
_NOTICEABLE = 0.0005  # seconds for one call


@dataclass(frozen=True)
class Timing:
    """One call's CPU time. The search prints each as a line of JSON."""

    call: str
    file: str
    line: int
    scale: int  # how many times larger its input is than the test's
    rounds: tuple[tuple[float, ...], ...]  # seconds on the base, then on the head
    is_stopped: bool = False  # the head was stopped, so its time is only a lower bound
    runs_the_change: bool = True  # False if it was timed only because the change is outside any function

    @property
    def ratios(self) -> list[float]:
        """How many times longer the head took, in each round."""
        return [each[1] / each[0] for each in self.rounds if len(each) == 2 and min(each) > 0]

    def seconds(self, side: int) -> float:
        return median(each[side] for each in self.rounds if len(each) == 2)


def claims_speed(title: str, body: str) -> bool:
    return any(SPEED.search(each) and not _DENIAL.search(each) for each in (title, *own_sentences(body)))


def judge(timings: Sequence[Timing], *, is_claimed: bool) -> tuple[list[Finding], tuple[str, ...]]:
    """Returns the findings and the notes. Every round must show a difference, and the median gives its size."""
    ranked = sorted((each for each in timings if len(each.ratios) > 1), key=lambda each: median(each.ratios))
    if not ranked:
        return [], ()
    best, worst = ranked[0], ranked[-1]
    is_faster, is_slower = max(best.ratios) <= 1 / _BEYOND_NOISE, min(worst.ratios) >= _BEYOND_NOISE
    least = _SLOWDOWN if worst.scale <= 100 else _AT_A_THOUSANDFOLD
    is_a_slowdown = is_slower and median(worst.ratios) >= least and worst.seconds(1) >= _NOTICEABLE
    if is_a_slowdown or (is_claimed and is_slower and not is_faster):
        claim = f"{'It claims to be faster, but ' if is_claimed else ''}{_measured(worst)}."
        # The id comes from the call alone, since the times vary from run to run.
        made = finding(SLOWDOWN, Severity.MAJOR, worst.file, worst.line, subject_of(worst.call))
        times = _duration(worst.seconds(0)), f"{'over ' if worst.is_stopped else ''}{_duration(worst.seconds(1))}"
        return [replace(made, claim=claim, call=printable(worst.call), on_base=times[0], on_head=times[1])], ()
    extremes = [best, worst] if is_slower else [best]
    shown = dict.fromkeys(extremes) if is_claimed and (is_faster or best.runs_the_change) else ()
    return [], tuple(f"Measured: {_measured(each)}." for each in shown)


def _measured(timing: Timing) -> str:
    ratio, is_steady = median(timing.ratios), min(timing.ratios) > 1 or max(timing.ratios) < 1
    factor = max(ratio, 1 / ratio)
    over = "over " if timing.is_stopped else ""
    times = f"{over}{float(f'{factor:.2g}'):,g} times {'slower' if ratio > 1 else 'faster'} than"
    given = f", on input {timing.scale:,} times as large as a test's" if timing.scale > 1 else ""
    return f"{code(subject_of(timing.call), 120)} is {times if is_steady and factor >= 1.2 else 'about as fast as'} before{given}"


def _duration(seconds: float) -> str:
    return f"{float(f'{seconds * 1000:.2g}'):g} ms of CPU time"
