"""Decides whether the PR's own tests ask for a difference. Maintainers want to see the ones that they do not."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .comparing import Found, Tried, aspect
from .scripts import adds_only_keywords, texts_in
from .viewing import type_shown


def asked_by(found: Found, *, is_result_dropped: bool) -> Found:
    """Narrows a difference to what its test asks for: a test that ignores the result asks only for side effects."""
    views = tuple(view for view in found.contrast.views if not (is_result_dropped and view.startswith(" ")))
    return found._replace(contrast=found.contrast._replace(views=views))


def is_asked(found: Found, asked: Sequence[Found]) -> bool:
    """Whether tests that the PR adds or edits show the same kind of difference, and cover the same changed lines."""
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
    """Whether the script only adds an option to an asked-for call, and the base heeds it but the head ignores it."""
    is_refused = tried.base["kind"] == "raises" and not tried.base.get("is_accident")
    is_heeded = is_refused and tried.base.get("message") != asked.base.get("message")
    is_heeded = is_heeded and not any(_is_worded_by(tried.base["message"], text) for text in texts_in(tried.script))
    is_ignored = tried.head["kind"] == "returns" and tried.head["text"] == asked.head["text"]
    return bool(is_heeded and is_ignored) and adds_only_keywords(tried.script, asked.script)


def _is_worded_by(message: str, template: str) -> bool:
    """Whether the message comes from this template. An option that only words an error does not decide it."""
    return bool(re.fullmatch(".*".join(map(re.escape, re.split(r"\{\w*\}|%s", template))), repr(message)[1:-1]))


def _change_of_type(tried: Tried, view: str) -> tuple[str, str] | None:
    before, after = map(type_shown, tried.texts(view))
    return None if before == after else (before, after)


def _doubled(tried: Tried, view: str) -> str:
    """Returns text that the head newly repeats, such as a second suffix or slash, unless the script supplied it."""
    before, after = tried.texts(view)
    start = next((index for index, each in enumerate(before) if after[index : index + 1] != each), len(before))
    added = after[start : start + len(after) - len(before)]
    is_beside_its_copy = after == before[:start] + added + before[start:] and before[:start].endswith(added)
    # Quotes and backslashes may come from `repr`, and digits or spaces repeat whenever a number or a margin grows.
    is_plain = re.search(r"""[^\s\d'"]""", added) and "\\" not in added
    if type_shown(before) == "number" or not (is_plain and is_beside_its_copy):
        return ""
    return "" if any(added in text for text in texts_in(tried.script)) else added
