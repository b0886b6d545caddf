"""Sentences come from assets/wording.txt as plain text, and each format escapes them in its own way."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from prj_core import clock
from prj_core.text import one_line, templates

ASSETS = templates.assets_of(__file__)


def say(phrase: str, **values: Any) -> str:
    return one_line(templates.render(ASSETS, "wording.txt", phrase=phrase, when=when, **values), 700)


def when(moment: datetime | str) -> str:
    local = (clock.parse(moment) if isinstance(moment, str) else moment).astimezone()
    return f"{local:%a} {local.day} {local:%b %H:%M}"
