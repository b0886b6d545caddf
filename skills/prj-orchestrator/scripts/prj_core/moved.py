"""Keeps released import paths alive after their modules have moved. Like launch.py, it must load on Python 3.6."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# Old module: new module. One that was split names its parts, and an empty value is a package that only held others.
CORE = {
    "suites": "",
    "artifacts": "evidence.artifacts",
    "changes": "git.changes",
    "claim_evidence": "claims.excerpts",
    "claim_work": "claims.work",
    "cli": "runtime.cli",
    "comment_text": "claims.comments",
    "config_files": "config.layers",
    "config_values": "config.values",
    "credentials": "config.credentials",
    "diffs": "git.diffs",
    "executor": "runtime.executor",
    "failures": "runtime.failures",
    "inline_reviews": "github.writes.reviews",
    "journal": "runtime.journal",
    "labels": "github.writes.labels",
    "lifecycle": "queue.lifecycle",
    "merging": "github.writes.merging",
    "migrations": "queue.migrations",
    "mirror": "git.mirror",
    "offers": "claims.fix_history",
    "outbox": "runtime.outbox",
    "outcome": "runtime.outcome",
    "paths": "git.paths",
    "phases": "queue.phases",
    "process": "sandbox.process",
    "publishing": "runtime.publishing",
    "pull_writes": "github.writes.pull_requests",
    "pulls": "github.pulls",
    "relations": "queue.relations",
    "report_schedule": "mail.schedule",
    "runlog": "runtime.runlog",
    "schemas": "agent.schemas",
    "skill": "runtime.skill",
    "source_text": "text.source",
    "standing": "queue.waiting_on",
    "state": "queue.state",
    "suites.javascript_reports": "ecosystems.node.console",
    "suites.reports": "ecosystems.reports",
    "suites.results": "ecosystems.results evidence.comparison",
    "suites.runners": "ecosystems.runners ecosystems.protocol ecosystems.go ecosystems.make ecosystems.node.managers",
    "suites.running": "evidence.suites",
    "suites.weakening": "evidence.weakening",
    "templates": "text.templates",
    "toolchains": "sandbox.toolchains",
    "worktrees": "git.worktrees sandbox.worktree",
    "writes": "github.writes",
}


class Finder:
    def __init__(self, package: str, table: "dict[str, str]") -> None:
        self._homes = {f"{package}.{old}": [f"{package}.{part}" for part in new.split()] for old, new in table.items()}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name not in self._homes:
            return None
        return ModuleSpec(name, self, is_package=not self._homes[name])  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes = [import_module(name) for name in self._homes[module.__name__]]
        if len(homes) == 1:
            sys.modules[module.__name__] = homes[0]
        for home in homes:
            vars(module).update({name: value for name, value in vars(home).items() if not name.startswith("_")})


def serve(package: str, table: "dict[str, str]") -> None:
    sys.meta_path.append(Finder(package, table))
