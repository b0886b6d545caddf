"""The mirror, and the diffs and worktrees that come from it."""
