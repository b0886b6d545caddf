"""Reading complete pull requests. We paginate ourselves: gh's --paginate follows the wrong cursor and stops early."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import BadArgs, Deferred
from ..model.pulls import PullRequest, RequiredChecks
from . import queries
from .access import Access
from .client import GitHub
from .gaps import WHOLE, Gap, losses
from .page_sizes import PageSize
from .protection import read_protection
from .pull_parser import Brief, Node, nodes, parse_brief, parse_pull, parse_templates, rollup
from .replies import Outage

_FULL_PAGE, _BRIEF_PAGE, _RECENT_PAGE, _SMALLEST_PAGE = 30, 100, 30, 4
_EPOCH = "1970-01-01T00:00:00Z"


class Unreadable(Deferred):
    """GitHub will not show this PR, or a part that no step can do without."""


@dataclass
class Page:
    """The result of one request and its follow-up requests."""

    briefs: list[Brief] = field(default_factory=list)
    pulls: list[PullRequest] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)  # GitHub says that there is no such PR
    lost: dict[int, dict[str, str]] = field(default_factory=dict)  # by PR: what was not shown, and why
    # Set only for a listing.
    named: list[int] = field(default_factory=list)  # listed by number alone, and still to be read
    unnamed: int = 0  # how many PRs GitHub withheld entirely, even their numbers
    next: str | None = None  # the cursor, unless this page is the last


class PullReader:
    def __init__(self, github: GitHub, bot_user: str) -> None:
        self.github = github
        self._required: dict[str, RequiredChecks] = {}
        self._access = Access(github)
        self.may_hide_members = False
        self._templates: tuple[str, ...] = ()  # of PR descriptions
        self.bot_login = bot_user  # if not configured, taken from the first response
        self._viewer = ""  # the token's login. Its comments count as ours, or each verdict would be posted again
        self.default_branch = ""
        self.watermark = ""  # the newest updatedAt when the last listing began; anything missed is at least this new
        self.tips: dict[str, str] = {}  # the tip commit of every base branch seen

    def read(self, number: int) -> PullRequest:
        pulls = _all_or_nothing(self._by_number([number], retries=1, thorough=True))
        if not pulls:
            raise BadArgs(f"{self.github.repo} has no PR #{number}. Check the number.")
        return pulls[0]

    def read_many(self, numbers: Sequence[int]) -> list[PullRequest]:
        """Fetches the PRs, leaving out any that do not exist."""
        return [pull for page in self.pages_of(numbers) for pull in _all_or_nothing(page)]

    def pages_of(self, numbers: Sequence[int]) -> Iterator[Page]:
        remaining, size = list(numbers), self._size(whole=True)
        while batch := remaining[: size.value]:
            try:
                page = self._by_number(batch, retries=int(len(batch) <= _SMALLEST_PAGE))
            except Outage as outage:
                if len(batch) > _SMALLEST_PAGE:
                    size.failed(len(batch))
                    continue
                size.was_not_the_cause()
                yield from self._one_by_one(batch, outage)
            else:
                size.worked(len(batch))
                yield page
            del remaining[: len(batch)]

    def open_pages(self, *, whole: bool, after: str | None = None) -> Iterator[Page]:
        """Yields pages of the open PRs, oldest first."""
        return self._pages(whole=whole, after=after, since="")

    def recent_pages(self, watermark: str) -> Iterator[Page]:
        """Yields pages of open and closed PRs, most recently updated first, until a page reaches the watermark."""
        return self._pages(whole=False, after=None, since=watermark or _EPOCH)

    def required_checks(self, branch: str) -> RequiredChecks:
        if branch not in self._required:
            self._required[branch], _ = read_protection(self.github, branch)
        return self._required[branch]

    def with_required_checks(self, pull: PullRequest) -> PullRequest:
        return replace(pull, required_checks=self.required_checks(pull.base_ref))

    def forget(self) -> None:
        """Clears the caches, before a read that must be fresh."""
        self._required.clear()
        self.tips.clear()
        self._access = Access(self.github)

    def _size(self, *, whole: bool) -> PageSize:
        name, largest = ("whole", _FULL_PAGE) if whole else ("brief", _BRIEF_PAGE)
        return PageSize(self.github.folder / f"page-size-{name}.json", largest)

    def _one_by_one(self, numbers: list[int], outage: Outage) -> Iterator[Page]:
        """Retries each PR alone. If one fails while a trivial query works, reports that PR as lost, not an outage."""
        if len(numbers) > 1:
            yield from (page for number in numbers for page in self.pages_of([number]))
            return
        self.github.name_of(self.github.repo)
        yield Page(lost={numbers[0]: {WHOLE: str(outage)}})

    def _pages(self, *, whole: bool, after: str | None, since: str) -> Iterator[Page]:
        size = self._size(whole=whole)
        while True:
            asked = min(size.value, _RECENT_PAGE) if since else size.value
            try:
                page = self._listed(queries.FULL if whole else queries.BRIEF, asked, after, since)
                size.worked(asked)
            except Outage:
                if asked > _SMALLEST_PAGE:
                    size.failed(asked)
                    continue
                size.was_not_the_cause()
                page = self._listed(queries.NUMBER, asked, after, since)
            yield page
            if (after := page.next) is None:
                return

    def _listed(self, fragment: str, size: int, after: str | None, since: str) -> Page:
        data, gaps = self._query(queries.listing(fragment, open_only=not since), size=size, after=after, retries=0)
        if default := data["defaultBranchRef"]:
            self.default_branch = default["name"]
            self.tips[default["name"]] = default["target"]["oid"]
        if after is None:
            self.watermark = max((node["updatedAt"] for node in nodes(data["newest"])), default=_EPOCH)
        listed, info = data["pullRequests"]["nodes"], data["pullRequests"]["pageInfo"]
        found = [
            (node, losses(gaps, ("repository", "pullRequests", "nodes", index)))
            for index, node in enumerate(listed)
            if node
        ]
        if fragment is queries.FULL:
            page = self._full_page(found, thorough=False)
        elif fragment is queries.BRIEF:
            page = Page([self._brief(node) for node, lost in found if WHOLE not in lost])
            page.named = [node["number"] for node, lost in found if WHOLE in lost]
        else:
            page = Page(named=[node["number"] for node, _ in found])
        page.unnamed = len(listed) - len(found)
        if page.unnamed and fragment is not queries.NUMBER:  # an error in a required field blanks the whole PR
            shown, names = {node["number"] for node, _ in found}, self._listed(queries.NUMBER, size, after, since)
            page.named += [number for number in names.named if number not in shown]
            page.unnamed = names.unnamed
        is_far_enough = found and found[-1][0]["updatedAt"] <= since
        page.next = info["endCursor"] if info["hasNextPage"] and not is_far_enough else None
        return page

    def _by_number(self, numbers: list[int], *, retries: int, thorough: bool = False) -> Page:
        data, gaps = self._query(queries.by_number(numbers), retries=retries)
        found = {number: (data[f"pr{number}"], losses(gaps, ("repository", f"pr{number}"))) for number in numbers}
        page = self._full_page([(node, lost) for node, lost in found.values() if node], thorough=thorough)
        page.gone = [number for number, (node, lost) in found.items() if not (node or lost)]
        page.lost |= {
            number: {WHOLE: next(iter(lost.values()))} for number, (node, lost) in found.items() if lost and not node
        }
        return page

    def _query(self, document: str, **variables: Any) -> tuple[Node, list[Gap]]:
        data, gaps = self.github.query_partly(document, **variables)
        if data.get("viewer"):
            self._viewer = data["viewer"]["login"].lower().removesuffix("[bot]")
            self.bot_login = self.bot_login or self._viewer
        self.may_hide_members = bool(data["repository"].get("isInOrganization"))
        if "pullRequestTemplates" in data["repository"]:
            self._templates = parse_templates(data["repository"])
        return data["repository"], gaps

    def _brief(self, node: Node) -> Brief:
        brief = parse_brief(node)
        if brief.base_sha and brief.state == "OPEN":
            self.tips[brief.base_ref] = brief.base_sha
        return brief

    def _full_page(self, found: list[tuple[Node, dict[str, str]]], *, thorough: bool) -> Page:
        self._add_threads([(node, lost) for node, lost in found if WHOLE not in lost])
        page = Page()
        for node, lost in found:
            self._fetch_remaining_pages(node, lost)
            if lost:
                page.lost[node["number"]] = {WHOLE: lost[WHOLE]} if WHOLE in lost else lost
            if WHOLE not in lost:
                self._brief(node)
                pull = parse_pull(node, (self.bot_login, self._viewer), tuple(lost), self._templates)
                page.pulls.append(self._access.mark(pull, thorough=thorough, may_hide_members=self.may_hide_members))
        return page

    def _add_threads(self, found: list[tuple[Node, dict[str, str]]]) -> None:
        """Fetches the remaining threads. GitHub charges for every thread requested, so the first query asks for few."""
        with_more_threads = {
            node["number"]: (node["reviewThreads"], lost) for node, lost in found if _has_more(node["reviewThreads"])
        }
        if not with_more_threads:
            return
        rest = {
            number: (threads["totalCount"] - len(threads["nodes"]), threads["pageInfo"]["endCursor"])
            for number, (threads, _) in with_more_threads.items()
        }
        data, gaps = self._query(queries.more_threads(rest))
        for number, (threads, lost) in with_more_threads.items():
            lost |= losses(gaps, ("repository", f"pr{number}"))
            _extend(threads, (data[f"pr{number}"] or {}).get("reviewThreads"), lost)

    def _fetch_remaining_pages(self, node: Node, lost: dict[str, str]) -> None:
        for name in (*queries.CONNECTIONS, "contexts"):
            connection = (rollup(node) if name == "contexts" else node).get(name) or {}
            while WHOLE not in lost and _has_more(connection):
                after = connection["pageInfo"]["endCursor"]
                data, gaps = self._query(queries.next_page(name), number=node["number"], after=after)
                lost |= losses(gaps, ("repository", "pullRequest"))
                more = data["pullRequest"]
                _extend(connection, more and (rollup(more) if name == "contexts" else more).get(name), lost)
        for thread in nodes(node["reviewThreads"]):
            while WHOLE not in lost and _has_more(comments := thread["comments"]):
                after = comments["pageInfo"]["endCursor"]
                data, gaps = self.github.query_partly(queries.NEXT_THREAD_PAGE, id=thread["id"], after=after)
                lost |= losses(gaps, ("node",))
                _extend(comments, data["node"] and data["node"]["comments"], lost)


def _has_more(connection: Node) -> bool:
    return bool(connection and connection["pageInfo"]["hasNextPage"])


def _extend(connection: Node, page: Node | None, lost: dict[str, str]) -> None:
    if page is None:
        lost.setdefault(WHOLE, "It changed while it was being read")
    else:
        connection["nodes"] += page["nodes"]
        connection["pageInfo"] = page["pageInfo"]


def _all_or_nothing(page: Page) -> list[PullRequest]:
    for number, lost in page.lost.items():
        if WHOLE in lost:
            raise Unreadable(f"PR #{number} cannot be read ({lost[WHOLE]}). If this lasts, run `prj doctor`.")
    return page.pulls
