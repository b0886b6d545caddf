"""Whether the PR's own examples are true: those in its description, and those that it adds to docstrings and documents."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..languages import paths
from ..languages.open_project import package_of
from ..languages.project import Project
from ..languages.registry import snippets_for
from ..languages.snippets import Snippets, Statement
from ..model.artifacts import Finding, Severity, finding
from ..review import budget
from ..review.case import Case
from ..testing.edits import MOST_FILES, edit_of
from ..testing.pull_tests import PullTests
from ..text import code, cut, one_line, printable
from . import Report
from .reports.layout import parts, text_of
from .reports.observations import observe
from .reports.reproductions import language_of_blocks
from .reports.revision_runs import project_of
from .reports.soundness import flaw
from .reports.stated_results import contradicts, read_examples, sections

EXAMPLE_FAILS = "example-fails"
_TEXTS_A_SECOND = 2  # runs per second of budget; a count, so that a busy machine tries the same examples
_GRACE_SECONDS = 5  # for a test runner to start
_MAY_STATE_A_RESULT = re.compile(r">>>|^ *> |(?:#|//) .|\bassert|\bexpect\(|\)` ", re.M)
# Any other exception more likely shows what this machine lacks: a file, a setting or the network.
_ABOUT_A_VALUE = re.compile(r"(?:Value|Type|Index|Range|ZeroDivision|Overflow|UnboundLocal|Recursion)Error")


class _Text(NamedTuple):
    text: str
    path: str | None = None  # None for the description
    lines: Sequence[tuple[int, str]] = ()  # the lines of the text that the PR adds


def find_false_examples(case: Case) -> list[Finding]:
    """Runs the examples and reports the false ones. Needs a sandbox, since anyone may have written them."""
    tests, seconds = case.tests, budget.EXAMPLES * case.probe_seconds
    if not (seconds and tests.is_isolated and case.change.is_testable):
        return []
    description = [] if case.pull.author.is_robot else [_Text(case.pull.body)]  # a robot quotes other projects
    texts = [each for each in (*description, *_changed_texts(tests)) if _MAY_STATE_A_RESULT.search(each.text)]
    found, runs = list[Finding](), None
    for text in texts:
        runs = runs or _Runs(tests, project_of(tests), seconds)
        if runs.count < _TEXTS_A_SECOND * seconds and runs.spent < seconds:
            found += _first_false(text, runs)
    return found


def _changed_texts(tests: PullTests) -> Iterator[_Text]:
    for file in tests.all_files[:MOST_FILES]:
        language = snippets_for(file.path) if paths.is_product_code(file.path) else None
        if not (file.added and (language or paths.is_documentation(file.path))):
            continue
        edit = edit_of(file, tests.base_source, tests.merged_source)
        with suppress(ValueError):  # the document is too long to read
            for first, text in language.docstrings(file.path, edit.new) if language else sections(edit.new, edit.added):
                if lines := [each for each in file.added if 0 <= each[0] - first <= text.count("\n")]:
                    yield _Text(text, file.path, lines)


class _Outcome(NamedTuple):
    held: set[int]  # the indexes of the statements that behaved as the text says
    false: dict[int, str]  # the index of each statement that did not -> what it did instead


@dataclass
class _Runs:
    tests: PullTests
    project: Project
    seconds: float
    spent: float = 0
    count: int = 0

    def run(self, statements: Sequence[Statement], language: Snippets, revision: str, attempt: int = 0) -> _Outcome:
        """Runs the statements as a test that only prints their values, so that one wrong value hides no others."""
        shown = [replace(each, wanted="", output=None, value=each.value if each.wanted else "") for each in statements]
        package, outcome = package_of(self.project, language), _Outcome(set(), {})
        test = language.pasted_test(shown, language.fences[-1], "example", package)
        if not (test and test.command) or flaw(
            test := replace(test, path=package.from_the_root(test.path)), self.project
        ):
            return outcome
        files, timeout = {test.path: test.source.encode(errors="replace")}, self.seconds + _GRACE_SECONDS
        result = self.tests.run(revision, test.command, files, attempt=attempt, timeout=timeout)
        self.spent, self.count = self.spent + result.seconds, self.count + 1
        seen = observe(result, test)
        failure, source = seen.failure, test.source.split("\n")
        stopped_at = "".join(source[failure.line - 1 : failure.line]) if failure and failure.line else ""
        for index, each in enumerate(statements):
            if each.wanted and (value := seen.values.get(index + 1)) is not None:
                # A comment between two calls may be about either.
                others = (
                    [] if each.output else [seen.values[step] for step in (index, index + 2) if step in seen.values]
                )
                if not contradicts(value, each.wanted):
                    outcome.held.add(index)
                elif all(contradicts(other, each.wanted) for other in others):
                    outcome.false[index] = f"gives {code(value, 100)}"
            elif failure and (f"shown({index + 1}, " in stopped_at or stopped_at.strip() == each.code.strip() != ""):
                if seen.failed_a_check:
                    outcome.false[index] = "fails"
                elif _ABOUT_A_VALUE.fullmatch(failure.kind) and not failure.is_in_test:
                    outcome.false[index] = f"raises {code(failure.message, 100)}"
                break
            elif not each.wanted and (seen.passed or stopped_at):
                outcome.held.add(index)
        return outcome


def _first_false(text: _Text, runs: _Runs) -> list[Finding]:
    tests, parsed = runs.tests, text_of(Report(text=text.text))
    language = snippets_for(text.path or "") or language_of_blocks(parsed.blocks, runs.project)
    statements = read_examples(parts(parsed), language, runs.project)
    lines = {index: _line_of(each, text) for index, each in enumerate(statements) if _is_a_claim(each, language)}
    if not (claims := [index for index, line in lines.items() if line or not text.path]):
        return []
    statements = statements[: claims[-1] + 1]
    for index, actual in runs.run(statements, language, tests.merged).false.items():
        # Other calls may stop the run on the base before it gets to this one.
        alone = [
            each for at, each in enumerate(statements[: index + 1]) if at == index or at not in lines or each.assigns
        ]
        if (
            index in claims
            and index not in runs.run(statements, language, tests.change.base).held
            and len(alone) - 1 not in runs.run(alone, language, tests.change.base).held
            and runs.run(statements, language, tests.merged, attempt=1).false.get(index) == actual
        ):
            return [_finding(text, lines[index], alone, actual)]
    return []


def _is_a_claim(statement: Statement, language: Snippets) -> bool:
    return bool(statement.wanted or (re.search(language.checks, statement.code) and not statement.indent))


def _line_of(statement: Statement, text: _Text) -> int | None:
    """Returns the number of the added line with the call, or else with its result. None if the PR added neither."""
    wanted = filter(None, (each.strip().partition("\n")[0] for each in (statement.code, statement.wanted)))
    return next((number for each in wanted for number, line in text.lines if each in line), None)


def _finding(text: _Text, line: int | None, statements: Sequence[Statement], actual: str) -> Finding:
    last = statements[-1]
    call = code(last.code if last.assigns else last.value or last.code, 100)
    stated = f", not {code(last.wanted, 100)}" if last.wanted else ""
    claim = f"{'This example' if text.path else 'The example in the description'} is false: {call} {actual}{stated}."
    made = finding(EXAMPLE_FAILS, Severity.MAJOR if text.path else Severity.BLOCKER, text.path, line, claim)
    program = "\n".join(each.code for each in statements if each.code.strip())
    return replace(made, detail=printable(cut(program, 2000)), subject=one_line(last.code))
