"""Decides whether the PR's own tests ask for a difference. Maintainers want to see the ones that they do not."""

from __future__ import annotations

import re

from .runner import Runner
from .trials import Difference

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
    """A test asks for the differences that are of the same sort as its own, and come from the same changed lines."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._lines: dict[object, frozenset[str]] = {}  # for each sort of difference that a test shows
        self._refusals: set[str] = set()  # the places where a test expects the new code to raise

    @property
    def asks_for_any(self) -> bool:
        return bool(self._lines)

    def learn(self, found: Difference) -> None:
        """Notes a difference that a new or edited test shows."""
        self._refusals |= {_refusal(found)} - {""}
        for view in found.contrast.views or ("",):
            for sort in (self._sort(found, view), self._sort(found, view, aspect="")):
                self._lines[sort] = self._lines.get(sort, frozenset()) | found.trial.path

    def asks_for(self, found: Difference) -> bool:
        lines = self._lines.get(self._sort(found, "".join(found.contrast.views[:1])))
        return lines is not None and (found.trial.path <= lines or _refusal(found) in self._refusals)

    def is_as_telling(self, smaller: Difference, found: Difference) -> bool:
        """Whether a shorter call still shows what was not asked for."""
        sorts = {self._sort(each, "".join(each.contrast.views[:1]), aspect="") for each in (smaller, found)}
        return self.asks_for(found) or (len(sorts) == 1 and not self.asks_for(smaller))

    def _sort(self, found: Difference, view: str, aspect: str | None = None) -> tuple[object, ...]:
        """What each side gives, by its exception or the rough type of its value, and the attribute that shows it."""
        types = [self._type_of(text) for text in found.trial.texts(view)] if view else []
        change_of_type = tuple(types) if len(set(types)) > 1 else ()
        return found.contrast.kinds, change_of_type, _aspect(view) if aspect is None else aspect

    def _type_of(self, text: str) -> str:
        return next((name for name, pattern in self._runner.types.items() if re.match(pattern, text)), "object")


def _refusal(found: Difference) -> str:
    """Returns the place where the head raises on purpose, if it does."""
    return "" if found.trial.head.is_accident else found.trial.head.site


def _aspect(view: str) -> str:
    """Returns the last attribute that a view reads, or an empty string. A function that it calls does not count."""
    return "".join(re.findall(r"\.(\w+)\b(?!\()", view)[-1:])
