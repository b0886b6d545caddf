"""Tasks that were printed for the calling agent. Heartbeats skip a PR with an open task for 30 minutes."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .. import clock
from ..queue.phases import Action
from ..records import read_record, write_json
from ..workspace import Workspace

if TYPE_CHECKING:
    from ..agent.tasks import Task

CALLER = "caller"  # the identity of an agent that answers through --answer
_RESERVED_SECONDS = 30 * 60
_MOST_IDS = 200


class TaskIsOpen(BaseException):
    """Ends the run because a task needs the calling agent's answer.

    It is a BaseException, so that no skill catches it as a model failure and carries on without the answer.
    """

    def __init__(self, task: Task, problem: str = "") -> None:
        self.task = task
        self.problem = problem  # what is wrong with the answer that was given
        self.skill = ""
        self.has_passed_answer_over = False


class Asked(NamedTuple):
    """What has been asked about one PR."""

    pr: int
    ids: tuple[str, ...] = ()  # task ids; the open task's is last
    skill: str = ""  # empty when no task is open
    mode: str | None = None
    head_sha: str = ""
    reserved_until: str | None = None

    @property
    def action(self) -> Action:
        return Action(self.skill, self.mode)


def answer_file(workspace: Workspace, task_id: str) -> Path:
    return _folder(workspace) / f"{task_id}.json"


def note_open(workspace: Workspace, pr: int, action: Action, task: Task) -> None:
    earlier = [name for name in _read(workspace, pr).ids if name != task.id][-_MOST_IDS:]
    _write(workspace, Asked(pr, (*earlier, task.id), *action, task.head_sha, clock.stamp(_RESERVED_SECONDS)))


def note_closed(workspace: Workspace, pr: int) -> None:
    if (asked := _read(workspace, pr)).skill:
        _write(workspace, Asked(pr, asked.ids))


def read_asked(workspace: Workspace, among: Iterable[int | None] | None = None) -> list[Asked]:
    names = (path.stem.removeprefix("pr-") for path in _folder(workspace).glob("pr-*.json"))
    numbers = {int(name) for name in names if name.isdecimal()}
    return [_read(workspace, pr) for pr in sorted(numbers if among is None else numbers.intersection(among))]


def end_reservations(workspace: Workspace) -> None:
    for asked in read_asked(workspace):
        if asked.reserved_until:
            _write(workspace, asked._replace(reserved_until=None))


def _read(workspace: Workspace, pr: int) -> Asked:
    return read_record(Asked, _record(Workspace.at(workspace.root), pr)) or Asked(pr)


def _write(workspace: Workspace, asked: Asked) -> None:
    """Saves the record. A dry run saves to its temporary cache, and so reserves no PR."""
    write_json(_record(workspace, asked.pr), asked._asdict(), durable=False)


def _record(workspace: Workspace, pr: int) -> Path:
    return workspace.cache / "tasks" / f"pr-{pr}.json"


def _folder(workspace: Workspace) -> Path:
    return _record(Workspace.at(workspace.root), 0).parent
