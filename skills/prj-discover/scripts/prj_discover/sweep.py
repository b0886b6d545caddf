"""Reads what has changed on GitHub, in as few requests as possible."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from prj_core import clock
from prj_core.claims import load_claims
from prj_core.claims.questions import AMBIGUITY, open_questions
from prj_core.config import Config
from prj_core.errors import Deferred
from prj_core.github.client import GitHub
from prj_core.github.gaps import WHOLE
from prj_core.github.lookups import pull_states, read_access
from prj_core.github.pull_parser import Brief
from prj_core.github.reader import Page, PullReader
from prj_core.github.signals import signals_of
from prj_core.model.pulls import Person, PullRequest
from prj_core.model.reviews import StoredReview
from prj_core.model.sorted_comments import read_sorted, unsorted
from prj_core.queue.entries import PrEntry
from prj_core.queue.lifecycle import ACK_LABEL, RETRIAGE_LABEL
from prj_core.queue.state import State
from prj_core.workspace import Workspace

from .progress import KEY, Loss, Pass, Progress
from .reconcile import Sighting, commands

FULL_PASS_EVERY = timedelta(hours=1)
_SAVE_EVERY = timedelta(minutes=5)  # the most work that a killed sweep can lose
_CURSOR_KEPT = timedelta(days=1)


@dataclass
class Sweep:
    is_full: bool  # it has listed every open PR
    sightings: list[Sighting] = field(default_factory=list)
    gone: set[int] = field(default_factory=set)  # asked for by number, and GitHub has no such PR
    ours: dict[str, str] = field(default_factory=dict)  # fingerprints of our own open fix PRs
    fix_states: dict[tuple[str, int], str] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)
    watermark: str = ""
    has_ended_pass: bool = False  # an earlier sweep may have begun that pass
    stopped_by: Deferred | None = None


def read_sweep(reader: PullReader, state: State, workspace: Workspace, config: Config, *, full: bool) -> Sweep:
    """Fetches the changed PRs. An interrupted sweep keeps what it has read.

    A PR is reported as closed only if the sweep finishes and GitHub confirms it.
    """
    reader.forget()
    reader.github.check_quotas()
    sweeper, began, pages = _Sweeper(reader, state, workspace, config), clock.now(), 0
    try:
        for _ in sweeper.steps(full=full):
            pages += 1
            if clock.now() - began >= _SAVE_EVERY:
                break
    except Deferred as stop:
        if not pages:
            raise
        sweeper.sweep.stopped_by = stop
    return sweeper.result()


class _Sweeper:
    """Runs one sweep. Its state is consistent after each step, so it can be stopped between any two steps."""

    def __init__(self, reader: PullReader, state: State, workspace: Workspace, config: Config) -> None:
        self._reader, self._state, self._workspace, self._config = reader, state, workspace, config
        notes, left = state.notes, state.record(KEY, Progress) or Progress()
        self.sweep = Sweep(False, ours=dict(notes.own_prs), watermark=notes.sweep_watermark)
        self._entries = state.open_summaries()
        self._known = {number: entry.fingerprint for number, entry in self._entries.items()}
        self._known |= {int(number): fingerprint for number, fingerprint in notes.own_prs.items()}
        self._pass, self._unnamed = left.open_pass, left.unnamed
        self._lost = {loss.what: dict.fromkeys(loss.numbers, loss.why) for loss in left.losses}
        self._wanted = {*left.to_read, *(number for number, entry in self._entries.items() if entry.stale)}
        self._doubted: set[int] = set()  # to be read, and reported only if their signals have changed
        self._samples: set[int] = set()  # one PR for each kind of withheld data, retried hourly
        self._sightings: dict[int, Sighting] = {}
        self._read: set[int] = set()

    def steps(self, *, full: bool) -> Iterator[None]:
        notes, now = self._state.notes, clock.now()
        if self._pass and (full or clock.has_elapsed(self._pass.began_at, _CURSOR_KEPT, now)):
            self._pass, full = None, True
        is_due = full or not notes.sweep_watermark or clock.has_elapsed(notes.last_full_sweep_at, FULL_PASS_EVERY, now)
        if is_due and not self._pass:
            is_first = not (notes.sweep_watermark or self._known)
            self._pass = Pass(clock.iso(now), is_first, unlisted=tuple(self._known))
        else:
            for page in self._reader.recent_pages(notes.sweep_watermark):
                self._take(page)
            self.sweep.watermark = self._reader.watermark
            yield
            yield from self._read_wanted()  # recent changes first: the rest of a pass may take hours
        yield from self._list_open()
        if str(self._reader.github.repo).lower() != notes.repo.lower():  # stored PRs have the repository's old name
            self._wanted |= set(self._entries) - self._read
        yield from self._read_wanted()
        for number in sorted(set(self._lost.get(WHOLE, ())) - self._read):  # singly, or it may time out a whole page
            yield from self._read_pulls([number])
        slug = self._reader.github.repo.slug
        self.sweep.fix_states |= pull_states(self._reader.github, _unlisted_fixes(self._state, slug, self.sweep))

    def result(self) -> Sweep:
        sweep, left = self.sweep, self._wanted - set(self._lost.get(WHOLE, ()))
        if sweep.stopped_by or self._pass or left:
            closed = {number for number, each in self._sightings.items() if each.pull.state != "OPEN"} | sweep.gone
            self._sightings = {number: each for number, each in self._sightings.items() if number not in closed}
            sweep.gone, left = set(), left | closed
        losses = (Loss(what, [*whys.values()][-1], tuple(sorted(whys))) for what, whys in self._lost.items() if whys)
        sweep.sightings = [self._sightings[number] for number in sorted(self._sightings)]
        sweep.progress = Progress(self._pass, tuple(sorted(left)), tuple(losses), self._unnamed)
        return sweep

    def _list_open(self) -> Iterator[None]:
        if (listing := self._pass) is None:
            return
        is_from_start = listing.cursor is None
        for page in self._reader.open_pages(whole=listing.is_first, after=listing.cursor):
            self._take(page)
            if is_from_start:
                self.sweep.watermark = self._reader.watermark
            listed = {brief.number for brief in page.briefs}
            unlisted = tuple(number for number in listing.unlisted if number not in listed)
            listing = replace(listing, cursor=page.next, unlisted=unlisted, unnamed=listing.unnamed + page.unnamed)
            self._pass = listing
            if page.next is None:
                self._end_pass(listing, is_from_start)
            yield

    def _end_pass(self, listing: Pass, is_from_start: bool) -> None:
        self._pass, self._unnamed = None, listing.unnamed
        self.sweep.is_full, self.sweep.has_ended_pass = is_from_start, True
        self._wanted |= set(listing.unlisted) & set(self._known) - self._read
        # Reread the PRs whose fingerprint can hide a change: one check may finish while another keeps the overall
        # status red or pending, and the token may gain a permission.
        self._doubted = {number for number, entry in self._entries.items() if entry.checks_red or entry.checks_running}
        self._doubted -= self._read
        self._samples = {min(whys) for whys in self._lost.values() if whys}
        self._wanted |= self._samples - self._read

    def _read_wanted(self) -> Iterator[None]:
        while due := (self._wanted | self._doubted) - set(self._lost.get(WHOLE, ())):
            yield from self._read_pulls(sorted(due))

    def _read_pulls(self, numbers: list[int]) -> Iterator[None]:
        for page in self._reader.pages_of(numbers):
            self._take(page)
            yield

    def _take(self, page: Page) -> None:
        self._wanted |= {*page.named, *self._to_read(page.briefs)} - self._read
        for pull in page.pulls:
            self._see(pull)
        for number in page.gone:
            self.sweep.gone.add(number)
            self.sweep.ours.pop(str(number), None)
        read = {*(pull.number for pull in page.pulls), *page.gone, *page.lost}
        closed = {*(pull.number for pull in page.pulls if pull.state != "OPEN"), *page.gone}
        for number in read:
            self._note_losses(number, {} if number in closed else page.lost.get(number, {}))
        self._read |= read
        self._wanted -= read
        self._doubted -= read

    def _note_losses(self, number: int, lost: dict[str, str]) -> None:
        for what, whys in self._lost.items():
            if whys.pop(number, None) is not None and what not in lost and number in self._samples:
                self._wanted |= set(whys) - self._read  # this PR is readable again, so retry the other PRs
        for what, why in lost.items():
            self._lost.setdefault(what, {})[number] = why

    def _to_read(self, briefs: Iterable[Brief]) -> Iterator[int]:
        orders = {ACK_LABEL, RETRIAGE_LABEL} if self._config.publish else set()
        for brief in briefs:
            entry = self._entries.get(brief.number)
            # A fingerprint treats UNKNOWN as MERGEABLE, so it may miss the end of a conflict. It also misses a command
            # label that we removed and someone added again within the same second.
            is_hidden = entry and ((brief.merges and entry.conflicting) or orders.intersection(brief.labels))
            if is_hidden or _has_changed(brief, self._known):
                yield brief.number

    def _see(self, pull: PullRequest) -> None:
        number = pull.number
        if number in self._doubted and number not in self._wanted and signals_of(pull) == self._entries[number].signals:
            return
        if not pull.ours:
            entry, folder = self._state.get(number), self._workspace.pr_dir(number)
            self._sightings[number] = _sighting(self._reader, pull, entry, folder, self._config.maintainer_logins)
        elif pull.state == "OPEN":
            self.sweep.ours[str(number)] = pull.fingerprint
        else:
            self.sweep.ours.pop(str(number), None)
            self.sweep.fix_states[self._reader.github.repo.slug, number] = pull.state


def _has_changed(brief: Brief, known: dict[int, str]) -> bool:
    return known[brief.number] != brief.fingerprint if brief.number in known else brief.state == "OPEN"


def _sighting(
    reader: PullReader, pull: PullRequest, entry: PrEntry | None, folder: Path, maintainers: tuple[str, ...]
) -> Sighting:
    untriaged = len(unsorted(pull, read_sorted(folder)))
    actors = {event.actor for event in commands(entry, pull)}
    trusted = frozenset(actor.login for actor in actors if _is_trusted(reader.github, actor, pull, maintainers))
    pull = reader.with_required_checks(pull) if pull.failed_checks else pull
    review = StoredReview.load(folder, pull.head_sha) if pull.mergeable == "CONFLICTING" else None
    found_conflict = review is not None and any(finding.category == "conflict" for finding in review.findings)
    return Sighting(pull, untriaged, trusted, found_conflict, _is_moot(entry, pull, folder))


def _is_moot(entry: PrEntry | None, pull: PullRequest, folder: Path) -> bool:
    if not (entry and entry.question.advice and entry.question.advice.cause == AMBIGUITY):
        return False
    try:
        return not open_questions(load_claims(folder, pull.head_sha), pull)
    except ValueError:
        return False


def _is_trusted(github: GitHub, actor: Person, pull: PullRequest, maintainers: tuple[str, ...]) -> bool:
    """Whether the person who added a label is trusted. The event omits their association, so it is sought elsewhere."""
    appearances = (actor, pull.author, *(comment.author for comment in pull.comments))
    if not actor.login or any(person.is_trusted(maintainers) for person in appearances if person.login == actor.login):
        return bool(actor.login)
    return not actor.is_bot and (actor.is_login(github.repo.owner.lower()) or bool(read_access(github, actor.login)))


def _unlisted_fixes(state: State, slug: str, sweep: Sweep) -> list[tuple[str, int]]:
    """Fix PRs that the listing does not show as open: those in forks, mostly."""
    return [
        (fix.repo, fix.number)
        for entry in state.with_fix_prs()
        for fix in entry.related.fix_prs
        if fix.state == "OPEN" and not (fix.repo == slug and str(fix.number) in sweep.ours)
    ]
