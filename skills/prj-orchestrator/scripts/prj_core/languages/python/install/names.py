"""Package names, requirement lines, version specifiers and markers, as `packaging` reads them."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_LONGEST_LINE = 2000
_MINORS, _PATCHES = range(7, 20), range(30)


def normal(name: str) -> str:
    from packaging.utils import canonicalize_name

    return canonicalize_name(name)


def parse_requirement(line: str) -> Requirement | None:
    """None for a line that is not PEP 508, such as a path, a bare URL or an option."""
    from packaging.requirements import Requirement

    with suppress(ValueError, RecursionError):
        return Requirement(line) if len(line) <= _LONGEST_LINE else None
    return None


def may_apply(marker: str) -> bool:
    """Whether the marker is true on this machine, for some release of Python. True if it cannot be evaluated."""
    from packaging.markers import Marker

    pythons = (
        {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.{patch}"}
        for minor in _MINORS
        for patch in (_PATCHES[0], _PATCHES[-1])
    )
    with suppress(ValueError, KeyError, RecursionError):
        return len(marker) > _LONGEST_LINE or any(map(Marker(marker).evaluate, pythons))
    return True
