"""The project's own linters, formatters, type checkers and changelog rule. Only what is new against the base counts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

from ..errors import Deferred, NotAllowed
from ..formats.source import Source
from ..formats.workflows import Job
from ..languages import paths
from ..languages.calls import Calls
from ..languages.checks import Complaint, Needs, ProjectCheck
from ..languages.ci_steps import Occasion
from ..languages.registry import checkers as all_checkers
from ..languages.tasks import ProgramCall
from ..model.artifacts import Finding, Severity, finding, gravest_first
from ..model.pulls import CheckState, PullRequest
from ..model.results import STEP
from ..model.reviews import CheckRun
from ..testing.pull_tests import PullTests
from ..text import one_line, plural, printable
from .changelog_rule import broken_rule
from .check_runs import NotRun, Said, Unreadable, fits, run_check, view_for
from .complaints import kind_of, new_complaints
from .declared_checks import Planned, changes_settings, checks_among, plan_checks

PROJECT_CHECK = "project-check"
CHECKERS = all_checkers()
_NO_ENTRY = "It has no changelog entry"
_GIVEN_CHANGED_FILES = re.compile(r"--from-ref|--files\b")  # without these options, CI runs pre-commit on all files
_MOST_SHOWN = 10  # of one tool


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    checks: list[CheckRun]
    missing: list[str] = field(default_factory=list)  # a sentence for each enforced check changed but not run


class Judged(NamedTuple):
    planned: Planned
    run: CheckRun
    new: Sequence[Complaint] = ()
    blocks: bool = False
    doubt: str = ""  # why our run of a check that the PR changes may differ from CI's

    @property
    def check(self) -> ProjectCheck:
        return self.planned.check

    @property
    def errors(self) -> list[Complaint]:
        return [each for each in self.new if not each.is_warning]

    @property
    def first_problem(self) -> str:
        name = self.check.checker.name
        if not (errors := self.errors):
            return f"{name} cannot be run: {self.run.why_not}"
        said = one_line(f"{errors[0].rule} {errors[0].message}".strip() or "it is not formatted", 200).rstrip(".")
        return f"{name} reports at {one_line(errors[0].file, 150)}:{errors[0].line or 1}: {said}"


def find_failed_checks(tests: PullTests, pull: PullRequest) -> Checked:
    """Runs the project's checks and reports new complaints. A check that cannot be run is not held against the PR."""
    if _has_markers(tests):
        return Checked([], [])
    judged = list(judge_checks(tests, pull))
    found = list(_missing_entry(tests, pull, _occasion(tests, pull)))
    for each in judged:
        found += _findings(tests, each.check, each.run.version, each.new, blocks=each.blocks)
    distinct: dict[tuple[object, ...], Finding] = {}
    for made in gravest_first(found):  # two calls of one tool may report the same thing
        distinct.setdefault((made.file, made.line, made.claim.partition(" CI ")[0]), made)
    missing = dict.fromkeys(filter(None, (_missing_evidence(each, pull) for each in judged)))
    return Checked(list(distinct.values()), list(dict.fromkeys(each.run for each in judged)), list(missing))


def _missing_evidence(judged: Judged, pull: PullRequest) -> str:
    """Returns a sentence if the PR changes an enforced check, and neither we nor CI have seen it pass."""
    job, why = judged.check.call.job, judged.run.why_not or judged.doubt
    if not (judged.planned.is_changed and why) or has_passed(job, pull):
        return ""
    has_failed = any(job and job.reports_as(check.name) for check in pull.failed_checks)
    in_ci = "CI's job for it fails" if has_failed else "CI's job for it has not passed on this commit"
    return f"This PR changes how CI runs {judged.check.checker.name}, which has no result here ({why}), and {in_ci}."


def is_a_tools_complaint(found: Finding) -> bool:
    return found.category == PROJECT_CHECK and not found.claim.startswith(_NO_ENTRY)


def _has_markers(tests: PullTests) -> bool:
    """Whether the merge has conflict markers outside changelogs, which every tool would fail on."""
    return not all(map(paths.is_changelog, tests.change.merge.conflicts))


def _occasion(tests: PullTests, pull: PullRequest) -> Occasion:
    changed = [file.path for file in tests.files]
    return Occasion(pull.base_ref, changed, pull.labels, [check.name for check in pull.checks])


def judge_checks(tests: PullTests, pull: PullRequest, *, with_test_steps: bool = False) -> Iterator[Judged]:
    """Judges each check that covers a changed file, or that the PR changes.

    Checks that the test script already runs are skipped, unless `with_test_steps` is set.
    """
    for planned in [] if _has_markers(tests) else _planned(tests, _occasion(tests, pull)):
        if planned.is_changed or _covered(tests, planned.check):
            judged = _attempt(planned, partial(_judge_for_review, tests, pull, planned, with_test_steps))
            yield from [judged] if judged else []


def judge_fix(tests: PullTests, pull: PullRequest, before: str, after: str) -> list[Judged]:
    """Returns each enforced check's new complaints about `after`. The fix cannot change which checks are run."""
    changed = tests.change.mirror.changed_paths(before, after)
    occasion = _occasion(tests, pull)._replace(paths=[*(file.path for file in tests.files), *changed])
    step = cache(partial(tests.between, before, after))  # made only if needed, since it may build the environment

    def judge(planned: Planned) -> Judged:
        return _judge(step(), planned)

    judged = (
        _attempt(planned, partial(judge, planned))
        for planned in _planned(tests, occasion)
        if planned.check.is_enforced and not planned.why_not and any(map(planned.check.covers, changed))
    )
    return list(filter(None, judged))


def _planned(tests: PullTests, occasion: Occasion) -> Iterator[Planned]:
    return plan_checks(tests.base_source, tests.merged_source, tests.files, occasion, CHECKERS)


def _covered(tests: PullTests, check: ProjectCheck) -> list[str]:
    return [file.path for file in tests.files if check.covers(file.path)]


def _attempt(planned: Planned, judge: Callable[[], Judged | None]) -> Judged | None:
    try:
        return judge()
    except NotRun as reason:
        why_not = str(reason)
    except NotAllowed:
        why_not = "this PR's code may not run here"
    except Deferred:
        why_not = "what it needs could not be had just now"
    return Judged(planned, CheckRun(planned.check.checker.name, why_not=why_not))


def _judge_for_review(tests: PullTests, pull: PullRequest, planned: Planned, with_test_steps: bool) -> Judged | None:
    check = planned.check
    if planned.why_not:
        raise NotRun(planned.why_not)
    if not with_test_steps and check == planned.on_base and _is_among_the_tests(tests, check):
        return None
    judged = (_judge_whole_project if planned.is_changed else _judge)(tests, planned)
    if judged.blocks and judged.errors and has_passed(check.call.job, pull):
        return judged._replace(blocks=not planned.is_changed and _passes_unmerged(tests, planned))
    return judged


def _passes_unmerged(tests: PullTests, planned: Planned) -> bool:
    """Whether the check passes on the unmerged PR. If so, the complaint comes from a newer base that CI did not see."""
    change = tests.change
    with suppress(NotRun):
        return (
            change.fork_point != change.base
            and not _judge(tests.between(change.fork_point, change.head), planned).errors
        )
    return False


def _is_among_the_tests(tests: PullTests, check: ProjectCheck) -> bool:
    """Whether the test script runs this check, and no step that also fails on the base could hide its failure."""
    tests.require_permission()
    view = view_for(tests, check)
    if not (runner := view.runner) or view not in tests.by_runner:
        return False
    script = "\n".join((runner.recipe and runner.recipe.steps) or [runner.command])
    source = tests.base_source
    calls = [call for line in script.split("\n") for call in Calls(source).of(line, ProgramCall(is_enforced=True))]
    if not any(each.is_enforced and each.folder == check.folder for each in checks_among(calls, check.checker, source)):
        return False
    red = {name for name in view.head(0).failed if name.startswith(STEP)}  # the review has made these runs
    return not red or red.isdisjoint(view.base(0).failed)


def _judge(tests: PullTests, planned: Planned) -> Judged:
    check, base, merged = planned.check, tests.base_source, tests.merged_source
    checker = check.checker
    present = [path for path in _covered(tests, check) if path in merged.files]
    if not (present or check.spans_files):
        raise NotRun("none of its files is added or edited")
    if checker.has_cache and check.spans_files:  # only the base may fill the cache, so it goes first
        with suppress(NotRun):
            _on_the_base(tests, planned, present)
    head = _on_the_head(tests, planned, present)
    if not any(check.spans_files or each.file in present for each in head.complaints):
        return Judged(planned, CheckRun(checker.name, head.version))
    before = _on_the_base(tests, planned, present) or head._replace(complaints=[])
    if not check.call.words and _has_errors(before):
        raise NotRun("nothing in the project calls it, and the base does not pass it")
    if before.version != head.version:
        if not check.is_enforced:
            raise NotRun("this PR changes its release")
        return _judge_whole_project(tests, replace(planned, is_changed=True))
    new = new_complaints(
        before.complaints,
        head.complaints,
        tests.files,
        spans_files=check.spans_files,
        changes_settings=changes_settings(check, base, merged, tests.files),
    )
    lacks_packages = any(each.is_about_setup for each in (*before.complaints, *head.complaints))
    # A newer release has new rules. If the base breaks them too, the project must use an older release.
    is_unpinned = checker.drifts or bool(check.needs.packages and not check.needs.version)
    has_drifted = is_unpinned and _has_errors(before)
    is_like_ci = head.is_exact and not (lacks_packages or has_drifted)
    return Judged(planned, CheckRun(checker.name, head.version), new, check.is_enforced and is_like_ci)


def _judge_whole_project(tests: PullTests, planned: Planned) -> Judged:
    """Compares the PR's check on the PR's code with the base's check on the base's code."""
    check, earlier, base, merged = planned.check, planned.on_base, tests.base_source, tests.merged_source
    is_narrowed = check.is_given_files and _GIVEN_CHANGED_FILES.search(merged.text(check.call.origin))
    candidates = [file.path for file in tests.files if file.path in merged.files] if is_narrowed else merged.files
    head = _run_on_all(tests, check, tests.merged, merged, candidates, earlier.needs)
    run, new = CheckRun(check.checker.name, head.version), []
    doubt = "" if head.is_exact else "the release or packages that CI has could not be had"
    if _has_errors(head):
        with _naming_the_base():
            before = _run_on_all(tests, earlier, tests.change.base, base, base.files, earlier.needs)
        new = new_complaints(before.complaints, head.complaints, tests.files, everywhere=True)
        is_unlike_ci = _has_errors(before) or any(each.is_about_setup for each in head.complaints)
        if is_unlike_ci and not all(each.is_warning for each in new):
            doubt = "it has new complaints, but does not pass on the base or lacks packages here"
    return Judged(planned, run, new, blocks=not doubt, doubt=doubt)


def _run_on_all(
    tests: PullTests, check: ProjectCheck, revision: str, source: Source, candidates: Iterable[str], base_needs: Needs
) -> Said:
    arguments: Sequence[str] = check.arguments
    if check.is_given_files:
        if not (files := sorted(filter(check.covers, candidates))):
            return Said(check.needs.version, [], is_exact=True)
        arguments = check.on(files, source)
    return run_check(tests, check, revision, source, arguments, base_needs)


def _has_errors(said: Said) -> bool:
    return not all(each.is_warning for each in said.complaints)


def _on_the_head(tests: PullTests, planned: Planned, present: Sequence[str]) -> Said:
    """Runs the check on the PR, first on only the changed files.

    Naming a file bypasses the tool's exclusions, so any complaint is confirmed with the project's own call.
    """
    check, source = planned.check, tests.merged_source
    run = partial(run_check, tests, check, tests.merged, source, base_needs=planned.on_base.needs)
    if check.is_given_files:
        return run(_with_files(check, present, source))
    if check.checker.takes_files and not check.spans_files and fits(named := check.on(present, source)):
        with suppress(Unreadable):
            if not (said := run(named)).complaints:
                return said
    return run(check.arguments)


def _on_the_base(tests: PullTests, planned: Planned, present: Sequence[str]) -> Said | None:
    """Runs the check on the base. Returns None if the check takes files and the base has none of them."""
    check, source = planned.check, tests.base_source
    arguments = list(check.arguments)
    if check.is_given_files:
        earlier = [
            file.old_path
            for file in tests.files
            if file.path in present or (file.status == "deleted" and check.covers(file.path))
        ]
        arguments = _with_files(check, [path for path in earlier if path in source.files], source)
        if len(arguments) == len(check.arguments):
            return None
    with _naming_the_base():
        return run_check(tests, check, tests.change.base, source, arguments, planned.on_base.needs)


@contextmanager
def _naming_the_base() -> Iterator[None]:
    try:
        yield
    except NotRun as reason:
        raise NotRun(f"on the base, {reason}") from None


def _with_files(check: ProjectCheck, changed: Sequence[str], source: Source) -> list[str]:
    return check.on(sorted(filter(check.covers, source.files)) if check.spans_files else changed, source)


def has_passed(job: Job | None, pull: PullRequest) -> bool:
    """Whether this job passed in CI. If it did, CI's result overrides ours."""
    states = {check.state for check in pull.checks if job and job.reports_as(check.name)}
    return states == {CheckState.PASSED}


def _findings(
    tests: PullTests, check: ProjectCheck, version: str, new: Sequence[Complaint], *, blocks: bool
) -> Iterator[Finding]:
    tool = f"{check.checker.name} {version}".strip()
    first_lines = {file.path: file.first_line for file in tests.files}
    alike: dict[tuple[str, str, str], list[Complaint]] = {}
    for each in sorted(new, key=lambda each: each.is_warning):
        alike.setdefault((each.file, *kind_of(each)), []).append(each)
    groups = list(alike.values())
    for index, (each, *repeats) in enumerate(groups[:_MOST_SHOWN], 1):
        said = one_line(f"{each.rule} {each.message}", 250).rstrip(".")
        claim = f"{tool} reports: {said}." if each.message else f"{tool} would reformat this file."
        if lines := {again.line for again in repeats} - {each.line}:
            claim += f" It says so of {plural(len(lines), 'more line')} in this file."
        if index == _MOST_SHOWN < len(groups):
            claim += f" It has {plural(sum(map(len, groups[index:])), 'more complaint')}."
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
        # A change without a PR number has no labels, so we cannot tell whether the rule would be waived.
        blocks = rule.job and (pull.number or not rule.skip_labels)
        yield finding(PROJECT_CHECK, Severity.BLOCKER if blocks else Severity.MINOR, file.path, file.first_line, claim)
