"""--emit-task and --answer: an agent that has loaded a SKILL.md stands in for the configured model.

Each invocation runs the action from its start, reusing the answers given so far. The first unanswered task ends the
run and is printed. The action is committed only once every task has an answer.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ..agent.answer_cache import Memory
from ..agent.client import Agent
from ..agent.replies import UnusableReply, checked, json_object
from ..agent.schemas import one_of
from ..agent.tasks import Answer, AnswerCheck, Task
from ..config import Config, limits
from ..context import Context
from ..errors import BadArgs
from ..queue.phases import Action
from ..runlog import RunLog
from ..text import one_line
from ..workspace import Workspace
from .executor import execute
from .next_steps import Again
from .open_tasks import CALLER, Asked, TaskIsOpen, answer_file, note_open, read_asked
from .outcome import Outcome
from .skill import Request, Skill


class _Given(NamedTuple):
    task_id: str
    answer: Answer


class Caller(Agent):
    """An Agent whose answers come from whoever started this command."""

    def __init__(
        self, config: Config, workspace: Workspace, log: RunLog, answer: Path | None, *, dry_run: bool
    ) -> None:
        super().__init__(config, workspace, log, dry_run=dry_run)
        self._memory = Memory(workspace, self.identity)
        self._given = _read_given(answer) if answer else None
        self.asked: list[Task] = []

    @property
    def enabled(self) -> bool:
        return True

    @property
    def name(self) -> str:
        return "the operator's agent"

    @property
    def identity(self) -> str:
        return CALLER

    def ask(self, task: Task, check: AnswerCheck | None = None) -> Answer:
        self.asked.append(task)
        if self._given and self._given.task_id == task.id:
            try:
                answer = checked(self._given.answer, task, check)
            except UnusableReply as unusable:
                raise TaskIsOpen(task, str(unusable)) from None
            self._memory.keep(task, answer)
            self._log.write("answered", task=task.name, pr=task.pr, id=task.id)
            return answer
        if (recalled := self._memory.recall(task, check)) is None:
            stop = TaskIsOpen(task)
            stop.has_passed_answer_over = self._has_unused_answer
            raise stop
        return recalled

    @property
    def _has_unused_answer(self) -> bool:
        return self._given is not None and all(task.id != self._given.task_id for task in self.asked)

    def insist_on_use(self) -> None:
        if self._has_unused_answer:
            raise self._not_open()

    def answered(self, pr: int | None = None) -> Asked | None:
        """Returns the task record of the PR that the answer is for. Raises BadArgs if no printed task had its id."""
        if not (given := self._given):
            return None
        for asked in read_asked(self._workspace, None if pr is None else [pr]):
            if given.task_id in asked.ids:
                return asked
        raise self._not_open()

    def _not_open(self) -> BadArgs:
        assert self._given
        return BadArgs(
            f"The answer's id {one_line(self._given.task_id, 40)} is not that of an open task: "
            "the PR may have changed. Run --emit-task again."
        )


def with_caller(ctx: Context, answer: Path | None = None) -> Context:
    return ctx.twin(agent=Caller(ctx.config, ctx.workspace, ctx.log, answer, dry_run=ctx.dry_run))


def caller_of(ctx: Context) -> Caller:
    assert isinstance(ctx.agent, Caller)
    return ctx.agent


def run_exchange(ctx: Context, skill: Skill, request: Request) -> dict[str, Any]:
    """Runs one skill by hand, with --emit-task or --answer."""
    request.refuse_closed_pr()
    try:
        if request.options.get("answer"):
            return execute_answered(ctx, skill, request)
        look_for_task(ctx, skill, request)
    except TaskIsOpen as stop:
        return task_result(ctx.workspace, stop, request.options.get("answer"))
    if asked := caller_of(ctx).asked:  # all are answered; giving the last answer again commits the action
        return emitted(ctx.workspace, skill.name, asked[-1]) | {"answered_before": True}
    summary = "There is no task for a model. Run it without --emit-task."
    return {"status": "idle", "skill": skill.name, "pr": request.pr and request.pr.pr_number, "summary": summary}


def look_for_task(ctx: Context, skill: Skill, request: Request) -> None:
    """Runs the skill without committing its outcome. Raises TaskIsOpen at the first unanswered task."""
    try:
        skill.run(ctx, request)
    except TaskIsOpen as stop:
        stop.skill = skill.name
        note_open(ctx.workspace, request.entry.pr_number, Action(skill.name, request.mode), stop.task)
        raise


def execute_answered(ctx: Context, skill: Skill, request: Request) -> dict[str, Any]:
    """Runs the action, and commits it only if it used the given answer. Raises TaskIsOpen if a task remains."""
    caller = caller_of(ctx)

    def run(ctx: Context, request: Request) -> Outcome:
        try:
            outcome = skill.run(ctx, request)
        except TaskIsOpen:
            caller.insist_on_use()
            raise
        caller.insist_on_use()
        return outcome

    return execute(ctx, skill._replace(run=run), request)


def task_result(workspace: Workspace, stop: TaskIsOpen, answer: Path | None) -> dict[str, Any]:
    if not stop.problem:
        task = emitted(workspace, stop.skill, stop.task)
        unused = "Your answer was not used: the PR has changed. " if stop.has_passed_answer_over else ""
        return task | {"summary": unused + task["summary"]}
    reason = f"The answer cannot be used: {one_line(stop.problem, 1000)}. Correct it, and give --answer again."
    return {"status": BadArgs.status, "reason": reason, "next": Again(("--answer", str(answer)))}


def emitted(workspace: Workspace, skill: str, task: Task) -> dict[str, Any]:
    required = [name for name in task.schema.get("required", ()) if name not in task.defaults]
    schema = {
        **task.schema,
        "properties": {"id": one_of(task.id), **task.schema.get("properties", {})},
        "required": ["id", *required],
    }
    path = str(answer_file(workspace, task.id))
    return {
        "status": "ok",
        "skill": skill,
        "summary": f"The {task.name} task is open. Write your answer, with its id, and give --answer FILE.",
        "id": task.id,
        "task": task.name,
        "pr": task.pr,
        "head_sha": task.head_sha,
        "prompt": task.prompt,
        "schema": schema,
        "answer_file": path,
        "next": Again(("--answer", path)),
    }


def _read_given(path: Path) -> _Given:
    """Reads the answer, whose fields are either beside `id` or nested under `answer`."""
    try:
        with open(path, "rb") as file:
            content = file.read(limits.MODEL_ANSWER_BYTES + 1)
    except OSError as error:
        raise BadArgs(f"--answer {path} cannot be read ({error.strerror}). Name the file with your answer.") from None
    if len(content) > limits.MODEL_ANSWER_BYTES:
        raise BadArgs(f"--answer {path} is over {limits.MODEL_ANSWER_BYTES >> 20} MB. Shorten the answer.")
    if (fields := json_object(content)) is None:
        raise BadArgs(f"--answer {path} is not a JSON object. Write one that fits the task's schema.")
    if not isinstance(task_id := fields.pop("id", None), str):
        raise BadArgs(f'--answer {path} has no "id". Copy it from what --emit-task printed.')
    is_wrapped = fields.keys() == {"answer"} and isinstance(fields["answer"], dict)
    return _Given(task_id, fields["answer"] if is_wrapped else fields)
