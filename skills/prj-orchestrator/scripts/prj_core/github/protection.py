"""What a branch's rulesets and classic protection ask of a PR."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from ..model.merge_status import MERGE_METHODS, Protection
from ..model.pulls import RequiredChecks
from .client import GitHub
from .replies import Refused

Json = dict[str, Any]


def read_protection(github: GitHub, branch: str) -> tuple[RequiredChecks, Protection]:
    """Returns the branch's required checks and other rules.

    If the rulesets or the classic protection cannot be read, the checks are marked incomplete: a 404 proves nothing.
    """
    repo, name = f"repos/{github.repo.slug}", quote(branch, safe="")
    rules, classic = (
        _read_rules(github, f"{repo}/rules/branches/{name}"),
        _read_classic(github, f"{repo}/branches/{name}"),
    )
    checks = RequiredChecks(_check_names(rules or [], classic or {}), rules is not None and classic is not None)
    return checks, _protection(rules or [], classic or {})


def _read_rules(github: GitHub, path: str) -> list[Json] | None:
    try:
        return list(github.get_all(path))
    except Refused as refusal:
        # A private repository on a free plan has no rulesets, and GitHub says so with a 403.
        return [] if "upgrade to github" in str(refusal).lower() else None


def _read_classic(github: GitHub, path: str) -> Json | None:
    """Returns the classic protection. Only admins can read it all, so others get just the required checks."""
    summary = github.get_optional(path)
    if summary and not summary["protected"]:
        return {}
    return github.get_optional(f"{path}/protection") or (summary or {}).get("protection")


def _check_names(rules: list[Json], classic: Json) -> tuple[str, ...]:
    names = {*(classic.get("required_status_checks") or {}).get("contexts", ())}
    for rule in _parameters(rules, "required_status_checks"):
        names |= {check["context"] for check in rule.get("required_status_checks", ())}
    return tuple(sorted(names))


def _protection(rules: list[Json], classic: Json) -> Protection:
    reviews = [*_parameters(rules, "pull_request"), classic.get("required_pull_request_reviews") or {}]
    is_linear = _is_on(classic, "required_linear_history") or bool(_parameters(rules, "required_linear_history"))
    return Protection(
        approvals=max(each.get("required_approving_review_count", 0) for each in reviews),
        resolved_threads=_is_on(classic, "required_conversation_resolution")
        or any(each.get("required_review_thread_resolution") for each in reviews),
        methods=tuple(
            method
            for method in MERGE_METHODS
            if all(method in each.get("allowed_merge_methods", MERGE_METHODS) for each in reviews)
            and not (is_linear and method == "merge")
        ),
    )


def _parameters(rules: list[Json], kind: str) -> list[Json]:
    return [rule.get("parameters") or {} for rule in rules if rule["type"] == kind]


def _is_on(classic: Json, setting: str) -> bool:
    return bool((classic.get(setting) or {}).get("enabled"))
