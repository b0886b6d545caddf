"""A snapshot of a pull request from GitHub. Discover stores it in prs/<n>/meta.json."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from ..files import read_json
from ..records import digest, from_json
from ..text.comments import own_sentences, sentences_of

META_FILE = "meta.json"
ORDERS_FILE = "orders.json"
FIX_BRANCH_PREFIX = "prj/auto-fix/"
_MARKER = re.compile(r"\s*<!-- prj:([\w:./-]+) -->")
_ROBOT_NAME = re.compile(
    r"(?:^|[-_])(?:bot|robot|ci|cicd|automation|jenkins|buildbot|commenter|codecov|coveralls|sonar\w{0,9}|cla-?assistant)\d{0,3}(?:$|[-_])"
)
_LABEL_CHECK = re.compile(r"(?:check|require[ds]?|enforce|ensure|verify|validate|has|pr|pull|request|[\W_])*", re.I)


def marker(key: str) -> str:
    return f"<!-- prj:{key} -->"


def marker_key(body: str) -> str | None:
    """Returns the key of the marker that starts the body, or None. A marker elsewhere may be quoted, so is ignored."""
    match = _MARKER.match(body)
    return match[1] if match else None


@dataclass(frozen=True)
class Person:
    login: str = ""  # empty for a deleted account
    is_bot: bool = False
    association: str = "NONE"
    has_access: bool = False  # GitHub reported triage permission or higher

    @property
    def name(self) -> str:
        return self.login or "ghost"

    @property
    def is_robot(self) -> bool:
        """An app, or a service that posts from an ordinary account and is named for it."""
        return self.is_bot or bool(_ROBOT_NAME.search(self.login.lower()))

    @property
    def is_member(self) -> bool:
        """Whether they are an organisation member or a collaborator. Either may have only read access."""
        return self.association in ("MEMBER", "COLLABORATOR")

    @property
    def access_signal(self) -> list[str]:
        """Input for a hash that must change when their access does. Empty for an outsider."""
        return ["has access"] if self.has_access else ["has no access"] if self.is_member else []

    def is_login(self, login: str) -> bool:
        return bool(login) and self.login.lower().removesuffix("[bot]") == login

    def is_trusted(self, maintainers: tuple[str, ...]) -> bool:
        """Whether the person has triage access, owns the repository, or is a configured maintainer."""
        return self.has_access or self.association == "OWNER" or any(map(self.is_login, maintainers))


class Source(StrEnum):
    DISCUSSION = "discussion"
    REVIEW = "review"
    INLINE = "inline"


@dataclass(frozen=True)
class Comment:
    source: Source
    database_id: int
    author: Person
    body: str
    created_at: str
    url: str = ""
    ours: bool = False  # posted by our login, with our marker
    review_state: str = ""  # of a review, or of the review that holds an inline comment
    commit: str = ""  # the head that a review or an inline comment was written on
    path: str | None = None
    line: int | None = None  # on the current head; None once outdated
    start_line: int | None = None
    original_line: int | None = None  # on `commit`
    original_start_line: int | None = None
    side: str = "RIGHT"
    thread_id: str = ""
    thread_root: int | None = None  # the comment that a reply is posted to
    resolved: bool = False
    outdated: bool = False

    @property
    def id(self) -> str:
        """The database id, prefixed with the source's initial, since each source numbers its comments separately."""
        return f"{self.source.value[0]}{self.database_id}"

    @property
    def revision(self) -> str:
        """A hash that changes when triage must look again: after an edit, an access change, or (un)resolving."""
        return digest(self.body, self.resolved, *self.author.access_signal)


class CheckState(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    PENDING = "pending"
    SKIPPED = "skipped"  # or neutral: satisfies a gate, and proves nothing


@dataclass(frozen=True)
class Check:
    name: str
    state: CheckState
    url: str = ""
    run_id: int | None = None  # None for a commit status
    was_cancelled: bool = False  # it has not passed, and shows nothing about the code
    event: str = ""  # the event that started it, for a GitHub Actions run that the token can see

    @property
    def asks_for_a_label(self) -> bool:
        """Whether the name marks it as a label check: true for "Require PR label", false for "build label-maker"."""
        rest, count = re.subn("labels?", "", self.name, flags=re.I)
        return bool(count and _LABEL_CHECK.fullmatch(rest))


@dataclass(frozen=True)
class Event:
    """A label being added, or, with no label, the PR being reopened."""

    id: str
    actor: Person
    created_at: str
    label: str | None = None


@dataclass(frozen=True)
class Issue:
    """An issue that a PR says it closes. Anyone may have written it."""

    number: int
    title: str = ""
    body: str = ""
    url: str = ""
    is_open: bool = True
    author: Person = Person()


@dataclass(frozen=True)
class RequiredChecks:
    names: tuple[str, ...] = ()
    complete: bool = False  # False when some protection could not be read: any check may then be required

    def may_include(self, name: str) -> bool:
        return name in self.names or not self.complete


@dataclass(frozen=True)
class PullRequest:
    number: int
    head_sha: str
    title: str = ""
    body: str = ""
    url: str = ""
    node_id: str = ""
    state: str = "OPEN"
    draft: bool = False
    author: Person = Person()
    ours: bool = False
    created_at: str = ""
    updated_at: str = ""
    head_ref: str = ""
    head_repo: str | None = None  # None once a fork is deleted
    is_fork: bool = False
    maintainer_can_modify: bool = False
    base_ref: str = ""
    base_sha: str = ""
    mergeable: str = "UNKNOWN"
    labels: tuple[str, ...] = ()
    linked_issues: tuple[int, ...] = ()
    comments: tuple[Comment, ...] = ()  # oldest first
    checks: tuple[Check, ...] = ()  # the newest run of each
    required_checks: RequiredChecks = RequiredChecks()  # read only when a check has failed
    events: tuple[Event, ...] = ()
    fingerprint: str = ""
    issues: tuple[Issue, ...] = ()  # the text of `linked_issues`
    orders: tuple[Comment, ...] = ()  # commands that the operator gave with `prj`: see `with_orders`
    may_hide_failure: bool = False  # some checks could not be read, and GitHub does not say that all have passed
    left_from_template: tuple[str, ...] = ()  # description sentences that also appear in a PR template

    @property
    def own_title(self) -> list[str]:
        """The title's sentences, without quoted text as in `Revert "…"`. A title is not parsed as Markdown."""
        return sentences_of(self.title)

    @property
    def own_description(self) -> list[str]:
        """The sentences that the author wrote. A bot's description quotes other people, so it has none."""
        sentences = [] if self.author.is_robot else own_sentences(self.body)
        return [sentence for sentence in sentences if sentence not in self.left_from_template]

    @property
    def failed_checks(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.state is CheckState.FAILED)

    @property
    def has_pending_checks(self) -> bool:
        return any(check.state is CheckState.PENDING for check in self.checks)

    @property
    def change_requests(self) -> tuple[Comment, ...]:
        """Each reviewer's latest review, if it requests changes. A later plain comment does not lift it."""
        return self._last_reviews("CHANGES_REQUESTED")

    def approvers(self, maintainers: tuple[str, ...]) -> list[str]:
        people = (review.author for review in self._last_reviews("APPROVED"))
        return [person.name for person in people if person.is_trusted(maintainers) and not person.is_bot]

    def _last_reviews(self, state: str) -> tuple[Comment, ...]:
        latest_reviews = {
            comment.author.login: comment
            for comment in self.comments
            if comment.source is Source.REVIEW
            and comment.review_state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
        }
        return tuple(review for review in latest_reviews.values() if review.review_state == state)

    @property
    def comments_to_triage(self) -> tuple[Comment, ...]:
        return tuple(comment for comment in self.comments if not comment.ours and comment.body.strip())

    def our_comment(self, key: str) -> Comment | None:
        return next((comment for comment in self.comments if comment.ours and marker_key(comment.body) == key), None)


def read_stored(pr_dir: Path) -> PullRequest | None:
    """Returns the snapshot that the last sweep stored, or None if it is missing or unreadable."""
    try:
        return with_orders(from_json(PullRequest, read_json(pr_dir / META_FILE)), pr_dir)
    except ValueError:
        return None


def with_orders(pull: PullRequest, pr_dir: Path) -> PullRequest:
    """Adds the commands that the operator gave with `prj`, each stored as the equivalent comment."""
    given = read_json(pr_dir / ORDERS_FILE)
    return replace(pull, orders=tuple(from_json(Comment, each) for each in given)) if given else pull
