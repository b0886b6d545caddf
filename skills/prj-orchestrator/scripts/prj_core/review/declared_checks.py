"""Which checks a revision declares, and which of them its CI enforces. No I/O."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..formats.source import Source
from ..git.diffs import FileDiff
from ..languages.calls import Calls
from ..languages.checks import Checker, ProjectCheck, has_option, without_options
from ..languages.ci_steps import Occasion, ci_steps
from ..languages.places import is_under
from ..languages.tasks import ProgramCall

_MOST_OF_A_TOOL = 4  # in one folder


@dataclass(frozen=True)
class Planned:
    """One of the base's checks, and how the PR changes it."""

    check: ProjectCheck  # as it is to be run on the PR
    on_base: ProjectCheck
    is_changed: bool = False  # CI enforces it with another release, other arguments or other settings
    why_not: str = ""  # why it is not to be run


def plan_checks(
    base: Source, merged: Source, files: Sequence[FileDiff], occasion: Occasion, checkers: Sequence[Checker]
) -> Iterator[Planned]:
    """Yields the checks to run on the PR. As in CI, the PR's own hooks and workflows decide which are enforced."""
    ours = declared_checks(base, occasion, checkers)
    theirs = declared_checks(merged, occasion, list(dict.fromkeys(each.checker for each in ours))) if ours else []
    for own in theirs:
        same_tool = [each for each in ours if each.checker is own.checker]
        earlier = min(same_tool, key=lambda each: (each != own, each in theirs, each.folder != own.folder))
        is_same = earlier == own and not changes_settings(own, base, merged, files)
        if own.is_enforced and not (is_same and earlier.is_enforced):
            yield Planned(own, earlier, is_changed=True)
        elif earlier == own:
            yield Planned(replace(earlier, is_enforced=own.is_enforced), earlier)
        else:
            yield Planned(own, earlier, why_not="this PR changes its release, or how it is run")
    kept = {each.checker for each in theirs}
    yield from (Planned(each, each, why_not="this PR removes it") for each in ours if each.checker not in kept)


def changes_settings(check: ProjectCheck, base: Source, merged: Source, files: Sequence[FileDiff]) -> bool:
    """Whether the PR changes the tool's settings inside or above the check's folder."""
    checker, folder = check.checker, check.folder.removesuffix(".")
    return any(
        (checker.settings_in(base, file.old_path) or None) != (checker.settings_in(merged, file.path) or None)
        for file in files
        if is_under(file.path, folder) or is_under(folder, posixpath.dirname(file.path))
    )


def declared_checks(source: Source, occasion: Occasion, checkers: Sequence[Checker]) -> list[ProjectCheck]:
    """For each tool, returns the ways in which CI enforces it, or else the first way that the project runs it."""
    reader = Calls(source)
    calls = [*reader.in_ci(ci_steps(source, occasion), occasion), *reader.by_hand()]
    found: list[ProjectCheck] = []
    for checker in checkers:
        own = list(checks_among(calls, checker, source))
        is_replaced = any(" ".join(call.words[:2]) == checker.successor for call in calls)
        if not (own or is_replaced) and checker.is_configured(source):
            own = [_by_its_settings(checker, source)]
        enforced = [check for check in own if check.is_enforced]
        for folder in dict.fromkeys(check.folder for check in enforced):
            found += list(dict.fromkeys(check for check in enforced if check.folder == folder))[:_MOST_OF_A_TOOL]
        found += [] if enforced else own[:1]
    return found


def _by_its_settings(checker: Checker, source: Source) -> ProjectCheck:
    """Makes a check for a tool that is configured but never called. A type checker is given the changed files."""
    call, is_given_files = ProgramCall("its settings"), checker.spans_files and checker.takes_files
    arguments = () if is_given_files else checker.usual_arguments
    return ProjectCheck(checker, arguments, checker.needs(call, source), call, False, is_given_files)


def checks_among(calls: Iterable[ProgramCall], checker: Checker, source: Source) -> Iterator[ProjectCheck]:
    for call in calls:
        given = checker.arguments(call)
        if given is None or has_option(given, checker.refused) or not (call.folder == "." or source.holds(call.folder)):
            continue
        arguments = tuple(without_options(given, checker.dropped, checker.dropped_with_value))
        # An argument that only CI can fill in may narrow the check, so our version is then only a guess.
        is_known = not re.search(r"[$`]|\{[\w:\[\]]*\}", " ".join(arguments))
        is_given_files = bool(call.hook and call.hook.takes_files and checker.takes_files)
        yield ProjectCheck(
            checker,
            arguments if is_known else () if is_given_files else checker.usual_arguments,
            checker.needs(call, source),
            call,
            is_known and checker.is_enforced(call, given, source),
            is_given_files,
            call.folder,
            (call.hook.wanted, call.hook.unwanted) if call.hook else (),
        )
