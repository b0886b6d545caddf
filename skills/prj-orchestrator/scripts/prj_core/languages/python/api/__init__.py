"""Python's API breaks: what could be imported or called on the base, and certainly cannot be on the head."""

from __future__ import annotations

from ...api import ApiReader, Break, Sides


def find_breaks(sides: Sides) -> list[Break]:
    from .changes import Comparison  # griffe is slow to import

    return Comparison(sides).breaks()


API_READER = ApiReader((".py",), find_breaks)
