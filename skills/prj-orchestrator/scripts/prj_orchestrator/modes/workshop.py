"""Running the pipeline's own skills on one commit, in side queues that cron never reads and that publish nothing."""

from __future__ import annotations

import json
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from prj_core import clock, pack
from prj_core.claims import Claim, Stage, Verdict, claim_files, load_claims, next_step
from prj_core.claims.comments import TRIAGED_FILE
from prj_core.context import Context
from prj_core.ecosystems.protocol import Runner
from prj_core.ecosystems.results import SuiteResult
from prj_core.errors import Busy, Deferred, Misconfigured, PrjError
from prj_core.evidence import artifacts
from prj_core.evidence.artifacts import Finding
from prj_core.evidence.suites import setup_digest
from prj_core.files import read_json, write_atomic
from prj_core.git.changes import Change, change_of
from prj_core.github.pulls import META_FILE, PullRequest
from prj_core.queue.phases import TO_REVIEW, TO_TRIAGE, TRIAGE_COMMENTS, Action, Phase, Step
from prj_core.queue.state import PrEntry
from prj_core.records import digest, from_json, to_json
from prj_core.runtime.executor import execute
from prj_core.runtime.runlog import RunLog
from prj_core.runtime.skill import Request

from .visit import Visit

_SKILLS = ("prj-triage", "prj-review", "prj-verify-claim", "prj-plan-fix", "prj-validate-adversarial")
_MOST_STEPS = 8  # verify, then plan and validate with their retries
_NOT_THE_STEPS_FAULT = {"deferred": Deferred, "misconfigured": Misconfigured, "busy": Busy}


def require_skills(root: Path) -> None:
    """Before a run that writes, so that it cannot stop half-way for want of one. Raises Misconfigured."""
    for name in _SKILLS:
        pack.load_skill(name, root)


class _SideLog(RunLog):
    """Renames the events that the digest counts, since the queue did not do this work."""

    def write(self, event: str, **fields: Any) -> None:
        super().write(f"side-{event}" if event in ("action", "transition") else event, **fields)


class Workshop:
    def __init__(self, visit: Visit, pull: PullRequest) -> None:
        self.visit = visit
        self.pull = pull
        self.mirror = visit.ctx.mirror
        self.shown: dict[str, str] = {}  # claim id -> prj-verify-claim's word for what its test showed
        self._tried: set[Path] = set()

    @cached_property
    def change(self) -> Change:
        return change_of(self.mirror, self.pull)

    def holds(self, commit: str) -> bool:
        """Whether the commit is in the head's history."""
        head = self.change.head
        return bool(self.mirror.resolve([f"{commit}^{{commit}}"])) and self.mirror.is_ancestor(commit, head)

    @property
    def may_run(self) -> bool:
        return self.visit.ctx.sandbox.may_run(trusted=self.visit.ctx.trusts(self.pull.author))

    @cached_property
    def runner(self) -> Runner | None:
        """None when this PR's tests cannot be run here."""
        ctx, change = self.visit.ctx, self.change
        runner = ctx.suites.runner(change.base) if self.may_run else None
        if runner and ctx.trusts(self.pull.author):
            ctx.suites.trust(runner, change.head, change.merge.tree)
        return runner

    def suite(self, revision: str) -> SuiteResult:
        assert self.runner
        return self.visit.ctx.suites.run(self.tree_of(revision), self.runner)

    def regressions(self, before: str, after: str, *, count_lost: bool = True) -> tuple[str, ...] | None:
        """Tests that `after` breaks or loses. None when there is no telling, because nothing passes here."""
        if self.runner is None or not (self.suite(before).passed or self.suite(after).passed):
            return None
        result, comparison = self.visit.ctx.suites.run_against(self.suite(before), self.tree_of(after), self.runner)
        if result.not_tested:
            return None
        return (*comparison.broken, *(comparison.lost if count_lost else ()))

    def run(self, revision: str, command: str, test: Claim | None = None) -> SuiteResult:
        """With `test`, that claim's test file is put in place first."""
        files = test.test_files if test else {}
        tree = self.mirror.with_files(revision, files) if files else self.tree_of(revision)
        return self.visit.ctx.suites.run_command(tree, command, base=self.change.base)

    def passes(self, revision: str, command: str, test: Claim | None = None) -> bool:
        result = self.run(revision, command, test)
        return result.exit_code == 0 and not result.stopped and bool(result.passed)

    def tree_of(self, revision: str) -> str:
        """Runs are remembered by what was run on, and two commits often share a tree."""
        return self.mirror.git("rev-parse", f"{revision}^{{tree}}")

    def at(self, commit: str) -> Workshop:
        """The same PR as it was, or would be, at another commit."""
        return Workshop(self.visit, replace(self.pull, head_sha=commit))

    @cached_property
    def triaged(self) -> tuple[dict[str, dict[str, str]], dict[str, Claim]]:
        """prj-triage's record of each comment, and the claims among them."""
        if not self.pull.comments_to_triage:
            return {}, {}
        side = self._queue(self.visit.folder / "queues/triage")
        self._seed(side, TO_TRIAGE)
        self._step(side, TRIAGE_COMMENTS)
        folder = side.workspace.pr_dir(self.pull.number)
        claims = load_claims(folder, self.pull.head_sha)
        return read_json(folder / TRIAGED_FILE) or {}, {claim.id: claim for claim in claims}

    def verify(self, claim: Claim) -> Claim:
        return self._advance(claim, (Stage.VERIFY,))

    def fix(self, claim: Claim) -> Claim:
        """The claim comes back at Stage.IMPLEMENT if its fix is proven."""
        return self._advance(claim, (Stage.VERIFY, Stage.PLAN, Stage.VALIDATE))

    def review(self) -> tuple[list[Finding], list[Claim]]:
        """prj-review's findings on this change, and the claims among them."""
        folder = self._folder("review", self.pull.base_sha)
        shutil.rmtree(folder, ignore_errors=True)
        side = self._queue(folder)
        self._seed(side, TO_REVIEW)
        self._step(side, Action("prj-review"))
        pr_dir = side.workspace.pr_dir(self.pull.number)
        if (review := artifacts.read_current(pr_dir / artifacts.REVIEW, self.pull.head_sha)) is None:
            raise PrjError("prj-review left no review. See the run log.")
        return [from_json(Finding, each) for each in review.fields["findings"]], load_claims(pr_dir, self.pull.head_sha)

    def _advance(self, claim: Claim, stages: tuple[Stage, ...]) -> Claim:
        """A claim has a queue to itself. What was proven there is kept, so that a preview's commits stay the same."""
        folder = self._folder(claim.id, claim.text)
        side = self._queue(folder)
        pr_dir = side.workspace.pr_dir(self.pull.number)
        stored = load_claims(pr_dir, self.pull.head_sha) if side.store.read().get(self.pull.number) else []
        if not stored or (folder not in self._tried and not self._is_worth_keeping(stored[0])):
            shutil.rmtree(folder, ignore_errors=True)
            seeded = replace(claim, head_sha=self.pull.head_sha)
            for name, content in claim_files(seeded).items():
                write_atomic(pr_dir / name, content or "")
            self._seed(side, next_step([seeded]))
        self._tried.add(folder)
        for _ in range(_MOST_STEPS):
            (claim,) = load_claims(pr_dir, self.pull.head_sha)
            action = next_step([claim]).action
            is_escalated = side.store.read().entry(self.pull.number).phase is Phase.PLEASE_ADVISE
            if claim.stage not in stages or is_escalated or action is None:
                break
            try:
                if shown := self._step(side, action).get("shown"):
                    self.shown[claim.id] = shown
            except (Deferred, Misconfigured, Busy):
                raise
            except PrjError as error:
                return replace(claim, note=str(error))
        return claim

    def _is_worth_keeping(self, claim: Claim) -> bool:
        """A claim that ended without an answer is tried again: someone may since have added a test or a fix."""
        if claim.stage is Stage.IMPLEMENT:
            return self.mirror.is_whole([claim.fix_commit])
        return claim.stage is not Stage.DONE or claim.verdict is Verdict.NOT_VERIFIED

    def _folder(self, *subject: str) -> Path:
        config = self.visit.ctx.config
        return self.visit.folder / "queues" / digest(self.pull.head_sha, subject, setup_digest(config), config.agent)

    def _queue(self, folder: Path) -> Context:
        ctx = self.visit.ctx
        log = _SideLog(ctx.workspace)
        log.run_id = ctx.log.run_id
        settings: dict[str, object] = {"bot_user": self.visit.login}
        if ctx.dry_run or self.visit.offline:
            settings["agent"] = "none"
        side = Context(ctx.workspace, ctx.config, log).side_queue(folder, **settings)
        side.mirror, side.sandbox, side.suites = ctx.mirror, ctx.sandbox, ctx.suites
        return side

    def _seed(self, side: Context, step: Step) -> None:
        pull, base = replace(self.pull, draft=False), self.change.base
        write_atomic(side.workspace.pr_dir(pull.number) / META_FILE, json.dumps(to_json(pull)))
        entry = PrEntry(
            pull.number,
            step.phase,
            clock.stamp(),
            contributor_login=pull.author.login or None,
            head_sha=pull.head_sha,
            next_action=step.action,
            title=pull.title[:200],
            base_ref=pull.base_ref,
        )
        with side.store.transaction() as state:
            state.raw_entries.clear()
            state.data["base_tips"] = {pull.base_ref: base}
            state.put(entry)

    def _step(self, side: Context, action: Action) -> dict[str, Any]:
        skill = pack.load_skill(action.skill, side.workspace.root)
        result = execute(side, skill, Request(action.mode, side.store.read().entry(self.pull.number), by_hand=True))
        if result["status"] != "ok":
            raise _NOT_THE_STEPS_FAULT.get(result["status"], PrjError)(result.get("reason") or result["summary"])
        return result
