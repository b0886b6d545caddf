"""Any other project: its workflow's steps as they are written, or else `make test`. It has no source files of its own."""

from ..language import Language, Toolchain

LANGUAGE = Language("Make", "make", toolchain=Toolchain(("make",)), runners=("make", "just"))
