"""Compares the CPU time of the tests' calls on the base and the head, as they are and with larger arguments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from math import inf
from typing import Any, NamedTuple

from .budget import Budget
from .runner import Runner
from .search import place_of
from .trials import Call, Trial
from .workers import Options, run_on

_SCALES = (10, 100, 1000)
_MOST_SEEDS, _MOST_ENLARGEMENTS, _ROUNDS = 6, 10, 5
_LONG_ENOUGH = 0.004  # seconds for one call; the next scale could take a hundred times that
_TIMED = Options(seconds=0.6, is_timed=True)


class Pair(NamedTuple):
    """One call, timed once on each side."""

    seed: Trial
    call: Call
    scale: int
    base: float
    head: float  # only a lower bound if the call was stopped
    is_stopped: bool

    @property
    def ratio(self) -> float:
        return self.head / self.base

    @property
    def is_long_enough(self) -> bool:
        """Whether a larger input would tell nothing more."""
        longer, shorter = max(self.base, self.head), min(self.base, self.head)
        return longer > _LONG_ENOUGH or (longer > _LONG_ENOUGH / 4 and longer > 10 * shorter)


def find_timings(runner: Runner, budget: Budget, tried: Sequence[Trial]) -> Iterator[dict[str, Any]]:
    """Yields the fields of a `Timing` for the calls that fare worst and best on the head."""
    enlargements = [_enlargements(runner, trial) for trial in _seeds(runner, tried)]
    largest: list[Pair] = []
    for seed, calls in [variant for turn in zip_longest(*enlargements) for variant in turn if variant][
        :_MOST_ENLARGEMENTS
    ]:
        if budget.spent < 1:
            largest += _time_each_scale(runner, seed, calls)[-1:]
    # A ratio of two tiny times says little about either side.
    measurable = [each for each in largest if max(each.base, each.head) > _LONG_ENOUGH / 10] or largest
    measurable.sort(key=lambda pair: pair.ratio)
    for first in {id(pair): pair for pair in measurable[-1:] + measurable[:1]}.values():
        count = 2 if first.is_stopped else _ROUNDS
        rounds = [pair for _ in range(count) if (pair := _timed(runner, first.seed, first.call, first.scale))]
        if len(rounds) > count / 2:
            file, line = place_of(first.seed, runner.first_lines)
            yield {
                "call": runner.printed(first.seed._replace(call=first.call)),
                "file": file,
                "line": line,
                "scale": first.scale,
                "rounds": [[pair.base, pair.head] for pair in rounds],
                "is_stopped": first.is_stopped,
                "runs_the_change": bool(first.seed.path),
            }


def _seeds(runner: Runner, tried: Sequence[Trial]) -> list[Trial]:
    """Returns a call for each path through the change. Only calls with the same result on both sides are used."""
    alike = [each for each in tried if each.base.kind == "returns" and each.base.comparable == each.head.comparable]
    # A change outside any function, such as to a pattern, is on no call's path.
    reaching = [each for each in alike if each.path] or alike[:_MOST_SEEDS]
    by_path: dict[object, list[Trial]] = {}
    for trial in sorted(filter(lambda each: runner.is_public(each.call), reaching), key=_plainness):
        by_path.setdefault(trial.path, []).append(trial)
    longest_first = sorted(by_path.values(), key=lambda trials: -len(trials[0].path))
    return [trial for turn in zip_longest(*longest_first) for trial in turn if trial][:_MOST_SEEDS]


def _plainness(trial: Trial) -> tuple[int, float]:
    """A sort key: calls with little set-up come first and, among them, calls with the most input."""
    lines = trial.call.script.count("\n")
    return lines // 4, -len(trial.call.script) if lines < 4 else inf


def _enlargements(runner: Runner, trial: Trial) -> list[tuple[Trial, Sequence[Call]]]:
    """Returns each way to enlarge the call's arguments, as a call for each scale, starting with the call itself."""
    call = runner.finished(trial)
    by_variant = zip(*(runner.scaled(call, scale) for scale in _SCALES))  # noqa: B905
    return [(trial, (call, *calls)) for calls in by_variant] or [(trial, (call,))]


def _time_each_scale(runner: Runner, seed: Trial, calls: Sequence[Call]) -> list[Pair]:
    """Goes up the scales until a call is long enough to judge."""
    pairs: list[Pair] = []
    for scale, call in zip((1, *_SCALES), calls):  # noqa: B905
        pair = _timed(runner, seed, call, scale)
        if not pair or (pair.is_long_enough and not pair.is_stopped):  # a pause of the machine looks the same
            pair = _quickest(pair, _timed(runner, seed, call, scale))
        pairs += [pair] if pair else []
        if not pair or pair.is_long_enough:
            break
    return pairs


def _quickest(first: Pair | None, second: Pair | None) -> Pair | None:
    """Returns each side's shorter time, since noise only ever adds time."""
    if not (first and second):
        return first or second
    return first._replace(base=min(first.base, second.base), head=min(first.head, second.head))


def _timed(runner: Runner, seed: Trial, call: Call, scale: int) -> Pair | None:
    """Times the call on the base, then at once on the head, so that they do not compete but see the same load."""
    before, after = runner.timers
    ((base,),) = run_on([call.script], (before, _TIMED))
    if base.kind != "returns" or base.seconds <= 0:
        return None
    ((head,),) = run_on([call.script], (after, _TIMED))
    if head.kind == "hangs" and head.seconds > _TIMED.seconds / 2:  # rather than asleep, or starved of CPU
        return Pair(seed, call, scale, base.seconds, head.seconds / 2, is_stopped=True)  # it may have run twice
    is_alike = head.comparable == base.comparable and head.seconds > 0
    return Pair(seed, call, scale, base.seconds, head.seconds, is_stopped=False) if is_alike else None
