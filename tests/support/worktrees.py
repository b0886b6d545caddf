"""A worktree with only a revision's own files: no submodules, history or environment."""

from prj_core.git.submodules import Contents
from prj_core.git.worktrees import Layout, open_worktree


def checkout(workspace, mirror, revision):
    return open_worktree(workspace, mirror, Layout(revision, Contents(mirror.list_entries(revision))))
