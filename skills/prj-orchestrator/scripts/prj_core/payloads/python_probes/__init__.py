"""The probes' Python side. The search needs Python 3.10 or later.

`watch`, `recorder`, `mutants` and `worker`, with all that they call, run on the project's own Python, which may be 3.8.
"""
