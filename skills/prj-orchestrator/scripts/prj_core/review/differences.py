"""What a difference between base and head means, and how to word it. No I/O."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..languages.behaviour import HANGS, RAISES, RETURNS, CallOutcome, Probe
from ..model.artifacts import Finding, Severity, finding
from ..text import code, one_line, printable

BEHAVIOUR_CHANGE, NEW_CRASH = "behaviour-change", "new-crash"
VARIES = CallOutcome(RETURNS, "<a value that varies>")
_LONGEST_CALL, _LONGEST_RESULT = 3000, 500


def steady(runs: Sequence[CallOutcome], *, may_vary: bool = False) -> CallOutcome | None:
    """Returns the outcome that two or more runs all share, or None. With `may_vary`, they need only all return."""
    if len(runs) > 1 and len({comparable(run) for run in runs}) == 1:
        return runs[0]
    return VARIES if may_vary and len(runs) > 1 and all(run.kind == RETURNS for run in runs) else None


def difference(probe: Probe, base: CallOutcome, head: CallOutcome, *, has_proof: bool = False) -> Finding | None:
    """Returns a finding if the outcomes differ. `has_proof` says that a test fails without the change.

    A nit changes behaviour that nobody relied on. A minor matters only in a refactoring. A major may matter in any PR.
    """
    if base == VARIES and not head.is_accident:
        return None
    if comparable(base) == comparable(head) or len(probe.call) > _LONGEST_CALL or base.is_misuse:
        return None
    if not {base.kind, head.kind} <= {RETURNS, RAISES, HANGS}:
        return None
    # A hang or an accidental exception on the base was never behaviour that anyone could rely on.
    base_was_faulty = base.kind == HANGS or base.is_accident or _gains_a_repr(base, head)
    if base_was_faulty and head.kind != RETURNS:
        return None
    is_crash = head.is_accident or head.kind == HANGS
    is_far_fetched = probe.has_usual_types is False
    is_a_result = head.kind == RETURNS or head.is_misuse  # or a result that the call itself trips over
    is_asked_for = has_proof and is_a_result if probe.is_asked_for is None else probe.is_asked_for
    if base_was_faulty or (is_far_fetched and not (is_crash or base.kind == head.kind == RETURNS)):
        category, severity = BEHAVIOUR_CHANGE, Severity.NIT
    elif is_asked_for or not (is_crash or (_changes_a_result(base, head) and not is_far_fetched)):
        category, severity = BEHAVIOUR_CHANGE, Severity.MINOR
    elif base.kind == RETURNS and head.is_accident:
        category, severity = NEW_CRASH, Severity.BLOCKER if probe.has_usual_types else Severity.MAJOR
    else:
        category, severity = BEHAVIOUR_CHANGE, Severity.MAJOR
    now, before = _words(head, base, is_past=False), _words(base, head, is_past=True)
    claim = f"{code(subject_of(probe.call), 100)} now {now}; it {before}."
    made = finding(category, severity, probe.file, probe.line, claim)
    return replace(made, call=printable(probe.call), on_base=in_words(base), on_head=in_words(head))


def subject_of(call: str) -> str:
    """Returns the call's last line that is not a bare literal or, if that is only a name, the expression assigned to it."""
    last = next((line.strip() for line in reversed(call.split("\n")) if re.search(r"[^\W\d]", line)), call)
    given = last.isidentifier() and re.search(rf"\b{last} = (.+?);?\n{last}\Z", call)
    return given[1] if given else last


def _gains_a_repr(base: CallOutcome, head: CallOutcome) -> bool:
    """Whether the only difference is that an object with the default repr on the base has its own on the head."""
    first, *rest = base.text.split("<object>")
    is_around = bool(rest) and head.text.startswith(first) and head.text.endswith(rest[-1])
    return is_around and base.aside == head.aside and bool(re.match(r"<|[\w.]+\(", head.text[len(first) :]))


def _changes_a_result(base: CallOutcome, head: CallOutcome) -> bool:
    """False where the base refused the call or had no answer, or the PR only adds or drops a warning."""
    only_warns = base.text == head.text and "warns" in base.aside + head.aside
    had_no_answer = base.text in ("None", "null", "undefined") and head.kind == RETURNS and base.aside == head.aside
    return base.kind == RETURNS and not (only_warns or had_no_answer)


def comparable(outcome: CallOutcome) -> tuple[str, str, str]:
    return outcome.kind, outcome.text, outcome.aside


def _words(outcome: CallOutcome, other: CallOutcome, *, is_past: bool) -> str:
    if outcome.kind == HANGS:
        return "did not finish" if is_past else "does not finish"
    if (outcome.kind, outcome.text) == (other.kind, other.text):
        verb, _, what = outcome.aside.partition(" ")
        other_verb, _, other_what = other.aside.partition(" ")
        verb = (verb or other_verb).removesuffix("s") + ("ed" if is_past else "s")
        return f"{verb} {_differing_part(what, other_what) if what else 'nothing'}"
    if outcome.kind == RAISES:
        return f"{'raised' if is_past else 'raises'} {one_line(outcome.text, 60)}"
    return f"{'returned' if is_past else 'returns'} {_differing_part(outcome.text, other.text)}"


def _differing_part(text: str, other: str, width: int = 60) -> str:
    """Returns the part of `text` around its first difference from `other`, which may be far into a long value."""
    shared = next(
        (index for index, pair in enumerate(zip(text, other, strict=False)) if pair[0] != pair[1]),
        min(len(text), len(other)),
    )
    start = shared - width // 3 if len(text) > width and shared > width * 2 // 3 else 0
    return code(f"{'…' if start else ''}{text[start : start + width]}{'…' if len(text) > start + width else ''}")


def in_words(outcome: CallOutcome) -> str:
    said = {RETURNS: outcome.text, RAISES: f"{outcome.text}: {outcome.message}".removesuffix(": ")}
    words = ", and ".join(filter(None, [said.get(outcome.kind, "does not finish"), outcome.aside]))
    words = printable(words).replace("\n", " ")
    return words if len(words) <= _LONGEST_RESULT else f"{words[:_LONGEST_RESULT]}…"
