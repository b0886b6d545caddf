"""The behaviour diff: search for calls that may differ, then confirm each on the real base and head."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..languages.behaviour import CallOutcome, Probe, Prober, Traces
from ..languages.registry import ECOSYSTEMS
from ..model.artifacts import Finding, Severity, gravest_first
from ..records import from_json
from ..testing.edits import with_suffixes
from ..testing.pull_tests import PullTests
from .differences import NEW_CRASH, difference, steady

_MOST_REPLAYED, _MOST_SHOWN, _MOST_MINOR = 8, 4, 2
_FOR_THE_SEARCH, _FOR_A_REPLAY = 0.6, 0.15  # shares of the time
_GRACE_SECONDS = 2


def find_differences(tests: PullTests, traces: Traces, seconds: float) -> list[Finding]:
    """Fuzzed arguments can make even sound code do harm, so this runs only in a sandbox, whoever wrote the code."""
    probers = probers_for(tests) if seconds and tests.is_isolated else []
    by_results: dict[object, Finding] = {}  # calls with the same results are reported once
    for prober in probers:
        share = seconds / len(probers)
        for each in compare_calls(tests, prober, search_calls(tests, prober, traces, share), share):
            by_results.setdefault((each.file, each.severity, each.on_base, each.on_head), each)
    found = list(by_results.values())
    minor = [each for each in found if each.severity is Severity.MINOR]
    return gravest_first(each for each in found if each not in minor[_MOST_MINOR:])[:_MOST_SHOWN]


def probers_for(tests: PullTests) -> list[Prober]:
    probers = filter(None, (ecosystem.probe for ecosystem in ECOSYSTEMS.values())) if tests.edits.code else ()
    return [prober for prober in probers if with_suffixes(tests.edits.code, prober.suffixes)]


def search_calls(
    tests: PullTests, prober: Prober, traces: Traces, seconds: float, only: Collection[str] = ()
) -> list[Probe]:
    """Calls that may differ. `only` narrows it to the edits of some files."""
    code, test_code = (with_suffixes(edits, prober.suffixes) for edits in tests.edits[:2])
    code = [edit for edit in code if edit.path in only or not only]
    if not (search := prober.search(code, test_code, traces, tests.merged_source, _FOR_THE_SEARCH * seconds)):
        return []
    timeout = (1 - 2 * _FOR_A_REPLAY) * seconds + _GRACE_SECONDS
    done = tests.run_tool(tests.merged, search, event="probe", timeout=timeout)
    return _probes(done.output, {edit.path for edit in code})[:_MOST_REPLAYED]


def replay_calls(
    tests: PullTests, prober: Prober, probes: Sequence[Probe], revision: str, seconds: float
) -> list[CallOutcome | None]:
    replay, timeout = prober.replay([probe.call for probe in probes]), _FOR_A_REPLAY * seconds + _GRACE_SECONDS
    return _outcomes(tests.run_tool(revision, replay, event="probe", timeout=timeout).output, len(probes))


def compare_calls(tests: PullTests, prober: Prober, probes: Sequence[Probe], seconds: float) -> list[Finding]:
    if not (probes := probes[:_MOST_REPLAYED]):
        return []
    base, head = (replay_calls(tests, prober, probes, each, seconds) for each in (tests.change.base, tests.merged))
    found = {}
    for probe, before, after in zip(probes, base, head, strict=True):
        if before and after and (made := difference(probe, before, after)):
            test = f"```{prober.fence}\n{prober.test_for(probe.call, before)}```" if made.category == NEW_CRASH else ""
            found[made.id] = replace(made, detail=test)
    return list(found.values())


def _json_lines(output: str) -> Iterator[Any]:
    for line in output.split("\n"):
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def _probes(output: str, changed: set[str]) -> list[Probe]:
    probes = []
    for data in _json_lines(output):
        with suppress(ValueError):
            probes.append(from_json(Probe, data))
    return [probe for probe in probes if probe.file in changed]


def _outcomes(output: str, count: int) -> list[CallOutcome | None]:
    """Returns each call's outcome, or None where its runs disagree."""
    runs = []
    for data in _json_lines(output):
        with suppress(ValueError):
            if isinstance(data, list) and len(data) == count:
                runs.append([from_json(CallOutcome, each) for each in data])
    return [steady([run[index] for run in runs]) for index in range(count)]
