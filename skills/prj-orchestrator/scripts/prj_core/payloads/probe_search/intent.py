"""Decides whether the PR's own tests ask for a difference. Maintainers want to see the ones that they do not."""

from __future__ import annotations

import re

from .runner import Runner
from .trials import Difference, Trial


class Intent:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._asked: list[Difference] = []

    @property
    def asks_for_any(self) -> bool:
        return bool(self._asked)

    def learn(self, found: Difference, *, is_result_dropped: bool) -> None:
        """Notes a difference that a new or edited test shows. One that ignores the result asks only for side effects."""
        views = tuple(view for view in found.contrast.views if not (is_result_dropped and view.startswith(" ")))
        self._asked.append(found._replace(contrast=found.contrast._replace(views=views)))

    def asks_for(self, found: Difference) -> bool:
        """Whether the PR's tests show the same kind of difference, and cover the same changed lines."""
        alike = [each for each in self._asked if each.contrast.kinds == found.contrast.kinds]
        if not alike or not found.trial.path <= frozenset().union(*(each.trial.path for each in alike)):
            return False
        if not found.contrast.views:
            return not any(self._overrides_an_option(found.trial, each.trial) for each in alike)
        shown = [(each.trial, view) for each in alike for view in each.contrast.views]
        ours = found.trial, found.contrast.views[0]
        return (
            _aspect(ours[1]) in {"", *(_aspect(view) for _, view in shown)}
            and self._change_of_type(*ours) in {None, *(self._change_of_type(*each) for each in shown)}
            and self._doubled(*ours) in {"", *(self._doubled(*each) for each in shown)}
        )

    def is_as_telling(self, smaller: Difference, found: Difference) -> bool:
        """Whether a shorter call still shows what was not asked for."""
        if self.asks_for(found):
            return True
        if found.trial.base.kind == "raises" and smaller.trial.base.message == found.trial.base.message:
            return True
        types = {
            self._change_of_type(each.trial, view) for each in (smaller, found) for view in each.contrast.views[:1]
        }
        return len(types) < 2 and not self.asks_for(smaller)

    def _overrides_an_option(self, trial: Trial, asked: Trial) -> bool:
        """Whether the call only adds an option to an asked-for one, and the base heeds it but the head ignores it."""
        call, base, head = trial
        is_heeded = base.kind == "raises" and not base.is_accident and base.message != asked.base.message
        is_ignored = head.kind == "returns" and head.text == asked.head.text
        if not (is_heeded and is_ignored and self._runner.adds_only_options(call, asked.call)):
            return False
        return not any(_is_worded_by(base.message, text) for text in self._runner.texts_in(call))

    def _type_of(self, text: str) -> str:
        return next((name for name, pattern in self._runner.types.items() if re.match(pattern, text)), "object")

    def _change_of_type(self, trial: Trial, view: str) -> tuple[str, str] | None:
        before, after = map(self._type_of, trial.texts(view))
        return None if before == after else (before, after)

    def _doubled(self, trial: Trial, view: str) -> str:
        """Returns text that the head newly repeats, such as a second suffix or slash, unless the call supplied it."""
        before, after = trial.texts(view)
        start = next((index for index, each in enumerate(before) if after[index : index + 1] != each), len(before))
        added = after[start : start + len(after) - len(before)]
        is_beside_its_copy = after == before[:start] + added + before[start:] and before[:start].endswith(added)
        # Quotes and backslashes may come from escaping, and digits or spaces repeat whenever a number or a margin grows.
        is_plain = re.search(r"""[^\s\d'"]""", added) and "\\" not in added
        if self._type_of(before) == "number" or not (is_plain and is_beside_its_copy):
            return ""
        return "" if any(added in text for text in self._runner.texts_in(trial.call)) else added


def _aspect(view: str) -> str:
    """Returns the last attribute that a view reads, or an empty string. A function that it calls does not count."""
    return "".join(re.findall(r"\.(\w+)\b(?!\()", view)[-1:])


def _is_worded_by(message: str, template: str) -> bool:
    """Whether the message comes from this template. An option that only words an error does not decide it."""
    return bool(re.fullmatch(".*".join(map(re.escape, re.split(r"\{\w*\}|%s", template))), repr(message)[1:-1]))
