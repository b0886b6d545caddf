"""A reviewer's plain request, such as a rename. The model makes the change, which must alter no behaviour."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...agent.tasks import Answer
from ...languages import paths
from ...languages.behaviour import Prober, Traces
from ...model.artifacts import Finding
from ...model.pulls import Comment
from ...review.api_breaks import find_api_breaks
from ...review.behaviour_diff import probers_for, replay_calls, search_calls
from ...review.case import Case
from ...review.differences import difference
from ...testing.coverage import coverage_of
from ...testing.pull_tests import PullTests
from ...text import one_line
from ...text.comments import parse_comment
from ..edits import UnusableEdit
from ..excerpts import excerpts_at
from ..fixers import tidied
from ..model_tasks import edited_tree
from ..proof import prove_fix
from ..suggestions import difference_check
from ..wording import render
from .commits import CannotRepair, Commit, Fix, commands_of, repair_by_model


def carry_out(case: Case, comment: Comment, reading: str, earlier: Sequence[Commit]) -> tuple[Fix, str]:
    """Returns the fix and its evidence. The fix builds on the `earlier` commits, which often edit the same lines."""
    mirror, onto = case.mirror, earlier[-1].sha if earlier else case.change.head
    commands, trusted = commands_of(earlier), case.trusts(comment.author)
    tests, budget = case.tests_with(trusted=trusted), case.agent.context_chars
    if tests.runner_if_allowed is None:
        raise CannotRepair("The tests cannot be run here, so no change can be proven.")
    if not (_may_probe(case, tests) or paths.is_documentation(comment.path or "")):
        raise CannotRepair(
            "Without a sandbox, or with prj_probe_seconds = 0, no change is shown to keep the behaviour."
        )

    def prove(answer: Answer) -> tuple[str, bool, str]:
        tree = tidied(tests, case.pull, onto, edited_tree(mirror, onto, answer))
        step = tests.between(onto, tree)
        if objection := prove_fix(tests, onto, tree, pull=case.pull, commands=commands, is_tidying=True).objection:
            raise UnusableEdit(objection)
        _refuse_api_breaks(tests, onto, tree)
        return tree, bool(step.edits.code), _compare(case, step) if step.edits.code else ""

    focus = {comment.path: [comment.line or 1]} if comment.path else {}
    for file in case.change.files:
        if not (file.binary or paths.is_lock_file(file.path)):
            focus.setdefault(file.path, []).extend(hunk.new_start for hunk in file.hunks)
    tree, was_compared, why_unproven = repair_by_model(
        case,
        "request.md",
        prove,
        comment=comment,
        text=parse_comment(comment.body).text,
        line=_line_of(case, comment),
        reading=reading,
        excerpts=excerpts_at(mirror, onto, focus, budget // 2),
    )
    if why_unproven:
        raise CannotRepair(f"The model made the change, but {why_unproven}.")
    changed = mirror.changed_paths(onto, tree)
    path = next((each for each in changed if each == comment.path), changed[0])
    command = difference_check(path, *(mirror.read_file(each, path) or b"" for each in (onto, tree)))
    evidence = render("request-evidence.txt", was_compared=was_compared).strip()
    return Fix(tree, command, trusted, by_model=True, made_on=onto), evidence


def _may_probe(case: Case, tests: PullTests) -> bool:
    return bool(case.probe_seconds) and tests.is_isolated


def _line_of(case: Case, comment: Comment) -> str:
    """Returns the commented line's text, since an earlier fix may have changed its number."""
    text = case.mirror.read_text(case.change.head, comment.path) if comment.path and comment.line else ""
    return "".join((text or "").split("\n")[(comment.line or 1) - 1 :][:1])


def _refuse_api_breaks(tests: PullTests, before: str, after: str) -> None:
    """Raises UnusableEdit if the change breaks a name that was public before the PR. New names may be renamed."""
    origin = tests.change.fork_point
    known, now = ([each.claim for each in find_api_breaks(tests.between(origin, each))] for each in (before, after))
    if new := [claim for claim in now if claim not in known]:
        raise UnusableEdit(f"it breaks the project's API: {one_line(new[0])}")


def _compare(case: Case, step: PullTests) -> str:
    """Raises UnusableEdit if the behaviour differs. Returns "" if it is the same, or why it cannot be compared."""
    suffixes = tuple(suffix for prober in probers_for(step) for suffix in prober.suffixes)
    if not (_may_probe(case, step) and all(edit.path.endswith(suffixes) for edit in step.edits.code)):
        return "the behaviour of that code cannot be compared here"
    traces = step.head(0).traces or {}
    for prober in probers_for(step):
        if found := next(_differences(step, prober, traces, case.probe_seconds), None):
            raise UnusableEdit(f"it changes behaviour: {found.claim}")
    coverage = coverage_of(step.edits, traces)
    is_unseen = not coverage.has_run and (coverage.gaps or not coverage.is_complete)
    return "no test runs that code, so nothing shows that its behaviour is kept" if is_unseen else ""


def _differences(step: PullTests, prober: Prober, traces: Traces, seconds: float) -> Iterator[Finding]:
    """Yields the calls that behave differently. Ignores calls to a renamed name, which the API check has allowed."""
    if probes := search_calls(step, prober, traces, seconds):
        runs = (replay_calls(step, prober, probes, each, seconds) for each in (step.change.base, step.merged))
        for probe, before, after in zip(probes, *runs, strict=True):
            if before and after and not after.is_misuse and (found := difference(probe, before, after)):
                yield found
