"""The project's own linters, formatters, type checkers and changelog rule. Only what is new against the base counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..ecosystems import go_checks, rust_checks
from ..ecosystems.calls import Call, Calls
from ..ecosystems.checks import Check, Checker, Complaint
from ..ecosystems.ci_steps import Occasion
from ..ecosystems.node import checks as node_checks
from ..ecosystems.python import checks as python_checks
from ..ecosystems.results import STEP
from ..ecosystems.workflows import Job
from ..errors import Deferred, NotAllowed
from ..git import paths
from ..github.pulls import CheckState, PullRequest
from ..text import one_line, plural, printable
from .artifacts import Finding, Severity, gravest_first
from .changelog_rule import broken_rule
from .check_runs import NotRun, Said, Unreadable, fits, run_check
from .complaints import new_complaints
from .declared_checks import checks_among, declared_checks
from .inspection import finding
from .pull_tests import PullTests

PROJECT_CHECK = "project-check"
CHECKERS: tuple[Checker, ...] = (
    *python_checks.CHECKERS,
    *node_checks.CHECKERS,
    *go_checks.CHECKERS,
    *rust_checks.CHECKERS,
)
_NO_ENTRY = "It has no changelog entry"
_MOST_SHOWN = 10  # of one tool


@dataclass(frozen=True)
class CheckRun:
    name: str
    version: str = ""
    why_not: str = ""  # empty if it was run


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    checks: list[CheckRun]
    missing: list[str] = field(default_factory=list)  # for each enforced check that the PR changes, and nobody has run


class Judged(NamedTuple):
    check: Check
    run: CheckRun
    new: Sequence[Complaint] = ()
    blocks: bool = False


def find_failed_checks(tests: PullTests, pull: PullRequest) -> Checked:
    """Whatever keeps a check from running is only noted: it defers nothing, and is nobody's fault."""
    if _has_markers(tests):
        return Checked([], [])
    judged = list(judge_checks(tests, pull))
    found = list(_missing_entry(tests, pull, _occasion(tests, pull)))
    for each in judged:
        found += _findings(tests, each.check, each.run.version, each.new, blocks=each.blocks)
    distinct: dict[tuple[object, ...], Finding] = {}
    for made in gravest_first(found):  # two calls of one tool may say the same
        distinct.setdefault((made.file, made.line, made.claim.partition(" CI ")[0]), made)
    return Checked(list(distinct.values()), list(dict.fromkeys(each.run for each in judged)))


def is_a_tools_complaint(found: Finding) -> bool:
    return found.category == PROJECT_CHECK and not found.claim.startswith(_NO_ENTRY)


def _has_markers(tests: PullTests) -> bool:
    """Of a conflict, which every tool would trip over."""
    return not all(map(paths.is_changelog, tests.change.merge.conflicts))


def _occasion(tests: PullTests, pull: PullRequest) -> Occasion:
    changed = [file.path for file in tests.files]
    return Occasion(pull.base_ref, changed, pull.labels, [check.name for check in pull.checks])


def judge_checks(tests: PullTests, pull: PullRequest, *, with_test_steps: bool = False) -> Iterator[Judged]:
    """Each check that covers a changed file. Those that the test script runs are left to it, unless asked for."""
    changed, occasion = [] if _has_markers(tests) else [file.path for file in tests.files], _occasion(tests, pull)
    checkers = [each for each in CHECKERS if any(path.endswith(each.suffixes) for path in changed)]
    declared = declared_checks(tests.base_source, occasion, checkers) if checkers else []
    wanted = [check for check in declared if any(map(check.covers, changed))]
    kept = (
        declared_checks(tests.merged_source, occasion, [*{check.checker: None for check in wanted}]) if wanted else []
    )
    for check in wanted:
        name = check.checker.name
        try:
            if (own := next((each for each in kept if each == check), None)) is None:
                raise NotRun("this PR changes its release, or how it is run")
            if with_test_steps or not _is_among_the_tests(tests, check):
                # CI will go by the PR's hooks and workflows, so what those let off is let off.
                check = replace(check, is_enforced=check.is_enforced and own.is_enforced)
                yield _judge(tests, pull, check, list(filter(check.covers, changed)))
        except NotRun as reason:
            yield Judged(check, CheckRun(name, why_not=str(reason)))
        except NotAllowed:
            yield Judged(check, CheckRun(name, why_not="this PR's code may not run here"))
        except Deferred:
            yield Judged(check, CheckRun(name, why_not="what it needs could not be had just now"))


def _is_among_the_tests(tests: PullTests, check: Check) -> bool:
    """Then its failure is a test failure already, unless a step that is red on the base too hides it."""
    tests.require_permission()
    if not (runner := tests.runner):
        return False
    script = "\n".join((runner.recipe and runner.recipe.steps) or [runner.command])
    source = tests.base_source
    calls = [call for line in script.split("\n") for call in Calls(source).of(line, Call(is_enforced=True))]
    if not any(each.is_enforced and each.folder == check.folder for each in checks_among(calls, check.checker, source)):
        return False
    red = {name for name in tests.head(0).failed if name.startswith(STEP)}  # the review has made these runs
    return not red or red.isdisjoint(tests.base(0).failed)


def _judge(tests: PullTests, pull: PullRequest, check: Check, covered: Sequence[str]) -> Judged:
    checker, base, merged = check.checker, tests.base_source, tests.merged_source
    present = [path for path in covered if path in merged.files]
    if not (present or check.spans_files):
        raise NotRun("none of its files is added or edited")
    head = _on_the_head(tests, check, present)
    if not any(check.spans_files or each.file in present for each in head.complaints):
        return Judged(check, CheckRun(checker.name, head.version))
    before = _on_the_base(tests, check, present) or head._replace(complaints=[])
    if before.version != head.version:
        raise NotRun("this PR changes its release")
    changes_settings = any(
        (checker.settings_in(base, file.old_path) or None) != (checker.settings_in(merged, file.path) or None)
        for file in tests.files
    )
    new = new_complaints(
        before.complaints,
        head.complaints,
        tests.files,
        spans_files=check.spans_files,
        changes_settings=changes_settings,
    )
    lacks_packages = any(each.is_about_setup for each in (*before.complaints, *head.complaints))
    has_drifted = checker.drifts and not all(each.is_warning for each in before.complaints)
    is_like_ci = head.is_exact and not (lacks_packages or has_drifted)
    blocks = check.is_enforced and is_like_ci and not has_passed(check.call.job, pull)
    return Judged(check, CheckRun(checker.name, head.version), new, blocks)


def _on_the_head(tests: PullTests, check: Check, present: Sequence[str]) -> Said:
    """A file that is named escapes a tool's own exclusions, so what it says of one is confirmed by the project's own call."""
    checker, source = check.checker, tests.merged_source
    if check.is_given_files:
        return run_check(tests, check, tests.merged, source, _with_files(tests, check, present, on_base=False))
    if checker.takes_files and not check.spans_files and fits(named := check.on(present, source)):
        with suppress(Unreadable):
            if not (said := run_check(tests, check, tests.merged, source, named)).complaints:
                return said
    return run_check(tests, check, tests.merged, source, check.arguments)


def _on_the_base(tests: PullTests, check: Check, present: Sequence[str]) -> Said | None:
    """None where there is nothing to give it."""
    source, arguments = tests.base_source, list(check.arguments)
    if check.is_given_files:
        earlier = [
            file.old_path
            for file in tests.files
            if file.path in present or (file.status == "deleted" and check.covers(file.path))
        ]
        arguments = _with_files(tests, check, [path for path in earlier if path in source.files], on_base=True)
        if len(arguments) == len(check.arguments):
            return None
    try:
        return run_check(tests, check, tests.change.base, source, arguments)
    except NotRun as reason:
        raise NotRun(f"on the base, {reason}") from None


def _with_files(tests: PullTests, check: Check, changed: Sequence[str], *, on_base: bool) -> list[str]:
    source = tests.base_source if on_base else tests.merged_source
    return check.on(sorted(filter(check.covers, source.files)) if check.spans_files else changed, source)


def has_passed(job: Job | None, pull: PullRequest) -> bool:
    """Then CI sees the PR in another way than we do, and it is CI that counts."""
    states = {check.state for check in pull.checks if job and job.reports_as(check.name)}
    return states == {CheckState.PASSED}


def _findings(
    tests: PullTests, check: Check, version: str, new: Sequence[Complaint], *, blocks: bool
) -> Iterator[Finding]:
    tool = f"{check.checker.name} {version}".strip()
    first_lines = {file.path: file.first_line for file in tests.files}
    new = sorted(new, key=lambda each: each.is_warning)
    for index, each in enumerate(new[:_MOST_SHOWN], 1):
        said = one_line(f"{each.rule} {each.message}", 250).rstrip(".")
        claim = f"{tool} reports: {said}." if each.message else f"{tool} would reformat this file."
        if index == _MOST_SHOWN < len(new):
            claim += f" It has {plural(len(new) - index, 'more complaint')}."
        is_blocker = blocks and not each.is_warning
        claim += f" CI enforces this ({check.call.origin})." if is_blocker else ""
        severity, line = Severity.BLOCKER if is_blocker else Severity.MINOR, each.line or first_lines.get(each.file, 1)
        yield finding(PROJECT_CHECK, severity, each.file, line, claim, printable(each.detail[:2000]))


def _missing_entry(tests: PullTests, pull: PullRequest, occasion: Occasion) -> Iterator[Finding]:
    if (rule := broken_rule(tests.base_source, occasion, pull.title)) and not has_passed(rule.job, pull):
        file = next(file for file in tests.files if paths.is_product_code(file.path))
        claim = f"{_NO_ENTRY}{f' in {rule.place}' if rule.place else ''}, which {rule.origin} asks for."
        claim += f" CI enforces this ({rule.job.file})." if rule.job else ""
        claim += f" A maintainer can waive it with the label {rule.skip_labels[0]}." if rule.skip_labels else ""
        yield finding(
            PROJECT_CHECK, Severity.BLOCKER if rule.job else Severity.MINOR, file.path, file.first_line, claim
        )
