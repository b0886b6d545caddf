"""Checks that every changed source file parses and loads, if its old version or its neighbours do on the base."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import pack
from ..formats.source import Source
from ..git.diffs import FileDiff
from ..languages import paths
from ..languages.behaviour import ToolCall
from ..languages.load import Loader
from ..languages.registry import language_of_source
from ..model.artifacts import Finding, Severity, finding
from ..model.edits import Edit
from ..testing.edits import edit_of
from ..testing.pull_tests import PullTests
from ..text import one_line

DOES_NOT_LOAD = "does-not-load"
_OK, _SYNTAX, _LOAD = "ok", "syntax", "load"  # a fourth outcome, `unsure`, may be the environment's fault
_NEIGHBOURS, _MOST_FILES = 3, 1000


class Loaded(NamedTuple):
    findings: list[Finding]
    unchecked: list[str]  # clauses about files that look malformed, which the project's tools could not confirm


class _Outcome(NamedTuple):
    kind: str = "unsure"
    line: int = 1
    message: str = ""
    missing_package: str = ""


def check_loading(tests: PullTests, files: Sequence[FileDiff], loadable: Collection[str]) -> Loaded:
    """Reports files that do not parse or load. Only `loadable` files are imported; no passing test loads those."""
    sources = [file for file in files if paths.is_source(file.path) and not paths.is_test_material(file.path)]
    edits = [edit_of(file, tests.base_source, tests.merged_source) for file in sources[:_MOST_FILES]]
    suspects = {
        edit.path
        for edit in edits
        if _looks_malformed(edit.path, edit.new) and not _looks_malformed(edit.path, edit.old)
    }
    wanted = {
        edit.path: edit.path in loadable
        for edit in edits
        if edit.new and (edit.path in loadable or edit.path in suspects)
    }
    outcomes = _run(tests, tests.merged, wanted) if loadable or (suspects and tests.runner_if_allowed) else {}
    failing = [
        (edit, outcome)
        for edit in edits
        if (outcome := outcomes.get(edit.path))
        and _is_failure(edit.path, outcome, suspects)
        and not _may_be_optional(outcome.missing_package, tests)
    ]
    controls = {edit.path: _controls(edit, tests.base_source) for edit, _ in failing}
    on_base = _run(
        tests, tests.change.base, {path: each.kind == _LOAD for edit, each in failing for path in controls[edit.path]}
    )
    found = [
        _finding(edit, outcome)
        for edit, outcome in failing
        if all(on_base.get(path, _Outcome()).kind == _OK for path in controls[edit.path])
    ]
    unsure = sorted(path for path in suspects if outcomes.get(path, _Outcome()).kind not in (_OK, _SYNTAX, _LOAD))
    return Loaded(
        found, [f"{path} seems to have a syntax error, and nothing here could confirm that" for path in unsure]
    )


def _loader_of(path: str) -> Loader | None:
    language = language_of_source(path)
    return language.load if language and language.load and path.endswith(language.load.suffixes) else None


def _looks_malformed(path: str, text: str) -> bool:
    loader = _loader_of(path)
    return bool(loader and loader.looks_malformed(path, text))


def _is_failure(path: str, outcome: _Outcome, suspects: Collection[str]) -> bool:
    is_certain = path in suspects or bool((loader := _loader_of(path)) and loader.is_syntax_certain)
    return outcome.kind == _LOAD or (outcome.kind == _SYNTAX and is_certain)


def _run(tests: PullTests, revision: str, wanted: Mapping[str, bool]) -> dict[str, _Outcome]:
    outcomes = {}
    for loader in dict.fromkeys(loader for loader in map(_loader_of, wanted) if loader and loader.program):
        own = {path: should_load for path, should_load in wanted.items() if path.endswith(loader.suffixes)}
        program = (pack.PAYLOADS / loader.program).read_text(encoding="utf-8")
        command = f'{loader.interpreter} "$PRJ_FILES"/{loader.program} "$PRJ_FILES/wanted.json"'
        call = ToolCall(command, {loader.program: program, "wanted.json": json.dumps(own)})
        for line in tests.run_tool(revision, call, event="load").output.split("\n"):
            with suppress(ValueError, TypeError, RecursionError):
                path, kind, number, message, package = json.loads(line)
                outcomes[str(path)] = _Outcome(str(kind), int(number), str(message), str(package))
    return outcomes


def _may_be_optional(package: str, tests: PullTests) -> bool:
    """Whether the missing package may be an optional dependency, which the tests' environment need not have."""
    if not package:
        return False
    source = tests.merged_source
    manifests = list(filter(paths.may_declare_dependencies, source.files))
    is_declared = any(re.search(re.sub(r"\W|_", ".", package), source.text(path), re.I) for path in manifests[:200])
    return is_declared or any(file.path in manifests and not paths.is_ci_config(file.path) for file in tests.files)


def _controls(edit: Edit, base: Source) -> list[str]:
    """Returns base files to compare with: the file's old version or, for a new file, its nearest of the same type."""
    if edit.old_path in base.files:
        return [edit.old_path]
    suffix, scripts = posixpath.splitext(edit.path)[1], (_loader_of(edit.path) or Loader(())).scripts
    alike = sorted(
        path
        for path in base.files
        if path.endswith(suffix) and not (paths.is_test_material(path) or re.search(scripts, path))
    )
    return next(filter(None, _by_folder(edit.path, alike)), [])[:_NEIGHBOURS]


def _by_folder(path: str, files: list[str]) -> Iterator[list[str]]:
    while path:
        path = posixpath.dirname(path)
        yield [each for each in files if posixpath.dirname(each) == path]


def _finding(edit: Edit, outcome: _Outcome) -> Finding:
    what = "does not parse" if outcome.kind == _SYNTAX else "cannot be imported"
    claim = f"{edit.path} {what}: {one_line(outcome.message, 200)}"
    return finding(DOES_NOT_LOAD, Severity.BLOCKER, edit.path, outcome.line, claim)
