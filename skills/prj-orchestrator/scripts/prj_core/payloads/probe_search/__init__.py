"""The search for calls that behave differently on the base and the head. Each language supplies a `Runner`.

It runs in the sandbox, on whichever Python is there: 3.8 or later, with only the standard library. It never loads the
project's code itself. The runner's worker processes do.
"""
