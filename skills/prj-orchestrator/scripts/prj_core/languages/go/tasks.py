"""Go's published hooks."""

from __future__ import annotations

from typing import ClassVar

from ..tasks import Tasks


class GoTasks(Tasks):
    hooks: ClassVar = {"go-fmt": "gofmt", "go-vet": "go vet"}


TASKS = GoTasks
