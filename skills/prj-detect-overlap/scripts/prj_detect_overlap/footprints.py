"""A PR's footprint: what it touches and says, reduced to what can be compared. No I/O."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from prj_core.git.branches import LASTING_BRANCHES
from prj_core.git.diffs import FileDiff
from prj_core.languages import paths
from prj_core.records import digest

from . import terms
from .terms import Terms

if TYPE_CHECKING:
    from prj_core.model.pulls import PullRequest

MOST_FILES = 300
_MOST_FUNCTIONS = 150
_MOST_SITES = 1000
_MOST_PASSAGES = 100


class Touched(NamedTuple):
    """One row of a raw diff."""

    path: str
    modes: str
    old_blob: str
    new_blob: str


class Footprint(NamedTuple):
    """A summary of a PR's diff. The defaults describe a PR that cannot be read."""

    head: str
    base: str = ""  # the base branch's tip when this was taken; empty if the PR was unreadable
    fork_point: str = ""
    commits: Sequence[str] = ()
    files: Sequence[str] = ()
    functions: Sequence[str] = ()  # `path<TAB>heading`, outside tests
    patch: str = ""  # a digest of the edits, ignoring any tests and changelog entries that come with them
    size: int = 0  # lines changed outside tests, changelogs and lock files
    brings_test: bool = False
    edited: Sequence[str] = ()  # the files that are changed only at `sites`, and not as a whole
    sites: Sequence[str] = ()  # hashes of the base's lines in and around each change

    @property
    def substance(self) -> list[str]:
        return substance(self.files)

    @property
    def is_cut_short(self) -> bool:
        """Whether the PR may change more files than are listed."""
        return len(self.files) >= MOST_FILES


class Card(NamedTuple):
    """One open PR, as the catalog has it."""

    number: int
    base_ref: str
    footprint: Footprint
    branch: str = ""  # empty unless another PR can be stacked on it
    trunk: str = ""  # the branch that it finally merges into: its base, or the base of its stack


class Fingerprint(NamedTuple):
    footprint: Footprint
    terms: Terms


def is_bookkeeping(path: str) -> bool:
    """Changelogs and lock files, which unrelated PRs all touch."""
    return paths.is_changelog(path) or paths.is_lock_file(path)


def substance(files: Iterable[str]) -> list[str]:
    """The files that say what a PR is for: not its changelog or its tests, unless it has nothing else."""
    everything = list(files)
    not_changelogs = [path for path in everything if not paths.is_changelog(path)]
    return [path for path in not_changelogs if not paths.is_test(path)] or not_changelogs or everything


def take_footprint(
    origin: Footprint, touched: Sequence[Touched], bare: Sequence[FileDiff], wide: Sequence[FileDiff]
) -> Fingerprint:
    """Builds a PR's fingerprint from its diff. `origin` names the commits.

    `wide` is the diff with context lines. `bare` has none, which keeps its hunk headings accurate. For a PR that is
    too large to read, both are empty and only its file names are used.
    """
    by_path = {diff.path: diff for diff in bare if diff.hunks}
    essential = set(substance(row.path for row in touched))
    edits = [
        (row.path, row.modes, _edit(by_path[row.path]) if row.path in by_path else row.new_blob)
        for row in touched
        if row.path in essential
    ]
    code = [diff for diff in _informative_diffs(bare) if diff.path in essential]
    functions = {f"{diff.path}\t{hunk.heading.strip()}" for diff in code for hunk in diff.hunks if hunk.heading}
    files = sorted((row.path for row in touched), key=lambda path: (path not in essential, path))[:MOST_FILES]
    edited, sites = _sites(wide)
    footprint = origin._replace(
        files=files,
        functions=sorted(functions)[:_MOST_FUNCTIONS],
        patch=digest(edits) if edits else "",
        size=sum(len(hunk.lines) for diff in code for hunk in diff.hunks) if bare else terms.MOST_LINES * len(touched),
        brings_test=any(paths.is_test(diff.path) and diff.added for diff in by_path.values()),
        edited=edited,
        sites=sites,
    )
    named_files = [path for path in files if not is_bookkeeping(path)]
    return Fingerprint(
        footprint, terms.of_diff(named_files, _informative_diffs(wide), essential) | {"passage": _passages(wide)}
    )


def own_branch(pull: PullRequest | None) -> str:
    """The head branch, if other PRs can be stacked on it. Empty for a fork, or a long-lived branch such as develop."""
    return "" if pull is None or pull.is_fork or pull.head_ref in LASTING_BRANCHES else pull.head_ref


def may_collide(first: Footprint, second: Footprint) -> bool:
    """Whether the two PRs may conflict. False if their changes lie well apart, which git merges cleanly."""
    shared = set(first.files).intersection(second.files)
    is_by_line = shared <= set(first.edited).intersection(second.edited)
    return not (is_by_line and set(first.sites).isdisjoint(second.sites))


def may_collide_unseen(first: Footprint, second: Footprint) -> bool:
    """Whether they may conflict with no listed file in common: in an unlisted file, or a file against a folder."""
    return (
        first.is_cut_short or second.is_cut_short or _blocks_a_folder(first, second) or _blocks_a_folder(second, first)
    )


def may_fix_more(footprint: Footprint) -> list[str]:
    """The files that `patch` ignores as tests, although they may be the PR's real change."""
    essential = footprint.substance
    tests = [path for path in footprint.files if paths.is_test(path) and path not in essential]
    if all(paths.is_documentation(path) or is_bookkeeping(path) for path in essential):
        return tests
    return [path for path in tests if not _is_plainly_a_test(path)]


def _is_plainly_a_test(path: str) -> bool:
    """Whether a test-like path is surely a test, unlike a library's `web/test/client.py` or `spec/openapi.yaml`."""
    *folders, name = path.lower().split("/")
    return "test" in name or "spec" in name or folders[:1] == ["test"] or {"test", "spec"}.isdisjoint(folders)


def _blocks_a_folder(first: Footprint, second: Footprint) -> bool:
    as_folders = tuple(f"{path}/" for path in first.files)
    return any(path.startswith(as_folders) for path in second.files)


def _informative_diffs(diffs: Sequence[FileDiff]) -> list[FileDiff]:
    readable = [diff for diff in diffs if diff.hunks]
    return [diff for diff in readable if not is_bookkeeping(diff.path)] or readable


def _edit(diff: FileDiff) -> list[str]:
    """The diff's lines without trailing space. Indentation is kept, since it can carry meaning."""
    return [line.rstrip() for hunk in diff.hunks for line in hunk.lines]


def _sites(wide: Sequence[FileDiff]) -> tuple[list[str], list[str]]:
    edited: list[str] = []
    sites: set[str] = set()
    for diff in wide:
        found = {terms.hashed(f"{diff.path}\n{couplet}") for couplet in _line_pairs(diff)}
        if found and diff.status == "modified" and not diff.mode_changed and len(sites) + len(found) <= _MOST_SITES:
            edited.append(diff.path)
            sites |= found
    return edited, sorted(sites)


def _passages(wide: Sequence[FileDiff]) -> list[str]:
    """Like sites, but without the file's name, so that they still match after the base has moved the file."""
    couplets = {couplet for diff in wide if not is_bookkeeping(diff.path) for couplet in _line_pairs(diff)}
    return sorted({terms.hashed(couplet) for couplet in couplets if couplet.strip()})[:_MOST_PASSAGES]


def _line_pairs(diff: FileDiff) -> Iterator[str]:
    """Yields pairs of adjacent base lines in and around each change. A single line, like `}`, would match anywhere."""
    for hunk in diff.hunks:
        yield from map("\n".join, pairwise(line[1:] for line in hunk.lines if line[0] != "+"))
