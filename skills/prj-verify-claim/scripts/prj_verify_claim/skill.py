"""prj-verify-claim: runs one claim's reproduction on the head and the base, and writes verification.md."""

from __future__ import annotations

import json
from dataclasses import replace
from datetime import timedelta

from prj_core import clock
from prj_core.claims import Stage, proven_path
from prj_core.claims.claim_set import ClaimSet
from prj_core.claims.fix_history import FixHistory
from prj_core.claims.reports.trial import Shown
from prj_core.claims.steps.verify import ProvenTest, describe_trial, verify
from prj_core.context import Context
from prj_core.github.writes import PostComment
from prj_core.model.steps import ClaimVerdict
from prj_core.queue import lifecycle
from prj_core.records import digest, to_json
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill

_TOO_OLD_TO_ANSWER = timedelta(days=30)


def _run(ctx: Context, request: Request) -> Outcome:
    claims = ClaimSet(ctx, request)
    claim = claims.due(
        Stage.VERIFY, reopens=lambda claim: claim.verdict is ClaimVerdict.AMBIGUOUS and not claim.test.command
    )
    if claim is None:
        return claims.nothing_due(Stage.VERIFY)
    case, history = ctx.case(claims.entry), FixHistory(claims.folder, claims.entry)
    verified = verify(case, claim, claims.folder, [fix for _, fix in history.still_open(claim)])
    claim, trial = verified.claim, verified.trial
    outcome = claims.conclude(claim, verified.pages, verdict=claim.verdict, shown=trial.shown)
    if trial.shown is Shown.REPRODUCED:
        record = json.dumps(to_json(ProvenTest(digest(claim.report.text), trial.test)))
        outcome = replace(outcome, files={**outcome.files, proven_path(claim.id): record}, withdraw=True)

    key, comment = f"claim:{claim.id}", claim.report.comment
    is_unsent = key in map(lifecycle.key_of, claims.entry.unsent.items)
    has_replied = key in history.receipts or is_unsent or case.pull.our_comment(key)
    if comment and (has_replied or _deserves_reply(comment.created_at, trial.shown)):
        body = describe_trial("reply.md", case, claim, trial)
        outcome = replace(outcome, writes=(PostComment(key, body, thread_root=comment.thread_root, editable=True),))
    return outcome


def _deserves_reply(written_at: str, shown: Shown) -> bool:
    """Whether a recent comment gets a reply that shows what was run. The verdict comment covers the other results."""
    return shown in (Shown.PASSES, Shown.ALSO_ON_BASE) and clock.now() - clock.parse(written_at) <= _TOO_OLD_TO_ANSWER


SKILL = Skill("prj-verify-claim", "Reproduces a reported bug on the PR and on its base.", _run, asks_model=True)
