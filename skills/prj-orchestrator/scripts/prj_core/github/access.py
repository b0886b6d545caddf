"""Who has triage access or more. `authorAssociation` cannot tell: members may be read-only, or hidden."""

from __future__ import annotations

from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from .. import clock
from ..files import read_json
from ..model.pulls import Person, PullRequest
from ..records import write_json
from .client import GitHub
from .commands import commands_in
from .lookups import read_access

_SPARE_LOOKUPS = 100  # per sweep, for people who look like outsiders and whose access may not matter
_FRESH, _KEPT = timedelta(days=1), timedelta(days=7)


class Access:
    """Looks up and caches people's access. Anyone that a sweep skips is looked up before we write to their PR."""

    def __init__(self, github: GitHub) -> None:
        self._github = github
        self._file = github.folder / "access.json"
        self._spare = _SPARE_LOOKUPS
        self._is_refused = False

    def mark(self, pull: PullRequest, *, thorough: bool, may_hide_members: bool) -> PullRequest:
        """Sets `has_access` on the PR's people. Non-members are looked up only if the owner is an organisation."""
        decisive = {review.author for review in pull.change_requests}
        decisive |= {command.comment.author for command in commands_in(pull)}
        people = [pull.author, *(comment.author for comment in pull.comments)]
        people += [issue.author for issue in pull.issues if issue.author.is_member]
        marked = {
            person: replace(person, has_access=True)
            for person in dict.fromkeys(people)
            if person.login
            and (person.is_member or may_hide_members)
            and not (person.is_bot or person.is_trusted(()))
            and self._has_access(person, must_know=thorough or person in decisive)
        }
        return replace(
            pull,
            author=marked.get(pull.author, pull.author),
            comments=tuple(replace(each, author=marked.get(each.author, each.author)) for each in pull.comments),
            issues=tuple(replace(each, author=marked.get(each.author, each.author)) for each in pull.issues),
        )

    def _has_access(self, person: Person, *, must_know: bool) -> bool:
        had_access, asked_at = self._known.get(person.login, (False, None))
        if not clock.has_elapsed(
            asked_at, _FRESH if had_access or must_know or person.is_member else _KEPT, clock.now()
        ):
            return bool(had_access)
        if self._is_refused or not (must_know or had_access or person.is_member or self._spare > 0):
            return False
        self._spare -= 0 if person.is_member else 1
        if (has := read_access(self._github, person.login)) is None:
            self._is_refused = True
            return False
        self._known[person.login] = has, clock.stamp()
        write_json(self._file, self._known, durable=False)
        return has

    @cached_property
    def _known(self) -> dict[str, Any]:
        known = read_json(self._file) or {}
        return {login: each for login, each in known.items() if not clock.has_elapsed(each[1], _KEPT, clock.now())}
