"""What to do with each PR, ranked by the maintainer's gain per minute spent. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from ..model.reviews import ProofLevel
from ..queue import lifecycle
from ..queue.phases import Decision, Phase
from ..queue.waits import is_being_checked_again
from .facts import PrFacts
from .relations import Group

# Gains are in points. Merging a change with no test evidence is worth 1.5.
_BY_PROOF = {ProofLevel.PROVEN.value: 4.0, ProofLevel.EXERCISED.value: 2.5}
_PLAIN_MERGE, _FIXED_ISSUE, _APPROVAL, _EACH_OTHER_PR = 1.5, 2.0, 2.0, 1.5
_LINES_A_MINUTE = {"documents": 80, "tests": 80, "dependencies": 200}
_CODE_LINES_A_MINUTE = 25


class Move(StrEnum):
    MERGE = "merge"
    REVIEW = "review"  # a person should read it before merging
    MERGE_FIX = "merge-fix"
    CLOSE = "close"
    ANSWER = "answer"
    SEND_BACK = "send-back"
    JUDGE = "judge"  # we have blocked it on our own evidence, which a maintainer may dismiss


_BY_MOVE = {Move.MERGE_FIX: 4.0, Move.CLOSE: 1.0, Move.ANSWER: 2.5, Move.SEND_BACK: 0.4, Move.JUDGE: 1.0}


class TodoItem(NamedTuple):
    move: Move
    facts: PrFacts
    others: Sequence[PrFacts] = ()  # other PRs covered by this item, such as duplicates to close
    group: Group | None = None

    @property
    def parts(self) -> list[TodoItem]:
        """Splits the item into separate decisions: one for a group of duplicates, otherwise one for each PR."""
        if self.group:
            return [self]
        return [TodoItem(move, each) for each in (self.facts, *self.others) if (move := move_for(each))]

    @property
    def can_be_done(self) -> bool:
        """Whether `prj do` can carry out this part."""
        if self.move is Move.REVIEW:
            return self.facts.entry.verdict.decision is Decision.READY_TO_MERGE
        return self.move in (Move.MERGE, Move.CLOSE) or (self.move is Move.MERGE_FIX and bool(self.facts.waiting_fix))

    @property
    def gain(self) -> float:
        facts = self.facts
        gain = _BY_MOVE.get(self.move)
        if gain is None:
            gain = _BY_PROOF.get(facts.entry.verdict.proof, _PLAIN_MERGE) + (_FIXED_ISSUE if facts.fixes else 0)
            gain += _APPROVAL * min(facts.approvals, 2)
        newcomer_bonus = min(0.5 + facts.days_open / 7, 3) if facts.is_unanswered_newcomer else 0
        wait = min(facts.days_open / 60, 0.5) + newcomer_bonus
        return gain + wait + _EACH_OTHER_PR * len(self.others) * (0.3 if facts.is_bump else 1)

    @property
    def minutes(self) -> float:
        if self.move in (Move.CLOSE, Move.SEND_BACK):
            return 0.5
        lines = 50 if self.facts.lines is None else self.facts.lines
        reading = lines / _LINES_A_MINUTE.get(self.facts.kind, _CODE_LINES_A_MINUTE)
        reviewing = 2 if self.move is Move.REVIEW else 0
        return 1 + (2 if self.move is Move.ANSWER else reading) + reviewing + 0.1 * len(self.others)


def rank(facts: Mapping[int, PrFacts], groups: Sequence[Group]) -> list[TodoItem]:
    """Sorts by gain per minute, except that a PR comes after its prerequisites, and after a rival that beats it."""
    tasks = sorted(_tasks(facts, groups), key=lambda task: (-task.gain / task.minutes, task.facts.pr))
    positions = {task.facts.pr: position for position, task in enumerate(tasks)}

    def sort_key(task: TodoItem) -> tuple[int, int]:
        winners = [group.recommended for group in groups if task.facts.pr in set(group.members) - {group.recommended}]
        earlier = [*winners, *(each.pr for each in task.facts.entry.verdict.prerequisites)]
        needed = [positions[number] for number in earlier if number in positions]
        return max([positions[task.facts.pr], *needed]), len(needed)

    return sorted(tasks, key=sort_key)


def _tasks(facts: Mapping[int, PrFacts], groups: Sequence[Group]) -> Iterator[TodoItem]:
    pending = {number: each for number, each in facts.items() if not each.entry.seen.draft}
    for group in groups:
        leader = pending.get(group.recommended)
        move = move_for(leader) if leader and not leader.may_be_needless else None
        if leader and move and move in (Move.MERGE, Move.REVIEW, Move.MERGE_FIX):
            others = [pending.pop(number) for number in group.settles if number in pending]
            yield TodoItem(move, pending.pop(leader.pr), others, group)
    held = [each for each in pending.values() if lifecycle.is_held_by_repository(each.entry)]
    bumps = [each for each in pending.values() if each.is_bump and each.entry.verdict.decision]
    bumps = [each for each in bumps if not is_being_checked_again(each.entry)]
    bumps.sort(key=lambda each: (move_for(each) not in (Move.MERGE, Move.REVIEW), each.pr))
    if held:
        yield TodoItem(Move.ANSWER, held[0], held[1:])
    if bumps:
        is_ready = bumps[0].entry.verdict.decision is Decision.READY_TO_MERGE and move_for(bumps[0]) is Move.MERGE
        yield TodoItem(Move.MERGE if is_ready else Move.REVIEW, bumps[0], bumps[1:])
    taken = {each.pr for each in (*held, *bumps)}
    yield from (TodoItem(move, each) for each in pending.values() if each.pr not in taken and (move := move_for(each)))


def move_for(facts: PrFacts) -> Move | None:
    """Returns what the maintainer should do with the PR, or None if it waits for someone else."""
    entry, verdict = facts.entry, facts.entry.verdict
    if entry.phase is Phase.PLEASE_ADVISE:
        return Move.ANSWER
    if verdict.decision is None or entry.seen.stale:
        return None
    if verdict.decision is Decision.CLOSE_AS_NOT_NOW or verdict.awaits_silence:
        return Move.CLOSE
    if verdict.has_fix or facts.waiting_fix:
        return Move.MERGE_FIX
    if facts.unfinished:
        return Move.SEND_BACK
    if verdict.decision is not Decision.READY_TO_MERGE:
        return Move.REVIEW if facts.may_be_needless else Move.JUDGE if facts.own_blockers else None
    if is_being_checked_again(entry):
        return None
    lacks_evidence = not facts.kind and verdict.proof != ProofLevel.PROVEN and not (facts.approvals or facts.fixes)
    has_doubt = entry.related.clashes or facts.majors or (facts.changes_the_checks and not facts.is_bump)
    return Move.REVIEW if has_doubt or lacks_evidence or facts.skipped_tests or facts.needs_label else Move.MERGE
