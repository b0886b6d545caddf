"""Making a base's map, by running its suite in slices. Each slice is a cached run, so a crash loses none."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ..formats.shell import in_folder, split_folder
from ..formats.source import Source
from ..languages.capture import Watch
from ..languages.mapping import TRACE, Mapper, seen_from
from ..languages.places import is_under
from ..model.recipes import Runner
from ..model.results import SuiteResult
from ..policy.selection import BLIND, ReachMap, Slice
from .requests import MAPPING, Attempt, RunRequest

_FEWEST_SLICES, _MOST_SLICES = 8, 64  # within these, two per second of the suite, since each has a start-up cost
_LONGEST_COMMAND = 20_000


def make_map(
    run: Callable[[RunRequest], SuiteResult], runner: Runner, mapper: Mapper, base: Source, test_files: Collection[str]
) -> ReachMap | None:
    """Returns the map, or None if the slices' results differ from the whole suite's, as when tests depend on order."""
    whole, folder = run(RunRequest.of_base(runner)), split_folder(runner.command)[0]
    parts = sorted(part for part in mapper.parts(base, test_files) if is_under(part, folder))
    count = min(len(parts), _MOST_SLICES, max(_FEWEST_SLICES, round(2 * whole.seconds)))
    expected, found = _named(whole), ReachMap()
    for index in range(count if count > 1 else 0):
        own = parts[index * len(parts) // count : (index + 1) * len(parts) // count]
        if not (command := command_for_parts(runner, mapper, base, own)):
            return None
        watch = Watch(mapper.tracing(base, folder, own))
        request = replace(RunRequest.of_base(runner), command=command, watch=watch, scope=MAPPING)
        tries = (run(replace(request, attempt=Attempt(repeat=repeat))) for repeat in (0, 1))  # a test may be flaky
        result = next((each for each in tries if not each.stopped and _named(each).items() <= expected.items()), None)
        if result is None or len(result.passed) == len(whole.passed):  # the command ignored the selection
            return None
        facts = facts_of(result)
        is_seen = any(fact.startswith("loads ") for fact in facts) and not any(
            mapper.is_unseen(fact, base) for fact in facts
        )
        found.add(Slice(own, list(_named(result)), result.seconds), facts if is_seen else [*facts, BLIND])
    return found if found.slices and {name for each in found.slices for name in each.tests} == expected.keys() else None


def command_for_parts(runner: Runner, mapper: Mapper, base: Source, parts: Sequence[str]) -> str | None:
    folder, whole = split_folder(runner.command)
    command = mapper.command(replace(runner, command=whole), base.under(folder), seen_from(folder, parts))
    return in_folder(folder, command) if command and len(command) < _LONGEST_COMMAND else None


def facts_of(run: SuiteResult) -> list[str]:
    return [line for name, text in (run.traces or {}).items() if name.endswith(TRACE) for line in text.split("\n")]


def _named(run: SuiteResult) -> dict[str, str]:
    return {name: status for name, status in run.tests.items() if not name.startswith("(")}
