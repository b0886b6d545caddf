"""Repairs of a PR's branch, each a proven commit in the mirror. Nothing here reads or writes GitHub."""
