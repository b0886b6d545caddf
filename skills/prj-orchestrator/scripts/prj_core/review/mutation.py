"""Which edits to a PR's code are worth trying on its tests, and in what order. No I/O."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate

from ..languages.mutants import Kind, Mutant, Mutator, is_never_tested, spliced
from ..model.edits import Edit

_MOST_TRIED_ON_A_LINE = 4
_MOST_HUNKS = 20  # of one file
_LONGEST = 300  # characters; a longer expression would make the finding hard to read
# For a language that we cannot parse: comments, imports, and text with a space in it, which is a message.
_NOT_LOGIC = re.compile(r"""^\s*(?:#|/?\*|(?:import|use|using|require)\b).*|//.*|"[^"\n ]* [^"\n]*\"""", re.M)


def mutants_of(edits: Sequence[Edit], mutator: Mutator, *, is_needed: bool) -> list[Mutant]:
    """Returns the mutants to try, with every line's best before any line's second. Skips code that is only moved.

    Reworded code is skipped too, as a likely refactoring, unless `is_needed` says that a test needs the change.
    """
    earlier = _squeezed("".join(hunk.new for edit in edits for hunk in hunks(edit)))
    found = []
    for edit in edits:
        lines, own = edit.new.split("\n"), [hunk for hunk in hunks(edit) if is_needed or not _rewords(hunk)]
        for mutant in mutator.mutants(edit):
            texts = [_squeezed(lines[mutant.line - 1]), *([_squeezed(mutant.old)] if len(mutant.old) > 4 else [])]
            is_own = any(hunk.start <= mutant.start < hunk.end for hunk in own)
            if is_own and len(mutant.old) <= _LONGEST and not any(text in earlier for text in texts):
                found.append(mutant)
    tried, turns = Counter[tuple[str, int]](), {}
    for mutant in sorted(dict.fromkeys(found), key=lambda each: each.kind):
        tried[mutant.path, mutant.line] += 1
        turns[mutant] = tried[mutant.path, mutant.line]
    return sorted((each for each in turns if turns[each] <= _MOST_TRIED_ON_A_LINE), key=turns.__getitem__)


def undoings(edit: Edit, mutator: Mutator | None, unrun: Collection[int]) -> Iterator[Mutant]:
    """Yields a mutant that undoes each hunk which changes logic. Skips hunks that only reword or remove code.

    With a `mutator`, pure additions are left to it. Hunks on `unrun` lines are skipped, as they are already reported.
    """
    for hunk in list(hunks(edit))[:_MOST_HUNKS] if edit.old else ():
        if _rewords(hunk) or any(line in unrun for line in range(hunk.line, hunk.line + hunk.old.count("\n"))):
            continue
        is_in_place = hunk.new.count("\n") == hunk.old.count("\n")
        if mutator:
            undone = spliced(edit.new, [(hunk.start, hunk.end, hunk.new)])
            matters = is_in_place and mutator.logic(edit.path, undone) != mutator.logic(edit.path, edit.new)
        else:
            matters = (is_in_place or not hunk.new) and _tokens(hunk.old) != _tokens(hunk.new)
        if matters:
            yield hunk


def one_a_line(mutants: Iterable[Mutant]) -> list[Mutant]:
    """Returns at most one mutant a line, the most informative first. None overlap, so all can be applied at once."""
    kept: list[Mutant] = []
    for mutant in sorted(mutants, key=lambda each: each.kind):
        near = (each for each in kept if each.path == mutant.path)
        if not any(each.line == mutant.line or (each.start < mutant.end and mutant.start < each.end) for each in near):
            kept.append(mutant)
    return kept


def hunks(edit: Edit) -> Iterator[Mutant]:
    """Yields each of the edit's hunks as a mutant that undoes it."""
    old, new = (re.findall(r".*\n|.+", text) for text in (edit.old, edit.new))
    starts, here, there = [0, *accumulate(len(line.encode()) for line in new)], 0, 0
    while here < len(new) or there < len(old):
        first, earlier = here, there
        while here < len(new) and here + 1 in edit.added:
            here += 1
        while there < len(old) and there + 1 in edit.removed:
            there += 1
        if (here, there) != (first, earlier):
            texts = "".join(new[first:here]), "".join(old[earlier:there])
            yield Mutant(edit.path, first + 1, Kind.UNDO, starts[first], starts[here], *texts)
        here, there = min(here + 1, len(new)), there + 1


def _rewords(hunk: Mutant) -> bool:
    """Whether the PR drops a name here, as a rename or a rewrite does."""
    return not {word for word in _tokens(hunk.new) if word.isidentifier()} <= set(_tokens(hunk.old))


def _tokens(code: str) -> list[str]:
    lines = (line for line in _NOT_LOGIC.sub("", code).split("\n") if not is_never_tested(re.split("[(=]", line)[0]))
    return re.findall(r"""\w+|[^\w\s(){},;'"]""", "\n".join(lines))


def _squeezed(code: str) -> str:
    return "".join(code.split())
