"""Crashes in added code: the search proposes calls, and a replay on the real head and base decides."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..languages.behaviour import RETURNS, CallOutcome, Probe, Traces
from ..model.artifacts import Finding, Severity, finding
from ..testing.pull_tests import PullTests
from ..text import code, one_line, printable
from .behaviour_diff import also_found, replay_calls
from .differences import comparable, in_words, subject_of

CRASH_IN_NEW_CODE = "crash-in-new-code"
_MOST_SHOWN, _LONGEST_CALL = 2, 3000


def find_crashes(tests: PullTests, traces: Traces, seconds: float) -> Iterator[Finding]:
    for prober, found in also_found("crash", Probe, tests, traces, seconds):
        probes = [each for each in found if len(each.call) <= _LONGEST_CALL and _is_added(tests, each)][:_MOST_SHOWN]
        sides = (replay_calls(tests, prober, probes, each, seconds) for each in (tests.change.base, tests.merged))
        for probe, base, head in zip(probes, *sides, strict=True):
            # Where the base gives a result, the behaviour diff has something to compare, and reports it.
            if base and head and head.is_accident and base.kind != RETURNS and comparable(base) != comparable(head):
                yield _finding(probe, head)


def _is_added(tests: PullTests, probe: Probe) -> bool:
    """False if the line that crashes was only moved, or its function renamed."""
    added = {number: text for file in tests.files if file.path == probe.file for number, text in file.added}
    removed = {text.strip() for file in tests.files for _, text in file.removed}
    return probe.line in added and added[probe.line].strip() not in removed


def _finding(probe: Probe, head: CallOutcome) -> Finding:
    claim = f"{code(subject_of(probe.call), 120)} raises {one_line(head.text, 60)}, in code that this PR adds."
    made = finding(CRASH_IN_NEW_CODE, Severity.MAJOR, probe.file, probe.line, claim)
    return replace(made, call=printable(probe.call), on_head=in_words(head))
