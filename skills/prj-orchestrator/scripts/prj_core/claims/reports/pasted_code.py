"""A pasted report as one snippet: the code from every block, with the actual and expected results. No I/O."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...languages.open_project import package_of
from ...languages.project import Project, Reproduction, Watched
from ...languages.snippets import Snippets, Statement
from ...text.comments import Block
from . import wording
from .layout import Part
from .wording import Said

NOT_CODE = ("diff", "patch", "suggestion", "sh", "bash", "shell", "zsh")
_PLAIN = ("", "text", "txt", "plaintext", "console", "output", "log", "json")
_MOST_LINES = 1000
LONGEST_CODE = 20_000  # characters


@dataclass
class Snippet:
    statements: list[Statement] = field(default_factory=list)
    fence: str = ""
    crashes: bool = False
    exceptions: list[str] = field(default_factory=list)
    crash_is_shown: bool = False  # the report has a traceback, or a code comment, that shows this code crashing
    is_guessed: bool = False  # some code was left out, or an expected value may belong to another statement

    @property
    def has_wish(self) -> bool:
        """Whether the report gives an expected value or exception for any statement."""
        return any(each.wanted or each.wanted_error is not None for each in self.statements)

    def note(self, said: Said, index: int | None) -> None:
        """Records what a sentence says. Its values belong to the statement at `index`, if there is one."""
        self.crashes |= said.crashes
        self.exceptions += said.exceptions
        if index is None:
            return
        old = self.statements[index]
        self.is_guessed |= bool(old.wanted and said.wanted and not is_same(old.wanted, said.wanted))
        if old.value:
            wanted_error = said.wanted_error if old.wanted_error is None else old.wanted_error
            wanted = old.wanted or _unlabelled(said.wanted, old)
            seen = old.seen or _unlabelled(said.seen, old)
            self.statements[index] = replace(old, seen=seen, wanted=wanted, wanted_error=wanted_error)

    def showing(self, among: Sequence[int]) -> list[int]:
        """Returns the indexes of the statements whose values the prose most likely refers to."""
        valued = [index for index in among if self.statements[index].value]
        shown = [index for index in valued if self.statements[index].prints or self.statements[index].seen]
        return shown or valued[-1:]


def is_same(one: str, other: str) -> bool:
    """Compares two printed values as a person would, ignoring whitespace, quotes and backslashes."""
    return re.sub(r"""\\n|[\s'"\\]""", "", one) == re.sub(r"""\\n|[\s'"\\]""", "", other)


def lines_of(text: str) -> list[list[str]]:
    """Splits printed text or its repr into lines of words, for a report about where the lines break."""
    return [line.split() for line in re.split(r"\n|\\n", text.strip("'\"")) if line.strip()]


def is_about_line_breaks(seen: str, wanted: str) -> bool:
    return is_same(seen, wanted) and "\n" in seen + wanted and lines_of(seen) != lines_of(wanted)


def read_snippet(parts: Sequence[Part], language: Snippets, project: Project) -> Snippet:
    snippet = Snippet()
    latest: list[int] = []  # the statements of the last block of code
    prose_and_statements: list[tuple[str, list[int]]] = []
    for words, block in parts:
        added = _read_block(snippet, words, block, latest, language, project) if block else []
        # Words before a colon describe the next block.
        *before, last = re.split(r"\n\n(?=.*\S)", words.strip())
        prose_and_statements += [("\n".join(before), latest), (last, added if added and last.endswith(":") else latest)]
        latest = added or latest
    first = next((among for _, among in prose_and_statements if among), latest)
    for words, among in prose_and_statements:
        for sentence in wording.sentences(words):
            _read_words(snippet, wording.read_sentence(sentence), among or first, language)
    return snippet


def _read_block(
    snippet: Snippet, words: str, block: Block, latest: list[int], language: Snippets, project: Project
) -> list[int]:
    if block.language in NOT_CODE and not re.match(language.prompt, block.code):
        return []
    if len(snippet.statements) + len(block.lines) > _MOST_LINES or len(block.code) > LONGEST_CODE:
        snippet.is_guessed = True
        return []
    is_session = bool(re.search(f"^{language.prompt}", block.code, re.M))
    is_wanted, is_old = wording.leads_to_wanted(words), wording.speaks_of_old_code(words)
    found = language.statements(block.code) if is_session or block.language in (*language.fences, *_PLAIN) else []
    acts = any(each.prints or each.assigns or not each.value for each in found if each.code.strip())
    is_answer = latest and (is_wanted or wording.leads_to_seen(words)) and not acts
    if not is_session and (not found or is_answer or _starts_as_a_crash(block.code)):
        if not snippet.statements and (call := language.call_in(block.code)):
            snippet.statements += language.statements(call)
        if not is_old:
            _read_output(snippet, block, latest, is_wanted, is_answer=bool(is_answer) or not words.strip())
        snippet.is_guessed |= block.language in language.fences and not (is_answer or snippet.crash_is_shown)
        return []
    if not is_session and (language.only_quotes(block.code, project) or language.defines_tests(block.code)):
        return []
    snippet.fence = max(snippet.fence, block.language if block.language in language.fences else "", key=_is_typescript)
    earlier = {each.code: index for index, each in enumerate(snippet.statements)}
    is_repeat = all(each.code in earlier for each in found if each.code.strip())
    added = []
    for statement in found:
        if is_repeat or (is_wanted and statement.code in earlier):  # repeated with another result
            index = earlier.get(statement.code, 0)
        else:
            index = len(snippet.statements)
            snippet.statements.append(statement)
        added.append(index)
        if not is_old:
            _read_statement(snippet, statement, index, is_wanted)
    return added


def _is_typescript(fence: str) -> bool:
    return "t" in fence[:2]


def _starts_as_a_crash(code: str) -> bool:
    return wording.is_output_of_a_crash(code.strip().partition("\n")[0])


def _read_statement(snippet: Snippet, statement: Statement, index: int, is_wanted: bool) -> None:
    output = statement.output or ""
    remarks = statement.remark.split("\n")
    if wording.is_output_of_a_crash(output):
        _read_crash(snippet, output, index, is_wanted)
    elif output:
        output, beside = _without_remark(output)
        remarks += beside
        snippet.note(Said(wanted=output) if is_wanted else Said(seen=output), index)
    for remark in filter(None, remarks[:20]):
        said = wording.read_sentence(remark[:600], is_remark=True)
        snippet.crash_is_shown |= said.crashes
        is_set_up = statement.assigns and not statement.prints and not said.wanted and said.wanted_error is None
        snippet.note(said, None if is_set_up else index)


def _without_remark(output: str) -> tuple[str, list[str]]:
    """Splits a pasted result from the remarks that people write beside it or under it."""
    first, *rest = output.split("\n\n")
    pieces = re.split(r"(?:^|\s)(?:#|//|<-{1,9}|←) ", first, maxsplit=1)
    return pieces[0].strip(), [line.lstrip("#/ ") for piece in pieces[1:] + rest for line in piece.split("\n")]


def _read_crash(snippet: Snippet, output: str, index: int | None, is_wanted: bool) -> None:
    names = wording.exceptions_in(output)
    snippet.crash_is_shown |= not is_wanted
    snippet.note(Said(wanted_error=next(iter(names), "")) if is_wanted else Said(crashes=True, exceptions=names), index)


def _read_output(snippet: Snippet, block: Block, latest: list[int], is_wanted: bool, *, is_answer: bool) -> None:
    output, showing = block.code.strip(), snippet.showing(latest)
    if wording.is_output_of_a_crash(output):
        _read_crash(snippet, output, showing[-1] if showing else None, is_wanted)
        return
    lines = output.split("\n")
    if not (is_answer and showing):
        return
    said = [wording.read_sentence(line[:600]) for line in lines[:4]]
    if len(lines) <= 4 and any(each.wanted for each in said) and len(showing) == 1:  # as in `expected: 6`
        for each in said:
            snippet.note(each, showing[0])
    elif len(showing) in (1, len(lines)):
        for index, text in zip(showing, [output] if len(showing) == 1 else lines, strict=True):
            text, remarks = _without_remark(text) if len(lines) == len(showing) else (text, [])
            snippet.note(Said(wanted=text) if is_wanted else Said(seen=text), index)
            for remark in remarks:
                snippet.note(wording.read_sentence(remark[:600], is_remark=True), index)
    else:
        snippet.is_guessed = True


def _read_words(snippet: Snippet, said: Said, among: list[int], language: Snippets) -> None:
    if not (said.seen or said.wanted or said.crashes or said.wanted_error is not None):
        return
    statements = snippet.statements
    named = [index for index, each in enumerate(statements) if said.call and is_same(each.value, said.call)]
    is_set_up = not any(each.prints or (each.value and not each.assigns) or each.wanted for each in statements)
    if said.call and not named and is_set_up and (found := language.statements(said.call)):
        named = [len(statements)]
        statements.append(found[-1])
    showing = snippet.showing(among or range(len(statements)))
    if said.wanted_error is not None and snippet.crash_is_shown and not said.exceptions:
        snippet.is_guessed = True  # it raises already, so the words are about the message, or about other code
    by_seen = [index for index in showing if said.seen and is_same(statements[index].seen, said.seen)]
    differing = [index for index in showing if not is_same(statements[index].seen, said.wanted)]
    by_position = showing[said.place :][:1] if said.place is not None else []
    fitting = named or by_position or by_seen or differing or showing
    if said.wanted or said.wanted_error is not None:
        is_other_call = bool(said.call) and not named and not any(said.call in each.code for each in statements)
        snippet.is_guessed |= len(fitting) != 1 or is_other_call
        fitting = [] if is_other_call else fitting
    snippet.note(said, fitting[-1] if fitting else None)


def _unlabelled(text: str, statement: Statement) -> str:
    return text.strip().removeprefix(statement.label.strip()).strip()[:2000]


def as_test(snippet: Snippet, prose: str, name: str, language: Snippets, project: Project) -> Reproduction | None:
    """Builds a test from the snippet. Returns None for code that only sets things up."""
    statements = _watched(snippet, language)
    watched = tuple(
        Watched(step, each.value, each.seen, each.wanted) for step, each in enumerate(statements, 1) if each.value
    )
    runs = any(each.value for each in snippet.statements)
    if not (watched or snippet.has_wish or (snippet.crashes and runs)):
        return None
    package = package_of(project, language)
    if (test := language.pasted_test(statements, snippet.fence, name, package)) is None:
        return None
    test = replace(test, path=package.from_the_root(test.path))
    # A value pasted with no expected value may itself be the complaint.
    lacks_expected_value = any(each.seen and not each.wanted for each in watched)
    if snippet.has_wish:
        is_stated = wording.is_brief(prose) or not lacks_expected_value
    else:
        is_plain = snippet.exceptions or not (
            any(each.prints for each in statements) or re.search(r"\b(?:my|our) ", prose)
        )
        is_stated = snippet.crash_is_shown or bool(
            snippet.crashes and is_plain and wording.is_brief(prose) and not lacks_expected_value
        )
    return replace(
        test,
        form="pasted",
        watched=watched,
        crashes=snippet.crashes,
        crash_is_shown=snippet.crash_is_shown,
        exceptions=tuple(dict.fromkeys(snippet.exceptions)),
        is_brief=wording.is_brief(prose),
        is_conclusive=is_stated and not snippet.is_guessed,
    )


def _watched(snippet: Snippet, language: Snippets) -> list[Statement]:
    """Returns the statements, with `value` cleared on those whose value the test should not print."""
    last = max((index for index, each in enumerate(snippet.statements) if each.value), default=-1)
    has_others = any(each.prints for each in snippet.statements)
    result = []
    for index, each in enumerate(snippet.statements):
        is_answered = not each.assigns and (each.output is not None or (index == last and not has_others))
        is_shown = each.prints or each.seen or each.wanted or (is_answered and language.shows_any_value)
        is_shown = is_shown and (each.wanted_error is None or not language.shows_any_value)
        each = replace(each, keeps_lines=is_about_line_breaks(each.seen, each.wanted))
        result.append(each if is_shown else replace(each, value=""))
    return result
