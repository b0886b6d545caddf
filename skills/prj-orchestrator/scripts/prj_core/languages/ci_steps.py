"""The steps of a project's workflows, and whether each one's failure would turn a given PR red."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ..formats.expressions import Context, holds
from ..formats.source import Source
from ..formats.workflows import Job, on_a_pull_request
from .workflows import all_jobs

_LABEL = r"contains\( *github\.event\.pull_request\.labels\.\*\.name *, *'([^']*)' *\)"
_MOST, _MOST_STEPS = 100, 3000


class Occasion(NamedTuple):
    """The facts about a PR that decide which workflows it starts."""

    branch: str = ""  # empty for any
    paths: Sequence[str] = ()
    labels: Sequence[str] = ()
    checks: Sequence[str] = ()  # the names of the checks that have reported on the PR


ANY_PR = Occasion()


@dataclass(frozen=True)
class CiStep:
    job: Job
    run: str
    uses: str  # in lower case, without its version
    inputs: Mapping[str, str]
    variables: Mapping[str, str]
    folder: str
    is_enforced: bool
    skip_labels: tuple[str, ...]


def ci_steps(source: Source, occasion: Occasion) -> list[CiStep]:
    return list(islice((step for job in all_jobs(source) for step in _steps(job, occasion)), _MOST_STEPS))


def matches(path: str, patterns: Sequence[str]) -> bool:
    """Matches like GitHub's path and branch filters: the last matching pattern decides."""
    last = next(
        (pattern for pattern in reversed(patterns[:_MOST]) if _matches_glob(path, pattern.removeprefix("!"))), "!"
    )
    return not last.startswith("!")


def _matches_glob(path: str, pattern: str) -> bool:
    """Matches a glob without backtracking, since a PR may control both the path and the pattern."""
    ends = {0}
    for part in filter(None, re.split(r"(\*\*/|\*\*|\*)", pattern[:200])):
        if not part.startswith("*"):
            ends = {end + len(part) for end in ends if path.startswith(part, end)}
            continue
        reached = set(ends)
        for index, character in enumerate(path):
            if index in reached and (part != "*" or character != "/"):
                reached.add(index + 1)
        ends |= {end for end in reached if part != "**/" or path[end - 1 : end] == "/"}
    return len(path) in ends


def starts(job: Job, occasion: Occasion) -> bool:
    """Whether a push to such a PR is sure to run the job."""
    names = [name for name in ("pull_request", "pull_request_target") if name in job.events]
    if not names:
        return False
    filters = job.events[names[0]]

    def passes(kind: str, values: Sequence[str]) -> bool:
        wanted, unwanted = filters.get(kind, ["**"]), filters.get(f"{kind}-ignore", [])
        return any(matches(value, wanted) and not matches(value, unwanted) for value in values or [""])

    is_on_a_push = not {"opened", "synchronize"}.isdisjoint(filters.get("types", ["opened"]))
    is_filtered_in = (not occasion.branch or passes("branches", [occasion.branch])) and passes("paths", occasion.paths)
    return is_on_a_push and is_filtered_in and _are_met(job.conditions, on_a_pull_request(), occasion)


def _steps(job: Job, occasion: Occasion) -> Iterator[CiStep]:
    is_enforced = starts(job, occasion) and not job.may_fail
    for step in job.steps:
        yield CiStep(
            job,
            f"set -o pipefail\n{step.run}" if step.run and step.shell == "bash" else step.run,
            step.uses,
            step.inputs,
            step.variables,
            step.folder,
            is_enforced and not step.may_fail and _are_met(step.conditions, step.context, occasion),
            tuple(re.findall(_LABEL, " ".join(job.conditions + step.conditions))),
        )


def _are_met(conditions: Sequence[str], context: Context, occasion: Occasion) -> bool:
    """Whether all the conditions are certainly true. One that only CI can evaluate counts as false."""
    known = {**context, "github": on_a_pull_request(occasion.labels)["github"]}
    return all(holds(each, known) for each in conditions)
