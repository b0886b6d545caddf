"""A PR's commits and diff, from the mirror. The API's diffs and file lists stop short on large PRs; git's do not."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..errors import Outdated, PrjError
from ..languages.paths import is_changelog
from ..queue.entries import PrEntry
from ..queue.state import State
from .diffs import FileDiff
from .mirror import Merge, Mirror, MissingRef


@dataclass(frozen=True)
class Change:
    """What a PR does to its base. Each part is computed when first asked for."""

    mirror: Mirror
    base: str  # the base branch's tip
    head: str

    @cached_property
    def fork_point(self) -> str:
        if (commit := self.mirror.merge_base(self.base, self.head)) is None:
            raise PrjError("The PR shares no history with its base. Ask its author to rebase it.")
        return commit

    @cached_property
    def files(self) -> list[FileDiff]:
        return self.mirror.diff(self.fork_point, self.head)

    @cached_property
    def merge(self) -> Merge:
        return self.mirror.merge(self.base, self.head)

    @property
    def is_testable(self) -> bool:
        return all(map(is_changelog, self.merge.conflicts))

    @cached_property
    def merged(self) -> str:
        """The tree to test. A conflicted changelog is taken from the PR, since conflict markers could fail a test."""
        taken = {path: self.mirror.read_file(self.head, path) for path in self.merge.conflicts if is_changelog(path)}
        return self.mirror.with_files(self.merge.tree, taken) if taken else self.merge.tree


def pull_ref(number: int) -> str:
    return f"refs/pull/{number}/head"


def load_change(mirror: Mirror, state: State, entry: PrEntry) -> Change:
    """Returns the PR's change against the base tip that the last sweep saw.

    If a commit is missing from the mirror, fetches what every open PR needs at once.
    """
    head_ref, branch = pull_ref(entry.pr_number), f"refs/heads/{entry.seen.base_ref}"
    swept_tip = state.notes.base_tips.get(entry.seen.base_ref, "")
    wanted = {head_ref: entry.head_sha, branch: swept_tip}
    if missing := _missing_refs(mirror, wanted):
        try:
            fetch_missing(mirror, state, also=tuple(missing))
        except MissingRef:  # the missing ref may belong to another PR
            mirror.fetch(missing)
        missing = _missing_refs(mirror, wanted)
    if head_ref in missing:
        raise Outdated(f"PR #{entry.pr_number} has been pushed to since the last sweep.")
    return Change(mirror, mirror.resolve([branch])[branch] if missing else swept_tip, entry.head_sha)


def fetch_change(mirror: Mirror, number: int, head: str, base_ref: str, base: str) -> Change:
    """Returns the change at exactly this head and base, fetching if needed. Raises Outdated if either is gone."""
    wanted = {pull_ref(number): head, f"refs/heads/{base_ref}": base}
    if _missing_refs(mirror, wanted):
        mirror.fetch(wanted)
        if _missing_refs(mirror, wanted):
            raise Outdated(f"PR #{number} was pushed to while it was being read. Run the command again.")
    return Change(mirror, base, head)


def fetch_missing(mirror: Mirror, state: State, also: tuple[str, ...] = ()) -> None:
    """Fetches the head and base of every open PR that the mirror lacks."""
    tips = state.notes.base_tips
    wanted: dict[str, str] = {}
    for entry in state.open_entries():
        # Skip PRs that have failed or wait on a question: one unfetchable ref fails the whole fetch.
        if entry.head_sha and not entry.retry.failures and entry.question.advice is None:
            wanted[pull_ref(entry.pr_number)] = entry.head_sha
        if entry.seen.base_ref in tips:
            wanted[f"refs/heads/{entry.seen.base_ref}"] = tips[entry.seen.base_ref]
    if refs := {*_missing_refs(mirror, wanted), *also}:
        mirror.fetch(sorted(refs))


def fetch_heads(mirror: Mirror, heads: dict[int, str]) -> None:
    if refs := _missing_refs(mirror, {pull_ref(number): head for number, head in heads.items()}):
        mirror.fetch(refs)


def _missing_refs(mirror: Mirror, wanted: dict[str, str]) -> list[str]:
    """Returns the refs to fetch. A commit may be present without its trees, after an interrupted fetch."""
    found = mirror.resolve([*wanted, *filter(None, wanted.values())])
    doubtful = {ref: commit for ref, commit in wanted.items() if found.get(ref) != commit}
    present = [commit for commit in doubtful.values() if commit in found]
    whole = present if present and mirror.is_whole(present) else []
    return [ref for ref, commit in doubtful.items() if commit not in whole]
