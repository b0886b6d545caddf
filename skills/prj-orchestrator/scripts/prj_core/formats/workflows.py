"""Parses GitHub Actions workflows into jobs, legs and steps, as a PR from a fork would run them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

from .expressions import EXPRESSION, UNKNOWN, Context, Opaque, filled, holds, resolved
from .matrices import is_on_linux, legs_of
from .tables import Table, items, strings, table
from .yaml_data import read_yaml

WORKSPACE = "$GITHUB_WORKSPACE"  # stands for the repository's root
_MOST_JOBS, _MOST_STEPS, _MOST_LEGS, _DEEPEST = 100, 300, 30, 3
_ONLY_WRAPS = re.compile(r"retry|xvfb|headless|wrap", re.I)  # actions that run a given command on the same machine
_WRITES_A_VARIABLE = re.compile(r"""\becho ["']?(\w+)=.*>> *"?\$\{?GITHUB_ENV""")
_LOCAL = ("./", "$/")  # the two ways to name an action or a workflow of the same repository
_Read = Callable[[str], str]


@dataclass(frozen=True)
class Step:
    """A step in one leg, with its expressions filled in. A local action is replaced by its steps."""

    run: str
    uses: str  # in lower case, without its version
    version: str
    inputs: Mapping[str, str]
    variables: Mapping[str, str]
    own_variables: Mapping[str, str]  # the variables in the step's own `env:`
    folder: str
    shell: str
    may_fail: bool
    conditions: tuple[str, ...]  # every `if:` that applies to it, except its job's
    never_ends: bool = False  # it runs in the background until another step cancels it
    context: Context = field(default_factory=dict, compare=False, repr=False)  # for its conditions
    title: str = field(default="", compare=False, repr=False)  # its `name:`
    foreign_folders: tuple[str, ...] = ()  # where earlier steps have checked out other repositories


@dataclass(frozen=True)
class Container:
    """One of a job's `services:`, or of a compose file's."""

    name: str
    image: str
    variables: Mapping[str, str]
    ports: tuple[str, ...]
    options: str  # Docker's, or the server's own command line
    mounts: tuple[str, ...] = ()  # `from:to`


@dataclass(frozen=True)
class Leg:
    """One combination of a job's matrix. It leaves out the steps whose condition is false."""

    steps: tuple[Step, ...] = ()
    services: tuple[Container, ...] = ()
    image: str = ""  # the container that the job itself runs in
    is_on_linux: bool = True


@dataclass(frozen=True)
class Job:
    file: str
    name: str
    title: str = ""  # its `name:`, which may hold expressions
    events: Mapping[str, Mapping[str, list[str]]] = field(default_factory=dict, compare=False)  # event -> filters
    conditions: tuple[str, ...] = ()
    may_fail: bool = False
    expand: Callable[[], Iterator[Leg]] = field(default=lambda: iter(()), compare=False, repr=False)

    @property
    def label(self) -> str:
        return f"{self.file} (job {self.name})"

    @cached_property
    def legs(self) -> tuple[Leg, ...]:
        """The newest stable leg on Linux comes first."""
        return tuple(islice(self.expand(), _MOST_LEGS))

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The distinct steps of all legs."""
        return tuple({repr(step): step for leg in self.legs for step in leg.steps}.values())[:_MOST_STEPS]

    def reports_as(self, check: str) -> bool:
        """Whether a check's name is this job's. GitHub appends matrix values in brackets, and `/ job` for a callee."""
        parts = EXPRESSION.split(self.title or self.name)[::2]
        if len(parts) == 1:
            return check == parts[0] or check.startswith((f"{parts[0]} (", f"{parts[0]} / "))
        words = [part.strip() for part in parts if re.search(r"\w\w", part)]
        has_words = check.startswith(parts[0]) and all(word in check for word in words)
        return has_words and bool(words or re.search(r"\d", check))


def on_a_pull_request(labels: Sequence[str] | None = None) -> Context:
    """What expressions can know of a PR from a fork, once every earlier step and job has succeeded."""
    unknown = {"*": Opaque.UNKNOWN}
    pull = {
        "draft": False,
        "labels": Opaque.UNKNOWN if labels is None else [{"name": label} for label in labels],
        "head": {"repo": {"full_name": Opaque.THEIRS, "fork": True}, **unknown},
    }
    github = {
        **dict.fromkeys(("repository", "repository_owner"), Opaque.OURS),
        "event_name": "pull_request",
        "ref": "refs/pull/1/merge",
        "token": "",
        "workspace": WORKSPACE,
        "event": {"pull_request": pull | unknown, "head_commit": None, "inputs": None, **unknown},
    }
    earlier = {"*": dict.fromkeys(("outcome", "conclusion", "result"), "success") | unknown}
    runner = {"os": "Linux", "temp": "$TMPDIR", **unknown}
    return {
        "github": github | unknown,
        "runner": runner,
        "steps": earlier,
        "needs": earlier,
        "secrets": {},
        "inputs": {},
    }


def read_jobs(file: str, read: _Read, shared: _Read = lambda uses: "") -> list[Job]:
    """Returns a workflow's jobs, or none if it cannot be parsed. `shared` reads another repository's workflow."""
    workflow = _load(read(file))
    declared = workflow.get("on")
    events = {
        name: {key: strings(value) for key, value in table(declared, name).items()}
        for name in table(declared) or strings(declared)
    }
    jobs = _jobs(_Files(file, read, shared), workflow, lambda: iter([on_a_pull_request()]))
    return [replace(job, events=events) for job in jobs]


class _Files(NamedTuple):
    start: str
    read: _Read
    shared: _Read
    home: str = ""  # the `uses:` of the workflow being read, if it is another repository's

    def called(self, uses: str) -> tuple[_Files, Table]:
        """Loads a called workflow. A relative path is resolved in the calling workflow's repository and version."""
        if uses.startswith(_LOCAL):
            if not self.home:
                return self, _load(self.read(uses[2:]))
            uses = f"{self.home.partition('/.github/')[0]}/{uses[2:]}@{self.home.partition('@')[2]}"
        return self._replace(home=uses), _load(self.shared(uses))


@lru_cache(maxsize=64)
def _load(text: str) -> Table:
    with suppress(ValueError):
        return table(read_yaml(text))
    return {}


def _jobs(files: _Files, workflow: Table, outer: Callable[[], Iterator[Context]], depth: int = 0) -> Iterator[Job]:
    """`outer` gives the contexts that the workflow is started with: one for each leg of its caller, if it has one."""
    for name in islice(table(workflow, "jobs"), _MOST_JOBS):
        written = table(workflow, "jobs", name)
        conditions, uses = tuple(strings(written.get("if"))), _text(written, "uses")
        job = Job(files.start, str(name), _text(written, "name"), {}, conditions, _may_fail(written))
        called_files, called = files.called(uses) if uses and depth < _DEEPEST else (files, {})
        inner = _jobs(called_files, called, partial(_calls, written, called, outer), depth + 1)
        yield from [_called_by(job, each) for each in islice(inner, _MOST_JOBS)] or [
            replace(job, expand=partial(_legs, workflow, written, files.read, outer))
        ]


def _called_by(caller: Job, job: Job) -> Job:
    return replace(
        job,
        name=f"{caller.name} / {job.name}",
        title=f"{caller.title or caller.name}${{{{ matrix }}}} / {job.title or job.name}${{{{ matrix }}}}",
        conditions=caller.conditions + job.conditions,
    )


def _contexts(job: Table, outer: Callable[[], Iterator[Context]]) -> Iterator[Context]:
    for context in outer():
        for leg in legs_of(job, context):
            yield {**context, "matrix": leg}


def _calls(caller: Table, called: Table, outer: Callable[[], Iterator[Context]]) -> Iterator[Context]:
    for context in _contexts(caller, outer):
        yield _with_inputs(context, table(called, "on", "workflow_call"), caller)


def _with_inputs(context: Context, callee: Table, caller: Table) -> Context:
    defaults = {name: table(each).get("default") for name, each in table(callee, "inputs").items()}
    return {**context, "inputs": _filled_table(defaults | table(caller, "with"), context)}


def _legs(workflow: Table, job: Table, read: _Read, outer: Callable[[], Iterator[Context]]) -> Iterator[Leg]:
    defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
    for context in _contexts(job, outer):
        for holder in (workflow, job, table(job, "container")):
            context = _with_variables({**context, "job": _job_context(job, context)}, holder)
        yield Leg(
            tuple(_with_checkouts(islice(_steps(job, defaults, context, read), _MOST_STEPS))),
            tuple(_services(job, context)),
            filled(_text(job, "container") or _text(table(job, "container"), "image"), context),
            is_on_linux(job, context),
        )


def _with_checkouts(steps: Iterable[Step]) -> Iterator[Step]:
    folders: tuple[str, ...] = ()
    for step in steps:
        yield replace(step, foreign_folders=folders)
        if step.uses == "actions/checkout" and "/" in step.inputs.get("repository", ""):
            folders += (posixpath.normpath(step.inputs.get("path", "").replace(WORKSPACE, ".")),)


def _job_context(job: Table, context: Context) -> Table:
    """Returns the `job` context. CI gives a service with no host port a random one; we use its container port."""
    services = {
        each.name: {
            "ports": {port.rpartition(":")[2].partition("/")[0]: re.split("[:/]", port)[0] for port in each.ports}
        }
        for each in _services(job, context)
    }
    return {"services": services, "*": Opaque.UNKNOWN}


def _services(job: Table, context: Context) -> Iterator[Container]:
    for name, each in table(job, "services").items():
        if image := filled(_text(table(each), "image") or "".join(strings(each)), context):
            ports = tuple(filled(port, context) for port in strings(table(each).get("ports")))
            options = filled(_text(table(each), "options"), context)
            yield Container(name, image, _variables(table(each), context), ports, options)


def _steps(holder: Table, defaults: Table, outer: Context, read: _Read, depth: int = 0) -> Iterator[Step]:
    listed = [
        table(inner) for each in items(holder.get("steps")) for inner in items(table(each).get("parallel")) or [each]
    ]
    cancelled = {name for step in listed for name in strings(step.get("cancel"))}
    for step in listed:
        context, conditions = _with_variables(outer, step), tuple(strings(step.get("if")))
        if any(holds(each, context) is False for each in conditions):
            continue
        uses, _, version = _text(step, "uses").partition("@")
        paths = (posixpath.normpath(f"./{uses[2:]}/action.{suffix}") for suffix in ("yml", "yaml"))
        if uses.startswith(_LOCAL) and depth < _DEEPEST and (action := _load(next(filter(None, map(read, paths)), ""))):
            action_context = {
                **_with_inputs(context, action, step),
                "github": {**context["github"], "action_path": f"{WORKSPACE}/{uses[2:]}"},
            }
            for inner in _steps(table(action, "runs"), {}, action_context, read, depth + 1):
                yield replace(
                    inner, conditions=conditions + inner.conditions, may_fail=inner.may_fail or _may_fail(step)
                )
            continue
        settings = defaults | step if "run" in step else {}
        wrapped = _text(table(step, "with"), "run") or _text(table(step, "with"), "command")
        yield Step(
            filled(wrapped if _ONLY_WRAPS.search(uses) else _text(step, "run"), context).strip(),
            uses.lower(),
            version,
            _filled_table(table(step, "with"), context),
            context["env"],
            _variables(step, context),
            posixpath.normpath(filled(_text(settings, "working-directory"), context).replace(WORKSPACE, ".")),
            _text(settings, "shell"),
            _may_fail(step),
            conditions,
            _text(step, "id") in cancelled,
            context,
            _text(step, "name"),
        )
        # A variable that the step writes to $GITHUB_ENV is unknown for the later steps.
        written = dict.fromkeys(_WRITES_A_VARIABLE.findall(_text(step, "run")), UNKNOWN)
        outer = {**outer, "env": {**outer["env"], **written}}


def _with_variables(context: Context, holder: Table) -> Context:
    return {**context, "env": {**context.get("env", {}), **_variables(holder, context)}}


def _variables(holder: Table, context: Context) -> dict[str, str]:
    return _filled_table(table(resolved(holder.get("env"), context)), context)


def _filled_table(values: Table, context: Context) -> dict[str, str]:
    return {str(name): filled("".join(strings(value)), context).strip() for name, value in values.items()}


def _may_fail(part: Table) -> bool:
    return _text(part, "continue-on-error").lower() not in ("", "false")


def _text(part: Any, key: str) -> str:
    return "".join(strings(table(part).get(key)))
