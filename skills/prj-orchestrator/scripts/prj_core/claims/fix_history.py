"""Every fix PR proposed for a PR, on any head, in prs/<n>/offers.json, so that a declined fix is recognised."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..files import read_json
from ..git.diffs import FileDiff
from ..git.mirror import Mirror
from ..queue.entries import FixPr, PrEntry
from ..records import digest, from_json, to_json
from ..runtime.outbox import read_receipts
from . import Claim

OFFERS_FILE = "offers.json"


@dataclass(frozen=True)
class OfferedFix:
    key: str  # the key of the write that opens its PR
    claim_id: str
    claim_digest: str
    head_sha: str
    commit: str
    fingerprint: str
    declined_for: tuple[str, ...] = ()  # digests of the other claims that shared this fix when it was declined
    by_model: bool = False

    def answers(self, claim: Claim) -> bool:
        is_own = (self.claim_id, self.claim_digest) == (claim.id, digest(claim.report.text))
        return is_own or digest(claim.id, claim.report.text) in self.declined_for


def fingerprint(files: Sequence[FileDiff]) -> str:
    """Hashes a change by the lines that it removes and adds, ignoring their line numbers."""
    return digest([(file.path, [line for _, line in file.removed], [line for _, line in file.added]) for file in files])


def read_offers(pr_dir: Path) -> list[OfferedFix]:
    return [from_json(OfferedFix, data) for data in read_json(pr_dir / OFFERS_FILE) or ()]


class FixHistory:
    def __init__(self, pr_dir: Path, entry: PrEntry) -> None:
        self.all = read_offers(pr_dir)
        self.receipts = read_receipts(pr_dir)
        self._tracked = {fix.url: fix for fix in entry.related.fix_prs}

    def pull_of(self, offer: OfferedFix) -> FixPr | None:
        """Returns the offer's fix PR as the last sweep saw it, or else as it was when we opened it."""
        receipt = self.receipts.get(offer.key)
        if receipt is None or receipt.number is None:
            return None
        opened = FixPr(receipt.repo, receipt.number, receipt.url, offer.claim_id, offer.head_sha, receipt.state)
        return self._tracked.get(receipt.url, opened)

    @property
    def opened(self) -> list[tuple[OfferedFix, FixPr]]:
        return [(offer, pull) for offer in self.all if (pull := self.pull_of(offer))]

    @property
    def declined(self) -> list[OfferedFix]:
        """The offers whose fix PR was closed, unless a later fix PR for the same claim replaced it."""
        latest = {offer.claim_id: (offer, pull) for offer, pull in self.opened}
        return [offer for offer, pull in latest.values() if pull.state == "CLOSED"]

    def still_open(self, claim: Claim) -> list[tuple[OfferedFix, FixPr]]:
        return [(offer, pull) for offer, pull in self.opened if offer.claim_id == claim.id and pull.state == "OPEN"]

    def track(self, entry: PrEntry) -> PrEntry:
        """Adds each opened fix PR to the entry, so that sweeps watch it."""
        known = {fix.url for fix in entry.related.fix_prs}
        return entry.with_related(
            fix_prs=(*entry.related.fix_prs, *(pull for _, pull in self.opened if pull.url not in known))
        )

    def record_declined(self, claims: Sequence[Claim]) -> dict[str, str]:
        """Records which claims shared a closed fix PR, so that they get no separate fix PR after a push.

        `claims` must be as they were while the fix was on offer.
        """
        offers = []
        for offer in self.all:
            pull = self.pull_of(offer)
            url = pull.url if pull and pull.state == "CLOSED" else None
            names = {digest(claim.id, claim.report.text) for claim in claims if claim.offer.url == url}
            offers.append(replace(offer, declined_for=tuple(sorted({*offer.declined_for, *names}))))
        return _file(offers) if offers != self.all else {}

    def record_offer(self, mirror: Mirror, claim: Claim, key: str) -> dict[str, str]:
        """Records the claim's fix, whose PR is opened by the write with this key."""
        head, commit = claim.head_sha, claim.fix.commit
        name = fingerprint(mirror.diff(mirror.with_files(head, claim.test.files), commit, context=0))
        offer = OfferedFix(key, claim.id, digest(claim.report.text), head, commit, name, by_model=claim.is_by_model)
        return _file([*(each for each in self.all if each.key != key), offer])


def _file(offers: list[OfferedFix]) -> dict[str, str]:
    return {OFFERS_FILE: json.dumps(to_json(offers), indent=1)}
