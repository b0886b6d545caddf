"""Chooses the core's repairs for a PR's failing CI and its comments. Nothing here writes to GitHub."""
