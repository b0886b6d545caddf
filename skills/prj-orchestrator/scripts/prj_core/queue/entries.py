"""One PR's entry in the queue, in parts. state.json holds it as one flat object."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..records import stored_flat
from .phases import Action, Decision, Phase, Step

HELD, DUPLICATE, WAITING = "held", "redundant", "waiting"  # the verdict obstacles that other PRs' verdicts read


class Advice(NamedTuple):
    """Why a PR is in PleaseAdvise, and where an ack sends it."""

    cause: str  # failure, no-evidence, dependencies, repository, ambiguous-claim, escalation
    question: str
    resume: Step


class FixPr(NamedTuple):
    """A fix PR of ours. `state` is OPEN, MERGED or CLOSED, as the last sweep saw it."""

    repo: str
    number: int
    url: str
    claim_id: str
    head_sha: str  # of the PR that it fixes
    state: str = "OPEN"


class Clash(NamedTuple):
    """Another ready PR. Each passes alone, and this test fails once both are merged."""

    pr: int
    test: str
    needs_others: bool = False  # the two pass as a pair, and fail only with the ready PRs before them


class Prerequisite(NamedTuple):
    """A PR that this one needs, directly or through another."""

    pr: int
    obstacle: str = ""  # ends the sentence "It builds on PR 12, which …"; empty when that PR is ready
    comes_along: bool = False  # need not be merged first: the dependent PR has its commits, or each needs the other


class Seen(NamedTuple):
    """What the last sweep saw on GitHub."""

    author: str | None = None  # None for a deleted account
    title: str = ""
    base_ref: str = ""
    draft: bool = False
    conflicting: bool = False
    checks_red: bool = False
    checks_running: bool = False
    stated_dependencies: tuple[int, ...] = ()  # as in "Depends on #12"
    fingerprint: str = ""
    signals: str = ""
    last_event_id: str = ""
    last_maintainer_activity_at: str | None = None
    closed_as: str = ""  # MERGED or CLOSED
    stale: bool = False  # changed on GitHub since the last sweep, so work waits for the next sweep
    removed: tuple[str, ...] = ()  # the parts of our verdict that someone has removed: comment, labels


class Progress(NamedTuple):
    """How far the work has come, and what is due besides the next action."""

    phase_entered_at: str | None = None
    last_action_at: str | None = None
    round: int = 0  # incremented when evidence is withdrawn, which discards work begun earlier
    files_id: str = ""  # of the last action that wrote files: see runtime/journal.py
    errands: tuple[Action, ...] = ()  # extra actions that run before `next_action`, and leave it unchanged
    new_comments: int = 0
    needs_retriage: bool = False
    test_attempt: int = 0  # incremented when someone asks for a retest, so that stored results are not reused
    obeyed: tuple[str, ...] = ()  # the ids of the commands already handled
    batch_by: str | None = None  # set while the review waits for a batch: the latest time to start that batch
    batch_waits: int = 0  # how often this head has waited for a batch


class Retry(NamedTuple):
    """The back-off after a failure or a deferral."""

    failures: int = 0
    not_before: str | None = None
    last_error: str = ""


class Question(NamedTuple):
    """What the maintainer is being asked, and has answered."""

    advice: Advice | None = None
    was_asked: bool = False
    acked: tuple[str, ...] = ()  # the causes acknowledged on this head


class Verdict(NamedTuple):
    """The decision, and the base that it rests on."""

    decision: Decision | None = None
    reason: str = ""  # the comment's first line, or what the PR waits for
    awaits_silence: bool = False  # it would be close-as-not-now, had no maintainer spoken lately
    proof: str = "unknown"
    tested_base: str = ""
    retested_at: str | None = None
    batch: int = 0  # the size of the last batch that the PR passed in, on `tested_base`; 0 until a batch is tried
    has_fix: bool = False  # a tested fix waits to be merged into the PR
    is_silent: bool = False  # there was nothing to report, so it has a label and no comment
    obstacles: tuple[str, ...] = ()  # the rubric's names for what bars ready-to-merge
    prerequisites: tuple[Prerequisite, ...] = ()  # as they were when the verdict was given
    awaits_retest: bool = False  # it is ready, but the base has moved on from `tested_base`


class Related(NamedTuple):
    """Other PRs that bear on this one."""

    duplicate_of: int | None = None
    waits_for: int | None = None
    fix_prs: tuple[FixPr, ...] = ()
    woken_by: tuple[str, ...] = ()  # the rival PRs' commits that have already triggered a new comparison
    recommended: int | None = None  # the PR to merge from its group, if that is another PR
    clashes: tuple[Clash, ...] = ()
    also_recommended: tuple[int, ...] = ()  # the PRs to merge from its other groups
    holds: tuple[int, ...] = ()  # the PRs whose commits this head has been seen to contain
    awaits_comparison: bool = False  # it may have rivals, which are compared with it after its review


class Unsent(NamedTuple):
    """GitHub writes that are recorded, and not yet known to have taken effect."""

    items: tuple[str, ...] = ()
    not_before: str | None = None
    has_stale_ready: bool = False  # a label may still say ready-to-merge


@stored_flat(
    pr_number="pr_number",
    phase="phase",
    phase_entered_at="progress.phase_entered_at",
    last_action_at="progress.last_action_at",
    contributor_login="seen.author",
    head_sha="head_sha",
    next_action="next_action",
    new_comments_since_triage="progress.new_comments",
    needs_retriage="progress.needs_retriage",
    last_maintainer_activity_at="seen.last_maintainer_activity_at",
    title="seen.title",
    base_ref="seen.base_ref",
    draft="seen.draft",
    conflicting="seen.conflicting",
    checks_red="seen.checks_red",
    fingerprint="seen.fingerprint",
    signals="seen.signals",
    last_event_id="seen.last_event_id",
    closed_as="seen.closed_as",
    stale="seen.stale",
    round="progress.round",
    files_id="progress.files_id",
    errands="progress.errands",
    failures="retry.failures",
    not_before="retry.not_before",
    last_error="retry.last_error",
    advice="question.advice",
    advised="question.was_asked",
    acked="question.acked",
    decision="verdict.decision",
    reason="verdict.reason",
    awaits_silence="verdict.awaits_silence",
    tested_base="verdict.tested_base",
    retested_at="verdict.retested_at",
    duplicate_of="related.duplicate_of",
    waits_for="related.waits_for",
    fix_prs="related.fix_prs",
    outbox="unsent.items",
    publish_not_before="unsent.not_before",
    has_stale_ready="unsent.has_stale_ready",
    overlap_woken_by="related.woken_by",
    test_attempt="progress.test_attempt",
    removed="seen.removed",
    proof="verdict.proof",
    batch="verdict.batch",
    is_silent="verdict.is_silent",
    has_fix="verdict.has_fix",
    obeyed="progress.obeyed",
    recommended="related.recommended",
    batch_by="progress.batch_by",
    batch_waits="progress.batch_waits",
    awaits_comparison="related.awaits_comparison",
    clashes="related.clashes",
    also_recommended="related.also_recommended",
    checks_running="seen.checks_running",
    stated_dependencies="seen.stated_dependencies",
    holds="related.holds",
    obstacles="verdict.obstacles",
    prerequisites="verdict.prerequisites",
    awaits_retest="verdict.awaits_retest",
)
class PrEntry(NamedTuple):
    """Each `with_…` returns a copy in which some fields of that part are changed."""

    pr_number: int
    phase: Phase = Phase.DISCOVERED
    head_sha: str = ""
    next_action: Action | None = None
    seen: Seen = Seen()
    progress: Progress = Progress()
    retry: Retry = Retry()
    question: Question = Question()
    verdict: Verdict = Verdict()
    related: Related = Related()
    unsent: Unsent = Unsent()

    @property
    def is_open(self) -> bool:
        return self.phase is not Phase.ARCHIVED

    @property
    def awaits_batch(self) -> bool:
        return bool(self.progress.batch_by) and self.phase is Phase.REVIEWING and not self.seen.stale

    @property
    def depends_on(self) -> tuple[int, ...]:
        return tuple(sorted({*self.related.holds, *self.seen.stated_dependencies}))

    def with_seen(self, **changes: Any) -> PrEntry:
        return self._replace(seen=self.seen._replace(**changes))

    def with_progress(self, **changes: Any) -> PrEntry:
        return self._replace(progress=self.progress._replace(**changes))

    def with_retry(self, **changes: Any) -> PrEntry:
        return self._replace(retry=self.retry._replace(**changes))

    def with_question(self, **changes: Any) -> PrEntry:
        return self._replace(question=self.question._replace(**changes))

    def with_verdict(self, **changes: Any) -> PrEntry:
        return self._replace(verdict=self.verdict._replace(**changes))

    def with_related(self, **changes: Any) -> PrEntry:
        return self._replace(related=self.related._replace(**changes))

    def with_unsent(self, **changes: Any) -> PrEntry:
        return self._replace(unsent=self.unsent._replace(**changes))
