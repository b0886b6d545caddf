"""Finding a PR's groups, and running each one's issue and new tests on every member."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, product

from prj_core.github.commands import PREFER, ruling
from prj_core.github.issues import claimed_issues, read_issues
from prj_core.model.overlaps import RivalProof
from prj_core.model.pulls import PullRequest, read_stored
from prj_core.model.reviews import IssueResult
from prj_core.queue.entries import PrEntry
from prj_core.queue.state import State
from prj_core.review.case import Case
from prj_core.runlog import RunLog
from prj_core.workspace import Workspace

from .eligibility import health_of, is_available
from .footprints import Card
from .group_ranking import Group, Member, Score
from .pair_evidence import skipping_trouble
from .pair_trials import PairTrials
from .pairs import Pair
from .shared_aims import Aim, Evidence, NewTest, find_aims

MOST_RUN = 10  # PRs tested in one comparison; the number of runs grows quadratically


@dataclass(frozen=True)
class GroupFinder:
    state: State
    workspace: Workspace
    trials: PairTrials
    maintainers: tuple[str, ...]
    log: RunLog
    case_of: Callable[[PrEntry], Case]
    _pulls: dict[int, PullRequest] = field(default_factory=dict)

    def find(self, own: Card, pairs: Sequence[Pair]) -> list[Group]:
        pairs = [pair for pair in pairs if pair.may_be_rivals and not self.state.summary(pair.number).draft]
        if not (rivals := self._rivals(own, pairs)):
            return []
        cards = {own.number: own}
        for card in rivals[: MOST_RUN - 1]:
            with skipping_trouble(self.log, card.number):
                self.trials.tests_of(card)
                cards[card.number] = card
        aims = find_aims(self._evidence(own, cards, pairs))
        not_run = [card.number for card in rivals[MOST_RUN - 1 :]]
        return [self._group(aim, own, cards, not_run) for aim in aims if own.number in aim.prs]

    def _rivals(self, own: Card, pairs: Sequence[Pair]) -> list[Card]:
        """The PRs that may share an aim with `own`: those linked to it by a test run or an issue, and their groups."""
        linked = {pair.number for pair in pairs if pair.proof or pair.passes_theirs or pair.passes_ours}
        if linked or any(pair.issues for pair in pairs):
            issues = {issue for number in (own.number, *linked) for issue in self._issues(number)}
            linked |= {pair.number for pair in pairs if issues and not issues.isdisjoint(self._issues(pair.number))}
        leaders = {leader for number in (own.number, *linked) for leader in self._leaders(number)}

        def sort_key(card: Card) -> tuple[bool, ...]:
            is_unavailable = not is_available(self.state.entry(card.number))
            return is_unavailable, card.number not in linked, not card.footprint.brings_test

        return sorted((pair.other for pair in pairs if leaders & self._leaders(pair.number)), key=sort_key)

    def _leaders(self, number: int) -> set[int]:
        related = self.state.entry(number).related
        return {number, *filter(None, (related.recommended, related.duplicate_of)), *related.also_recommended}

    def _evidence(self, own: Card, cards: Mapping[int, Card], pairs: Sequence[Pair]) -> Evidence:
        trials = self.trials
        passers: defaultdict[NewTest, set[int]] = defaultdict(set)
        tried = [{own.number, pair.number} for pair in pairs if pair.passes_theirs or pair.passes_ours]
        for owner, card in product(cards.values(), repeat=2):
            if trials.is_proven(owner) and (self._are_near(owner, card) or {owner.number, card.number} in tried):
                for name in (self._passed(card, owner) or set()).intersection(trials.tests_of(owner).needing):
                    passers[NewTest(owner.number, name)].add(card.number)
        issues = {issue for number in cards for issue in self._issues(number)}
        duplicates = [
            (number, self.state.summary(number).duplicate_of or 0) for number in cards if number != own.number
        ]
        judged = [(own.number, pair.number) for pair in pairs if pair.proof is RivalProof.MODEL]
        return Evidence(
            places={number: trials.places(card) for number, card in cards.items()},
            passers={test: frozenset(prs) for test, prs in passers.items()},
            claimants={issue: frozenset(pr for pr in cards if issue in self._issues(pr)) for issue in issues},
            tests_needing=lambda number, places: trials.tests_needing(cards[number], places),
            twins=[
                pair for pair in combinations(sorted(cards), 2) if trials.is_same_patch(*map(cards.__getitem__, pair))
            ],
            rivals=[pair for pair in (*judged, *duplicates) if pair[1] in cards],
        )

    def _are_near(self, first: Card, second: Card) -> bool:
        """Whether the two PRs share a file, an issue or a group. Only then are their tests run on each other."""
        return bool(
            set(first.footprint.substance).intersection(second.footprint.substance)
            or set(self._issues(first.number)).intersection(self._issues(second.number))
            or self._leaders(first.number) & self._leaders(second.number)
        )

    def _passed(self, card: Card, owner: Card) -> set[str] | None:
        with skipping_trouble(self.log, card.number):
            return self.trials.passed(card, of=owner)
        return None

    def _group(self, aim: Aim, own: Card, cards: Mapping[int, Card], not_run: Sequence[int]) -> Group:
        cards = {number: card for number, card in cards.items() if number in aim.prs}
        members = {own.number: self._member(own, aim, cards, is_own=True)}
        for number in sorted(aim.prs - {own.number}):
            with skipping_trouble(self.log, number):
                members[number] = self._member(cards[number], aim, cards, is_own=False)
        more = [pr for pr in not_run if aim.issue in self._issues(pr) or self.state.summary(pr).duplicate_of in aim.prs]
        group = Group(aim, tuple(sorted([*aim.prs, *more])), members)
        return self._with_issue(group, aim.issue) if aim.issue else group

    def _member(self, card: Card, aim: Aim, cards: Mapping[int, Card], *, is_own: bool) -> Member:
        entry, pull, trials = self.state.entry(card.number), self._pull(card.number), self.trials
        if is_own and (entry.related.duplicate_of or entry.related.waits_for):
            # Ignore its verdict, which came from the link that is now being checked.
            entry = entry.with_related(duplicate_of=None, waits_for=None).with_verdict(decision=None)
        scores = {}
        for owner in cards.values():
            if (tests := self._tests_for(aim, owner)) and (passed := self._passed(card, owner)) is not None:
                scores[owner.number] = Score(len(tests & passed), len(tests))
        proving, for_aim = set(trials.tests_of(card).needing), self._tests_for(aim, card)
        order = ruling(pull, self.maintainers, PREFER)
        return Member(
            card.number,
            health_of(entry, card, trials, self.workspace.pr_dir(card.number), self.maintainers),
            card.footprint.size,
            scores=scores,
            is_proven=bool(proving & for_aim),
            brings_test=bool(proving & for_aim) if proving else card.footprint.brings_test,
            drops_tests=bool(trials.lost(card)),
            does_more=bool(proving - for_aim),
            approvals=len(pull.approvers(self.maintainers)),
            preferred_at=order.comment.created_at if order else "",
            is_only_a_duplicate=bool(entry.related.duplicate_of) and trials.is_testable(card),
        )

    def _tests_for(self, aim: Aim, owner: Card) -> set[str]:
        """The PR's new tests, except those for another aim. Tests that pass on the base stay, to catch regressions."""
        tests = self.trials.tests_of(owner)
        return set(tests.new) - {name for name in tests.needing if NewTest(owner.number, name) not in aim.tests}

    def _with_issue(self, group: Group, number: int) -> Group:
        from prj_core.claims.issues import try_issue

        results = {}
        for issue in read_issues(self.workspace.tree, [number]):
            for pr in group.members:
                with skipping_trouble(self.log, pr):
                    results[pr] = try_issue(self.case_of(self.state.entry(pr)), issue).result
        known = {IssueResult.FIXED: True, IssueResult.NOT_FIXED: False}
        members = {pr: replace(group.members[pr], fixes_issue=known.get(result)) for pr, result in results.items()}
        shows_bug = not {*known, IssueResult.UNSETTLED}.isdisjoint(results.values())
        return replace(group, members={**group.members, **members}, base_shows_bug=shows_bug)

    def _issues(self, number: int) -> list[int]:
        return claimed_issues(self._pull(number))

    def _pull(self, number: int) -> PullRequest:
        if number not in self._pulls:
            self._pulls[number] = read_stored(self.workspace.pr_dir(number)) or PullRequest(number, "")
        return self._pulls[number]
