"""The templates for what is said about a claim or a repair: prompts, pages and notes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..text import templates


def render(template: str, /, **values: Any) -> str:
    return templates.render(Path(__file__).with_name("templates"), template, **values)
