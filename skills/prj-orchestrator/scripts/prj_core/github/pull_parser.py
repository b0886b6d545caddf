"""Converts GraphQL nodes to `PullRequest`, so that no other code handles raw GitHub data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..model.pulls import (
    FIX_BRANCH_PREFIX,
    Check,
    CheckState,
    Comment,
    Event,
    Issue,
    Person,
    PullRequest,
    Source,
    marker_key,
)
from ..records import digest
from ..text.comments import own_sentences
from .gaps import CHECKS

Node = dict[str, Any]

_PARSER_VERSION = 2  # increment to refetch every PR, when stored PRs lack something that the rules need

_CHECK_STATES = {
    "SUCCESS": CheckState.PASSED,
    "NEUTRAL": CheckState.SKIPPED,
    "SKIPPED": CheckState.SKIPPED,
    "PENDING": CheckState.PENDING,
    "EXPECTED": CheckState.PENDING,
    "ACTION_REQUIRED": CheckState.PENDING,  # a first-time contributor's workflow, waiting for approval
    None: CheckState.PENDING,
}


class Brief(NamedTuple):
    """Enough of a PR to tell whether it must be fetched in full."""

    number: int
    state: str
    updated_at: str
    fingerprint: str
    base_ref: str
    base_sha: str
    merges: bool  # true only for MERGEABLE, not for UNKNOWN
    labels: tuple[str, ...] = ()


def nodes(connection: Node | None) -> list[Node]:
    return [node for node in (connection or {}).get("nodes") or () if node]


def rollup(node: Node) -> Node:
    commits = nodes(node["commits"])
    return (commits and commits[0]["commit"]["statusCheckRollup"]) or {}


def parse_brief(node: Node) -> Brief:
    base_sha = ((node["baseRef"] or {}).get("target") or {}).get("oid", "")
    merges, labels = node["mergeable"] == "MERGEABLE", tuple(label["name"] for label in nodes(node["labels"]))
    return Brief(
        node["number"],
        node["state"],
        node["updatedAt"],
        _fingerprint(node),
        node["baseRefName"],
        base_sha,
        merges,
        labels,
    )


def parse_templates(repository: Node) -> tuple[str, ...]:
    return tuple(each["body"] for each in repository["pullRequestTemplates"] or () if each and each["body"])


def parse_pull(
    node: Node, our_logins: tuple[str, ...], unread: tuple[str, ...] = (), templates: tuple[str, ...] = ()
) -> PullRequest:
    brief, author = parse_brief(node), _person(node)
    is_marked = node["headRefName"].startswith(FIX_BRANCH_PREFIX) or marker_key(node["body"] or "") is not None
    issues = _issues(node)
    return PullRequest(
        number=brief.number,
        head_sha=node["headRefOid"],
        title=node["title"],
        body=node["body"] or "",
        url=node["url"],
        node_id=node["id"],
        state=brief.state,
        draft=node["isDraft"],
        author=author,
        ours=any(map(author.is_login, our_logins)) and is_marked,
        created_at=node["createdAt"],
        updated_at=brief.updated_at,
        head_ref=node["headRefName"],
        head_repo=(node["headRepository"] or {}).get("nameWithOwner"),
        is_fork=node["isCrossRepository"],
        maintainer_can_modify=bool(node["maintainerCanModify"]),
        base_ref=brief.base_ref,
        base_sha=brief.base_sha,
        mergeable=node["mergeable"],
        labels=brief.labels,
        linked_issues=tuple(issue.number for issue in issues),
        issues=issues,
        comments=tuple(
            sorted(_comments(node, our_logins), key=lambda comment: (comment.created_at, comment.database_id))
        ),
        checks=_newest_checks(nodes(rollup(node).get("contexts"))),
        events=tuple(
            Event(event["id"], _person(event, "actor"), event["createdAt"], (event.get("label") or {}).get("name"))
            for event in nodes(node["timelineItems"])
            if "id" in event
        ),
        fingerprint=brief.fingerprint,
        may_hide_failure=CHECKS in unread and rollup(node).get("state") != "SUCCESS",
        left_from_template=_sentences_from_templates(templates, node["body"] or ""),
    )


def _sentences_from_templates(templates: tuple[str, ...], body: str) -> tuple[str, ...]:
    given = {sentence for template in templates for sentence in own_sentences(template)}
    return tuple(sentence for sentence in own_sentences(body) if sentence in given) if given else ()


def _issues(pull: Node) -> tuple[Issue, ...]:
    """The issues that the PR closes, except those in other repositories."""
    issue_url_prefix = pull["url"].rpartition("/pull/")[0] + "/issues/"
    return tuple(
        Issue(node["number"], node["title"], node["body"] or "", node["url"], node["state"] == "OPEN", _person(node))
        for node in nodes(pull["closingIssuesReferences"])
        if node["url"].startswith(issue_url_prefix)
    )


def _fingerprint(node: Node) -> str:
    checks = rollup(node)
    return digest(
        _PARSER_VERSION,
        [node[key] for key in ("state", "isDraft", "updatedAt", "headRefOid", "baseRefName")],
        node["mergeable"] == "CONFLICTING",
        [label["name"] for label in nodes(node["labels"])[:50]],
        [node[key]["totalCount"] for key in ("comments", "reviews", "reviewThreads")],
        [thread["isResolved"] for thread in nodes(node["reviewThreads"])[:30]],
        checks and [checks["state"], (checks["contexts"] or {}).get("totalCount")],
    )


def _person(node: Node, role: str = "author") -> Person:
    """Parses an author or actor. Bots are detected by type: GraphQL drops `[bot]`, and Copilot never had it."""
    actor = node[role] or {}
    return Person(actor.get("login", ""), actor.get("__typename") == "Bot", node.get("authorAssociation", "NONE"))


def _comments(pull: Node, our_logins: tuple[str, ...]) -> Iterator[Comment]:
    def comment(source: Source, node: Node, **more: Any) -> Comment:
        author, body = _person(node), node["body"] or ""
        ours = any(map(author.is_login, our_logins)) and marker_key(body) is not None
        return Comment(
            source,
            int(node["fullDatabaseId"]),
            author,
            body,
            node.get("submittedAt") or node["createdAt"],
            node["url"],
            ours,
            **more,
        )

    for node in nodes(pull["comments"]):
        yield comment(Source.DISCUSSION, node)
    for node in nodes(pull["reviews"]):
        if node["state"] != "PENDING":  # a draft, which only its author sees
            yield comment(Source.REVIEW, node, review_state=node["state"], commit=(node["commit"] or {}).get("oid", ""))
    for thread in nodes(pull["reviewThreads"]):
        replies = nodes(thread["comments"])
        for node in replies:
            if (review_state := (node["pullRequestReview"] or {}).get("state", "")) != "PENDING":
                yield comment(
                    Source.INLINE,
                    node,
                    review_state=review_state,
                    commit=(replies[0]["originalCommit"] or {}).get("oid", ""),
                    path=thread["path"],
                    line=thread["line"],
                    start_line=thread["startLine"],
                    original_line=thread["originalLine"],
                    original_start_line=thread["originalStartLine"],
                    side=thread["diffSide"],
                    thread_id=thread["id"],
                    thread_root=int(replies[0]["fullDatabaseId"]),
                    resolved=thread["isResolved"],
                    outdated=thread["isOutdated"],
                )


def _newest_checks(contexts: list[Node]) -> tuple[Check, ...]:
    """Keeps each check's latest run, since reruns are listed too. Two workflows or events may share a job name."""
    newest: dict[tuple[str, str, str], Check] = {}
    for node in sorted(
        contexts, key=lambda node: (node.get("startedAt") or node.get("createdAt") or "9", node.get("databaseId") or 0)
    ):
        if node["__typename"] == "CheckRun":
            suite = node["checkSuite"] or {}
            run = suite.get("workflowRun") or {}
            workflow, event = (run.get("workflow") or {}).get("name", ""), run.get("event", "")
            state = _CHECK_STATES.get(node["conclusion"] if node["status"] == "COMPLETED" else None, CheckState.FAILED)
            # If the token cannot see the event, the suite id separates runs with the same name.
            newest[f"run {workflow}", node["name"], event or suite.get("id", "")] = Check(
                node["name"],
                state,
                node["detailsUrl"] or "",
                node["databaseId"],
                state is CheckState.FAILED and node["conclusion"] in ("CANCELLED", "STALE"),
                event,
            )
        else:
            state = _CHECK_STATES.get(node["state"], CheckState.FAILED)
            newest["status", node["context"], ""] = Check(node["context"], state, node["targetUrl"] or "")
    # Drop a cancelled run if another of the same name ran: a concurrency group cancels one in favour of the other.
    ran = {
        key[:2] for key, check in newest.items() if not check.was_cancelled and check.state is not CheckState.SKIPPED
    }
    kept = (check for key, check in newest.items() if not (check.was_cancelled and key[:2] in ran))
    return tuple(sorted(kept, key=lambda check: check.name))
