"""Packages' names, and the versions of Python that a specifier allows."""

from __future__ import annotations

import re

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*+"


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def allows(specifier: str, minor: int) -> bool:
    """Whether some release of Python 3.`minor` fits."""
    for operator, major, wanted, patch in re.findall(
        r"(~=|[<>!=]=|[<>]) *(\d+)(?:\.(\d{1,3}))?(\.\d+|\.\*)?", specifier
    ):
        ours, bound = (3, minor), (int(major), int(wanted or 0))
        has_patch = patch not in ("", ".*", ".0")
        fits = {
            ">=": ours >= bound,
            ">": ours >= bound,
            "<=": ours <= bound,
            "<": ours < bound or (ours == bound and has_patch),
            "==": ours == bound or (not wanted and major == "3"),
            "!=": ours != bound or patch != ".*",
            "~=": ours == bound if patch else ours >= bound,
        }
        if not fits[operator]:
            return False
    return True
