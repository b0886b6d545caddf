"""The behaviour diff: search for calls that may differ, then confirm each on the real base and head."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any, TypeVar

from ..languages.behaviour import NO_PYTHON, CallOutcome, Probe, Prober, ToolCall, Traces
from ..languages.registry import ECOSYSTEMS
from ..model.artifacts import Finding, Severity, finding, gravest_first
from ..records import from_json
from ..testing.edits import with_suffixes
from ..testing.pull_tests import PullTests
from .differences import NEW_CRASH, difference, steady

T = TypeVar("T")
_MOST_REPLAYED = 8
_FOR_THE_SEARCH, _FOR_A_REPLAY = 0.75, 0.1  # shares of the time
_GRACE_SECONDS = 2


def find_differences(tests: PullTests, traces: Traces, seconds: float, *, has_proof: bool = False) -> list[Finding]:
    """Reports calls that behave differently with the PR. Needs a sandbox, since fuzzed arguments can do harm."""
    probers = _probers_of_the_edits(tests) if seconds and tests.is_isolated else []
    if needed := [each.oldest_python for each in probers if _lacks_python(tests, each)]:
        python = "Python {}.{} or later as `python3` in the sandbox".format(*max(needed))
        claim = f"Behaviour was not compared with the base's: that needs {python}."
        return [finding("not-compared", Severity.MINOR, None, None, claim)]
    by_results: dict[object, Finding] = {}  # calls with the same results are reported once
    for prober in probers:
        share = seconds / len(probers)
        for each in compare_calls(
            tests, prober, search_calls(tests, prober, traces, share), share, has_proof=has_proof
        ):
            by_results.setdefault((each.file, each.severity, each.on_base, each.on_head), each)
    return gravest_first(by_results.values())


def probers_for(tests: PullTests) -> list[Prober]:
    """Returns the probers that can compare some of the edited code here."""
    probers = _probers_of_the_edits(tests)
    return [] if any(_lacks_python(tests, each) for each in probers) else probers


def _lacks_python(tests: PullTests, prober: Prober) -> bool:
    """Whether the sandbox lacks the Python that the search needs in every language. Only a container can lack it."""
    if tests.suites.sandbox.kind != "prefix":
        return False
    done = tests.run_tool(tests.change.base, ToolCall(prober.find_python(), needs_project=False), event="probe")
    return done.exit_code == NO_PYTHON


def _probers_of_the_edits(tests: PullTests) -> list[Prober]:
    probers = filter(None, (ecosystem.probe for ecosystem in ECOSYSTEMS.values())) if tests.edits.code else ()
    return [prober for prober in probers if with_suffixes(tests.edits.code, prober.suffixes)]


def search_calls(
    tests: PullTests, prober: Prober, traces: Traces, seconds: float, only: Collection[str] = ()
) -> list[Probe]:
    """Returns calls that may differ. `only` narrows it to the edits of some files."""
    found = [_records(Probe, lines, changed) for lines, changed in _searches(tests, prober, traces, seconds, only)]
    return [probe for each in zip_longest(*found) for probe in each if probe][:_MOST_REPLAYED]


def also_found(
    key: str, kind: type[T], tests: PullTests, traces: Traces, seconds: float
) -> Iterator[tuple[Prober, list[T]]]:
    """Yields what the searches of `find_differences` printed under this key. Their runs are cached, so this runs none."""
    probers = probers_for(tests) if seconds and tests.is_isolated else []
    for prober in probers:
        for lines, changed in _searches(tests, prober, traces, seconds / len(probers)):
            yield prober, _records(kind, [each.get(key) for each in lines if isinstance(each, dict)], changed)


def _searches(
    tests: PullTests, prober: Prober, traces: Traces, seconds: float, only: Collection[str] = ()
) -> Iterator[tuple[list[Any], set[str]]]:
    """Yields what each environment's search printed, and the files that it was about."""
    wanted = [edit for edit in with_suffixes(tests.edits.code, prober.suffixes) if edit.path in only or not only]
    groups, is_a_whole_pr = _by_view(tests, wanted, lambda edit: edit.path), not tests.part_of
    for view, code in groups.items():
        share, test_code = seconds / len(groups), with_suffixes(view.edits.tests, prober.suffixes)
        head, limit = tests.merged_source, _FOR_THE_SEARCH * share
        if search := prober.search(code, test_code, traces, head, limit, is_thorough=is_a_whole_pr):
            timeout = (1 - 2 * _FOR_A_REPLAY) * share + _GRACE_SECONDS
            done = view.run_tool(tests.merged, search, event="probe", timeout=timeout)
            yield list(_json_lines(done.output)), {edit.path for edit in code}


def replay_calls(
    tests: PullTests, prober: Prober, probes: Sequence[Probe], revision: str, seconds: float, *, may_vary: bool = False
) -> list[CallOutcome | None]:
    found: dict[Probe, CallOutcome | None] = {}
    for view, own in _by_view(tests, probes, lambda probe: probe.file).items():
        replay, timeout = prober.replay([probe.call for probe in own]), _FOR_A_REPLAY * seconds + _GRACE_SECONDS
        output = view.run_tool(revision, replay, event="probe", timeout=timeout).output
        found.update(zip(own, _outcomes(output, len(own), may_vary=may_vary), strict=True))
    return [found[probe] for probe in probes]


def _by_view(tests: PullTests, things: Sequence[T], path_of: Callable[[T], str]) -> dict[PullTests, list[T]]:
    """Groups the things by the environment that their file belongs to."""
    groups: dict[PullTests, list[T]] = {}
    for each in things:
        groups.setdefault(tests.view_of(path_of(each)), []).append(each)
    return groups


def compare_calls(
    tests: PullTests, prober: Prober, probes: Sequence[Probe], seconds: float, *, has_proof: bool = False
) -> list[Finding]:
    if not (probes := probes[:_MOST_REPLAYED]):
        return []
    base = replay_calls(tests, prober, probes, tests.change.base, seconds, may_vary=True)
    head = replay_calls(tests, prober, probes, tests.merged, seconds)
    found = {}
    for probe, before, after in zip(probes, base, head, strict=True):
        if before and after and (made := difference(probe, before, after, has_proof=has_proof)):
            test = f"```{prober.fence}\n{prober.test_for(probe.call, before)}```" if made.category == NEW_CRASH else ""
            found[made.id] = replace(made, detail=test)
    return list(found.values())


def _json_lines(output: str) -> Iterator[Any]:
    for line in output.split("\n"):
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def _records(kind: type[T], lines: Sequence[Any], changed: set[str]) -> list[T]:
    found = []
    for data in lines:
        with suppress(ValueError):
            record = from_json(kind, data)
            found += [record] if data["file"] in changed else []
    return found


def _outcomes(output: str, count: int, *, may_vary: bool) -> list[CallOutcome | None]:
    """Returns each call's outcome, or None where its runs disagree."""
    runs = []
    for data in _json_lines(output):
        with suppress(ValueError):
            if isinstance(data, list) and len(data) == count:
                runs.append([from_json(CallOutcome, each) for each in data])
    return [steady([run[index] for run in runs], may_vary=may_vary) for index in range(count)]
