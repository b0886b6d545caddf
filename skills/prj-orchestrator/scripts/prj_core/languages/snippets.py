"""The interface for turning the code in a bug report into a test. Nothing here runs it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from .project import Project, Reproduction

# What the test of a snippet prints for each value. MISSED marks a value that the reporter did not want.
MISSED = " (not as wanted)"
SHOWN = re.compile(rf"\bshown (\d{{1,5}})({re.escape(MISSED)})?: ?(.*)")
IGNORES_THE_PROJECT = "it uses none of the project's code"
_IS_OUTPUT = re.compile(r"[=-]{1,2}>|→|(?:output|prints|result|actual|got|expected)\b", re.I)


@dataclass(frozen=True)
class Statement:
    """A statement of pasted code. The language fills in its syntax; `seen` and `wanted` come from the report."""

    code: str
    value: str = ""  # an expression for what it prints, evaluates or assigns
    label: str = ""  # the text that it prints before the value
    prints: bool = False
    assigns: bool = False  # if so, `value` is evaluated after the code, not instead of it
    remark: str = ""  # the comments on it
    output: str | None = None  # its output in a pasted REPL session; None outside one
    seen: str = ""
    wanted: str = ""
    wanted_error: str | None = None  # the name of the exception that it should raise; empty for any
    keeps_lines: bool = False  # `wanted` differs from `seen` only in its line breaks

    @property
    def indent(self) -> str:
        return self.code[: len(self.code) - len(self.code.lstrip(" \t"))]


class Snippets:
    """Converts one language's snippets. Its tests print SHOWN for each statement with a value, numbered from 1."""

    fences: ClassVar[tuple[str, ...]] = ()  # the words that mark a code block as this language's
    suffixes: ClassVar[tuple[str, ...]] = ()
    patch_suffixes: ClassVar[tuple[str, ...]] = ()  # the lines that a pasted diff adds to such a test file are a test
    package_markers: ClassVar[tuple[str, ...]] = ()  # files in a test folder that contain no tests, such as __init__.py
    prompt: ClassVar[str] = "(?!)"  # matches the prompt of its REPL
    checks: ClassVar[str] = "(?!)"  # matches code that asserts something
    test_start: ClassVar[str] = "(?!)"  # matches a line that defines a test
    definition: ClassVar[str] = "(?!)"  # matches a line that defines a name, capturing it
    keyword: ClassVar[str] = ""  # comes before a function's name where it is defined
    shows_any_value: ClassVar[bool] = False  # False where printing a call's result might not compile
    accidents: ClassVar[str] = "(?!)"  # matches the messages of errors that code does not raise on purpose
    equality: ClassVar[str] = ""  # a template for asserting a call's value, in a form that `expectations` reads
    has_python_tracebacks: ClassVar[bool] = False  # the innermost frame comes last, and any class can be raised

    def statements(self, code: str) -> list[Statement]:
        """Returns an empty list if the text is not code."""
        return []

    def docstrings(self, path: str, source: str) -> Iterable[tuple[int, str]]:
        """Yields the first line and the text of each piece of documentation in a source file."""
        return ()

    def call_in(self, traceback: str) -> str:
        """Returns the line of the reporter's own code that a traceback shows, if any."""
        return ""

    def defines_tests(self, code: str) -> bool:
        return bool(re.search(self.test_start, code, re.M))

    def only_quotes(self, code: str, project: Project) -> bool:
        """Whether the code redefines a project function, as a proposed fix does. Running it would test the copy."""
        names = ["".join(match.groups("")) for match in re.finditer(self.definition, code, re.M)]
        return project.defines(names, self.suffixes, self.keyword)

    def written_test(self, code: str, fence: str, name: str, project: Project) -> Reproduction | None:
        """Builds a test file from test functions, or from a script with its own assertions."""
        return None

    def pasted_test(
        self, statements: Sequence[Statement], fence: str, name: str, project: Project
    ) -> Reproduction | None:
        """Builds a test that fails if a statement raises, or does not give the wanted value."""
        return None

    def new_test_path(self, name: str, project: Project) -> str:
        """Returns where a test of this name belongs."""
        raise NotImplementedError

    def tests_named(self, names: Collection[str], source: str) -> Iterable[str]:
        """Yields the ids of the tests in this file that have one of these names, as `command` takes them."""
        return ()

    def flaw(self, test: Reproduction, project: Project) -> str | None:
        """Returns why the test could show nothing about the project whatever its result, or None."""
        return None

    def expectations(self, source: str) -> Iterable[tuple[str, object]]:
        """Yields each call on literals that the source checks, with the result that it expects."""
        return ()

    def is_accident(self, message: str, output: str) -> bool:
        """Whether the exception that ended a run is one that the code did not raise on purpose."""
        return bool(re.search(self.accidents, message))

    def added_to(self, existing: str, test: str, about: str) -> str | None:
        """Returns an `existing` test file with this test added, named after the function that it is `about`."""
        return None

    def starts_in(self, package: Project, path: str) -> str:
        """The folder that `command` runs in for this test file. It and `path` are relative to the repository's root."""
        return package.folder

    def command(self, path: str, source: str, test: str, project: Project) -> str | None:
        """Returns a command that runs one test file alone, or only `test` within it."""
        return None


def with_remarks(rows: Iterable[Statement], mark: str) -> list[Statement]:
    """Attaches each run of comment lines to the statement that it is about. `mark` starts a comment."""
    result: list[Statement] = []
    comments: list[str] = []
    is_below = False  # the comments began right below a statement with a value
    for row in rows:
        text = row.code.strip()
        if text.startswith(mark) and "\n" not in text:
            comments.append(text.removeprefix(mark).strip())
            continue
        remark = "\n".join(comments)
        if comments and is_below and (not text or _IS_OUTPUT.match(remark)):
            result[-1] = replace(result[-1], remark=f"{result[-1].remark}\n{remark}".strip())
        elif comments and text:
            row = replace(row, remark=f"{remark}\n{row.remark}".strip())
        comments, is_below = [], bool(row.value)
        result.append(row)
    while result and not result[-1].code.strip():
        result.pop()
    if comments and result:
        result[-1] = replace(result[-1], remark="\n".join([result[-1].remark, *comments]).strip())
    return result


def exchanges(code: str, prompt: str, more: str) -> Iterator[tuple[str, str]]:
    """Yields each input of a REPL session with its output. `more` matches the continuation prompt."""
    typed: list[str] = []
    answer: list[str] = []
    for line in code.split("\n"):
        start = re.match(prompt, line)
        if start and line[start.end() :].startswith(("#", "//")):
            answer.append(line[start.end() :])
        elif start:
            if typed:
                yield "\n".join(typed), "\n".join(answer).strip()
            typed, answer = [line[start.end() :].rstrip()], []
        elif typed and not answer and (start := re.match(more, line)):
            typed.append(line[start.end() :].rstrip())
        else:
            answer.append(line)
    if typed:
        yield "\n".join(typed), "\n".join(answer).strip()


def answered(statements: list[Statement], output: str) -> list[Statement]:
    """Attaches an input's output to the last of its statements."""
    typed = [replace(each, output="") for each in statements if each.code.strip()]
    return [*typed[:-1], replace(typed[-1], output=output)] if typed else []
