"""Runs the checks in order, for `prj doctor` and setup. A check is skipped if one that it needs has failed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from prj_core.context import Context
from prj_core.sandbox import bubblewrap

from .checks import CheckResult, Probes, attempt
from .cron_trial import rehearse
from .job import plan_job
from .levels import FAIL, OK, WARN, Diagnosis
from .schedules import DEFAULT_MINUTES


class Examination:
    def __init__(self, ctx: Context, warnings: Sequence[str]) -> None:
        self.checks = [CheckResult("config", WARN, warning) for warning in warnings]
        self.probes = Probes(ctx)
        self._ctx = ctx

    def check(
        self, name: str, probe: Callable[[], Diagnosis], *, needs: Sequence[str] = (), at_worst: str = FAIL
    ) -> None:
        if all(map(self.has_passed, needs)):
            self.checks.append(attempt(name, probe, at_worst=at_worst))

    def has_passed(self, name: str) -> bool:
        return any(check.name == name and check.level != FAIL for check in self.checks)

    def check_access(self) -> None:
        self.check("git", self.probes.git)
        self.check("gh", self.probes.gh)
        self.check("repository", self.probes.repository, needs=["gh"])

    def check_token(self) -> None:
        can = self.probes.abilities
        self.check("queries", can.queries, needs=["repository"])
        self.check("token", can.token, needs=["repository"])
        self.check("members", can.members, needs=["queries"])
        for probe in (can.checks, can.issues, can.comment, can.label, can.push, can.fork):
            self.check(probe.__name__, probe, needs=["token"])

    def check_machine(self, *, run_suite: bool, test_mail: bool) -> None:
        probes = self.probes
        self.check("sandbox", probes.sandbox)
        self.check("runner", probes.runner, needs=["git", "repository"], at_worst=FAIL if run_suite else WARN)
        if run_suite and self.has_passed("sandbox") and not self._ctx.sandbox.problem:
            self.check("recipe", probes.recipe, needs=["runner"])
            self.check("tests", probes.suite, needs=["recipe"])
            self.check("ci", probes.ci, needs=["tests"])
            self.check("backlog", probes.backlog, needs=["tests", "queries"], at_worst=WARN)
        self.check("model", probes.model)
        # Mail blocks no other work, so a mail problem is only a warning, unless a test mail was asked for.
        self.check("mail", probes.test_mail if test_mail else probes.mail, at_worst=FAIL if test_mail else WARN)
        self.check("skills", probes.skills)
        self.check("cron", self._under_cron, needs=["repository"], at_worst=WARN)

    def result(self) -> dict[str, Any]:
        checks = [{"name": check.name, "level": check.level, "message": check.message} for check in self.checks]
        failed = next((check for check in self.checks if check.level == FAIL), None)
        outcome: dict[str, Any] = {"status": failed.status, "reason": failed.message} if failed else {"status": "ok"}
        outcome |= {"repo": str(self._ctx.config.repo), "checks": checks}
        lacks_sandbox = any(check.name == "sandbox" and check.level != OK for check in self.checks)
        wants_it = self._ctx.config.sandbox in ("auto", "bubblewrap")
        return outcome | ({"sandbox_commands": bubblewrap.remedy()} if lacks_sandbox and wants_it else {})

    def _under_cron(self) -> Diagnosis:
        return rehearse(plan_job(self._ctx.config, self._ctx.workspace, DEFAULT_MINUTES), self._ctx.config)


def doctor(ctx: Context, warnings: Sequence[str], *, test_mail: bool) -> dict[str, Any]:
    exam = Examination(ctx, warnings)
    exam.check_access()
    exam.check_token()
    exam.check("labels", exam.probes.labels, needs=["repository"])
    exam.check("queue", exam.probes.queue)
    exam.check_machine(run_suite=True, test_mail=test_mail)
    result = exam.result() | {"publish": ctx.config.publish}
    warned = ", ".join(dict.fromkeys(check.name for check in exam.checks if check.level == WARN))
    summary = f"No check fails. These warn, and `checks` says why: {warned}." if warned else "No check fails or warns."
    return {"summary": summary} | result if result["status"] == "ok" else result
