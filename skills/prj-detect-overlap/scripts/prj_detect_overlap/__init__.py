"""Finds duplicates, stacks and conflicts among the open PRs."""
