"""Looks for crashes in added code, where the base has no result to compare with."""

from __future__ import annotations

import linecache
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from .budget import Budget
from .edges import Edge, controls_for, edges_of, garbled
from .runner import Runner
from .search import place_of
from .trials import Call, Distance, Outcome, Trial
from .values import Change, Slot
from .workers import Options

_MOST_SEEDS, _FOR_EACH_PATH, _MOST_OLD_SEEDS, _MOST_GUESSES = 40, 4, 10, 60
_MOST_SITES, _MOST_REPORTED, _MOST_SHORTER, _MOST_CONFIRMED = 10, 3, 60, 3
_SLOW_SECONDS = 0.05
_DETAILS = Options(with_details=True)


class Suspect(NamedTuple):
    call: Call
    outcome: Outcome
    edge: Edge = Edge(None)


class Crashes:
    def __init__(self, runner: Runner, budget: Budget) -> None:
        self._runner, self._budget = runner, budget
        self._suspects: dict[object, list[Suspect]] = {}
        self._refusals: set[object] = set()  # the exceptions with which the code rejects invalid input

    def find(self, tried: Sequence[Trial]) -> Iterator[dict[str, Any]]:
        """Yields the fields of a `Probe` for each line that crashes. `tried` has the calls that the tests make."""
        runner = self._runner
        self._refusals |= {_kind(trial.head) for trial in tried}
        untested = list(map(self._finished, runner.run(self._untested(tried), _DETAILS)))
        for trial in untested:
            if trial.head.is_accident and trial.head.text in runner.always_wrong:
                self._suspect(Suspect(trial.call, trial.head))
        for trial in self._seeds([*tried, *untested]):
            if self._budget.spent < 1:
                self._vary(self._finished(trial))
        left = [suspects for kind, suspects in self._suspects.items() if kind not in self._refusals]
        yield from islice(filter(None, map(self._first_confirmed, left[:_MOST_SITES])), _MOST_REPORTED)

    def _first_confirmed(self, suspects: Sequence[Suspect]) -> dict[str, Any] | None:
        plainest = sorted(suspects, key=lambda each: (each.edge.is_odd, len(each.call.script)))[:_MOST_CONFIRMED]
        return next(filter(None, map(self._confirmed, plainest)), None)

    def _untested(self, tried: Sequence[Trial]) -> list[Call]:
        """Returns calls made from type hints, and the tests' calls with a parameter that the base lacks."""
        runner, calls = self._runner, self._runner.hinted()[:_MOST_GUESSES]
        grown = [trial for trial in tried if trial.base.kind == trial.head.kind == "returns" and trial.head.hits]
        grown = [trial for trial in grown if trial.base.details.get("options") != trial.head.details.get("options")]
        for trial in grown[:_MOST_OLD_SEEDS]:
            known = {slot.place for slot in runner.slots(trial._replace(head=trial.base))}
            for slot in (each for each in self._slots(trial) if each.place not in known and not each.is_guessed):
                values = [not slot.value] if isinstance(slot.value, bool) else slot.offers[:1]
                calls += runner.edited(trial.call, [_edit(slot, value) for value in values])
                self._try_edges(trial.call, slot, edges_of(slot, (), runner.constants))
        return calls

    def _seeds(self, trials: Sequence[Trial]) -> list[Trial]:
        """Returns a few valid calls for each path through the added code, taking the paths in turn."""
        counts: Counter[object] = Counter()
        ranked = []
        for trial in sorted(trials, key=lambda trial: len(trial.call.script)):
            call, base, head = trial
            is_new = base.kind != "returns" or self._is_in_a_new_file(head)
            is_valid = head.kind == "returns" and call.distance == Distance.USUAL and self._runner.is_an_entry(call)
            if is_new and is_valid and head.hits and head.seconds < _SLOW_SECONDS:
                counts[trial.path] += 1
                ranked += [(counts[trial.path], trial)] if counts[trial.path] <= _FOR_EACH_PATH else []
        return [trial for _, trial in sorted(ranked, key=lambda each: each[0])[:_MOST_SEEDS]]

    def _is_in_a_new_file(self, head: Outcome) -> bool:
        """Whether the call starts in a file that the PR adds. The base worker shares the tree, so it runs those too."""
        return any(hit.rpartition(":")[0] in self._runner.new_files for hit in head.hits[:1])

    def _slots(self, trial: Trial) -> list[Slot]:
        return self._runner.slots(trial._replace(base=trial.head))

    def _finished(self, trial: Trial) -> Trial:
        call = self._runner.finished(trial)
        return trial if call is trial.call else self._runner.run([call], _DETAILS)[0]

    def _vary(self, trial: Trial) -> None:
        runner, call = self._runner, trial.call
        slots = self._slots(trial) if trial.head.kind == "returns" else []
        for index, slot in enumerate(slots):
            controls = runner.on_head(runner.edited(call, [_edit(slot, value) for value in controls_for(slot)]))
            self._refusals |= set(map(_kind, controls))
            if all(outcome.kind == "returns" for outcome in controls):
                self._try_edges(call, slot, edges_of(slot, slots[:index], runner.constants))
            if controls and all(outcome.is_orderly for outcome in controls):
                self._try_edges(call, slot, garbled(slot, runner.constants))

    def _try_edges(self, call: Call, slot: Slot, edges: Sequence[Edge]) -> None:
        calls = self._runner.edited(call, [_edit(slot, edge.value) for edge in edges])
        for suspect in map(Suspect, calls, self._runner.on_head(calls), edges):
            said = f"{suspect.outcome.text}: {suspect.outcome.message}"
            is_refusal = re.match(self._runner.refusals, said) or (
                suspect.edge.is_odd and not re.match(self._runner.slips, said)
            )
            if suspect.outcome.is_accident and suspect.call.distance == Distance.USUAL and not is_refusal:
                self._suspect(suspect)

    def _suspect(self, suspect: Suspect) -> None:
        self._suspects.setdefault(_kind(suspect.outcome), []).append(suspect)

    def _confirmed(self, suspect: Suspect) -> dict[str, Any] | None:
        """Shrinks and reruns the call. Returns its `Probe` fields, or None for an old or documented crash.

        Shrinking drops any new parameter that plays no part, so that the base can show whether the crash is old.
        """
        self._runner.refresh()
        small, whole = self._runner.run([self._shrunk(suspect), suspect.call], _DETAILS._replace(is_alone=True))
        trial = whole if small.base.kind == "returns" else small  # shrinking may have dropped the use of new code
        _, base, head = trial
        is_old = base.kind == "returns" or (base.text, base.message) == (head.text, head.message)
        if _kind(head) != _kind(suspect.outcome) or not head.hits or (is_old and not self._is_in_a_new_file(head)):
            return None
        at_the_site = trial._replace(head=head._replace(hits=(head.site,))) if head.site in head.hits else trial
        file, line = place_of(at_the_site, {})
        documented = "|".join(
            filter(None, [suspect.edge.unless_documented, rf"(raises|throws)\b.{{0,300}}{head.text}"])
        )
        if any(re.search(documented, _text_above(hit), re.I | re.S) for hit in head.hits):
            return None
        if (words := suspect.edge.unless_on_the_line) and re.search(words, linecache.getline(file, line), re.I):
            return None
        return {"call": self._runner.printed(trial), "file": file, "line": line}

    def _shrunk(self, suspect: Suspect) -> Call:
        call, wanted = suspect.call, (_kind(suspect.outcome), suspect.outcome.message)
        while self._budget.spent < 2:  # a crash that has been found is worth some more time
            calls = [each for each in self._runner.shorter(call) if len(each.script) < len(call.script)]
            calls = [each for each in calls if each.distance == Distance.USUAL]
            calls = sorted(calls, key=lambda each: (len(each.script), each.script))[:_MOST_SHORTER]
            tried = zip(calls, self._runner.on_head(calls))  # noqa: B905
            if not (smaller := next((each for each, got in tried if (_kind(got), got.message) == wanted), None)):
                break
            call = smaller
        return call


def _edit(slot: Slot, value: Any) -> list[Change]:
    return [Change(slot.place, value, Distance.USUAL, 0)]


def _kind(outcome: Outcome) -> tuple[str, str] | None:
    return (outcome.text, outcome.site) if outcome.is_accident else None


def _text_above(hit: str) -> str:
    """Returns the top-level definition that holds this line, with its documentation, down to the line itself."""
    path, _, line = hit.rpartition(":")
    lines, end = linecache.getlines(path), abs(int(line))
    starts = [at for at in range(1, min(end, len(lines))) if lines[at][0].strip() and not lines[at - 1].strip()]
    return "".join(lines[max(starts, default=0) : end])
