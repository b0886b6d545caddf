"""Decides whether the PR's own tests ask for a difference. Maintainers want to see the other differences."""

from __future__ import annotations

import re

from .trials import Difference, Gravity, Trial

# A kind of input, as a description would name it -> a pattern for such an argument in a call.
INPUTS = {
    "str(ing)?|text": r"""['"]""",
    "int(eger)?|number|numeric": r"(?<![\w.])\d+(?![\w.])",
    "float(ing)?": r"\d\.\d",
    "negative": r"-\d",
    "zero": r"(?<![\w.])0(\.0)?(?![\w.])",
    "empty": r"""''|""|\[\]|\{\}""",
    "none|null|undefined": r"\b(None|null|undefined)\b",
    "list|array": r"[(,=] ?\[",
}
_NOTHING = re.compile(r"None|null|undefined|[Ff]alse|\W{2}")  # the last is an empty text or collection
_TEXT = re.compile(r"""(['"])(?:\\.|(?!\1)[^\\])+\1""")


def inputs_of(script: str) -> frozenset[str]:
    """Returns the keys of `INPUTS` that describe the arguments on the script's last line."""
    call = _TEXT.sub("'x'", script.rpartition("\n")[2])
    return frozenset(kind for kind, pattern in INPUTS.items() if re.search(pattern, call))


class Intent:
    """What the PR's tests ask for: differences of the same kind as a test shows, and from the same changed lines."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], frozenset[str]] = {}  # by `Contrast.kinds`
        self._refusals: set[str] = set()  # the lines where a test expects the new code to raise
        self._expects_a_loss = False
        self._seen: set[str] = set()  # the attributes of the values that new or edited tests produce
        self._changed: set[str] = set()  # the attributes that differ between the base and the head

    @property
    def asks_for_any(self) -> bool:
        return bool(self._lines)

    def see(self, trial: Trial) -> None:
        """Records the attributes of the value that a new or edited test produces, whether or not they differ."""
        self._seen.update(map(_attribute, trial.head.views))

    def learn(self, found: Difference) -> None:
        """Notes a difference that a new or edited test shows."""
        self._refusals |= {_refusal(found)} - {""}
        self._expects_a_loss |= _loses_its_result(found.trial)
        self._changed.update(map(_attribute, found.contrast.views))
        self._lines[found.contrast.kinds] = self._lines.get(found.contrast.kinds, frozenset()) | found.trial.path

    def asks_for(self, found: Difference) -> bool:
        """Whether the PR's tests show that this difference is intended.

        For a changed result, one line shared with a test is enough, since a test covers only one case.
        A difference only in attributes that the tests leave unchanged is never intended. Nor is the loss of a
        result that an unaffected test checks, unless one of the PR's tests loses a result too.
        """
        call, base, _ = found.trial
        if call.checked == base.text and _loses_its_result(found.trial) and not self._expects_a_loss:
            return False
        if found.contrast.views and set(map(_attribute, found.contrast.views)) <= self._seen - self._changed - {""}:
            return False
        # The base's answer to the tested call was wrong, so its answer to a made-up variation of it proves nothing.
        is_beside_a_test = found.contrast.gravity == Gravity.REFUSAL and call.made_up and not found.is_latent
        is_a_result = found.contrast.gravity == Gravity.RESULT or is_beside_a_test
        if is_a_result and any(found.trial.path & each for each in self._lines.values()):
            return True
        lines = self._lines.get(found.contrast.kinds)
        return _refusal(found) in self._refusals or (lines is not None and found.trial.path <= lines)


def _loses_its_result(trial: Trial) -> bool:
    """Whether the base gives something, and the head gives nothing or raises."""
    before, after = (side.kind == "returns" and not _NOTHING.fullmatch(side.text) for side in (trial.base, trial.head))
    return before and not after


def _attribute(view: str) -> str:
    return "".join(re.findall(r"\.(\w+)$", view))


def _refusal(found: Difference) -> str:
    """Returns the `file:line` where the head raises on purpose, or ""."""
    return "" if found.trial.head.is_accident else found.trial.head.site
