"""Runs the seeds and their variations, and collects the differences.

The order of the calls depends only on the job. The time limit only decides how many of them are tried.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count, islice
from math import inf
from random import Random
from typing import NamedTuple

from .budget import FOR_A_FIRST_FAMILY, FOR_SEEDS, LEAST_FOR_A_STAGE, Budget
from .intent import Intent
from .runner import Runner
from .trials import LOST, RESULT, Call, Difference, Distance, Gravity, MadeUp, Seed, Trial, contrast_of, differing_views
from .values import Change, changes_to
from .workers import Options

_MOST_FAMILIES, _FOR_EACH_PATH = 120, 25
_SEEDS_IN_A_BATCH, _FOLLOW_UPS_IN_A_BATCH, _MOST_GUESSES, _COMBINATIONS = 20, 8, 60, 150
_TURNS_FOR_SEEDS = 3  # the seeds get every third turn
_SLOW_SECONDS, _HANG_SECONDS = 0.1, 0.15
_SINGLES_BETWEEN = 3  # single changes between one combination and the next
_TRIES_FOR_RELEVANCE = 3  # changes to a string argument, to see whether it affects the outcome
_MISPLACED = {MadeUp.RECORD, MadeUp.NOTHING, MadeUp.BORROWED}
_IN_FULL = Options(with_views=True, with_details=True)
_CALLS_UNTIL_STALE = 4000  # calls to try after the last new kind of difference


class Family(NamedTuple):
    """The variations of one call."""

    calls: Iterator[Call]
    batch_size: int
    is_latent: bool  # see `Difference`
    files: frozenset[str]  # the changed files that it reaches
    features: frozenset[object]  # the changed lines and the states that it reaches


class Search:
    def __init__(self, runner: Runner, budget: Budget, intent: Intent) -> None:
        self._runner, self._budget, self._intent = runner, budget, intent
        self._seen: set[str] = set()
        self._states: set[int] = set()
        self._uses: Counter[object] = Counter()  # how often each value has been tried
        self._paths: Counter[frozenset[str]] = Counter()
        self._families: deque[Family] = deque()
        self._turns: Counter[object] = Counter()  # by `Family.files`, and by each of `Family.features`
        self._off_the_path: list[Trial] = []  # seeds that run no changed line
        self._seeds: Iterator[Seed] = iter(())
        self._follow_ups: deque[Iterator[Seed]] = deque()
        self._random, self._varied = Random(0), 0
        self._found: list[Difference] = []
        self._base_crashes: set[object] = set()  # crashes that the base has too, on similar input
        self._base_frailties: set[object] = set()  # each with the sort of made-up value behind it
        self._setup_crashes: set[object] = set()  # crashes of a passing test's script, which must lack some set-up
        self.tried: list[Trial] = []  # the seeds, apart from guesses
        self._kinds: dict[object, int] = {}  # kind of serious difference -> how many calls it took to find

    def start(self) -> None:
        """Tries seeds until their share of the time is up. The share is larger while no seed has reached the change."""
        self._seeds = iter(self._runner.seeds(self._budget))
        until = max(FOR_SEEDS, self._budget.spent + LEAST_FOR_A_STAGE)
        while self._try_next_seeds() and self._budget.spent < (until if self._families else FOR_A_FIRST_FAMILY):
            pass

    def guess(self) -> None:
        """Adds families for changed code that the seeds did not reach."""
        self._try_seeds(self._runner.guesses()[:_MOST_GUESSES], is_a_guess=True)
        # A change outside any function, such as to a pattern, is on no call's path.
        for trial in [] if self._paths else self._off_the_path[:_MOST_FAMILIES]:
            self._start_a_family(trial, is_latent=True)

    def vary(self, until: float) -> list[Difference]:
        """Runs batches from the families and the remaining seeds in turn. Returns all the differences found so far."""
        for turn in count(1):
            if self._varied >= (self._runner.wanders_for or inf) or self._budget.spent > until or self._is_stale():
                break
            if self._families and turn % _TURNS_FOR_SEEDS:
                self._try_a_batch(self._next_family(prefers_rare=turn % _TURNS_FOR_SEEDS == 1))
            elif not (self._try_next_seeds() or self._families):
                break
        return [each for each in self._found if self._is_caused_by_the_pr(each)]

    def _next_family(self, *, prefers_rare: bool) -> Family:
        """Takes a family whose files have had the fewest turns, so that code with few tests gets its share.

        Among those it takes the next in line or, with `prefers_rare`, the one that reaches what has been tried least.
        """

        def turns_of(family: Family) -> tuple[int, int]:
            rarest = min(map(self._turns.__getitem__, family.features), default=0) if prefers_rare else 0
            return self._turns[family.files], rarest

        family = min(self._families, key=turns_of)
        self._families.remove(family)
        self._turns.update([family.files, *family.features])
        return family

    def _is_caused_by_the_pr(self, found: Difference) -> bool:
        """False for a crash that comes from missing set-up, or from input that the base does not really accept."""
        call, base, head = found.trial
        if not head.crash:
            return True
        can_stand_in = call.distance == Distance.OTHER_TYPE and not call.made_up  # as an iterator does for a list
        is_shared = head.crash in self._base_crashes and not can_stand_in
        is_unguarded = any((head.text, each) in self._base_frailties for each in call.made_up)
        # In a call that the PR is about, it may have begun to read a part that the base only ignored.
        was_ignored = base.kind == "returns" and not found.is_latent and call.made_up & _MISPLACED
        return not (is_shared or is_unguarded or was_ignored or head.crash in self._setup_crashes)

    def _try_next_seeds(self) -> bool:
        """Tries a batch of seeds and a few follow-ups. Returns False when none are left."""
        batch = list(islice(self._next_follow_ups(), _FOLLOW_UPS_IN_A_BATCH))
        batch += islice(chain(self._seeds, self._next_follow_ups()), _SEEDS_IN_A_BATCH - len(batch))
        self._try_seeds(batch)
        return bool(batch)

    def _next_follow_ups(self) -> Iterator[Seed]:
        while self._follow_ups:
            if seed := next(self._follow_ups[0], None):
                yield seed
            else:
                self._follow_ups.popleft()

    def _try_seeds(self, seeds: Sequence[Seed], *, is_a_guess: bool = False) -> None:
        """Runs the seeds unchanged. Each that reaches the change gets a family."""
        seeds = [seed for seed in seeds if self._is_new(seed.call)]
        reached = frozenset().union(*self._paths)
        trials = map(self._awaited, self._runner.run([seed.call for seed in seeds], _IN_FULL))
        for seed, trial in zip(seeds, self._steadied(list(trials))):  # noqa: B905
            if is_a_guess and not _is_a_useful_guess(trial, reached):
                continue
            self.tried += [] if is_a_guess else [trial]
            if seed.is_from_new_test:
                self._intent.see(trial)
            if (found := self._note(trial, seed=seed)) and seed.is_from_new_test:
                self._intent.learn(self._with_all_hits(found))
            # A follow-up repeats its seed's arguments, so vary it only if it reaches something new.
            is_of_use = found or (self._is_novel(trial) if seed.depth else trial.path)
            if seed.is_a_whole_test and not found and trial.base.kind == "returns":
                trial = trial._replace(call=trial.call._replace(checked=trial.base.text))
            if is_of_use and not _is_invalid_call(trial):
                self._adopt(trial, is_old=not seed.is_from_new_test)
            elif trial.base.kind == "returns":
                self._off_the_path.append(trial)
            self._follow_ups.append(iter(self._runner.follow_ups(seed, trial)))

    def _awaited(self, trial: Trial) -> Trial:
        call = self._runner.awaited(trial)
        return trial if call is trial.call else self._runner.run([call], _IN_FULL)[0]

    def _steadied(self, trials: list[Trial]) -> list[Trial]:
        """Marks the views that differ between two runs of the base, since they would hide every real difference."""
        differing = [each for each in trials if (contrast := contrast_of(each)) and contrast.views]
        reruns = self._runner.on_another_base([each.call for each in differing], Options(with_views=True))
        unsteady = {
            each.call.script: frozenset(differing_views(each.base, rerun) if rerun.kind == "returns" else ())
            for each, rerun in zip(differing, reruns)  # noqa: B905
        }
        return [
            each._replace(call=each.call._replace(unsteady=unsteady.get(each.call.script, frozenset())))
            for each in trials
        ]

    def _try_a_batch(self, family: Family) -> None:
        """Runs the family's next variations. A variation that reaches new lines or states starts its own family."""
        batch = self._runner.run(list(islice(family.calls, family.batch_size)), Options(with_views=True))
        self._varied += len(batch)
        hangs = sum(trial.cost > _HANG_SECONDS for trial in batch)
        if batch and (hangs < 2 or family.batch_size > 2):
            self._families.append(family._replace(batch_size=max(2, family.batch_size // (1 + 3 * hangs))))
        for trial in batch:
            self._note(trial, is_latent=family.is_latent)
        usual = (trial for trial in batch if trial.call.distance == Distance.USUAL)
        novel = {(trial.path, self._new_states(trial)): trial.call for trial in usual if self._is_novel(trial)}
        for trial in self._runner.run(list(novel.values())[:5], _IN_FULL):
            self._adopt(trial, is_old=family.is_latent)
        valid = [trial for trial in batch if trial.base.kind == "returns"]
        if self._runner.wanders_for and valid and len(self._families) < _MOST_FAMILIES:
            self._start_a_family(self._random.choice(valid), is_latent=family.is_latent)

    def _new_states(self, trial: Trial) -> frozenset[int]:
        return frozenset(trial.head.states if trial.base.kind == "returns" else ()) - self._states

    def _is_novel(self, trial: Trial) -> bool:
        return bool(trial.path) and (trial.path not in self._paths or bool(self._new_states(trial)))

    def _is_stale(self) -> bool:
        """Whether no new serious difference has appeared for a long time. Never true if the PR's tests show one."""
        has_none_new = bool(self._kinds) and len(self._seen) > max(self._kinds.values()) + _CALLS_UNTIL_STALE
        return has_none_new and not self._intent.asks_for_any

    def _is_new(self, call: Call) -> bool:
        """True only the first time that it is asked about a script."""
        is_new = call.script not in self._seen
        self._seen.add(call.script)
        return is_new

    def _note(self, trial: Trial, *, seed: Seed | None = None, is_latent: bool = False) -> Difference | None:
        self._base_crashes.add(trial.base.crash)
        if trial.base.is_accident and len(trial.call.made_up) == 1:
            self._base_frailties.add((trial.base.text, *trial.call.made_up))
        self._setup_crashes.add(trial.head.crash if seed and seed.is_a_whole_test else None)
        if not (contrast := contrast_of(trial)):
            return None
        self._found.append(Difference(trial, contrast, seed, is_latent))
        if contrast.gravity < Gravity.SLIGHT and trial.call.distance == Distance.USUAL:
            self._kinds.setdefault((contrast.kinds, place_of(trial, self._runner.first_lines)), len(self._seen))
        return self._found[-1]

    def _with_all_hits(self, found: Difference) -> Difference:
        """Reruns the call alone for its full coverage. In a batch, only the first call runs lines that fill a cache."""
        call, base, head = found.trial
        (alone,) = self._runner.run([call], Options(is_alone=True))
        base, head = base._replace(hits=base.hits + alone.base.hits), head._replace(hits=head.hits + alone.head.hits)
        return found._replace(trial=Trial(call, base, head))

    def _adopt(self, trial: Trial, *, is_old: bool) -> None:
        new_states = self._new_states(trial)
        is_novel = trial.path not in self._paths or new_states
        self._paths[trial.path] += 1
        self._states |= new_states
        if is_novel or (self._paths[trial.path] <= _FOR_EACH_PATH and len(self._families) < _MOST_FAMILIES):
            as_usual = trial._replace(call=trial.call._replace(distance=Distance.USUAL))
            self._start_a_family(trial, is_latent=is_old and not contrast_of(as_usual))

    def _start_a_family(self, trial: Trial, *, is_latent: bool) -> None:
        if trial.cost < _SLOW_SECONDS:
            size = 40 if trial.cost < 0.005 else 15 if trial.cost < 0.02 else 4
            calls, features = self._variations(trial, size, is_latent=is_latent), {*trial.path, *trial.head.states}
            self._families.append(Family(calls, size, is_latent, trial.head.files, frozenset(features)))

    def _variations(self, trial: Trial, at_a_time: int, *, is_latent: bool) -> Iterator[Call]:
        """Yields calls with one change, the likeliest first, and among them some that combine likely changes."""
        random = Random(trial.call.script)
        changes = changes_to(self._runner.slots(trial), self._runner.constants, random, self._uses)
        irrelevant = self._irrelevant_strings(trial.call, changes, is_latent=is_latent)
        changes = [
            each for each in changes if each.place not in irrelevant or each.value in self._runner.constants.texts
        ]
        likely = [change for change in changes if change.rank <= 1]
        edits = [[change] for change in changes]
        for turn in range(1, _COMBINATIONS if likely else 0):
            early = likely[: 10 + turn * _SINGLES_BETWEEN]
            edits.insert(turn * (_SINGLES_BETWEEN + 1), random.sample(early, min(len(early), random.choice((2, 2, 3)))))
        for start in range(0, len(edits), at_a_time):
            self._uses.update(change.use for edit in edits[start : start + at_a_time] for change in edit)
            yield from filter(self._is_new, self._edited(trial.call, edits[start : start + at_a_time]))

    def _edited(self, call: Call, edits: Sequence[Sequence[Change]]) -> list[Call]:
        made_up = (call.made_up.union(each.made_up for each in edit if each.made_up) for edit in edits)
        return [
            each._replace(unsteady=call.unsteady, checked=call.checked, made_up=sorts)
            for each, sorts in zip(self._runner.edited(call, edits), made_up)  # noqa: B905
        ]

    def _irrelevant_strings(self, call: Call, changes: Sequence[Change], *, is_latent: bool) -> set[object]:
        """Finds the string arguments that do not affect the outcome while others do, such as a test case's title."""
        first: dict[object, list[Change]] = {}
        for change in (each for each in changes if isinstance(each.value, str) and each.distance == Distance.USUAL):
            first.setdefault(change.place, []).append(change)
        tries = [change for own in first.values() for change in own[:_TRIES_FOR_RELEVANCE]] if len(first) > 1 else []
        if not tries:
            return set()
        calls = self._edited(call, [[each] for each in tries])
        usual, *trials = self._runner.run([call, *calls], Options(with_views=True))
        for trial in (each for each in trials if self._is_new(each.call)):
            self._note(trial, is_latent=is_latent)
        relevant = {change.place for change, trial in zip(tries, trials) if _seen(trial) != _seen(usual)}  # noqa: B905
        return first.keys() - relevant if relevant else set()


def _seen(trial: Trial) -> object:
    sides = [{**side.views, RESULT: side.comparable} for side in (trial.base, trial.head)]
    return trial.path, [
        {view: text for view, text in side.items() if view not in trial.call.unsteady} for side in sides
    ]


def _is_invalid_call(trial: Trial) -> bool:
    """Whether the call is invalid on the base. Its variations would be invalid too, and waste time."""
    is_a_wrong_guess = trial.base.is_accident and trial.call.distance != Distance.USUAL
    return is_a_wrong_guess or trial.base.is_misuse or trial.base.kind == LOST.kind


def _is_a_useful_guess(trial: Trial, reached: frozenset[str]) -> bool:
    is_needless = bool(trial.path) and trial.path <= reached and trial.call.distance != Distance.USUAL
    return trial.base.kind == "returns" and not is_needless


def place_of(trial: Trial, first_lines: Mapping[str, int]) -> tuple[str, int]:
    """Returns the last changed line that the call reached, or else the first changed line of a file."""
    if hits := [hit for hit in trial.head.hits if ":-" not in hit] or trial.head.hits:
        path, _, line = hits[-1].rpartition(":")
        return path, abs(int(line))
    touched = trial.base.files
    return max(first_lines.items(), key=lambda each: each[0] in touched)
