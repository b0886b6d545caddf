"""The checks on a commit other than a PR's head, such as its base."""

from __future__ import annotations

from .client import GitHub

_RED = ("failure", "timed_out", "error")


def red_checks(github: GitHub, commit: str) -> frozenset[str]:
    """Returns the names of the failed checks, leaving out any that the token may not read."""
    commit_path = f"repos/{github.repo.slug}/commits/{commit}"
    runs = (github.get_optional(f"{commit_path}/check-runs?per_page=100") or {}).get("check_runs") or ()
    statuses = (github.get_optional(f"{commit_path}/status?per_page=100") or {}).get("statuses") or ()
    named = [(run["name"], run["conclusion"]) for run in runs] + [(each["context"], each["state"]) for each in statuses]
    return frozenset(name for name, result in named if result in _RED)
