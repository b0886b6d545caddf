"""Running other people's code."""

from importlib import import_module
from typing import Any

# Released under this name. They load when asked for, since git's processes come from this package too.
_RELEASED = {"Sandbox": ".running", "macos_profile": ".macos"}


def __getattr__(name: str) -> Any:
    if name not in _RELEASED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_RELEASED[name], __name__), name)
