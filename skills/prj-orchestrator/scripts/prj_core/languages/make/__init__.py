"""`make test`, for a project that no other language recognises. It has no source files of its own."""

from ..language import Language, Toolchain

LANGUAGE = Language("Make", "make", toolchain=Toolchain(("make",)), runners=("make",))
