"""The tape: one fresh reading of everything on GitHub that decides whether a PR can be merged."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from prj_core import clock
from prj_core.context import Context
from prj_core.github.queries import in_repository
from prj_core.github.replies import Refused
from prj_core.pulls import PullRequest, RequiredChecks

METHODS = {"merge": "mergeCommitAllowed", "squash": "squashMergeAllowed", "rebase": "rebaseMergeAllowed"}
_MERGE_STATE = in_repository(
    f"""{" ".join(METHODS.values())} defaultBranchRef {{ name }}
    pullRequest(number: $number) {{
      state headRefOid mergeStateStatus reviewDecision isInMergeQueue isMergeQueueEnabled mergeCommit {{ oid }}
    }}""",
    ", $number: Int!",
)
_READINGS = 3


@dataclass(frozen=True)
class Protection:
    """From rulesets and, where the token may read it, classic protection. The merge state covers what it may not."""

    approvals: int = 0
    resolved_threads: bool = False
    methods: tuple[str, ...] = tuple(METHODS)


@dataclass(frozen=True)
class Tape:
    pull: PullRequest
    read_at: str = ""
    merge_state: str = "UNKNOWN"
    review_decision: str = ""
    is_queued: bool = False
    has_queue: bool = False
    merge_commit: str = ""
    default_branch: str = ""
    protection: Protection = Protection()
    gaps: tuple[str, ...] = ()  # what could not be read

    def snapshot(self) -> dict[str, Any]:
        """For reports. It holds nobody's words."""
        pull = self.pull
        threads = {comment.thread_id: comment for comment in reversed(pull.comments) if comment.thread_id}
        return {
            "read_at": self.read_at,
            "complete": not self.gaps,
            "state": pull.state,
            "head_sha": pull.head_sha,
            "mergeable": pull.mergeable,
            "merge_state": self.merge_state,
            "review_decision": self.review_decision or None,
            "queued": self.is_queued,
            "checks": [{"name": check.name, "state": check.state} for check in pull.checks],
            "required_checks": pull.required_checks.names,
            "protection": self.protection,
            "threads": [
                {"id": first.id, "path": first.path, "resolved": first.resolved, "outdated": first.outdated}
                for first in reversed(threads.values())
            ],
        }


def read_tape(ctx: Context, number: int) -> Tape:
    """It takes several requests, so it is read again when the PR moves between them."""
    for _ in range(_READINGS):
        ctx.reader.forget()
        tape = Tape(ctx.reader.read(number), clock.stamp())
        try:
            repository = ctx.github.query(_MERGE_STATE, number=number)["repository"]
        except Refused:
            return replace(tape, gaps=("the merge state",))
        node = repository["pullRequest"]
        if (node["state"], node["headRefOid"]) == (tape.pull.state, tape.pull.head_sha):
            tape = replace(
                tape,
                merge_state=node["mergeStateStatus"],
                review_decision=node["reviewDecision"] or "",
                is_queued=node["isInMergeQueue"],
                has_queue=node["isMergeQueueEnabled"],
                merge_commit=(node["mergeCommit"] or {}).get("oid", ""),
                default_branch=(repository["defaultBranchRef"] or {}).get("name", ""),
            )
            methods = [method for method, field in METHODS.items() if repository[field]]
            return _with_protection(ctx, tape, methods) if tape.pull.state == "OPEN" else tape
    return replace(tape, gaps=("a steady head, since the PR kept changing",))


def _with_protection(ctx: Context, tape: Tape, methods: list[str]) -> Tape:
    rules, classic = _read_protection(ctx, quote(tape.pull.base_ref, safe=""))
    gaps = (f"the protection of {tape.pull.base_ref}",) if rules is None or classic is None else ()
    rules, classic = rules or [], classic or {}
    names = {*(classic.get("required_status_checks") or {}).get("contexts", ())}
    for rule in rules:
        names |= {check["context"] for check in (rule.get("parameters") or {}).get("required_status_checks", ())}
    pull = replace(tape.pull, required_checks=RequiredChecks(tuple(sorted(names)), not gaps))
    reviews = [rule.get("parameters") or {} for rule in rules if rule["type"] == "pull_request"]
    reviews.append(classic.get("required_pull_request_reviews") or {})
    is_linear = _is_on(classic, "required_linear_history") or any(
        rule["type"] == "required_linear_history" for rule in rules
    )
    protection = Protection(
        approvals=max(each.get("required_approving_review_count", 0) for each in reviews),
        resolved_threads=_is_on(classic, "required_conversation_resolution")
        or any(each.get("required_review_thread_resolution") for each in reviews),
        methods=tuple(
            method
            for method in methods
            if all(method in each.get("allowed_merge_methods", METHODS) for each in reviews)
            and not (is_linear and method == "merge")
        ),
    )
    return replace(tape, pull=pull, protection=protection, gaps=gaps)


def _read_protection(ctx: Context, branch: str) -> tuple[list[dict[str, Any]] | None, dict[str, Any] | None]:
    """The rules and the classic protection, or None for either: a 404 never means unprotected."""
    repo = f"repos/{ctx.config.repo.slug}"
    rules: list[dict[str, Any]] | None
    try:
        rules = list(ctx.github.get_all(f"{repo}/rules/branches/{branch}"))
    except Refused as refusal:
        # A private repository on a free plan has no rulesets, and GitHub says so with a 403.
        rules = [] if "upgrade to github" in str(refusal).lower() else None
    summary = ctx.github.get_optional(f"{repo}/branches/{branch}")
    if summary and not summary["protected"]:
        return rules, {}
    return rules, ctx.github.get_optional(f"{repo}/branches/{branch}/protection") or (summary or {}).get("protection")


def _is_on(classic: dict[str, Any], setting: str) -> bool:
    return bool((classic.get(setting) or {}).get("enabled"))
