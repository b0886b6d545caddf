"""The scripts of Hatch, PDM and Poe, and Hatch's environment for tests."""

from __future__ import annotations

import re
from typing import Any

from ....formats.source import Source
from ....formats.tables import items, strings, table
from .session import Session

_DEEPEST = 4


def scripts_of(source: Source, program: str) -> dict[str, list[str]]:
    """Maps each task to its lines. Hatch's are named `environment:script`, except in the default environment."""
    tool = table(source.toml("pyproject.toml"), "tool")
    if program == "hatch":
        environments = table(source.toml("hatch.toml"), "envs") or table(tool, "hatch", "envs")
        declared = {
            f"{name}:{script}".removeprefix("default:"): lines
            for name in environments
            for script, lines in table(environments, name, "scripts").items()
        }
    else:
        declared = table(tool, program, "tasks" if program == "poe" else "scripts")
    found = {}
    for name, given in declared.items():
        prefix = "".join(name.rpartition(":")[:2])
        found[name] = [
            f"{program} run {prefix}{line}"
            if prefix + line in declared.keys() - {name}
            else re.sub(r"\{args:?([^{}]*)\}", r"\1", line)
            for line in _lines(given)
        ]
    return found


def _lines(task: Any, depth: int = 0) -> list[str]:
    """A task is a line, a list of tasks, or a table that holds either."""
    if items(table(task).get("cmd")) or depth > _DEEPEST:
        return []
    inner = [table(task)[key] for key in ("cmd", "shell", "ref", "composite", "sequence") if key in table(task)]
    return [line for each in inner[:1] or items(task) for line in _lines(each, depth + 1)] or strings(task)


def hatch_tests(source: Source) -> Session:
    file = "hatch.toml" if "hatch.toml" in source.files else "pyproject.toml"
    environments = table(source.toml(file), *(("envs",) if file == "hatch.toml" else ("tool", "hatch", "envs")))
    with_pytest = [name for name in environments if "pytest" in str(table(environments, name).get("dependencies"))]
    likeliest = ("hatch-test", "test", "tests", *sorted(with_pytest, key="default".__ne__), "default")
    environment = next((table(environments, name) for name in likeliest if name in environments), {})
    lines = [*strings(environment.get("dependencies")), *strings(environment.get("extra-dependencies"))]
    return Session(file, lines, strings(environment.get("features")), strings(environment.get("dependency-groups")))
