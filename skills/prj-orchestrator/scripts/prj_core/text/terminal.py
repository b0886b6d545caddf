"""Findings for a person at a terminal."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
from collections.abc import Mapping
from typing import Any

from . import cut, one_line, printable

_CODES = {"bold": "1", "red": "1;31", "green": "1;32", "yellow": "1;33"}
_COLOURS = {"blocker": "red", "major": "yellow"}


def paint(words: str, style: str) -> str:
    is_wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_CODES[style]}m{words}\x1b[0m" if is_wanted else words


def wrap(lead: str, words: str, indent: str = "") -> str:
    """Wraps `lead` and `words` to the terminal's width. Only `words` is sanitised, so `lead` may be coloured."""
    line, width = f"{lead} {one_line(words, 2000)}".strip(), min(shutil.get_terminal_size((100, 0)).columns, 120)
    return textwrap.indent(
        textwrap.fill(line, max(width, 40) - len(indent), break_long_words=False, break_on_hyphens=False), indent
    )


def describe_finding(finding: Mapping[str, Any]) -> str:
    """Formats a finding from the JSON output. Its code is not indented, so that it can be pasted."""
    location = one_line(":".join(str(part) for part in (finding["file"], finding["file"] and finding["line"]) if part))
    severity = paint(finding["severity"], _COLOURS.get(finding["severity"], "bold"))
    lines = [
        f"{paint(location, 'bold') + ': ' if location else ''}{severity} ({finding['category']})",
        wrap("", finding["claim"], "  "),
    ]
    shown = how_to_see(finding["call"], finding["on_base"], finding["on_head"])
    if shown := printable(shown or textwrap.indent(cut(finding["detail"], 1200), "  | ")).strip("\n"):
        lines += ["", shown]
    return "\n".join(lines)


def how_to_see(call: str, on_base: str, on_head: str) -> str:
    results = (f"  {side} {result}" for side, result in (("before:", on_base), ("after: ", on_head)) if result)
    return "\n".join([call, *results]) if call else ""
