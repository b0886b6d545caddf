"""Merges the base into a PR. For a real conflict, a model sees what both sides intended, and must keep both."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...agent.tasks import Answer
from ...git.changes import Change
from ...git.mirror import Merge
from ...languages import paths
from ...model.results import STEP, SuiteResult
from ...policy.blockers import BASE
from ...review.case import Case
from ...review.merge_parents import Replayed, find_loss, replay_on_parents
from ...testing.pull_tests import PullTests
from ...text import one_line
from ...text.comments import description_for_model
from ..edits import UnusableEdit
from ..excerpts import Excerpt, excerpts_at
from ..wording import render
from .commits import CannotRepair, Commit, make_commit, repair_by_model

_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.M)
_MOST_COMMITS = 10


class Resolution(NamedTuple):
    tree: str
    calls: Sequence[Replayed] = ()
    lost_words: tuple[Sequence[str], ...] = ()  # words that the resolution drops: from the PR, then from the base


def merge_base_in(case: Case) -> Commit:
    """Returns a commit that merges the base into the PR. Raises CannotRepair."""
    change, pull = case.change, case.pull
    if change.fork_point == change.base:
        raise CannotRepair("The branch already holds its base.", may_pass=True)
    merge = case.mirror.merge(change.head, change.base)
    resolved = _resolve(case, merge) if merge.conflicts else Resolution(merge.tree)
    subject = f"Merge {pull.base_ref} into {pull.head_ref}"
    runner = case.tests.runner if merge.conflicts else None
    return Commit(
        make_commit(case, resolved.tree, [change.head, change.base], subject),
        one_line(subject),
        runner.command if runner else "",
        one_line(render("merge-evidence.txt", conflicts=merge.conflicts, **resolved._asdict()), 2000),
        (BASE,),
        by_model=bool(merge.conflicts),
        must_be_seen=any(each.is_dropped for each in resolved.calls),
    )


def _resolve(case: Case, merge: Merge) -> Resolution:
    mirror, change, budget = case.mirror, case.change, case.agent.context_chars
    listed = one_line(", ".join(merge.conflicts), 200)
    for path in merge.conflicts:
        if None in (mirror.read_file(side, path) for side in (change.head, change.base)):
            raise CannotRepair(f"{one_line(path, 200)} was deleted or moved on one side. Resolve the conflict by hand.")
    marked = {path: _text(mirror.read_file(merge.tree, path)) for path in merge.conflicts}
    if any(paths.is_ci_config(path) or not _MARKER.search(text) for path, text in marked.items()):
        raise CannotRepair(f"The conflict in {listed} is in CI, or is not one of text lines.")
    if not case.agent.enabled:
        raise CannotRepair(f"{listed} truly conflicts. Resolve it by hand, or set prj_agent.")
    if case.tests.runner_if_allowed is None:
        raise CannotRepair("The tests cannot be run here, so no resolution can be proven.")
    if suite := case.tests.suite_not_run(merge.conflicts):
        raise CannotRepair(f"The tests of {suite} cannot be run here, so no resolution can be proven.")
    shown = excerpts_at(mirror, merge.tree, {path: _conflict_lines(text) for path, text in marked.items()}, budget // 2)
    if sum(len(_MARKER.findall(each.text)) for each in shown) < sum(len(_MARKER.findall(t)) for t in marked.values()):
        raise CannotRepair(
            f"{listed} is more than the model may be shown. Resolve it by hand, or raise prj_agent_context_chars."
        )

    def prove(answer: Answer) -> Resolution:
        files = _edit(marked, answer, partly_shown={each.path for each in shown if not each.is_whole})
        tree = mirror.with_files(merge.tree, {path: text.encode(errors="replace") for path, text in files.items()})
        _check_suite(case.tests, tree)
        calls = list(replay_on_parents(case.tests, tree, merge.conflicts, case.probe_seconds))
        if loss := find_loss(calls):
            raise UnusableEdit(loss)
        return Resolution(tree, calls, _lost_words(change, tree, merge.conflicts))

    return repair_by_model(
        case,
        "conflict.md",
        prove,
        excerpts=shown,
        description=description_for_model(f"{case.pull.title}\n\n{case.pull.body}", budget // 20),
        sides=[_describe_side(change, tip, merge.conflicts, budget // 20) for tip in (change.head, change.base)],
        ancestor=_ancestor(change, merge.conflicts, budget // 6),
        room=budget // 10,
    )


def _describe_side(change: Change, tip: str, files: Sequence[str], room: int) -> dict[str, Any]:
    mirror, commits = change.mirror, f"{change.fork_point}..{tip}"
    log = mirror.run(
        "log", f"-{_MOST_COMMITS}", "--no-merges", "--no-show-signature", "--format=%B", commits, "--", *files
    )
    return {
        "messages": description_for_model(log.stdout.decode(errors="replace"), room),
        "diff": mirror.diff_text(change.fork_point, tip, paths=files),
    }


def _ancestor(change: Change, files: Sequence[str], room: int) -> list[Excerpt]:
    """Returns the merge base's code around the PR's edits, since every conflict lies in one of them."""
    focus = {each.old_path: [hunk.old_start for hunk in each.hunks] for each in change.files if each.path in files}
    return excerpts_at(change.mirror, change.fork_point, focus, room)


def _lost_words(change: Change, tree: str, files: Sequence[str]) -> tuple[list[str], ...]:
    """Returns the words that each side added and the resolution lacks: a hint at losses that no call reveals."""
    ancestor, merged, *sides = (
        Counter(word for path in files for word in re.findall(r"\w+", change.mirror.read_text(each, path) or ""))
        for each in (change.fork_point, tree, change.head, change.base)
    )
    return tuple(
        [word for word in side if side[word] > ancestor[word] and merged[word] <= min(ancestor[word], other[word])]
        for side, other in (sides, sides[::-1])
    )


def _conflict_lines(text: str) -> list[int]:
    numbers = [text.count("\n", 0, marker.start()) + 1 for marker in _MARKER.finditer(text)]
    return [line for first, last in zip(numbers[::2], numbers[1::2], strict=False) for line in range(first, last + 1)]


def _text(content: bytes | None) -> str:
    try:
        return (content or b"").decode()
    except UnicodeDecodeError:
        return ""


def _edit(marked: Mapping[str, str], answer: Answer, partly_shown: set[str]) -> dict[str, str]:
    files = dict(marked)
    for edit in answer["edits"]:
        path, old, new = edit["path"], edit["old"], edit["new"]
        if path not in files:
            raise UnusableEdit(f"{one_line(path, 100)} is not a conflicted file")
        if "\r\n" in files[path] and "\r" not in old + new:  # the prompt does not show carriage returns
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        if files[path].count(old) != 1 if old else path in partly_shown:
            raise UnusableEdit(f"`old` does not occur exactly once in {path}")
        files[path] = files[path].replace(old, new) if old else new
    if unfinished := [path for path, text in files.items() if _MARKER.search(text)]:
        raise UnusableEdit(f"{unfinished[0]} still holds a conflict marker")
    return files


def _failure(result: SuiteResult, name: str) -> str:
    return one_line(name, 200) + (f" ({one_line(result.messages[name], 300)})" if name in result.messages else "")


def _check_suite(tests: PullTests, tree: str) -> None:
    """Raises unless every test that passes on either side still passes, apart from those that one side removed."""
    change = tests.change
    result, base, head, origin = map(tests.suite, (tree, change.base, change.head, change.fork_point))
    if not result.passed:
        raise UnusableEdit("no test passes with it")
    # A step that already fails on the PR, such as a linter, is left for the next repair.
    excused = {*base.failed, *(name for name in head.failed if name.startswith(STEP))}
    if broken := [name for name in result.failed if name not in excused]:
        if own := [name for name in broken if name in head.failed]:
            raise CannotRepair(
                f"The PR fails {_failure(head, own[0])} by itself, so no resolution of its conflict can be proven. "
                "That must be mended first."
            )
        raise UnusableEdit(f"{_failure(result, broken[0])} fails with it")
    removed = {name for name in origin.tests if name not in base.tests or name not in head.tests}
    if lost := sorted({*base.passed, *head.passed} - removed - {*result.passed, *result.failed}):
        raise UnusableEdit(f"{one_line(lost[0], 200)} no longer runs with it")
