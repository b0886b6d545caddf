"""Whether a PR fixes the issue that it claims to, by running the issue's reproduction, which is untrusted text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from ..errors import NotAllowed
from ..git.changes import Change
from ..model.artifacts import ALREADY_ON_BASE, Finding, Severity, finding
from ..model.pulls import Comment, Issue, Source
from ..model.reviews import IssueResult, IssueTrial
from ..review.case import Case
from ..text import one_line
from ..text.comments import parse_comment
from . import Claim, Report
from .parts import Fails
from .reports.reproductions import reproductions
from .reports.revision_runs import project_of, try_between
from .reports.soundness import flaw
from .reports.trial import Shown, Trial

ISSUE_NOT_FIXED = "issue-not-fixed"
_MOST_TRIED = 3


def try_issues(case: Case, issues: Iterable[Issue]) -> list[IssueTrial]:
    return [try_issue(case, issue) for issue in list(issues)[:_MOST_TRIED]]


def try_issue(case: Case, issue: Issue) -> IssueTrial:
    found = [IssueTrial(issue.number)]
    with suppress(NotAllowed):
        for run_between in _reproductions(case, issue):
            found.append(IssueTrial(issue.number, *_try(case.change, run_between)))
    # Take the best result: if one of an issue's tests is fixed and another is not, the other may be a feature request
    # or a mistake.
    return min(found, key=lambda each: list(IssueResult).index(each.result))


def fails_issue(case: Case, issue: Issue, before: str, *fixes: str) -> Fails | None:
    """Returns a function that says whether a tree fails the issue's reproduction.

    Returns None unless a reproduction shows the bug on `before` and passes on all of `fixes`.
    """
    with suppress(NotAllowed):
        for run_between in _reproductions(case, issue):
            if _shows_the_bug(run_between, before) and all(
                run_between(before, fix).shown is Shown.PASSES for fix in fixes
            ):
                return lambda tree: run_between(before, tree).shown is not Shown.PASSES
    return None


def _reproductions(case: Case, issue: Issue) -> Iterator[Callable[..., Trial]]:
    """Yields a function for each of the issue's snippets, which runs it on two revisions."""
    body = f"{issue.title}\n\n{issue.body}"
    text, tests = parse_comment(body), case.tests_with(trusted=case.trusts(issue.author))
    if text.flag or not (text.blocks or re.search("`|>>>|    ", body)) or not tests.runner_if_allowed:
        return
    report = Report(issue.title, text.text, Comment(Source.DISCUSSION, issue.number, issue.author, body, ""))
    project = project_of(tests)
    for test in reproductions(Claim(f"issue_{issue.number}", case.pull.head_sha, report=report), project):
        if not flaw(test, project):
            yield partial(try_between, tests, test, text.prose)


def _shows_the_bug(run_between: Callable[..., Trial], revision: str) -> bool:
    return run_between(revision, revision).shown is Shown.ALSO_ON_BASE


def _try(change: Change, run_between: Callable[..., Trial]) -> tuple[IssueResult, str]:
    if not _shows_the_bug(run_between, change.base):
        if change.fork_point != change.base and _shows_the_bug(run_between, change.fork_point):
            is_fixed = run_between(change.fork_point, change.base).shown is Shown.PASSES
            return IssueResult.FIXED_ON_BASE if is_fixed else IssueResult.UNTRIED, ""
        if run_between(change.base, change.base).shown is not Shown.PASSES:
            return IssueResult.UNTRIED, ""
        if change.is_testable and (trial := run_between(change.base, change.merged)).shown is Shown.REPRODUCED:
            return IssueResult.NOT_FIXED, trial.detail  # it brings the bug back
        return IssueResult.NOT_ON_BASE, ""
    if not change.is_testable:
        return IssueResult.UNSETTLED, ""
    trial = run_between(change.base, change.merged)
    if trial.shown is Shown.ALSO_ON_BASE and run_between(change.base, change.merged, attempt=1).shown is trial.shown:
        return IssueResult.NOT_FIXED, trial.detail
    return (IssueResult.FIXED, "") if trial.shown is Shown.PASSES else (IssueResult.UNSETTLED, trial.detail)


def unfixed_issues(trials: Iterable[IssueTrial]) -> Iterator[Finding]:
    for trial in trials:
        if trial.result is IssueResult.NOT_FIXED:
            claim = f"It does not fix issue {trial.number}: that issue's reproduction still shows the bug."
            yield finding(ISSUE_NOT_FIXED, Severity.BLOCKER, None, None, claim, one_line(trial.detail, 500))


def issues_not_on_base(trials: Iterable[IssueTrial], base_ref: str) -> Iterator[Finding]:
    for trial in trials:
        if trial.result is IssueResult.NOT_ON_BASE:
            claim = (
                f"The reproduction in issue {trial.number} already gives what is wanted on {base_ref}, without this PR."
            )
            yield finding(ALREADY_ON_BASE, Severity.MAJOR, None, None, claim)
