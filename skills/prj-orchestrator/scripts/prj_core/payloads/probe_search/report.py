"""Ranks the differences, and keeps one of each kind: confirmed, and shrunk to a short call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .budget import FOR_ALL, Budget
from .intent import Intent, inputs_of
from .runner import Runner
from .search import place_of
from .trials import RESULT, Difference, Distance, Trial, contrast_of
from .workers import Options

_MOST_REPORTED = 6
_TYPES = inputs_of("f('x', 1)")  # a change that is meant for text may reach numbers too
_MOST_SHORTER, _SHORTER_IN_A_BATCH = 120, 15


class Reported(NamedTuple):
    """The fields of `Probe`, outside the sandbox."""

    call: str
    file: str
    line: int
    has_usual_types: bool
    is_asked_for: bool | None


class Report:
    def __init__(self, runner: Runner, budget: Budget, intent: Intent, found: Sequence[Difference]) -> None:
        self._runner, self._budget, self._intent, self._found = runner, budget, intent, found
        self._kinds_of_seeds = {self._plain_kind(each, each.trial) for each in found if each.seed}

    def __iter__(self) -> Iterator[Reported]:
        groups: dict[object, list[Difference]] = {}
        for found in sorted(self._found, key=self._rank):
            needs_a_quote = self._runner.shows_tests_as_written and self._intent.asks_for(found)
            if self._is_quoted(found) or not needs_a_quote:
                groups.setdefault(self._kind(found, found.trial), []).append(found)
        reported: set[object] = set()
        for group in groups.values():
            if len(reported) >= _MOST_REPORTED or (reported and not self._has_time):
                return
            for found in [*group[:2], *group[2 :: len(group) // 3 + 1]]:
                if trial := self._confirmed(found):
                    if (kind := self._kind(found, trial)) not in reported:
                        reported.add(kind)
                        yield self._reported(found, trial)
                    break

    @property
    def _has_time(self) -> bool:
        return self._budget.spent < FOR_ALL

    def _rank(self, found: Difference) -> tuple[int, ...]:
        call = found.trial.call
        return (
            self._intent.asks_for(found),
            found.contrast.gravity,
            call.distance,
            bool(call.made_up) and found.trial.head.is_accident,
            len(call.script),
        )

    def _is_quoted(self, found: Difference) -> bool:
        """Whether the difference is reported with the test's call as written, without shrinking."""
        return self._runner.shows_tests_as_written and found.seed is not None and found.seed.is_from_new_test

    def _plain_kind(self, found: Difference, trial: Trial) -> tuple[object, ...]:
        place = place_of(trial, self._runner.first_lines)
        return self._intent.asks_for(found), found.contrast.kinds, place, inputs_of(trial.call.script) & _TYPES

    def _kind(self, found: Difference, trial: Trial) -> tuple[object, ...]:
        """The key that groups differences. A varied call's is kept apart from a seed's if its cause may differ."""
        kind = self._plain_kind(found, trial)
        return (*kind, found.is_latent and kind in self._kinds_of_seeds)

    def _confirmed(self, found: Difference) -> Trial | None:
        """Returns the shortest trial that shows the difference on every run, if any does."""
        self._runner.refresh()
        if not ((plain := self._made_plain(found)) and self._is_steady(plain.trial)):
            return None
        small = plain if self._is_quoted(found) else self._shrunk(plain)
        if small is plain:
            return plain.trial
        self._runner.refresh()
        return small.trial if self._is_steady(small.trial) else plain.trial

    def _made_plain(self, found: Difference) -> Difference | None:
        """Rewrites the call so that its last line evaluates to what differs."""
        if "raises" in (found.trial.base.kind, found.trial.head.kind):
            for trial in self._runner.run(self._runner.beginnings(found.trial.call), Options(is_alone=True)):
                if "raises" in (trial.base.kind, trial.head.kind) and (contrast := contrast_of(trial)):
                    return found._replace(trial=trial, contrast=contrast)
        for view in found.contrast.views[:3] or (RESULT,):
            (trial,) = self._runner.run([self._runner.looking_at(found.trial.call, view)], Options(is_alone=True))
            if (contrast := contrast_of(trial)) and (view != RESULT or contrast.kinds == found.contrast.kinds):
                return found._replace(trial=trial, contrast=contrast)
        return None

    def _is_steady(self, trial: Trial) -> bool:
        reruns = (self._runner.run([trial.call], Options(is_alone=True, salt=salt))[0] for salt in (1, 2))
        return all(_what_must_repeat(each) == _what_must_repeat(trial) for each in reruns)

    def _shrunk(self, found: Difference) -> Difference:
        while "hangs" not in found.contrast.kinds and (smaller := next(self._smaller(found), None)):
            found = smaller
        return found

    def _smaller(self, found: Difference) -> Iterator[Difference]:
        """Yields shorter calls with the same difference. None reaches another changed line, a possible second cause."""
        call, path = found.trial.call, found.trial.path
        shorter = {each.script: each for each in self._runner.shorter(call) if len(each.script) < len(call.script)}
        calls = [shorter[script] for script in sorted(sorted(shorter), key=len)[:_MOST_SHORTER]]
        for start in range(0, len(calls), _SHORTER_IN_A_BATCH):
            if not self._has_time:
                return
            for trial in self._runner.run(calls[start : start + _SHORTER_IN_A_BATCH], Options()):
                smaller = found._replace(trial=trial)
                is_alike = contrast_of(trial) == found.contrast and trial.call.distance <= call.distance
                is_on_the_path = trial.path <= path and bool(trial.path) == bool(path)
                if is_alike and is_on_the_path and self._intent.asks_for(smaller) == self._intent.asks_for(found):
                    yield smaller

    def _reported(self, found: Difference, trial: Trial) -> Reported:
        file, line = place_of(trial, self._runner.first_lines)
        is_usual = trial.call.distance == Distance.USUAL and self._runner.is_public(trial.call)
        # A crash can block, so its input must be plainly valid.
        is_usual &= not (trial.head.is_accident and found.trial.call.made_up)
        is_asked_for = self._intent.asks_for(found) if self._intent.asks_for_any else None
        return Reported(self._runner.printed(trial), file, line, is_usual, is_asked_for)


def _what_must_repeat(trial: Trial) -> object:
    """Returns what a rerun must match. If the head crashes, the base need only return some value."""
    return (
        trial.head.comparable,
        "returns" if trial.head.is_accident and trial.base.kind == "returns" else trial.base.comparable,
    )
