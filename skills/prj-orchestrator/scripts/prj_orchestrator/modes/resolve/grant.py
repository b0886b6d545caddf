"""What a person has allowed the resolver to do. It is stored, so a killed run resumes under the same digest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from prj_core.model.pulls import PullRequest
from prj_core.records import digest

from ..confirmation import Answer, Proposal, ask, propose
from ..repairs.commits import Commit
from ..session import Session, render

_FILE = "resolve/grant.json"


@dataclass(frozen=True)
class Record:
    terms: str = ""  # a digest of the merge method, the limits and the branches
    digests: tuple[str, ...] = ()  # the first plan's, then those of later questions
    heads: tuple[str, ...] = ()  # the head that was confirmed, then each of our pushes
    approved: tuple[str, ...] = ()  # digests of the confirmed questions about specific commits
    shown: tuple[str, ...] = ()  # the commits that those questions showed


class Grant:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._record: Record | None = None
        self.answer: Answer | None = None

    @property
    def is_given(self) -> bool:
        return self._record is not None

    @property
    def pushes(self) -> int:
        """The number of pushes made under this confirmation, across all runs."""
        return len(self._record.heads) - 1 if self._record else 0

    def covers(self, pull: PullRequest, plan: Mapping[str, Any]) -> bool:
        record = self._record
        return record is not None and pull.head_sha == record.heads[-1] and record.terms == _terms(pull, plan)

    def obtain(self, pull: PullRequest, plan: Mapping[str, Any], preview: str) -> bool:
        session, terms = self._session, _terms(pull, plan)
        stored = session.load(_FILE, Record) or Record()
        is_resumed = session.confirm in stored.digests and stored.terms == terms and pull.head_sha in stored.heads
        if is_resumed and not session.why_read_only:
            self.answer = Answer(Proposal(stored.digests[0], plan, preview), "ok")
            self._keep(replace(stored, heads=stored.heads[: stored.heads.index(pull.head_sha) + 1]))
            return True
        self.answer = ask(session, propose(session, pull, plan, preview))
        if self.answer.is_yes:
            self._keep(Record(terms, (self.answer.proposal.digest,), (pull.head_sha,)))
        return self.answer.is_yes

    def obtain_for(self, pull: PullRequest, action: str, commits: Sequence[Commit], patch: str) -> bool:
        """Asks for a second confirmation, of commits that no trusted person wrote or has seen."""
        assert self._record
        plan = {"action": action, "commits": [commit.sha for commit in commits], "terms": self._record.terms}
        preview = render("resolve-commits.txt", pull=pull, action=action, commits=commits, patch=patch)
        proposal = propose(self._session, pull, plan, preview)
        if proposal.digest in self._record.approved:
            return True
        self._keep(replace(self._record, digests=tuple(dict.fromkeys((*self._record.digests, proposal.digest)))))
        self.answer = ask(self._session, proposal, after=self._session.confirm)
        if self.answer.is_yes:
            shown = (*self._record.shown, *(commit.sha for commit in commits))
            self._keep(replace(self._record, approved=(*self._record.approved, proposal.digest), shown=shown))
        return self.answer.is_yes

    def has_shown(self, commit: Commit) -> bool:
        return self._record is not None and commit.sha in self._record.shown

    def extend_to(self, commit: str) -> None:
        """Called before the push, so that a crash cannot make our own commit look like someone else's."""
        assert self._record
        self._keep(replace(self._record, heads=(*self._record.heads, commit)))

    def take_back(self, commit: str) -> None:
        """Undoes `extend_to` when the push was not made."""
        assert self._record
        self._keep(replace(self._record, heads=tuple(head for head in self._record.heads if head != commit)))

    def _keep(self, record: Record) -> None:
        self._record = record
        self._session.save(_FILE, record)


def _terms(pull: PullRequest, plan: Mapping[str, Any]) -> str:
    return digest(pull.head_repo, pull.head_ref, pull.base_ref, dict(plan))
