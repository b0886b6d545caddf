"""Every ecosystem, in the order in which they are asked whether a project is theirs."""

from __future__ import annotations

from .cmake import CMake
from .go import Go
from .make import Make
from .node.ecosystem import Node
from .protocol import Ecosystem
from .python.ecosystem import Python
from .rust import Rust

ECOSYSTEMS: dict[str, Ecosystem] = {each.name: each for each in (Python(), Rust(), Go(), Node(), CMake(), Make())}


def owner_of(kind: str) -> Ecosystem:
    """Of a runner's kind. Any other command gets what the protocol does by default."""
    return next((each for each in ECOSYSTEMS.values() if kind in each.kinds), Ecosystem())
