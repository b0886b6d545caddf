"""Parses GitHub Actions workflows into jobs and steps, expanding local actions and local reusable workflows."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from .shell import commands_in
from .tables import Table, items, strings, table
from .yaml_data import read_yaml

UNKNOWN = "$UNKNOWN"  # replaces an expression that only CI can evaluate
_EXPRESSION = re.compile(r"\$\{\{.{0,300}?\}\}")
_FROM_MATRIX = re.compile(r"\$\{\{ *matrix\.([\w.-]+) *\}\}")
_FROM_ENV = re.compile(r"\$\{\{ *env\.(\w+) *\}\}")
_MOST_JOBS, _MOST_STEPS, _MOST_LEGS = 100, 300, 30


@dataclass(frozen=True)
class Step:
    """A workflow step. One that uses the matrix appears once for each value."""

    run: str
    uses: str  # in lower case, without its version
    version: str
    inputs: Mapping[str, str]
    variables: Mapping[str, str]
    folder: str
    conditions: tuple[str, ...]  # every `if:` that applies to it, except its job's
    may_fail: bool
    has_pipefail: bool  # set by `shell: bash`


@dataclass(frozen=True)
class Job:
    file: str
    name: str
    title: str = ""  # its `name:`, which may hold expressions
    steps: tuple[Step, ...] = field(default=(), compare=False)
    events: Mapping[str, Mapping[str, list[str]]] = field(default_factory=dict, compare=False)  # event -> filters
    conditions: tuple[str, ...] = ()
    may_fail: bool = False
    has_services: bool = False
    scripts: tuple[str, ...] = field(default=(), compare=False)  # each step's `run:`, with no leg of the matrix chosen

    @cached_property
    def commands(self) -> list[str]:
        found = (command.words for script in self.scripts for command in commands_in(script))
        return [" ".join(words) for words in found if words[0] != "echo"]

    def reports_as(self, check: str) -> bool:
        """Whether a check's name is this job's. GitHub appends matrix values in brackets, and `/ job` for a callee."""
        parts = _EXPRESSION.split(self.title or self.name)
        if len(parts) == 1:
            return check == parts[0] or check.startswith((f"{parts[0]} (", f"{parts[0]} / "))
        words = [part.strip() for part in parts if re.search(r"\w\w", part)]
        has_words = check.startswith(parts[0]) and all(word in check for word in words)
        return has_words and bool(words or re.search(r"\d", check))


def read_jobs(file: str, read: Callable[[str], str]) -> list[Job]:
    """`read` returns any repository file's text. An unparsable workflow has no jobs, as on GitHub."""
    workflow = _load(read(file))
    declared = workflow.get("on")
    events = {
        name: {key: strings(value) for key, value in table(declared, name).items()}
        for name in table(declared) or strings(declared)
    }
    found = []
    for job, called in _jobs(file, workflow, read):
        inner = [each for each, _ in _jobs(file, _load(read(called[2:])), read)] if called.startswith("./") else []
        found += [_called_by(job, each) for each in inner] or [job]
    return [replace(job, events=events) for job in found]


def _called_by(caller: Job, job: Job) -> Job:
    return replace(
        job,
        name=f"{caller.name} / {job.name}",
        title=f"{caller.title or caller.name}${{{{ matrix }}}} / {job.title or job.name}${{{{ matrix }}}}",
        conditions=caller.conditions + job.conditions,
    )


@lru_cache(maxsize=64)
def _load(text: str) -> Table:
    with suppress(ValueError):
        return table(read_yaml(text))
    return {}


def _jobs(file: str, workflow: Table, read: Callable[[str], str]) -> Iterator[tuple[Job, str]]:
    """Yields each job with the workflow that it calls, if any."""
    for name in islice(table(workflow, "jobs"), _MOST_JOBS):
        job = table(workflow, "jobs", name)
        written = [inner for step in items(job.get("steps")) for inner in _inside(table(step), read)]
        found = Job(
            file,
            str(name),
            _text(job, "name"),
            steps=tuple(islice(_steps(workflow, job, read), _MOST_STEPS)),
            conditions=tuple(strings(job.get("if"))),
            may_fail=_may_fail(job),
            has_services=bool(job.get("services")),
            scripts=tuple(_filled(step.get("run"), {}, {}) for step in written[:_MOST_STEPS]),
        )
        yield found, _text(job, "uses")


def _steps(workflow: Table, job: Table, read: Callable[[str], str]) -> Iterator[Step]:
    defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
    for step in map(table, items(job.get("steps"))):
        for inner in _inside(step, read):
            variables = table(workflow, "env") | table(job, "env") | table(step, "env") | table(inner, "env")
            folder = _text(defaults | inner, "working-directory") if "run" in inner else ""
            action, _, version = _text(inner, "uses").partition("@")
            for leg in _legs(job, f"{inner.get('run')}{inner.get('with')}{variables}{folder}"):
                yield Step(
                    _filled(inner.get("run"), leg, variables),
                    action.lower(),
                    version,
                    {key: _filled(value, leg, variables) for key, value in table(inner, "with").items()},
                    {key: _filled(value, leg, {}) for key, value in variables.items()},
                    posixpath.normpath(_filled(folder, leg, variables)),
                    tuple(dict.fromkeys([*strings(step.get("if")), *strings(inner.get("if"))])),
                    _may_fail(step) or _may_fail(inner),
                    _text(defaults | inner, "shell") == "bash",
                )


def _inside(step: Table, read: Callable[[str], str]) -> list[Table]:
    """Returns the steps of a local action, or else the step itself."""
    folder = _text(step, "uses")
    paths = (posixpath.normpath(f"{folder}/action.{suffix}") for suffix in ("yml", "yaml"))
    text = next(filter(None, map(read, paths)), "") if folder.startswith("./") else ""
    return list(map(table, items(table(_load(text), "runs").get("steps")))) if text else [step]


def _legs(job: Table, text: str) -> list[dict[str, str]]:
    """Returns matrix combinations: each value of each key that the text uses, with the first value of the others."""
    matrix = table(job, "strategy", "matrix")
    values: dict[str, list[str]] = {}
    for key in _FROM_MATRIX.findall(text):
        name, _, inner = key.partition(".")
        given = [*items(matrix.get(name)), *(table(row).get(name) for row in items(matrix.get("include")))]
        values[key] = list(dict.fromkeys(strings([table(each).get(inner) if inner else each for each in given])))
    first = {key: each[0] for key, each in values.items() if each}
    return [first, *(first | {key: value} for key, each in values.items() for value in each[1:])][:_MOST_LEGS]


def _filled(value: Any, leg: Mapping[str, str], variables: Table) -> str:
    text = _FROM_ENV.sub(lambda match: _text(variables, match[1]) or match[0], "".join(strings(value)))
    text = _FROM_MATRIX.sub(lambda match: leg.get(match[1], match[0]), text)
    return _EXPRESSION.sub(UNKNOWN, text).strip()


def _may_fail(part: Table) -> bool:
    return _text(part, "continue-on-error").lower() not in ("", "false")


def _text(part: Table, key: str) -> str:
    return "".join(strings(part.get(key)))
