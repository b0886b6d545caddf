"""Finds the model's commits that a merge would bring in. A squash or rebase changes SHAs, so lines count too."""

from __future__ import annotations

from collections.abc import Iterator

from prj_core.claims.fix_history import read_offers
from prj_core.claims.repairs.commits import Commit, patch_of
from prj_core.git.diffs import parse_diff

from ..branch import load_pushes
from ..pipeline import Pipeline


def commits_by_model(pipeline: Pipeline) -> dict[Commit, str]:
    """Maps each model-written commit in the PR to its patch. A commit missing from the mirror is listed, to be safe."""
    mirror, found = pipeline.mirror, {}
    for commit in {commit.sha: commit for commit in _ever_sent(pipeline) if commit.by_model}.values():
        change = pipeline.change  # also fetches the PR's commits
        if not mirror.is_whole([commit.sha]):
            found[commit] = f"{commit.sha[:7]} is no longer in the mirror. Read it on GitHub.\n"
        elif not mirror.is_ancestor(commit.sha, change.base):
            patch = patch_of(pipeline.mirror, [commit])
            if mirror.is_ancestor(commit.sha, change.head) or _is_still_applied(pipeline, patch):
                found[commit] = patch
    return found


def _ever_sent(pipeline: Pipeline) -> Iterator[Commit]:
    """Every commit that a mode or heartbeat ever pushed to the branch, or offered in a fix PR."""
    session = pipeline.session
    for offer in read_offers(session.pr_dir):
        subject, evidence = f"Fix claim {offer.claim_id}", f"A heartbeat proved it on {offer.head_sha[:7]}."
        yield Commit(offer.commit, subject, "", evidence, (offer.claim_id,), by_model=offer.by_model)
    pushes = load_pushes(session)
    yield from (*pushes.offered, *pushes.commits)


def _is_still_applied(pipeline: Pipeline, patch: str) -> bool:
    """Whether the patch still shows in the PR: an added line remains or, if it only removes, a line is still gone.

    A false positive only costs one more confirmation.
    """
    # The file may have moved.
    added_by_pull = {line.strip() for file in pipeline.change.files for _, line in file.added}
    for file in parse_diff(patch):
        added, removed = ({line.strip() for _, line in lines} - {""} for lines in (file.added, file.removed))
        content = pipeline.mirror.read_file(pipeline.change.head, file.path) or b""
        now = {line.strip() for line in content.decode(errors="surrogateescape").split("\n")}
        written = added - removed
        if written & (now | added_by_pull) or (not written and (removed - now or added & now)):
            return True
    return False
