"""Asking the configured model: one retry with the reason, then a clear failure."""

from __future__ import annotations

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from ..config import Config, resolve_words
from ..process import run_bounded
from ..runlog import RunLog
from ..schemas import violation
from ..workspace import Workspace
from .tasks import Answer, AnswerCheck, ModelFailed, Task


class Agent:
    def __init__(self, config: Config, workspace: Workspace, log: RunLog, *, dry_run: bool) -> None:
        self._config = config
        self._workspace = workspace
        self._log = log
        self._dry_run = dry_run

    @property
    def enabled(self) -> bool:
        """Skills ask only when this is true, and otherwise work from rules and execution."""
        return self._config.agent == "command" and not self._dry_run

    def ask(self, task: Task, check: AnswerCheck | None = None) -> Answer:
        """Raises ModelFailed, or Deferred when the day's budget is spent."""
        prompt, problem = task.prompt, None
        for _ in range(2):
            try:
                answer: Answer = json.loads(self._call(task, prompt))
                problem = violation(answer, task.schema) or (check(answer) if check else None)
            except ValueError:
                problem = "it was not JSON"
            if not problem:
                return answer
            prompt = f"{task.prompt}\n\nYour last answer could not be used: {problem}. Answer again."
        raise ModelFailed(f"The model's answer to the {task.name} task could not be used: {problem}. Check prj_agent.")

    def _call(self, task: Task, prompt: str) -> str:
        request = {"task": task.name, "pr": task.pr, "head_sha": task.head_sha, "prompt": prompt, "schema": task.schema}
        with TemporaryDirectory(prefix="prj-agent-") as name:
            folder = Path(name)
            (folder / "task.json").write_text(json.dumps(request))
            return run_bounded(
                resolve_words(self._config.agent_command, self._workspace.root),
                cwd=folder,
                env={"PATH": os.environ.get("PATH", os.defpath)},
                timeout=self._config.agent_timeout_seconds,
                stdin_file=folder / "task.json",
                stderr_file=folder / "stderr",
            ).output
