"""Checks each thing that a heartbeat needs by trying it. One failure does not hide the others."""

from __future__ import annotations

import re
import shutil
import subprocess
import time
from collections.abc import Callable
from datetime import timedelta
from functools import cached_property, partial
from typing import NamedTuple

from prj_core import clock, mail, pack
from prj_core.config import resolve_words
from prj_core.config.credentials import read_secret
from prj_core.context import Context
from prj_core.environments.build_logs import keep_log
from prj_core.errors import Deferred, Misconfigured, PrjError
from prj_core.git.mirror import MissingRef
from prj_core.github.lookups import Repository, own_login, read_repository
from prj_core.github.prerequisites import read_open_heads
from prj_core.github.replies import Refused
from prj_core.model.recipes import Runner
from prj_core.model.results import SuiteResult
from prj_core.queue.lifecycle import TESTS_ALERT
from prj_core.queue.waits import JANGLER, wait_of
from prj_core.testing.cache import forget_failures
from prj_core.testing.requests import Attempt, RunRequest
from prj_core.text import duration, one_line, plural, some_of

from . import labels, suite_checks
from .levels import FAIL, NOTE, OK, WARN, Diagnosis
from .token_checks import Abilities

_OLDEST = {"gh": (2, 23), "git": (2, 38)}
_STALLED = timedelta(hours=2)
_OWN_SECONDS = 3  # for each PR: git, linters and GitHub


class CheckResult(NamedTuple):
    name: str
    level: str
    message: str
    status: str = "ok"  # the command's status if this check fails


def attempt(name: str, probe: Callable[[], Diagnosis], *, at_worst: str = FAIL) -> CheckResult:
    try:
        level, message = probe()
    except PrjError as error:
        # An outage defers a heartbeat's work, but a check that could not be made has not passed.
        status = "error" if isinstance(error, Deferred) else error.status
        message = str(error).replace("It will be tried again.", "Check the connection, and try again.")
        return CheckResult(name, at_worst, message, status if at_worst == FAIL else "ok")
    return CheckResult(name, level, message, "misconfigured" if level == FAIL else "ok")


def installed_agents() -> list[str]:
    return [name for name in ("claude", "codex") if shutil.which(name)]


class Probes:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._config = ctx.config
        self._attempt = Attempt(retest=time.time_ns())  # unique: a cached result may not be true of the machine today
        self.is_repository_unknown = False
        self.abilities = Abilities(
            ctx.reader, lambda: self._repository, publishes=ctx.config.publish, dry_run=ctx.dry_run
        )

    def git(self) -> Diagnosis:
        if not shutil.which("git"):
            return FAIL, "git is not on PATH. Install git 2.38 or later."
        return _judge_version("git", when_old=FAIL)

    def gh(self) -> Diagnosis:
        self._ctx.github.check_quotas()  # raises different errors for a missing gh and a logged-out one
        level, version = _judge_version("gh", when_old=WARN)
        login = own_login(self._ctx.github)
        if login and self._config.bot_user not in ("", login.lower()):
            return FAIL if self._config.publish else WARN, (
                f"gh is logged in as {login}, but prj_bot_user is {self._config.bot_user}, so fixes would go to "
                "the wrong account's fork. Log in as that account, or change prj_bot_user."
            )
        return level, f"{version}, logged in as {login or 'an app'}" if level == OK else version

    def repository(self) -> Diagnosis:
        name = self._config.repo
        if (today := self._ctx.github.name_of(name)) and today != self._ctx.configured_repo:
            return (
                WARN,
                f"{self._ctx.configured_repo} is now {today}, and is followed there. Run `prj setup --repo {today}`.",
            )
        if self._repository.may_push:
            return OK, f"{name}, where the account has write access"
        if not own_login(self._ctx.github):  # GitHub does not list an app's permissions here
            return OK, f"{name}"
        if not self._config.publish:
            return OK, f"{name}, without write access, which is enough while publishing is off"
        return WARN, f"The token may not push to {name}, so labels or fixes may be refused. Give it write access."

    def labels(self) -> Diagnosis:
        if not self._config.publish:
            return NOTE, "none are needed while publishing is off"
        if missing := labels.missing(self._ctx.github):
            return WARN, f"The repository lacks {plural(len(missing), 'label')}. Run `prj setup` to create them."
        return OK, "all are there"

    def sandbox(self) -> Diagnosis:
        sandbox = self._ctx.sandbox
        if sandbox.kind == "none":
            return (
                WARN,
                sandbox.problem or "prj_sandbox is none, so trusted people's code runs unconfined, and no other.",
            )
        return OK, f"tests run {sandbox.description}"

    def runner(self) -> Diagnosis:
        """Detects the test commands without building or running anything."""
        commands = suite_checks.likely_commands(self._ctx.suites, self._base) if self._base else []
        if not commands:
            return WARN, "No test runner was found, so CI is the only evidence. Run `prj setup --test-runner COMMAND`."
        shown = some_of([f"`{one_line(each, 200)}`" for each in commands], 6)
        return OK, f"{shown}, {'from prj_test_runner' if self._config.test_runner else 'detected'}"

    def recipe(self) -> Diagnosis:
        ctx = self._ctx
        describe = partial(suite_checks.describe_recipe, ctx.suites, config=self._config, sandbox=ctx.sandbox)
        return suite_checks.of_each(self._runners, describe) if self._runners else describe(None)

    def suite(self) -> Diagnosis:
        if not self._runners:
            return NOTE, "not run, for want of a test runner"
        level, message = suite_checks.of_each(self._runners, self._judge_run)
        if level != FAIL and self._ctx.store.read().alert(TESTS_ALERT):
            message += ". `prj run --retry-now` releases the PRs that wait for this"
        return level, message

    def _judge_run(self, runner: Runner) -> Diagnosis:
        result = self._result(runner)
        level, message = suite_checks.judge_suite(result, self._repository.default_branch, self._config)
        if level != OK and result.output:
            log = keep_log(self._ctx.workspace, f"doctor{self._runners.index(runner) or ''}", result.output)
            message = f"{message.rstrip('.')}. The whole output is in {log}"
        return level, message

    def ci(self) -> Diagnosis:
        if not self._runners:
            return NOTE, "not compared, for want of a test runner"
        return suite_checks.compare_with_ci(self._ctx.suites, {each: self._result(each) for each in self._runners})

    def backlog(self) -> Diagnosis:
        state, heads = self._ctx.store.read(), list(read_open_heads(self._ctx.github))
        judged = {
            (each.pr_number, each.head_sha) for each in state.open_entries() if wait_of(each).waits_for != JANGLER
        }
        if not (count := sum((each.number, each.head_sha) not in judged for each in heads)):
            return NOTE, "no open PR waits for a verdict"
        suite = sum(self._result(each).seconds for each in self._runners)
        # Besides its own run, a PR may need reruns, a proof, comparing with rivals, and the searches.
        plain, thorough = suite + _OWN_SECONDS, 3 * (suite + _OWN_SECONDS) + self._config.probe_seconds
        return NOTE, (
            f"{plural(count, 'open PR')} to judge: about {duration(count * plain)} at one run of the tests each, "
            f"and {duration(count * thorough)} if each needs every check. `prj run --drain --jobs J` shares the work"
        )

    def model(self) -> Diagnosis:
        config, root = self._config, self._ctx.workspace.root
        if config.agent == "none":
            offers = " or ".join(f"`prj setup --agent {name}`" for name in installed_agents())
            offer = f". {offers} lets the agent on this machine read diffs, at a cost" if offers else ""
            return NOTE, f"none; verdicts come from rules and test runs{offer}"
        program = resolve_words(config.agent_command, root)[0] if config.agent == "command" else config.agent
        if config.agent != "openai" and not shutil.which(program):
            return (
                FAIL,
                f"prj_agent needs {program}, which is not on PATH. Install it, or run `prj setup --agent none`.",
            )
        if config.agent_key_ref:
            read_secret("prj_agent_key_ref", config.agent_key_ref, root)
        limits = f"{config.agent_max_calls_per_day} calls and ${config.agent_max_usd_per_day:g} a day"
        return OK, f"{config.agent}, capped at {limits}; no call was made to check it"

    def mail(self) -> Diagnosis:
        config = self._config
        if not mail.is_configured(config):
            return NOTE, "none; the digest is kept in reports/"
        if problem := mail.config_problem(config):
            return WARN, problem
        if config.smtp_creds_ref:
            read_secret("prj_smtp_creds_ref", config.smtp_creds_ref, self._ctx.workspace.root)
        return OK, f"to {', '.join(config.email_to)} through {config.smtp_host}; --test-mail tries it"

    def test_mail(self) -> Diagnosis:
        if self._ctx.dry_run:
            return NOTE, "a dry run sends no test mail"
        mail.send_test_mail(self._config, self._ctx.workspace.root)
        return OK, f"a test mail went to {', '.join(self._config.email_to)}"

    def skills(self) -> Diagnosis:
        root = self._ctx.workspace.root
        if missing := [name for name in pack.SKILLS if not pack.find_skill(name, root)]:
            return WARN, f"Not installed: {', '.join(missing)}. From a full copy, run `prj setup --copy-skill NAME`."
        return OK, f"all {len(pack.SKILLS)} that run are installed"

    def queue(self) -> Diagnosis:
        state = self._ctx.store.read()
        size = plural(sum(1 for _ in state.open_entries()), "open PR")
        if not (last := state.notes.last_updated):
            return NOTE, "no heartbeat yet; try `prj run --drain`"
        if clock.has_elapsed(last, _STALLED, clock.now()):
            return (
                WARN,
                f"{size}, and no heartbeat since {last}. Check the schedule, or run `prj setup --install-cron`.",
            )
        return OK, f"{size}; last heartbeat {last}"

    @cached_property
    def _repository(self) -> Repository:
        try:
            return read_repository(self._ctx.github, self._config.repo.slug)
        except Refused as refusal:
            if refusal.code != 404:
                raise
            self.is_repository_unknown = True
            raise Misconfigured(
                f"GitHub has no repository {self._config.repo} that this token can see. Check the name and `gh auth status`."
            ) from None

    @cached_property
    def _base(self) -> str:
        ref = f"refs/heads/{self._repository.default_branch}"
        try:
            self._ctx.mirror.fetch([ref])
        except MissingRef:  # a repository with no commit yet
            return ""
        return self._ctx.mirror.resolve([ref])[ref]

    @cached_property
    def _runners(self) -> tuple[Runner, ...]:
        suites = self._ctx.suites
        forget_failures(self._ctx.workspace)
        return suites.runners_for(self._base, suites.map_of(self._base).usual, self._attempt) if self._base else ()

    def _result(self, runner: Runner) -> SuiteResult:
        return self._ctx.suites.run(RunRequest.of_base(runner, self._attempt))


def version_of(program: str) -> str:
    """Returns the version that the program prints, or ""."""
    done = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return found[0] if (found := re.search(r"\d+\.\d+[\d.]*", done.stdout)) else ""


def _judge_version(program: str, *, when_old: str) -> Diagnosis:
    if not (version := version_of(program)):
        return WARN, f"`{program} --version` names no version. Check that it is the real {program}."
    if tuple(map(int, version.split(".")[:2])) < (oldest := _OLDEST[program]):
        return when_old, f"{program} is {version}. Install {oldest[0]}.{oldest[1]} or later."
    return OK, version
