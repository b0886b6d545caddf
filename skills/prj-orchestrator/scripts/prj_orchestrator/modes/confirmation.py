"""A person's confirmation of one exact plan. A mode writes nothing to GitHub without it."""

from __future__ import annotations

import getpass
import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prj_core import clock
from prj_core.context import Context
from prj_core.files import read_json, write_atomic
from prj_core.model.pulls import PullRequest
from prj_core.records import digest, from_json, to_json
from prj_core.runtime.cli import Result
from prj_core.text import printable

_FILE = "plan.json"


@dataclass(frozen=True)
class Proposal:
    """A plan as it is shown, and as plan.json keeps the last one."""

    digest: str = ""
    plan: dict[str, Any] = field(default_factory=dict)
    preview: str = ""
    shown_at: str = ""
    by_caller: bool = False  # the plan rests on answers that the operator's agent gave


@dataclass
class Confirmation:
    """One run's requests for confirmation. `ask` takes any proposal, so one question may cover several PRs."""

    ctx: Context
    mode: str
    pr: int | None  # for the run log
    folder: Path
    given: str  # the digest after --confirm
    offline: bool = False
    asked: Proposal | None = None  # the latest question
    why_not: str = ""  # why it is not confirmed

    @property
    def is_yes(self) -> bool:
        return self.asked is not None and not self.why_not

    @property
    def why_read_only(self) -> str:
        if self.ctx.dry_run or self.offline:
            return "This is a dry run, so nothing was written to GitHub."
        why = "prj_publish is false, so nothing was written to GitHub. `prj setup --publish` turns it on."
        return "" if self.ctx.config.publish else why

    @property
    def confirmed(self) -> Proposal:
        """The last proposal shown if --confirm has its digest, else a blank one."""
        shown = from_json(Proposal, read_json(self.folder / _FILE) or {})
        return shown if shown.digest == self.given else Proposal()

    @property
    def printed(self) -> Result:
        """The command's status, and the latest question."""
        if self.asked is None:
            return {"status": "dry-run" if self.ctx.dry_run else "ok"}
        shown = {"status": "ok", "digest": self.asked.digest, "plan": to_json(self.asked.plan)}
        if self.is_yes:
            return shown
        status = "dry-run" if self.why_read_only else "needs-confirmation"
        return shown | {"status": status, "preview": self.asked.preview, "reason": self.why_not}

    def propose(self, pull: PullRequest, plan: dict[str, Any], preview: str) -> Proposal:
        """Builds a proposal. Its digest covers the mode, the PR, its head and base branches, its head and the plan."""
        target = [str(self.ctx.config.repo), pull.number, pull.head_repo, pull.head_ref, pull.base_ref, pull.head_sha]
        return Proposal(digest(self.mode, target, plan), plan, printable(preview), clock.stamp(), self.ctx.has_caller)

    def ask(self, proposal: Proposal) -> bool:
        write_atomic(self.folder / _FILE, json.dumps(to_json(proposal), indent=1))
        self.why_not = self.why_read_only or self._why_unconfirmed(proposal)
        self.asked = proposal
        if self.is_yes:
            self.ctx.log.write("confirmed", mode=self.mode, pr=self.pr, digest=proposal.digest)
        return self.is_yes

    def resume(self, digest: str, plan: dict[str, Any]) -> None:
        """Reuses the confirmation that an interrupted run was given."""
        self.asked, self.why_not = Proposal(digest, plan), ""

    def _why_unconfirmed(self, proposal: Proposal) -> str:
        if self.given == proposal.digest:
            return ""
        again = f"To go ahead, run the same command with --confirm {proposal.digest}"
        if self.given and self.asked is None:  # after a first question, --confirm was the answer to that one
            return f"That digest does not match the PR and plan as they are now. {again}"
        return "" if _says_yes_at_the_terminal(proposal) else f"This is not confirmed. {again}"


def operator_name() -> str:
    """The OS account that runs the command. The token's login is not used, since it may be a bot's."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def is_at_a_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def _says_yes_at_the_terminal(proposal: Proposal) -> bool:
    """Asks only at a terminal, so that `yes | prj …` cannot confirm."""
    if not is_at_a_terminal():
        return False
    print(f"{proposal.preview}\n\nGo ahead? [yes/no] ", end="", file=sys.stderr, flush=True)
    answers = filter(None, (line.strip().lower() for line in sys.stdin))  # Enter alone is no answer
    return next(answers, "") in ("y", "yes")
