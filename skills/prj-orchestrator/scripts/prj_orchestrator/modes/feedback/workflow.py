"""The steps of `prj feedback`, in order: collect, analyse and plan; then, with --fix, confirm, land and reply."""

from __future__ import annotations

from dataclasses import dataclass, replace

from prj_core import clock
from prj_core.claims.repairs.commits import patch_of
from prj_core.errors import BadArgs, Outdated, PrjError
from prj_core.github.fixtures import has_code
from prj_core.github.lookups import read_repository
from prj_core.github.replies import Refused
from prj_core.github.writes import PostComment
from prj_core.model.merge_status import MergeStatus
from prj_core.model.pulls import FIX_BRANCH_PREFIX, PullRequest, Source
from prj_core.records import digest

from .. import branch
from ..answers import reply_key
from ..confirmation import operator_name
from ..pipeline import Pipeline, require_skills
from ..session import Session
from ..wording import render
from .analysis import Analyst, Entry
from .collection import as_record, collect, is_named
from .decisions import Decision, record_decisions
from .fix_pull import FixPull, Stopped
from .flow import FLOW_FILE, Flow, FlowStatus
from .plan import make_plan
from .replies import MOST_REPLIES, Reply, draft_replies
from .result import Findings, machine_result, validate


@dataclass(frozen=True)
class Options:
    fix: bool
    comment_ids: tuple[str, ...]
    max_fix_rounds: int
    context: str
    decisions: tuple[Decision, ...]


class Workflow:
    def __init__(self, session: Session, options: Options, status: MergeStatus) -> None:
        self._session = session
        self._options = options
        self._status = status
        self.found = Findings(str(session.ctx.config.repo), status.pull, options.fix)
        self.failure: PrjError | None = None

    def run(self) -> None:
        pull, found = self._status.pull, self.found
        if pull.state != "OPEN":
            found.blocker = f"The PR is {pull.state.lower()}, so there is nothing to fix into."
            return
        if not (flow := self._interrupted_flow()):
            pipeline = Pipeline(self._session, pull)
            found.plan = make_plan(pipeline, self._analyse(pipeline))
            found.entries = found.plan.entries
            if not (self._options.fix and (flow := self._confirm(pipeline))):
                return
        found.flow, found.plan, found.entries = flow, flow.plan, flow.plan.entries
        try:
            if flow.plan.commits and not flow.merge_sha:
                FixPull(self._session, flow).land(pull)
            self._reply(flow)
        except PrjError as error:
            self.failure = None if isinstance(error, Stopped) else error
            found.blocker = flow.blocker = str(error)
        self._session.save(FLOW_FILE, flow)

    def _interrupted_flow(self) -> Flow | None:
        """The confirmed flow to resume. It stays valid if the PR is unchanged, or moved only by merging our fix."""
        session, options, pull = self._session, self._options, self._status.pull
        flow = session.load(FLOW_FILE, Flow) if options.fix and not session.confirmation.why_read_only else None
        if not flow or flow.status is FlowStatus.DONE or flow.digest != session.confirmation.given or options.decisions:
            return None
        if (flow.max_rounds, flow.only) != (options.max_fix_rounds, options.comment_ids):
            return None
        has_moved = pull.head_sha != flow.head_sha or flow.base_ref not in ("", pull.base_ref)
        try:
            if has_moved and not (
                FixPull(session, flow).has_landed() and _has_expected_head(Pipeline(session, pull), flow)
            ):
                return None
        except Stopped:  # what was merged is not what was confirmed
            return None
        session.confirmation.resume(flow.digest, {"items": flow.plan.items})
        return flow

    def _analyse(self, pipeline: Pipeline, known: tuple[Entry, ...] = ()) -> list[Entry]:
        """Collects and screens everything. An entry in `known` is kept, unless its comment has been edited."""
        session, options, pull = self._session, self._options, pipeline.pull
        unknown = [name for name in options.comment_ids if not any(is_named(each, [name]) for each in pull.comments)]
        if unknown and not known:
            raise BadArgs(
                f"--comment-ids names {unknown[0]!r}, which is no comment on this PR. Use ids from the report."
            )
        collection = collect(pull, options.comment_ids)
        self.found.filtered = collection.filtered
        session.save("feedback/comments.json", as_record(collection, pull, self.found.repo))
        decisions = record_decisions(session, pull.comments, options.decisions)
        can_read_code = not session.offline or has_code(pipeline.mirror, session.ctx.workspace.root, pull)
        analyst = Analyst(pipeline, decisions, options.context, can_read_code)
        kept = {(entry.id, entry.comment.body): entry for entry in known}
        return [
            kept.get((remark.comment.id, remark.comment.body)) or analyst.analyse(remark)
            for remark in collection.remarks
        ]

    def _confirm(self, pipeline: Pipeline) -> Flow | None:
        """Asks the operator to confirm the plan, and returns the flow if so. Never asks if the run cannot start."""
        session, found, pull, plan = self._session, self.found, pipeline.pull, self.found.plan
        drafts = draft_replies(plan, plan.entries, pull.head_sha, "<the merge>" if plan.commits else "", "<the fix PR>")
        queued = [reply for reply in drafts if reply.is_queued][:MOST_REPLIES]
        if any(entry.awaits_operator for entry in plan.entries) or not queued:
            return None
        if plan.commits and not session.offline and (why := self._why_not_fixable()):
            found.blocker = why
            return None
        require_skills(session.ctx.workspace.root)
        rounds, only = self._options.max_fix_rounds, self._options.comment_ids
        # A new plan gets a new branch, so that no force push is ever needed.
        name = f"{FIX_BRANCH_PREFIX}pr-{pull.number}-review-feedback-{plan.commits[-1].sha[:7]}" if plan.commits else ""
        terms = {
            "items": plan.items,
            "branch": name or None,
            "max_fix_rounds": rounds,
            "max_replies": MOST_REPLIES,
            "comment_ids": only,
            "flagged": [digest(entry.comment.body) for entry in plan.entries if entry.remark.flag],
            "decisions": [[e.id, e.decision.choice, e.decision.words] for e in plan.entries if e.decision],
        }
        preview = render(
            "feedback-preview.txt",
            pull=pull,
            plan=plan,
            commits=plan.commits,
            patch=patch_of(pipeline.mirror, plan.commits),
            replies=queued,
            **terms,
        )
        proposal = session.confirmation.propose(pull, terms, preview)
        if not session.confirmation.ask(proposal):
            found.unconfirmed, found.replies = session.confirmation.why_not, drafts
            return None
        flow = Flow(
            proposal.digest,
            confirmed_by=operator_name(),
            confirmed_at=clock.stamp(),
            head_sha=pull.head_sha,
            repo=pull.head_repo or "",
            into=pull.head_ref,
            branch=name,
            max_rounds=rounds,
            plan=plan,
            only=only,
            base_ref=pull.base_ref,
        )
        earlier = session.load(FLOW_FILE, Flow)
        if (
            earlier and earlier.status is not FlowStatus.DONE and earlier.digest == flow.digest
        ):  # reconfirmed at the terminal
            flow = replace(earlier, plan=plan)
        session.save(FLOW_FILE, flow)
        return flow

    def _why_not_fixable(self) -> str:
        status, pull = self._status, self._status.pull
        if status.gaps:
            return f"Could not read {status.gaps[0]}."
        if why := branch.why_not_pushable(replace(status, pull=replace(pull, maintainer_can_modify=True)), ""):
            return why
        try:
            may_push = read_repository(self._session.remote.github, pull.head_repo or "").may_push
        except Refused:
            may_push = False
        if may_push is False:
            return f"This token cannot open and merge a PR in {pull.head_repo}. `prj watch --address` pushes directly."
        return ""

    def _reply(self, flow: Flow) -> None:
        session, found = self._session, self.found
        status = branch.read_after_push(session, flow.head_sha) if flow.merge_sha else session.read_status()
        pull = found.pull = status.pull
        pipeline = Pipeline(session, pull)
        if pull.state != "OPEN":
            remedy = " Reopen it, and run the command again." if pull.state == "CLOSED" else ""
            raise Outdated(f"The PR was {pull.state.lower()} before the replies.{remedy}")
        if flow.merge_sha and pull.head_sha == flow.head_sha:  # replanning would repeat the merged fix
            raise Outdated(f"{flow.into} does not hold the merged fix. Merge {flow.merge_sha} into it, and run again.")
        if not _has_expected_head(pipeline, flow):
            raise Outdated("The PR's branch is no longer what the replies describe. Run the command again.")
        entries = self._analyse(pipeline, flow.plan.entries)
        answered = {each.id: pull.our_comment(reply_key(each.id)) for each in pull.comments}
        # Replies posted before a crash are still part of this run, and count towards its cap.
        earlier = [entry for entry in flow.plan.entries if answered.get(entry.id)]
        found.entries = (*earlier, *entries)
        found.filtered = tuple(each for each in found.filtered if each.comment not in {entry.id for entry in earlier})
        found.replies = draft_replies(flow.plan, found.entries, pull.head_sha, flow.merge_sha, flow.fix_url)
        validate(machine_result(found))
        for index in [index for index, reply in enumerate(found.replies) if reply.is_queued][:MOST_REPLIES]:
            found.replies[index] = self._post(found.replies[index], pull)
        flow.status, flow.blocker = FlowStatus.DONE, ""

    def _post(self, reply: Reply, pull: PullRequest) -> Reply:
        comment = next(each for each in pull.comments if each.id == reply.comment)
        # GitHub has no thread for a review's body or a discussion comment, so the reply names what it answers.
        text = reply.text if comment.source is Source.INLINE else f"On [{comment.id}]({comment.url}): {reply.text}"
        receipt = self._session.send(PostComment(reply_key(comment.id), text, thread_root=reply.thread_root), pull)
        return replace(reply, url=receipt.url)


def _has_expected_head(pipeline: Pipeline, flow: Flow) -> bool:
    """Whether the branch has the merged fix or, with no fix, is still where it was judged."""
    return pipeline.holds(flow.merge_sha) if flow.merge_sha else pipeline.pull.head_sha == flow.head_sha
