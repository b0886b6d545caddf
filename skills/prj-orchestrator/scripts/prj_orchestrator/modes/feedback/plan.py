"""The fix plan: one item for each class of problem. It cites comments by id and URL, and never quotes them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from prj_core.claims.repairs.commits import Commit
from prj_core.git.changes import Change
from prj_core.git.diffs import FileDiff
from prj_core.text import one_line, plural

from ..comment_verdicts import CommentVerdict
from ..pipeline import Pipeline
from ..repairs.ci import repair_checks_after
from ..repairs.comments import CommentGroup, add_request, group_by_fix, stack_fixes
from .analysis import Entry, Weight

_DEFINED = re.compile(r"\b(?:def|class|function|func|fn) +(\w{1,100})")


@dataclass(frozen=True)
class Item:
    id: str
    answers: tuple[str, ...]
    urls: tuple[str, ...]
    severity: Weight
    verification: str  # a command that fails before the change and passes after
    has_test: bool
    sites: tuple[str, ...]
    wider_sites: tuple[str, ...] = ()
    introduced_by: str = ""  # a commit
    change: str = ""
    reaches: tuple[str, ...] = ()  # other files that mention a changed definition
    depends_on: tuple[str, ...] = ()
    commit: str = ""  # empty when there is no proven fix
    why_no_fix: str = ""
    test_files: tuple[str, ...] = ()  # the test files that the fix adds or extends


@dataclass(frozen=True)
class FeedbackPlan:
    entries: tuple[Entry, ...] = ()
    items: tuple[Item, ...] = ()
    commits: tuple[Commit, ...] = ()

    def item_for(self, comment_id: str) -> Item | None:
        return next((item for item in self.items if comment_id in item.answers), None)


def make_plan(pipeline: Pipeline, entries: Sequence[Entry]) -> FeedbackPlan:
    """Orders the items most severe first. An item depends on the earlier ones that change the same file."""
    if not any(entry.is_to_fix or entry.is_request for entry in entries):
        return FeedbackPlan(tuple(entries))  # without touching the code, which --fixtures may not have
    case, severity = pipeline.case, {entry.id: entry.severity for entry in entries}
    to_fix = sorted((entry for entry in entries if entry.is_to_fix), key=lambda entry: entry.severity.rank)
    groups = group_by_fix(pipeline, [entry.judgement for entry in to_fix if entry.judgement], widens=True)
    stack = stack_fixes(case, groups)
    asked = {
        entry.id: add_request(case, entry.judgement, entry.chosen_reading, stack)
        for entry in entries
        if entry.is_request and entry.judgement
    }
    entries = [replace(entry, judgement=asked.get(entry.id, entry.judgement)) for entry in entries]
    groups += [CommentGroup([judged], judged.fix) for judged in asked.values() if judged.fix]
    stack.commits += repair_checks_after(pipeline, stack.commits, ())
    items: list[Item] = []
    for number, group in enumerate(groups, 1):
        gravest = min((severity[name] for name in group.ids), key=lambda weight: weight.rank)
        item = _describe(case.change, group, f"P-{number:03}", gravest)
        earlier = tuple(each.id for each in items if each.commit and _files(each) & _files(item))
        commit = next((commit.sha for commit in stack.commits if commit.answers == group.ids), "")
        items.append(replace(item, depends_on=earlier, commit=commit, why_no_fix=stack.left.get(group.ids[0], "")))
    widened = {name for item in items if item.wider_sites for name in item.answers}
    marked = tuple(
        replace(entry, judgement=replace(entry.judgement, verdict=CommentVerdict.VALID_WIDER))
        if entry.judgement and entry.id in widened
        else entry
        for entry in entries
    )
    return FeedbackPlan(marked, tuple(items), tuple(stack.commits))


def _files(item: Item) -> set[str]:
    return {site.rpartition(":")[0] for site in item.sites}


def _describe(change: Change, group: CommentGroup, name: str, severity: Weight) -> Item:
    comments = [member.comment for member in group.members if member.comment]
    named = {f"{comment.path}:{comment.line}" for comment in comments}
    item = Item(
        name,
        group.ids,
        tuple(comment.url for comment in comments),
        severity,
        group.fix.command if group.fix else group.members[0].cites,
        group.members[0].claim is not None,
        tuple(f"{comment.path}:{comment.line or 1}" for comment in comments if comment.path),
        tuple(site for site in group.wider_sites if site not in named),
    )
    if group.fix is None:
        return item
    everything = change.mirror.diff(group.fix.made_on or change.head, group.fix.tree, context=0)
    files = [file for file in everything if file.path not in group.fix.own_tests] or everything
    removed, added = (sum(len(getattr(file, side)) for file in files) for side in ("removed", "added"))
    size = f"{plural(removed, 'line')} out and {added} in, in {one_line(', '.join(file.path for file in files))}"
    return replace(
        item,
        sites=tuple(f"{file.path}:{max(1, hunk.old_start)}" for file in files for hunk in file.hunks),
        change=f"{size}{', with a new test' if len(everything) > len(files) else ''}",
        introduced_by=change.mirror.git("rev-list", "-1", change.head, "--", *(file.old_path for file in files)),
        reaches=_reaches(change, files),
        test_files=group.fix.own_tests,
    )


def _reaches(change: Change, files: Sequence[FileDiff]) -> tuple[str, ...]:
    names = {name for file in files for hunk in file.hunks for name in _DEFINED.findall(hunk.heading)}
    if not names:
        return ()
    patterns = [word for name in sorted(names) for word in ("-e", name)]
    listing = change.mirror.run("grep", "-lwFIz", *patterns, change.head, allow=(0, 1)).stdout
    found = {row.partition(":")[2] for row in listing.decode(errors="replace").split("\0") if row}
    return tuple(sorted(found - {file.path for file in files})[:20])
