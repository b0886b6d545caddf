"""Programs that run in the sandbox, inside the project's Python: 3.10 or later, or 3.8 for `watch` and `recording`."""
