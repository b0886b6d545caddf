"""Turning a bug report, in a comment or an issue, into a test, and deciding what its runs show."""
