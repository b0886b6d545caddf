"""Whether the PR's own tests ask for a difference. What they do not ask for is what a maintainer wants to be shown."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .comparing import Found, Tried, aspect
from .scripts import adds_only_keywords, texts_in
from .viewing import type_shown


def asked_by(found: Found, *, is_result_dropped: bool) -> Found:
    """A test that drops a call's result asks for what the call does, and not for what it gives."""
    views = tuple(view for view in found.contrast.views if not (is_result_dropped and view.startswith(" ")))
    return found._replace(contrast=found.contrast._replace(views=views))


def is_asked(found: Found, asked: Sequence[Found]) -> bool:
    """A test that the PR adds or edits changes in the same way, and runs all the changed lines that this does."""
    alike = [each for each in asked if each.contrast.kinds == found.contrast.kinds]
    if not alike or not found.tried.path <= frozenset().union(*(each.tried.path for each in alike)):
        return False
    if not found.contrast.views:
        return not any(_overrides_an_option(found.tried, each.tried) for each in alike)
    shown = [(each.tried, view) for each in alike for view in each.contrast.views]
    ours = found.tried, found.contrast.views[0]
    return (
        aspect(ours[1]) in {"", *(aspect(view) for _, view in shown)}
        and _change_of_type(*ours) in {None, *(_change_of_type(*each) for each in shown)}
        and _doubled(*ours) in {"", *(_doubled(*each) for each in shown)}
    )


def is_as_telling(smaller: Found, found: Found, asked: Sequence[Found]) -> bool:
    """Whether a shorter script still shows what was not asked for."""
    if is_asked(found, asked):
        return True
    if found.tried.base["kind"] == "raises" and smaller.tried.base["message"] == found.tried.base["message"]:
        return True
    types = [_change_of_type(each.tried, view) for each in (smaller, found) for view in each.contrast.views[:1]]
    return len(set(types)) < 2 and not is_asked(smaller, asked)


def _overrides_an_option(tried: Tried, asked: Tried) -> bool:
    """It only adds an option to a call that is asked for. The base's refusal went by that option, and the head ignores it."""
    is_refused = tried.base["kind"] == "raises" and not tried.base.get("is_accident")
    is_heeded = is_refused and tried.base.get("message") != asked.base.get("message")
    is_heeded = is_heeded and not any(_is_worded_by(tried.base["message"], text) for text in texts_in(tried.script))
    is_ignored = tried.head["kind"] == "returns" and tried.head["text"] == asked.head["text"]
    return bool(is_heeded and is_ignored) and adds_only_keywords(tried.script, asked.script)


def _is_worded_by(message: str, template: str) -> bool:
    """An option that only gives the refusal its words has no say in what is refused."""
    return bool(re.fullmatch(".*".join(map(re.escape, re.split(r"\{\w*\}|%s", template))), repr(message)[1:-1]))


def _change_of_type(tried: Tried, view: str) -> tuple[str, str] | None:
    before, after = map(type_shown, tried.texts(view))
    return None if before == after else (before, after)


def _doubled(tried: Tried, view: str) -> str:
    """Text that the head adds beside a copy of itself, which the project put there: a second suffix or slash."""
    before, after = tried.texts(view)
    start = next((index for index, each in enumerate(before) if after[index : index + 1] != each), len(before))
    added = after[start : start + len(after) - len(before)]
    is_beside_its_copy = after == before[:start] + added + before[start:] and before[:start].endswith(added)
    # How a value is shown adds quotes and backslashes of its own, and a number or a margin just grows.
    is_plain = re.search(r"""[^\s\d'"]""", added) and "\\" not in added
    if type_shown(before) == "number" or not (is_plain and is_beside_its_copy):
        return ""
    return "" if any(added in text for text in texts_in(tried.script)) else added
