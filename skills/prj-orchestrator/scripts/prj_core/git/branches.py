"""Long-lived branches, and the PRs that merge their history."""

from __future__ import annotations

from .mirror import Mirror

LASTING_BRANCHES = frozenset(
    {"main", "master", "trunk", "develop", "development", "dev", "next", "staging", "stable", "production"}
)


def joins_history(mirror: Mirror, head: str, *holders: str) -> bool:
    """Whether `head` brings in another branch's commits that none of `holders` contains, as a back-merge does.

    Such a merge is needed even when it changes no file: without it, the next merge of the two branches conflicts.
    """
    listing = mirror.git("rev-list", "--parents", head, "--not", *holders)
    parents = {commit: rest for commit, *rest in map(str.split, listing.splitlines())}
    if not parents:
        return False
    # Look for a merge whose first parent is on the base. Merging the base into a PR gives the opposite order.
    if any(each[0] not in parents and not parents.keys().isdisjoint(each[1:]) for each in parents.values() if each):
        return True
    tips = mirror.remote_branches(LASTING_BRANCHES)
    present = mirror.resolve(list(tips.values()))
    if missing := [ref for ref, tip in tips.items() if tip not in present]:
        mirror.fetch(missing)
    return any(mirror.merge_base(head, tip) in parents for tip in mirror.resolve(list(tips.values())))
