"""Decides whether the PR's own tests ask for a difference. Maintainers want to see the ones that they do not."""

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
_TEXT = re.compile(r"""(['"])(?:\\.|(?!\1)[^\\])+\1""")


def inputs_of(script: str) -> frozenset[str]:
    """Returns the keys of `INPUTS` that describe the arguments on the script's last line."""
    call = _TEXT.sub("'x'", script.rpartition("\n")[2])
    return frozenset(kind for kind, pattern in INPUTS.items() if re.search(pattern, call))


class Intent:
    """A test asks for the differences that are of the same kind as its own, and come from the same changed lines."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], frozenset[str]] = {}  # by `Contrast.kinds`
        self._refusals: set[str] = set()  # the places where a test expects the new code to raise
        self._seen: set[str] = set()  # the attributes of what those tests make
        self._changed: set[str] = set()  # those that differ

    @property
    def asks_for_any(self) -> bool:
        return bool(self._lines)

    def see(self, trial: Trial) -> None:
        """Notes what a new or edited test makes, whether or not it differs."""
        self._seen.update(map(_attribute, trial.head.views))

    def learn(self, found: Difference) -> None:
        """Notes a difference that a new or edited test shows."""
        self._refusals |= {_refusal(found)} - {""}
        self._changed.update(map(_attribute, found.contrast.views))
        self._lines[found.contrast.kinds] = self._lines.get(found.contrast.kinds, frozenset()) | found.trial.path

    def asks_for(self, found: Difference) -> bool:
        """A test shows one case of a new result. Other cases run lines of their own, so one shared line is enough.

        But the tests also show which attributes are to stay as they are.
        """
        if found.contrast.views and set(map(_attribute, found.contrast.views)) <= self._seen - self._changed - {""}:
            return False
        if found.contrast.gravity == Gravity.RESULT and any(found.trial.path & each for each in self._lines.values()):
            return True
        lines = self._lines.get(found.contrast.kinds)
        return lines is not None and (found.trial.path <= lines or _refusal(found) in self._refusals)


def _attribute(view: str) -> str:
    return "".join(re.findall(r"\.(\w+)$", view))


def _refusal(found: Difference) -> str:
    """Returns the place where the head raises on purpose, if it does."""
    return "" if found.trial.head.is_accident else found.trial.head.site
