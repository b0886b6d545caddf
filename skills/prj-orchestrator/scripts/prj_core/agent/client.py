"""The client for the configured model. It reuses cached answers, and retries an unusable answer once."""

from __future__ import annotations

import time
from functools import cached_property

from .. import clock
from ..config import Config
from ..config.credentials import read_secret
from ..errors import Deferred, Misconfigured, PrjError
from ..records import digest
from ..runlog import RunLog
from ..text import one_line
from ..workspace import Workspace
from .alerts import ModelTooSlow, ModelUnavailable, clear_trouble, note_trouble
from .answer_cache import Memory
from .budget import Budget
from .calls import ModelCall
from .replies import Reply, UnusableReply, read_answer
from .tasks import Answer, AnswerCheck, ModelFailed, Task
from .truncation import SMALLEST_ROOM, Room, TooLong, smaller_room

_ATTEMPTS = 2
_NAMES = {"claude": "Claude Code", "codex": "Codex", "openai": "a chat endpoint", "command": "the operator's command"}


class Agent:
    def __init__(self, config: Config, workspace: Workspace, log: RunLog, *, dry_run: bool) -> None:
        self._config = config
        self._workspace = workspace
        self._log = log
        self._dry_run = dry_run
        self._budget = Budget(config, workspace)

    @property
    def enabled(self) -> bool:
        """Whether skills may ask the model. If not, as in a dry run, they use only rules and test runs."""
        return self._config.agent != "none" and not self._dry_run

    @property
    def name(self) -> str:
        """The model's name, in a form that is safe to post on GitHub."""
        return self._config.agent_model.rpartition("/")[2] or _NAMES[self._config.agent]

    @property
    def identity(self) -> str:
        """Identifies the model, and changes if a different one would answer."""
        config = self._config
        return digest(config.agent, config.agent_model, config.agent_url, config.agent_command)

    @property
    def context_chars(self) -> int:
        return self._room.chars

    @property
    def language(self) -> str:
        """The language that the model should answer in. Empty for the default."""
        return self._config.communication_language

    def ask(self, task: Task, check: AnswerCheck | None = None) -> Answer:
        """Raises ModelFailed; Deferred in an outage or when the day's budget is spent; or Misconfigured."""
        memory = Memory(self._workspace, self.identity)
        if (answer := memory.recall(task, check)) is not None:
            return answer
        prompt, problem = task.prompt, ""
        for _ in range(_ATTEMPTS):
            try:
                answer = read_answer(self._call(task, prompt), task, check)
            except UnusableReply as unusable:
                problem = one_line(unusable, 2000)
                self._log.write("model-unusable", task=task.name, pr=task.pr, reason=problem)
                prompt = f"{task.prompt}\n\nYour last answer could not be used: {unusable}. Answer again."
            else:
                memory.keep(task, answer)
                return answer
        reason = (
            f"The model's answer to the {task.name} task could not be used: {one_line(problem, 400)}. Check prj_agent."
        )
        self._log.write("model-failed", task=task.name, pr=task.pr, reason=reason)
        raise ModelFailed(reason)

    def _call(self, task: Task, prompt: str) -> Reply:
        key, started = self._key, time.monotonic()
        call = ModelCall(self._config, self._workspace.root, task, prompt, self._budget.reserve(), key)
        try:
            reply = self._send_whole(call)
        except (ModelUnavailable, Misconfigured) as trouble:
            if not isinstance(trouble, ModelTooSlow):
                self._budget.refund()
            if isinstance(trouble, ModelUnavailable):
                note_trouble(self._workspace, str(trouble))
            raise
        clear_trouble(self._workspace)
        self._budget.charge(reply.cost_usd)
        spent = {"cost_usd": reply.cost_usd, "tokens": reply.tokens, "seconds": round(time.monotonic() - started, 3)}
        self._log.write("model", task=task.name, pr=task.pr, agent=self._config.agent, **spent)
        return reply

    def _send_whole(self, call: ModelCall) -> Reply:
        """Sends the call. If the prompt is too long, lowers the size limit and raises Deferred, to retry with less."""
        room = self.context_chars
        try:
            return _send(call)
        except TooLong as cut:
            room = smaller_room(room, call.prompt, cut.tokens_seen)
            self._log.write("model-cut", task=call.task.name, pr=call.task.pr, tokens=cut.tokens_seen, room=room)
        if room < SMALLEST_ROOM:
            raise ModelUnavailable(
                f"The model's context is too small for the {call.task.name} task. Raise it; for Ollama, set OLLAMA_CONTEXT_LENGTH."
            )
        self._room.shrink(room)
        reason = f"The prompt was too long for the model. Run this again, and it is packed to {room} characters."
        raise Deferred(reason, clock.stamp())

    @property
    def _room(self) -> Room:
        return Room(self._workspace, self.identity, self._config.agent_context_chars)

    @cached_property
    def _key(self) -> str:
        if not (reference := self._config.agent_key_ref):
            return ""
        try:
            key = read_secret("prj_agent_key_ref", reference, self._workspace.root).strip()
        except PrjError as error:
            raise Misconfigured(str(error)) from None
        if not (key.isascii() and key.isprintable()):
            raise Misconfigured("prj_agent_key_ref points at more than one line of plain text. Store the key alone.")
        return key


def _send(call: ModelCall) -> Reply:
    if call.config.agent == "openai":
        from .endpoint import ask_endpoint  # urllib is slow to import

        return ask_endpoint(call)
    from .programs import ask_claude, ask_codex, ask_command

    return {"claude": ask_claude, "codex": ask_codex, "command": ask_command}[call.config.agent](call)
