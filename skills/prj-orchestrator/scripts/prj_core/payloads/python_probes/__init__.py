"""The probes' Python side. It runs in the project's Python: 3.10 or later, or 3.8 for `watch` and `recorder`."""
