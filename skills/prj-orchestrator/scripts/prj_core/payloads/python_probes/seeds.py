"""Finds the scripts that the search starts from: calls seen in the suite, doctests, and guesses from signatures."""

from __future__ import annotations

import ast
import doctest
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice, product, zip_longest
from typing import Any, NamedTuple

from ..probe_search.trials import Call, Distance, Seed
from .from_tests import Values, places_in, scripts_at
from .scripts import LONGEST, SETS_VARIABLES, join, module_of, names_in, sliced, split, uses_private_names
from .slots import samples_for

_MOST = 400
_UNREADABLE = (SyntaxError, ValueError, OSError, RecursionError, LookupError, TypeError, AttributeError)


class _Tests(NamedTuple):
    fresh: dict[str, set[int]]  # the lines that the PR adds to each file
    variables: list[list[Any]]  # the recorder's `env` rows
    words: set[str]  # the words on the changed lines

    def environment(self, path: str, lines: Collection[int]) -> str:
        """Returns code that sets the environment variables which the test set and the changed code mentions."""
        seen: dict[str, str] = next((row[4] for row in self.variables if row[2] == path and row[3] in lines), {})
        named = {name: value for name, value in seen.items() if name in self.words}
        return f"import os\n{SETS_VARIABLES}{named!r})\n" if named else ""


def find_seeds(job: Mapping[str, Any]) -> Iterator[Seed]:
    """Yields seeds lazily, taking from each source in turn so that none crowds out another."""
    fresh = {path: set(lines) for path, lines in job["new_test_lines"].items() if path.endswith(".py")}
    rows = sorted(job["sightings"], key=lambda row: (-row[1], row[2] not in fresh, len(str(row)) // 100))
    tests = _Tests(fresh, [row for row in rows if row[0] == "env"], {*job["words"]})
    mentions = _mentions(job, sorted({row[2] for row in rows if row[2]}))
    sources = [
        _guarded(_written(path, lines, tests) for path, lines in fresh.items()),
        _guarded(_calls(row, tests) for row in rows if row[0] == "call"),
        _guarded(_tests(*row[2:], tests=tests) for row in rows if row[0] == "test"),
        _guarded(_doctests(file) for file in job["files"]),
        _guarded(_written(path, {line}, tests) for path, line in mentions),
    ]
    return islice(filter(None, (each for turn in zip_longest(*sources) for each in turn)), 2 * _MOST)


def _mentions(job: Mapping[str, Any], paths: list[str]) -> list[tuple[str, int]]:
    """Returns the test lines with the most words from the changed code, which sampling the suite may have missed."""
    texts = [
        each.lower() for each in map(ast.literal_eval, job["constants"]) if isinstance(each, str) and len(each) > 1
    ]
    words = {*texts, *(name.rpartition(".")[2].lower() for file in job["files"] for name in file["names"])} - {""}
    patterns, found = [re.compile(rf"(?<!\w){re.escape(each)}(?!\w)") for each in words], []
    for path in paths[:40]:
        with suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
            for number, line in enumerate(map(str.lower, file), 1):
                if count := sum(bool(pattern.search(line)) for pattern in patterns):
                    found.append((-count, path, number))
    return [(path, number) for _, path, number in sorted(found)[:25]]


def _written(path: str, lines: set[int], tests: _Tests) -> Iterator[Seed]:
    for place in places_in(path, lines):
        yield from _tests(path, *place, tests=tests)


def guessed_seeds(job: Mapping[str, Any]) -> list[Seed]:
    return list(islice(_guarded(_signatures(file) for file in job["files"]), _MOST))


def _guarded(sources: Iterator[Iterator[Seed]]) -> Iterator[Seed]:
    """Chains the sources, skipping any that fails: a test may be written in a way that we cannot parse."""
    for source in sources:
        with suppress(*_UNREADABLE):
            for seed in source:
                if len(seed.call.script) < LONGEST and not uses_private_names(seed.call.script):
                    yield seed


def _calls(row: list[Any], tests: _Tests) -> Iterator[Seed]:
    _, _, path, line, script = row
    yield Seed(Call(join(*split(tests.environment(path, [line]) + script))), line in tests.fresh.get(path, ()))


def _tests(path: str, line: int, values: Values, case: str, *, tests: _Tests) -> Iterator[Seed]:
    for script, lines in scripts_at(path, line, values, case):
        is_new = not tests.fresh.get(path, set()).isdisjoint(lines)
        yield Seed(Call(join(*split(tests.environment(path, lines) + script))), is_new, is_a_whole_test=True)


def _doctests(file: dict[str, Any]) -> Iterator[Seed]:
    """Yields seeds from the doctests of docstrings that mention or belong to something changed."""
    module, names = (
        module_of(file["path"]),
        {part for name in (*file["names"], *file["users"]) for part in name.split(".")},
    )
    with open(file["path"], encoding="utf-8") as source:
        versions = [source.read(), file["old"]]
    for tree in map(ast.parse, versions):
        offered = {each.name for each in tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef)}
        imports = [
            each
            for each in tree.body
            if isinstance(each, ast.Import | ast.ImportFrom) and not getattr(each, "level", 0)
        ]
        imports += ast.parse("\n".join(f"from {module} import {name}" for name in sorted(offered))).body  # type: ignore[arg-type]
        for node in ast.walk(tree):
            text = ast.get_docstring(node) if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) else None
            if text and ">>>" in text and (getattr(node, "name", "") in names or names & set(re.findall(r"\w+", text))):
                yield from _examples(text, [*imports], file["old"])


def _examples(text: str, setup: list[ast.stmt], old: str) -> Iterator[Seed]:
    with suppress(ValueError):
        for example in doctest.DocTestParser().get_examples(text):
            with suppress(SyntaxError, IndexError):
                *earlier, last = ast.parse(example.source).body
                if isinstance(last, ast.Expr):
                    is_new = any(line.strip() not in old for line in (example.source + example.want).split("\n"))
                    yield Seed(Call(join(sliced([*setup, *earlier], names_in(last)), last.value)), is_new)
                setup += [] if example.exc_msg else [*earlier, last]


def _signatures(file: dict[str, Any]) -> Iterator[Seed]:
    """Guesses calls from signatures, for code that no test calls. A guess has usual types only if annotated."""
    wanted, module = {*file["names"], *file["users"]}, module_of(file["path"])
    for node in ast.parse(file["old"]).body:
        if isinstance(node, ast.FunctionDef) and node.name in wanted:
            guesses = list(_guesses(node.args.posonlyargs + node.args.args, node.args))
        elif isinstance(node, ast.ClassDef) and node.name in file["classes"]:
            makers = [each.args for each in node.body if isinstance(each, ast.FunctionDef) and each.name == "__init__"]
            guesses = list(_guesses(makers[0].args[1:], makers[0])) if makers else [("", True)]
        else:
            continue
        for arguments, is_typed in guesses:
            script = f"from {module} import {node.name}\n{node.name}({arguments})"
            yield Seed(Call(script, Distance.USUAL if is_typed else Distance.OTHER_TYPE))


def _guesses(parameters: list[ast.arg], signature: ast.arguments) -> Iterator[tuple[str, bool]]:
    required = parameters[: len(parameters) - len(signature.defaults)]
    options = [samples_for(ast.unparse(each.annotation) if each.annotation else "") for each in required]
    for chosen in islice(product(*options), 30):
        yield ", ".join(source for source, _ in chosen), all(is_typed for _, is_typed in chosen)
