"""What this token can and cannot do, each with its remedy. The queries are those that a sweep and a mode send."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from prj_core.github import gaps, tokens
from prj_core.github.lookups import Repository, read_access
from prj_core.github.merge_status import read_merge_status
from prj_core.github.reader import Page, PullReader
from prj_core.github.tokens import Token, TokenKind
from prj_core.text import plural, some_of

from .levels import FAIL, NOTE, OK, WARN, Diagnosis

_CLASSIC = "Use a classic token with the repo scope, of an account with write access"


class Abilities:
    def __init__(
        self, reader: PullReader, repository: Callable[[], Repository], *, publishes: bool, dry_run: bool
    ) -> None:
        self._reader, self._github = reader, reader.github
        self._repository = repository
        self._publishes = publishes
        self._may_try_writes = publishes and not dry_run
        self._writes: dict[str, bool | None] = {}

    def queries(self) -> Diagnosis:
        page = self._page
        next(self._reader.open_pages(whole=False))
        next(self._reader.recent_pages(self._reader.watermark))
        lost = {(what, why) for losses in page.lost.values() for what, why in losses.items()}
        troubles = [f"{'a whole PR' if what == gaps.WHOLE else what} ({why})" for what, why in sorted(lost)]
        troubles += [f"{plural(count, 'PR')} in a listing"] if (count := page.unnamed + len(page.named)) else []
        troubles += read_merge_status(self._reader, page.pulls[0].number).gaps if page.pulls else ()
        if troubles:
            return WARN, (
                f"GitHub withheld {some_of(troubles, 5)}. See the lines below. If it speaks of SAML or an IP allow list, "
                "authorize the token for that organization, or have this machine's address allowed."
            )
        return OK, f"{plural(len(page.pulls), 'open PR')} read whole" if page.pulls else "answered; no PR is open"

    def token(self) -> Diagnosis:
        scopes = f", with the scopes {', '.join(self._token.scopes)}" if self._token.scopes else ""
        return OK, f"{self._token.kind}{scopes}"

    def checks(self) -> Diagnosis:
        lacking = [name for name in ("checks", "statuses", "actions") if not self._may_read(name)]
        if not lacking:
            return OK, "can read checks, commit statuses and workflow runs"
        if "checks" in lacking and self._token.kind is TokenKind.FINE_GRAINED:
            remedy = "A fine-grained token cannot be given Checks: use an app's token, or a classic one."
        else:
            remedy = self._grant(lacking, "read")
        cost = (
            "a job's log is not shown" if lacking == ["actions"] else "a PR whose checks have not all passed must wait"
        )
        return WARN, f"It cannot read {', '.join(lacking)}, so {cost}. {remedy}"

    def issues(self) -> Diagnosis:
        if self._may_read("issues"):
            return OK, "can read the issues that PRs close"
        return WARN, f"It cannot read the issues that PRs close. {self._grant(['issues'], 'read')}"

    def members(self) -> Diagnosis:
        people = [pull.author for pull in self._page.pulls if pull.author.login]
        login = people[0].login if people else self._reader.bot_login or self._github.repo.owner
        if read_access(self._github, login) is not None:
            return OK, "can ask who has access, so everyone with triage access or more is trusted"
        return self._lacks(
            "It cannot ask who has access, so only the owner and prj_maintainer_logins are trusted. "
            "Give its account write access, or list the maintainers there."
        )

    def comment(self) -> Diagnosis:
        """Checks that the token can comment. A classic token needs only the scope, not write access."""
        if self._token.kind is TokenKind.CLASSIC and self._has_scope:
            return OK, "can comment"
        return self._writing("pull-requests", "comment", at_worst=FAIL)

    def label(self) -> Diagnosis:
        if self._token.kind is TokenKind.CLASSIC and self._has_scope and self._repository().may_triage:
            return OK, "can label PRs"
        return self._writing("pull-requests", "label PRs", at_worst=FAIL)

    def push(self) -> Diagnosis:
        level, message = self._writing("contents", "push a fix to this repository")
        if level == OK and self._token.kind is TokenKind.ACTIONS:
            message += '; its PR needs "Allow GitHub Actions to create and approve pull requests"'
        return level, message

    def fork(self) -> Diagnosis:
        as_patch = "It cannot reach a contributor's fork, so such a fix comes as a patch in the comment."
        if self._token.kind is not TokenKind.CLASSIC:
            return NOTE, f"{as_patch} Only a classic token can."
        if not self._has_scope:
            return self._lacks(f"{as_patch} {_CLASSIC}.")
        if self._reader.bot_login == self._github.repo.owner.lower():
            return NOTE, f"{as_patch} An owner cannot fork their own repository: give PR Jangler an account of its own."
        if "workflow" not in self._token.scopes:
            return (
                NOTE,
                "can reach a contributor's fork; a fix to a PR that edits a workflow needs the workflow scope too",
            )
        return OK, "can reach a contributor's fork"

    def _writing(self, permission: str, doing: str, *, at_worst: str = WARN) -> Diagnosis:
        if permission not in self._writes:
            self._writes[permission] = self._may_write(permission)
        if (may := self._writes[permission]) is None:
            return NOTE, f"whether it can {doing} is tried once publishing is on; it needs `{permission}: write`"
        if may:
            return OK, f"can {doing}"
        return self._lacks(f"It cannot {doing}. {self._grant([permission], 'write')}", at_worst)

    def _may_write(self, permission: str) -> bool | None:
        if self._token.kind is TokenKind.CLASSIC:
            return self._has_scope and bool(self._repository().may_push)
        return tokens.may_write(self._github, permission) if self._may_try_writes else None

    def _may_read(self, permission: str) -> bool:
        return tokens.may_read(self._github, permission, self._repository().default_branch)

    def _lacks(self, message: str, level: str = WARN) -> Diagnosis:
        return level if self._publishes else NOTE, message

    def _grant(self, permissions: list[str], level: str) -> str:
        named = ", ".join(f"`{name}: {level}`" for name in permissions)
        return {
            TokenKind.CLASSIC: f"{_CLASSIC}.",
            TokenKind.FINE_GRAINED: f"Give the token {named}. Its resource owner must be {self._github.repo.owner}.",
            TokenKind.APP: f"Give the app {named}, and accept that on its installation.",
            TokenKind.ACTIONS: f"Add {named} to the job's permissions.",
        }[self._token.kind]

    @property
    def _has_scope(self) -> bool:
        scopes = self._token.scopes
        return "repo" in scopes or ("public_repo" in scopes and not self._repository().is_private)

    @cached_property
    def _page(self) -> Page:
        return next(self._reader.open_pages(whole=True))

    @cached_property
    def _token(self) -> Token:
        return tokens.read_token(self._github, self._reader.bot_login)
