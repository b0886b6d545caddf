"""Whether the base has gained what a PR does since that PR branched off."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import NotAllowed, TooLarge
from ..git.branches import joins_history
from ..git.changes import Change
from ..git.diffs import parse_diff
from ..languages import paths
from ..languages.registry import selects_by_file
from ..model.artifacts import ALREADY_ON_BASE, Finding, Severity, finding
from ..model.pulls import Issue
from ..model.results import FAILED, WHOLE_SUITE, SuiteResult, short_name
from ..review.case import Case
from ..testing.pull_tests import PullTests
from ..text import code
from .issues import fails_issue
from .parts import Fails, files_holding, first_unaccounted

Files = Mapping[str, bytes | None]
HISTORY_ONLY = "history-only"  # a finding's category
_MOST_FILES, _RERUNS = 30, 4


class _Witness(NamedTuple):
    """A test that fails at the PR's fork point, and passes both with the PR and on the base."""

    claim: str
    fails: Fails


def changes_nothing(change: Change) -> bool:
    """Whether merging the PR changes nothing, or only adds a changelog entry for what the base already has."""
    if not change.is_testable or (change.fork_point == change.base and change.files):
        return False
    left = change.mirror.changed_paths(change.base, change.merged)
    return not left or (
        all(map(paths.is_changelog, left)) and not all(paths.is_changelog(f.path) for f in change.files)
    )


def overlaps_base_changes(change: Change, since: str) -> bool:
    """Whether the base has changed, since that commit, a function or class that the PR changes. Runs no code."""
    ours = [file.old_path for file in change.files if paths.is_product_code(file.old_path)][:_MOST_FILES]
    if since == change.base or not ours or not change.mirror.resolve([since]):
        return False
    with suppress(TooLarge):
        return bool(
            _changed_definitions(change, since, change.base, ours)
            & _changed_definitions(change, change.fork_point, change.head, ours)
        )
    return False


def _changed_definitions(change: Change, old: str, new: str, files: Sequence[str]) -> set[tuple[str, str]]:
    diffs = parse_diff(change.mirror.diff_text(old, new, context=0, paths=files))
    return {(file.old_path, hunk.heading) for file in diffs for hunk in file.hunks}


def find_superseded(case: Case, fixed_issues: Sequence[Issue] = (), *, is_suspected: bool = False) -> list[Finding]:
    """Returns a finding if the base already has some or all of the PR's change.

    `fixed_issues` are the issues that the base has fixed since the PR branched off. Tests run only if there are such
    issues, if the PR and the base change the same code, or if the caller passes `is_suspected`.
    """
    tests, change, base_ref = case.tests, case.change, case.pull.base_ref
    if changes_nothing(change):
        if joins_history(change.mirror, change.head, change.base):
            claim = f"It changes no code, and joins another branch's history to {base_ref}. Use a merge commit: a squash or a rebase would lose that."
            return [finding(HISTORY_ONLY, Severity.MINOR, None, None, claim)]
        return [_finding(Severity.BLOCKER, f"Merging it changes nothing: {base_ref} already has all of it.")]
    is_suspected = is_suspected or not change.is_testable or overlaps_base_changes(change, change.fork_point)
    is_suspected = is_suspected and any(paths.is_product_code(file.path) for file in change.files)
    if (is_suspected or fixed_issues) and change.fork_point != change.base and tests.runner_if_allowed:
        with suppress(NotAllowed, TooLarge):
            return list(_by_tests(case, fixed_issues))
    return []


def _by_tests(case: Case, fixed_issues: Sequence[Issue]) -> Iterator[Finding]:
    tests, change, base_ref = case.tests, case.change, case.pull.base_ref
    own = _test_files(change, change.head)
    shown = _fixed_tests(tests, own)
    on_base = _run(tests, change.base, own).passed if shown else []
    met = _without_flaky(tests, [name for name in shown if name in on_base], own)
    unmet = [name for name in shown if name not in on_base]
    # A test file with none of the `met` tests is a further change, and must be accounted for like any other.
    ignored = files_holding(change.mirror, change.head, own, met)
    ignored |= {path for path in own if met and not paths.is_test_file(path)}

    witnesses: list[_Witness] = []
    left = ""
    for witness in _witnesses(case, own, met, fixed_issues):
        witnesses.append(witness)
        if unmet:
            left = f"The PR's own {_name(unmet)} still fails there."
            break
        location = first_unaccounted(
            change.mirror,
            change.fork_point,
            change.head,
            change.base,
            lambda tree: any(each.fails(tree) for each in witnesses),
            ignored=ignored,
        )
        left = location and f"Nothing shows that {base_ref} has its change at {code(location, 120)}."
        if not left:
            break
    if not witnesses:
        return
    if not left and joins_history(change.mirror, change.head, change.base):
        left = "It also joins another branch's history."
    lead = "Some of this has" if left else "This has"
    claim = f"{lead} since been fixed on {base_ref}: {witnesses[0].claim} {left}".strip()
    yield _finding(Severity.MAJOR if left else Severity.BLOCKER, claim)


def _witnesses(case: Case, own: Files, met: Sequence[str], fixed_issues: Sequence[Issue]) -> Iterator[_Witness]:
    """Yields lazily, since finding each kind of witness costs test runs."""
    tests, change = case.tests, case.change

    def by_tests(claim: str, names: Sequence[str], files: Files) -> _Witness:
        return _Witness(claim, lambda tree: not set(names) <= set(_run(tests, tree, files).passed))

    if met:
        yield by_tests(
            f"the PR's test {_name(met)} failed when it was begun, and now passes there without it.", met, own
        )
    theirs, passing = _test_files(change, change.base), tests.base(0).passed
    if shared := _without_flaky(tests, [name for name in _fixed_tests(tests, theirs) if name in passing], theirs):
        claim = f"its test {_name(shared)} failed when this PR was begun, and passes with either change."
        yield by_tests(claim, shared, theirs)
    for issue in fixed_issues:
        claim = f"the reproduction in issue {issue.number} showed the bug when this PR was begun, and no longer does."
        yield _Witness(
            claim, fails_issue(case, issue, change.fork_point, change.base, change.head) or (lambda _: False)
        )


def _test_files(change: Change, revision: str) -> Files:
    """Returns the test files that `revision` has changed since the PR's fork point."""
    changed = filter(paths.is_test_material, change.mirror.changed_paths(change.fork_point, revision))
    return {path: change.mirror.read_file(revision, path) for path in list(changed)[:_MOST_FILES]}


def _fixed_tests(tests: PullTests, files: Files) -> list[str]:
    """Returns the tests in these files that pass with the PR, and not at its fork point."""
    if not files or not (passed := _run(tests, tests.change.head, files).passed):
        return []
    before = _run(tests, tests.change.fork_point, files)
    if (
        before.not_tested
        or before.stopped
        or not (before.passed or before.unloadable or set(passed) & set(before.failed))
    ):
        return []
    return [
        name for name in passed if name != WHOLE_SUITE and before.failed and before.tests.get(name, FAILED) == FAILED
    ]


def _without_flaky(tests: PullTests, names: Sequence[str], files: Files) -> list[str]:
    """Drops flaky tests, since one that the base has made stable looks just like one that the PR fixes."""
    left = list(names)
    for revision, is_to_pass in ((tests.change.head, True), (tests.change.fork_point, False)):
        for attempt in range(1, _RERUNS + 1):
            passed = _run(tests, revision, files, attempt).passed if left else []
            left = [name for name in left if (name in passed) == is_to_pass]
    return left


def _run(tests: PullTests, revision: str, files: Files, attempt: int = 0) -> SuiteResult:
    assert tests.runner
    named = [path for path, content in files.items() if content is not None and paths.is_test_file(path)]
    return tests.mixed(revision, files, sorted(named) if selects_by_file(tests.runner) else (), attempt)


def _name(tests: Sequence[str]) -> str:
    return code(short_name(tests[0]), 120)


def _finding(severity: Severity, claim: str) -> Finding:
    return finding(ALREADY_ON_BASE, severity, None, None, claim)
