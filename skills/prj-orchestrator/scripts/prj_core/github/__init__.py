"""GitHub, through `gh api` alone."""
