"""Sorts PRs and their comments, and turns reports of bugs into claims."""
