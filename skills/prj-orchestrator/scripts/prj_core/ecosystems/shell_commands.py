"""The shell reader, which is in formats/shell.py."""

from ..formats.shell import commands_in, plain

__all__ = ["commands_in", "plain"]
