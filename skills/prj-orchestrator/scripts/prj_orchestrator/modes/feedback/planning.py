"""The fix plan: one item for each class of problem. It cites comments by id and URL, and never quotes them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from prj_core.git.diffs import FileDiff
from prj_core.text import one_line, plural

from ..comment_verdicts import CommentVerdict
from ..pipeline_runner import PipelineRunner
from ..repairs.checks import checks_mended_above
from ..repairs.comments import CommentGroup, group_by_fix, stack_fixes
from ..repairs.commits import Commit, Fix
from .analysis import SEVERITIES, Entry
from .requests import add_request
from .similar_places import widen

_DEFINED = re.compile(r"\b(?:def|class|function|func|fn) +(\w{1,100})")


@dataclass(frozen=True)
class Item:
    id: str
    answers: tuple[str, ...]
    urls: tuple[str, ...]
    severity: str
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


def make_plan(pipeline: PipelineRunner, entries: Sequence[Entry]) -> FeedbackPlan:
    """Orders the items most severe first. An item depends on the earlier ones that change the same file."""
    to_fix = sorted((entry for entry in entries if entry.is_to_fix), key=lambda entry: SEVERITIES.index(entry.severity))
    severity = {entry.id: entry.severity for entry in entries}
    wider: dict[str, tuple[str, ...]] = {}
    groups = group_by_fix(
        pipeline, [entry.judgement for entry in to_fix if entry.judgement], widen=_widener(pipeline, wider)
    )
    stack = stack_fixes(pipeline, groups)
    asked = {entry.id: add_request(pipeline, entry, stack.commits) for entry in entries if entry.is_request}
    entries = [replace(entry, judgement=asked.get(entry.id, entry.judgement)) for entry in entries]
    groups += [CommentGroup([judged], judged.fix) for judged in asked.values() if judged.fix]
    stack.commits += checks_mended_above(pipeline, stack.commits, ())
    items: list[Item] = []
    for number, group in enumerate(groups, 1):
        sites = wider.get(group.fix.tree, ()) if group.fix else ()
        named = {f"{member.comment.path}:{member.comment.line}" for member in group.members if member.comment}
        item = _describe(
            pipeline, group, f"P-{number:03}", min(map(severity.__getitem__, group.ids), key=SEVERITIES.index)
        )
        items.append(
            replace(
                item,
                wider_sites=tuple(site for site in sites if site not in named),
                depends_on=tuple(earlier.id for earlier in items if earlier.commit and _files(earlier) & _files(item)),
                commit=next((commit.sha for commit in stack.commits if commit.answers == group.ids), ""),
                why_no_fix=stack.left.get(group.ids[0], ""),
            )
        )
    widened = {name for item in items if item.wider_sites for name in item.answers}
    marked = tuple(
        replace(entry, judgement=replace(entry.judgement, verdict=CommentVerdict.VALID_WIDER))
        if entry.judgement and entry.id in widened
        else entry
        for entry in entries
    )
    return FeedbackPlan(marked, tuple(items), tuple(stack.commits))


def _widener(pipeline: PipelineRunner, sites_by_tree: dict[str, tuple[str, ...]]) -> Callable[[Fix], Fix]:
    def wider_fix(fix: Fix) -> Fix:
        fix, sites = widen(pipeline, fix)
        sites_by_tree[fix.tree] = sites
        return fix

    return wider_fix


def _files(item: Item) -> set[str]:
    return {site.rpartition(":")[0] for site in item.sites}


def _describe(pipeline: PipelineRunner, group: CommentGroup, name: str, severity: str) -> Item:
    comments = [member.comment for member in group.members if member.comment]
    item = Item(
        name,
        group.ids,
        tuple(comment.url for comment in comments),
        severity,
        group.fix.command if group.fix else group.members[0].cites,
        group.members[0].claim is not None,
        tuple(f"{comment.path}:{comment.line or 1}" for comment in comments if comment.path),
    )
    if group.fix is None:
        return item
    everything = pipeline.mirror.diff(group.fix.made_on or pipeline.change.head, group.fix.tree, context=0)
    files = [file for file in everything if file.path not in group.fix.own_tests] or everything
    removed, added = (sum(len(getattr(file, side)) for file in files) for side in ("removed", "added"))
    change = f"{plural(removed, 'line')} out and {added} in, in {one_line(', '.join(file.path for file in files))}"
    return replace(
        item,
        sites=tuple(f"{file.path}:{max(1, hunk.old_start)}" for file in files for hunk in file.hunks),
        change=f"{change}{', with a new test' if len(everything) > len(files) else ''}",
        introduced_by=pipeline.mirror.git(
            "rev-list", "-1", pipeline.change.head, "--", *(file.old_path for file in files)
        ),
        reaches=_reaches(pipeline, files),
        test_files=group.fix.own_tests,
    )


def _reaches(pipeline: PipelineRunner, files: Sequence[FileDiff]) -> tuple[str, ...]:
    names = {name for file in files for hunk in file.hunks for name in _DEFINED.findall(hunk.heading)}
    if not names:
        return ()
    patterns = [word for name in sorted(names) for word in ("-e", name)]
    listing = pipeline.mirror.run("grep", "-lwFIz", *patterns, pipeline.change.head, allow=(0, 1)).stdout.decode(
        errors="replace"
    )
    found = {row.partition(":")[2] for row in listing.split("\0") if row}
    return tuple(sorted(found - {file.path for file in files})[:20])
