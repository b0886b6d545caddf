"""The GraphQL that reads pull requests."""

from __future__ import annotations

import json

PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_ACTOR = "{ __typename login }"
_WRITTEN = f"fullDatabaseId body url createdAt authorAssociation author {_ACTOR}"

DISCUSSION_COMMENT = _WRITTEN
REVIEW = f"{_WRITTEN} state submittedAt commit {{ oid }}"
INLINE_COMMENT = f"{_WRITTEN} originalCommit {{ oid }} pullRequestReview {{ state }}"
THREAD = f"""id isResolved isOutdated path line startLine originalLine originalStartLine diffSide
  comments(first: 10) {{ {PAGE_INFO} nodes {{ {INLINE_COMMENT} }} }}"""
CHECK = """__typename
  ... on CheckRun { databaseId name status conclusion startedAt detailsUrl
    checkSuite { id workflowRun { event workflow { name } } } }
  ... on StatusContext { context state createdAt targetUrl }"""
CONNECTIONS = {"comments": DISCUSSION_COMMENT, "reviews": REVIEW, "reviewThreads": THREAD, "labels": "name"}

_IDENTITY = "number state isDraft updatedAt headRefOid baseRefName mergeable baseRef { target { oid } }"

_TEMPLATES = "pullRequestTemplates { body }"

NUMBER = "fragment Pull on PullRequest { number updatedAt }"

# Everything that `pull_parser._fingerprint` needs. Checks, resolved threads and conflicts do not change updatedAt.
BRIEF = f"""fragment Pull on PullRequest {{
  {_IDENTITY}
  labels(first: 50) {{ nodes {{ name }} }}
  comments {{ totalCount }}
  reviews {{ totalCount }}
  reviewThreads(first: 30) {{ totalCount nodes {{ isResolved }} }}
  commits(last: 1) {{ nodes {{ commit {{ statusCheckRollup {{ state contexts {{ totalCount }} }} }} }} }}
}}"""

FULL = f"""fragment Pull on PullRequest {{
  {_IDENTITY}
  id title body url createdAt authorAssociation author {_ACTOR}
  headRefName headRepository {{ nameWithOwner }} isCrossRepository maintainerCanModify
  closingIssuesReferences(first: 10) {{ nodes {{ number title body url state authorAssociation author {_ACTOR} }} }}
  labels(first: 50) {{ {PAGE_INFO} nodes {{ name }} }}
  comments(first: 50) {{ totalCount {PAGE_INFO} nodes {{ {DISCUSSION_COMMENT} }} }}
  reviews(first: 50) {{ totalCount {PAGE_INFO} nodes {{ {REVIEW} }} }}
  reviewThreads(first: 5) {{ totalCount {PAGE_INFO} nodes {{ {THREAD} }} }}
  timelineItems(last: 30, itemTypes: [LABELED_EVENT, REOPENED_EVENT]) {{ nodes {{
    __typename
    ... on LabeledEvent {{ id createdAt actor {_ACTOR} label {{ name }} }}
    ... on ReopenedEvent {{ id createdAt actor {_ACTOR} }}
  }} }}
  commits(last: 1) {{ nodes {{ commit {{ statusCheckRollup {{
    state contexts(first: 100) {{ totalCount {PAGE_INFO} nodes {{ {CHECK} }} }}
  }} }} }} }}
}}"""


def in_repository(selection: str, variables: str = "", *, beside: str = "") -> str:
    repository = f"repository(owner: $owner, name: $name) {{ nameWithOwner isInOrganization {selection} }}"
    return f"query($owner: String!, $name: String!{variables}) {{ {beside} {repository} }}"


def listing(fragment: str, *, open_only: bool) -> str:
    """Builds the query for a page of PRs: open ones by creation (stable while paging), or all by last update."""
    order = (
        "states: [OPEN], orderBy: {field: CREATED_AT, direction: ASC}"
        if open_only
        else "orderBy: {field: UPDATED_AT, direction: DESC}"
    )
    selection = f"""defaultBranchRef {{ name target {{ oid }} }} {_TEMPLATES if fragment is FULL else ""}
      newest: pullRequests(first: 10, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{ nodes {{ updatedAt }} }}
      pullRequests(first: $size, after: $after, {order}) {{ {PAGE_INFO} nodes {{ ...Pull }} }}"""
    return in_repository(selection, ", $size: Int!, $after: String", beside="viewer { login }") + fragment


def by_number(numbers: list[int]) -> str:
    selection = " ".join(f"pr{number}: pullRequest(number: {number}) {{ ...Pull }}" for number in numbers)
    return in_repository(f"{selection} {_TEMPLATES}", beside="viewer { login }") + FULL


def more_threads(rest: dict[int, tuple[int, str]]) -> str:
    """`rest` maps each PR to the number of threads to fetch and the cursor to start after."""
    pulls = (
        f"pr{number}: pullRequest(number: {number}) {{"
        f" reviewThreads(first: {min(max(count, 1), 100)}, after: {json.dumps(after)}) {{ {PAGE_INFO} nodes {{ {THREAD} }} }} }}"
        for number, (count, after) in rest.items()
    )
    return in_repository(" ".join(pulls))


def next_page(connection: str) -> str:
    if connection == "contexts":
        page = f"contexts(first: 100, after: $after) {{ {PAGE_INFO} nodes {{ {CHECK} }} }}"
        page = f"commits(last: 1) {{ nodes {{ commit {{ statusCheckRollup {{ {page} }} }} }} }}"
    else:
        page = f"{connection}(first: 100, after: $after) {{ {PAGE_INFO} nodes {{ {CONNECTIONS[connection]} }} }}"
    return in_repository(f"pullRequest(number: $number) {{ {page} }}", ", $number: Int!, $after: String")


NEXT_THREAD_PAGE = f"""query($id: ID!, $after: String) {{ node(id: $id) {{ ... on PullRequestReviewThread {{
  comments(first: 100, after: $after) {{ {PAGE_INFO} nodes {{ {INLINE_COMMENT} }} }}
}} }} }}"""
