"""Treats `mvnw` and `gradlew` as calls to `mvn` and `gradle`."""

from __future__ import annotations

from collections.abc import Iterable

from ..tasks import ProgramCall, Script, Tasks


class JavaTasks(Tasks):
    def expand(self, call: ProgramCall) -> Iterable[Script] | None:
        program = call.words[0].rpartition("/")[2]
        return [(" ".join([program[:-1], *call.words[1:]]), call)] if program in ("mvnw", "gradlew") else None


TASKS = JavaTasks
