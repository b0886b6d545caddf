"""Branch protection's effect on a PR, merging, the merge queue, and the related GraphQL mutations."""

from prj_orchestrator.demo.standin.graph import Graph
from prj_orchestrator.demo.standin.graphql import GraphError
from prj_orchestrator.demo.standin.model import HttpError, Json
from prj_orchestrator.demo.standin.routing import Request

from .model import Pull
from .routes import route
from .world import World

_SATISFIES = ("SUCCESS", "NEUTRAL", "SKIPPED")


def _rules(world: World, pull: Pull, kind: str) -> list[Json]:
    return [rule.get("parameters", {}) for rule in world.rules.get(pull.base_ref, []) if rule["type"] == kind]


def _classic(world: World, pull: Pull, section: str) -> Json:
    return world.protection.get(pull.base_ref, {}).get(section) or {}


def review_decision(world: World, pull: Pull) -> str | None:
    """As on GitHub, returns None unless protection requires reviews."""
    settings = [*_rules(world, pull, "pull_request"), _classic(world, pull, "required_pull_request_reviews")]
    wanted = max(each.get("required_approving_review_count", 0) for each in settings)
    last_words = list({review.author: review.state for review in pull.reviews if review.state != "COMMENTED"}.values())
    if not wanted:
        return None
    if "CHANGES_REQUESTED" in last_words:
        return "CHANGES_REQUESTED"
    return "APPROVED" if last_words.count("APPROVED") >= wanted else "REVIEW_REQUIRED"


def merge_state(world: World, pull: Pull) -> str:
    if pull.merge_state:
        return pull.merge_state
    if (mergeable := pull.mergeable or Graph(world).mergeable(pull)) != "MERGEABLE":
        return "DIRTY" if mergeable == "CONFLICTING" else "UNKNOWN"
    rules, classic = _rules(world, pull, "required_status_checks"), _classic(world, pull, "required_status_checks")
    is_strict = classic.get("strict") or any(rule.get("strict_required_status_checks_policy") for rule in rules)
    if is_strict and not pull.repo.is_ancestor(pull.repo.tip(pull.base_ref) or "", pull.head_sha):
        return "BEHIND"
    required = [check["context"] for rule in rules for check in rule["required_status_checks"]]
    runs = sorted(pull.checks.get(pull.head_sha, []), key=lambda check: (check.started_at, check.id))
    newest = {check.name: check.conclusion for check in runs}
    wants_threads_resolved = _classic(world, pull, "required_conversation_resolution").get("enabled") or any(
        rule.get("required_review_thread_resolution") for rule in _rules(world, pull, "pull_request")
    )
    if (
        any(newest.get(name) not in _SATISFIES for name in (*required, *classic.get("contexts", ())))
        or review_decision(world, pull) not in (None, "APPROVED")
        or (wants_threads_resolved and not all(thread.resolved for thread in pull.threads))
    ):
        return "BLOCKED"
    if pull.draft:
        return "DRAFT"
    return "CLEAN" if all(conclusion in _SATISFIES for conclusion in newest.values()) else "UNSTABLE"


def has_queue(world: World, pull: Pull) -> bool:
    return bool(_rules(world, pull, "merge_queue"))


def _admit(world: World, pull: Pull, expected_head: str) -> None:
    """Raises unless the PR can be merged. Unlike GitHub, it always requires the expected head."""
    if pull.stack:
        raise HttpError(403, "A stacked PR must be merged through the asynchronous merge endpoint.")
    if expected_head != pull.head_sha:
        raise HttpError(409, "Head branch was modified. Review and try the merge again.")
    if pull.state != "OPEN" or merge_state(world, pull) not in ("CLEAN", "UNSTABLE", "HAS_HOOKS"):
        raise HttpError(405, "Pull Request is not mergeable")


@route("PUT", "repos/{repo}/pulls/{number}/merge")
def _merge(request: Request) -> Json:
    world, pull, method = request.world, request.pull, request.body.get("merge_method", "merge")
    _admit(world, pull, request.body["sha"])
    if method not in world.merge_methods:
        raise HttpError(405, f"The {method} method is not allowed on this repository.")
    if has_queue(world, pull):
        pull.queued = True
        return {"merged": True, "sha": pull.head_sha}  # although the PR is only queued, and stays open
    return {"merged": True, "sha": world.merge(pull, method)}


def _pull_of(world: World, given: Json) -> Pull:
    return next(pull for pull in world.pulls.values() if pull.node_id == given["pullRequestId"])


def _enqueue(world: World, given: Json) -> Json:
    pull = _pull_of(world, given)
    try:
        _admit(world, pull, given["expectedHeadOid"])
    except HttpError as error:
        raise GraphError("UNPROCESSABLE", str(error)) from None
    pull.queued = True
    return {"clientMutationId": None}


def _mark_ready(world: World, given: Json) -> Json:
    pull = _pull_of(world, given)
    pull.draft = False
    world.touch(pull)
    return {"clientMutationId": None}


def _resolve_thread(world: World, given: Json) -> Json:
    threads = (thread for pull in world.pulls.values() for thread in pull.threads)
    next(thread for thread in threads if thread.id == given["threadId"]).resolved = True
    return {"clientMutationId": None}


MUTATIONS = {
    "enqueuePullRequest": _enqueue,
    "markPullRequestReadyForReview": _mark_ready,
    "resolveReviewThread": _resolve_thread,
}
