"""What a person has allowed the resolver to do. It is stored, so a killed run resumes under the same digest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from prj_core.claims.repairs.commits import Commit
from prj_core.model.pulls import PullRequest
from prj_core.records import digest

from ..session import Session
from ..wording import render

_FILE = "resolve/grant.json"


@dataclass(frozen=True)
class Record:
    terms: str = ""  # a digest of the merge method, the limits and the branches
    digests: tuple[str, ...] = ()  # the first plan's digest, then those of later confirmations
    heads: tuple[str, ...] = ()  # the head that was confirmed, then each of our pushes
    approved: tuple[str, ...] = ()  # digests of the confirmed questions about specific commits
    shown: tuple[str, ...] = ()  # the commits that those questions showed


class Grant:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._record: Record | None = None
        self._confirmation = session.confirmation

    @property
    def is_given(self) -> bool:
        return self._record is not None

    @property
    def pushes(self) -> int:
        """The number of pushes made under this confirmation, across all runs."""
        return len(self._record.heads) - 1 if self._record else 0

    def covers(self, pull: PullRequest, plan: dict[str, Any]) -> bool:
        record = self._record
        return record is not None and pull.head_sha == record.heads[-1] and record.terms == _terms(pull, plan)

    def obtain(self, pull: PullRequest, plan: dict[str, Any], preview: str) -> bool:
        confirmation, terms = self._confirmation, _terms(pull, plan)
        stored = self._session.load(_FILE, Record) or Record()
        is_resumed = confirmation.given in stored.digests and stored.terms == terms and pull.head_sha in stored.heads
        if is_resumed and not confirmation.why_read_only:
            confirmation.resume(stored.digests[0], plan)
            self._keep(replace(stored, heads=stored.heads[: stored.heads.index(pull.head_sha) + 1]))
        elif confirmation.ask(proposal := confirmation.propose(pull, plan, preview)):
            self._keep(Record(terms, (proposal.digest,), (pull.head_sha,)))
        return confirmation.is_yes

    def obtain_for(self, pull: PullRequest, action: str, commits: Sequence[Commit], patch: str) -> bool:
        """Asks for a second confirmation, of commits that no trusted person wrote or has seen."""
        assert self._record
        plan = {"action": action, "commits": [commit.sha for commit in commits], "terms": self._record.terms}
        preview = render("resolve-commits.txt", pull=pull, action=action, commits=commits, patch=patch)
        proposal = self._confirmation.propose(pull, plan, preview)
        if proposal.digest in self._record.approved:
            return True
        self._keep(replace(self._record, digests=tuple(dict.fromkeys((*self._record.digests, proposal.digest)))))
        if self._confirmation.ask(proposal):
            shown = (*self._record.shown, *(commit.sha for commit in commits))
            self._keep(replace(self._record, approved=(*self._record.approved, proposal.digest), shown=shown))
        return self._confirmation.is_yes

    def has_shown(self, commit: Commit) -> bool:
        return self._record is not None and commit.sha in self._record.shown

    def extend_to(self, commit: str) -> None:
        """Adds our commit to the confirmed heads. Call it before the push, so that a crash cannot lose the record."""
        assert self._record
        self._keep(replace(self._record, heads=(*self._record.heads, commit)))

    def take_back(self, commit: str) -> None:
        """Undoes `extend_to` when the push was not made."""
        assert self._record
        self._keep(replace(self._record, heads=tuple(head for head in self._record.heads if head != commit)))

    def _keep(self, record: Record) -> None:
        self._record = record
        self._session.save(_FILE, record)


def _terms(pull: PullRequest, plan: dict[str, Any]) -> str:
    return digest(pull.head_repo, pull.head_ref, pull.base_ref, plan)
