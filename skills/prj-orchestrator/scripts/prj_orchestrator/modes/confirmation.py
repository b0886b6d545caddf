"""Getting a person's confirmation of one exact plan. A mode writes nothing to GitHub without it."""

from __future__ import annotations

import getpass
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from prj_core import clock
from prj_core.files import read_json, write_atomic
from prj_core.model.pulls import PullRequest
from prj_core.records import digest, to_json
from prj_core.runtime.cli import Result
from prj_core.text import printable

from .session import PLAN_FILE, Session


@dataclass(frozen=True)
class Proposal:
    digest: str
    plan: Mapping[str, Any]
    preview: str


@dataclass(frozen=True)
class Answer:
    proposal: Proposal
    status: str  # ok, needs-confirmation or dry-run
    why_not: str = ""

    @property
    def is_yes(self) -> bool:
        return self.status == "ok"

    @property
    def printed(self) -> Result:
        """The fields that go beside `result` in the printed object."""
        shown = {"status": self.status, "digest": self.proposal.digest, "plan": to_json(dict(self.proposal.plan))}
        return shown if self.is_yes else shown | {"preview": self.proposal.preview, "reason": self.why_not}


def propose(session: Session, pull: PullRequest, plan: Mapping[str, Any], preview: str) -> Proposal:
    """The digest covers the mode, the PR, its head and base branches, its head commit, and the plan."""
    target = [str(session.ctx.config.repo), pull.number, pull.head_repo, pull.head_ref, pull.base_ref, pull.head_sha]
    return Proposal(digest(session.mode, target, dict(plan)), plan, printable(preview))


def ask(session: Session, proposal: Proposal, *, after: str = "") -> Answer:
    """Asks to confirm the plan. `after` is this run's earlier digest, which is not reported as a mismatch."""
    stored = {"digest": proposal.digest, "plan": to_json(dict(proposal.plan)), "preview": proposal.preview}
    stored |= {"shown_at": clock.stamp(), "by_caller": session.ctx.has_caller}
    write_atomic(session.own_folder / PLAN_FILE, json.dumps(stored, indent=1))
    if session.why_read_only:
        return Answer(proposal, "dry-run", session.why_read_only)
    again = f"To go ahead, run the same command with --confirm {proposal.digest}"
    if session.confirm != proposal.digest:
        if session.confirm not in ("", after):
            return Answer(
                proposal, "needs-confirmation", f"That digest does not match the PR and plan as they are now. {again}"
            )
        if not _says_yes_at_the_terminal(proposal):
            return Answer(proposal, "needs-confirmation", f"This is not confirmed. {again}")
    session.ctx.log.write("confirmed", mode=session.mode, pr=session.number, digest=proposal.digest)
    return Answer(proposal, "ok")


def operator_name() -> str:
    """The OS account that runs the command. The token's login is not used, since it may be a bot's."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def confirmed_plan(session: Session) -> Mapping[str, Any]:
    """Returns the last plan shown if --confirm has its digest, else {}."""
    shown = read_json(session.own_folder / PLAN_FILE) or {}
    return shown.get("plan", {}) if shown.get("digest") == session.confirm else {}


def _says_yes_at_the_terminal(proposal: Proposal) -> bool:
    """Asks only at a terminal, so that `yes | prj …` cannot confirm."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print(f"{proposal.preview}\n\nGo ahead? [yes/no] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
