"""The lists that every format shows. Their text is plain: one line, with no control characters."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from prj_core.text import one_line

from .snapshot import Snapshot
from .wording import say


class Item(NamedTuple):
    why: str
    pr: int | None = None  # None when it concerns the whole repository
    title: str = ""
    url: str = ""
    tag: str = ""
    link_text: str = ""  # a second link, to the fix or the comment
    link_url: str = ""
    rivals: tuple[Item, ...] = ()
    more_rivals: int = 0
    command: str = ""


class Section(NamedTuple):
    key: str
    title: str
    hint: str
    items: tuple[Item, ...]
    total: int  # before cutting

    @property
    def more(self) -> int:
        return self.total - len(self.items)

    def cut(self, limit: int) -> Section:
        items = (
            item._replace(rivals=item.rivals[:limit], more_rivals=max(0, len(item.rivals) - limit))
            for item in self.items[:limit]
        )
        return self._replace(items=tuple(items))


def section(key: str, items: Iterable[Item]) -> Section:
    listed = tuple(items)
    return Section(key, say(f"{key}_title"), say(f"{key}_hint"), listed, len(listed))


def pr_item(snapshot: Snapshot, number: int, why: str, tag: str = "") -> Item:
    entry = snapshot.entries.get(number)
    title = one_line(entry.seen.title if entry else "", 160) or say("untitled")
    return Item(one_line(why, 500), number, title, snapshot.url(number), tag)


def linked(item: Item, text: str, url: str) -> Item:
    """Adds a link if it is http(s), percent-encoded so that it cannot end a Markdown link early."""
    if not url.startswith(("https://", "http://")):
        return item
    return item._replace(link_text=text, link_url=quote(url[:500], safe="/:#?=&%", errors="replace"))
