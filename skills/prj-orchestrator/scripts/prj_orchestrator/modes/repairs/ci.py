"""Repairing failing CI: read what the check printed, make the same tests fail here, then fix them as a claim."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from prj_core.claims import Claim, Stage, Verdict
from prj_core.claims.excerpts import stable_output
from prj_core.context import Context
from prj_core.ecosystems.results import SETUP, WHOLE_SUITE
from prj_core.github.pulls import Check
from prj_core.github.replies import Outage
from prj_core.records import digest
from prj_core.text import cut, one_line, printable

from ..workshop import Workshop
from .comments import add_commit, fix_claim
from .commits import CannotRepair, Commit

_MOST_TESTS, _MOST_CHECKS, _OUTPUT_CHARS = 20, 5, 200_000


class NeedsBase(CannotRepair):
    """Merging the base in is the repair, or its first step."""


def repair_ci(shop: Workshop, checks: Sequence[Check], answers: tuple[str, ...]) -> Commit:
    """With no `checks`, it was our own run of the suite that failed."""
    change, runner = shop.change, shop.runner
    if runner is None:
        raise CannotRepair("The tests cannot be run here. Run `prj doctor`.", may_pass=True)
    printed = "\n".join(read_output(shop.visit.ctx, check) for check in checks[:_MOST_CHECKS])
    on_head = shop.suite(change.head)
    failing = _reproduced(on_head.failed, printed)
    if not change.merge.conflicts and change.fork_point != change.base:
        # CI usually tests the PR merged into its base, which may have mended the failure, or caused it.
        merged = shop.suite(change.merge.tree)
        if merged.passed and bool(failing) != bool(_reproduced(merged.failed, printed)):
            raise NeedsBase("The tests fare differently once the base is merged in.")
    if not failing:
        last_words = f" Its output ends: {one_line(printed[-200:])}" if printed.strip() else ""
        why = f"What the check reports does not fail here with {runner.command}.{last_words}"
        raise CannotRepair(why, may_pass=True)
    command = (WHOLE_SUITE not in failing and runner.command_for(failing)) or runner.command
    here = shop.run(change.head, command)
    if shop.passes(change.head, command):  # they fail only beside the others
        command, here = runner.command, on_head
    claim = Claim(
        f"ci-{digest(failing)[:8]}",
        change.head,
        f"{one_line(failing[0], 150)} fails.",
        f"These tests fail: {', '.join(failing)}. Mend the code, and leave the tests as they are.",
        trusted=shop.visit.ctx.trusts(shop.pull.author),
        stage=Stage.PLAN,
        verdict=Verdict.VERIFIED,
        test_command=command,
        failure=stable_output(here.output),
    )
    return add_commit(shop, (), fix_claim(shop, claim), "Fix the failing tests", answers)


def read_output(ctx: Context, check: Check) -> str:
    """An app reports in the check run, and GitHub Actions in the job's log. A commit status has neither."""
    if check.run_id is None:
        return ""
    repo = f"repos/{ctx.config.repo.slug}"
    output = (ctx.github.get_optional(f"{repo}/check-runs/{check.run_id}") or {}).get("output") or {}
    parts = [output.get(key) or "" for key in ("title", "summary", "text")]
    with suppress(Outage):  # new releases of gh refuse a log that holds escape sequences
        parts.append(str(ctx.github.get_optional(f"{repo}/actions/jobs/{check.run_id}/logs") or ""))
    return printable(cut("\n".join(filter(None, parts)), _OUTPUT_CHARS))


def _reproduced(failed_here: Sequence[str], printed: str) -> list[str]:
    """A failure here counts only if the check names it too, or printed nothing that we can read."""
    names = [name for name in failed_here if name != SETUP]
    if printed.strip():
        names = [name for name in names if name == WHOLE_SUITE or _short_name(name) in printed]
    return sorted(names)[:_MOST_TESTS]


def _short_name(test: str) -> str:
    return re.split(r"::|\.| > ", test.partition("[")[0])[-1]
