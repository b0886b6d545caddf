"""Finds the tests in a comment that may reproduce its bug. Shell blocks are only read for test names, never run."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...formats.markdown import Block
from ...languages import paths
from ...languages.open_project import package_of
from ...languages.places import is_under
from ...languages.project import Project, Reproduction
from ...languages.registry import all_snippets, snippets_for
from ...languages.snippets import Snippets, Statement
from ...text.comments import CommentText
from .. import Claim
from .layout import Part, parts, text_of
from .pasted_code import LONGEST_CODE, Snippet, as_test, read_snippet

MOST_TRIED = 3
_FAILS = re.compile(r"\b(?:fail\w{0,4}|break\w{0,3}|broke\w?|errors|crash\w{0,3})\b", re.I)
_ABOUT_COVERAGE = re.compile(r"\b(?:cover\w{0,4}|miss\w{0,3}|add|extend|pass\w{0,3}|catch\w{0,2}|only|like)\b", re.I)
_RUNS_TESTS = re.compile(r"::|\b(?:pytest|unittest|node|p?npm|npx|yarn|bun|jest|vitest|mocha|FAIL|FAILED) ")
_TEST_FILE = re.compile(r"(?<![\w./-])([\w./-]{1,200}\.(?:py|[cm]?[jt]s))(?:::([\w:]{1,200}(?:\[[\w.-]{1,80}\])?))?")


def test_name(claim: Claim) -> str:
    return f"claim_{re.sub(r'[^A-Za-z0-9]', '_', claim.id)}"


def reproductions(claim: Claim, project: Project) -> list[Reproduction]:
    """Returns the tests to try, in order: ones that the reporter wrote, ones that they name, then pasted code."""
    text, name = text_of(claim.report), test_name(claim)
    is_about_coverage = _ABOUT_COVERAGE.search(text.prose)
    report = [
        Part(words, None if block and is_about_coverage and _quotes_a_test(block, project) else block)
        for words, block in parts(text)
    ]
    language = language_of_blocks(text.blocks, project)
    snippet = read_snippet(report, language, project)
    pasted = as_test(snippet, text.prose, name, language, project)
    blocks = [each for _, block in report if block for each in _unpacked(block) if len(each.code) <= LONGEST_CODE]
    if pasted and _says_more_than_its_checks(snippet, language):
        blocks = [
            block for block in blocks if language_of_blocks([block], project).defines_tests(textwrap.dedent(block.code))
        ]
    elif any(re.search(language.checks, each.code) for each in snippet.statements):
        pasted = None
    inline = [Block("", (code,)) for code in re.findall(r"`(assert[ (._!][^`\n]{1,300})`", text.prose)[:MOST_TRIED]]
    blocks += [block for block in inline if not (is_about_coverage and _quotes_a_test(block, project))]
    found = list(_written_tests(blocks, name, project))
    if not (found or (pasted and pasted.is_conclusive)):
        found = list(_named_tests(text, project))
    # Beside a test, pasted code with no expected result of its own is only an illustration.
    is_needed = not found or snippet.has_wish or snippet.crash_is_shown
    return list(dict.fromkeys([*found[: MOST_TRIED - 1], pasted] if pasted and is_needed else found))[:MOST_TRIED]


def language_of_blocks(blocks: Sequence[Block], project: Project) -> Snippets:
    """Picks the language that a fence names, else the one that the PR changes, else the project's most common."""
    known = all_snippets()
    present = [each for each in known if any(path.endswith(each.suffixes) for path in project.files)]
    named = (each for block in blocks for each in present if block.language in each.fences)
    changed = (each for path in project.changed for each in known if path.endswith(each.suffixes))
    if found := next(named, None) or next(changed, None):
        return found
    return max(known, key=lambda each: sum(path.endswith(each.suffixes) for path in project.files))


def _says_more_than_its_checks(snippet: Snippet, language: Snippets) -> bool:
    """Whether the snippet has no asserts, is a REPL session, or shows values after its last assert.

    In that case any asserts may only check the setup, while the bug is in the values shown.
    """
    checks = [index for index, each in enumerate(snippet.statements) if re.search(language.checks, each.code)]
    after = snippet.statements[checks[-1] + 1 :] if checks else snippet.statements
    is_session = any(each.output is not None for each in snippet.statements)
    return not checks or is_session or any(each.value and not each.assigns and not each.indent for each in after)


def _written_tests(blocks: Sequence[Block], name: str, project: Project) -> Iterator[Reproduction]:
    """Yields a test for each block that checks something, prefixed with the setup from earlier blocks."""
    setup: dict[str, str] = {}
    for block in blocks:
        language, code = language_of_blocks([block], project), textwrap.dedent(block.code)
        if block.language not in (*language.fences, "") or re.search(f"^{language.prompt}", code, re.M):
            continue
        key, has_tests = language.fences[0], language.defines_tests(code)
        if has_tests or re.search(language.checks, code):
            package = package_of(project, language)
            tests = (
                language.written_test(each, block.language, name, package) for each in (setup.get(key, "") + code, code)
            )
            if test := next(filter(None, tests), None):
                yield replace(test, path=package.from_the_root(test.path))
        elif not language.only_quotes(code, project) and _is_setup(language.statements(code)):
            setup[key] = setup.get(key, "") + code


def _is_setup(statements: list[Statement]) -> bool:
    return any(each.assigns or not each.value for each in statements if each.code.strip())


def _quotes_a_test(block: Block, project: Project) -> bool:
    """Whether the block quotes an existing test. One quoted because it misses the bug would always pass."""
    quoted = " ".join(block.code.split())
    suffixes = tuple(suffix for each in all_snippets() for suffix in each.suffixes)
    return any(quoted in " ".join((project.read(path) or "").split()) for path in project.tests(suffixes)[:3])


def _unpacked(block: Block) -> Iterator[Block]:
    """Yields the block itself or, for a diff, the lines that it adds to each test file."""
    if block.language not in ("diff", "patch"):
        yield block
        return
    added: dict[str, list[str]] = {}
    path = ""
    for line in block.lines:
        if line.startswith("+++ "):
            path = line[4:].partition("\t")[0]
        elif line.startswith("+") and paths.is_test(path):
            added.setdefault(path, []).append(line[1:])
    for path, lines in added.items():
        if (language := snippets_for(path)) and path.endswith(language.patch_suffixes):
            yield Block(path.rpartition(".")[2], tuple(lines))


def _named_tests(text: CommentText, project: Project) -> Iterator[Reproduction]:
    """Yields existing tests that are said to fail. A test said to miss the bug would pass, and prove nothing."""
    sentences = [
        part
        for part in re.split(r"[.!?;]\s|\n\n", text.prose)
        if _FAILS.search(part) and not _ABOUT_COVERAGE.search(part)
    ]
    blocks = (block for block in text.blocks if block.language not in ("diff", "patch", "suggestion"))
    # A file in a traceback may be there for a test that only the reporter has.
    said = "\n".join([*sentences, *(line for block in blocks for line in block.lines if _RUNS_TESTS.search(line))])
    wanted = [(_path_from_root(path.removeprefix("./"), project), test) for path, test in _TEST_FILE.findall(said)]
    wanted = [(path, test) for path, test in wanted if path in project.file_set and paths.is_test(path)]
    names = set(re.findall(r"\b(?:test_|Test)\w{1,200}\b(?![./]\w)", "\n".join(sentences)))
    if names and not any(test for _, test in wanted):
        wanted = list(_find_tests_named(names, [path for path, _ in wanted], project)) or wanted
    for path, test in wanted[:MOST_TRIED]:
        if command := project.command_for(path, project.read(path) or "", test):
            yield Reproduction(path, f"{path}::{test}" if test else path, command, "named")


def _path_from_root(path: str, project: Project) -> str:
    """Returns the path from the repository's root. People often give it from their package's folder instead."""
    snippets = snippets_for(path)
    inside = package_of(project, snippets).from_the_root(path) if snippets else path
    return inside if inside in project.file_set else path


def _find_tests_named(names: set[str], among: list[str], project: Project) -> Iterator[tuple[str, str]]:
    for language in all_snippets():
        found = [path for path in among or project.tests(language.suffixes) if path.endswith(language.suffixes)]
        near = package_of(project, language).folder if project.sources(language.suffixes) else ""
        for path in sorted(found, key=lambda path: not is_under(path, near))[:200]:
            yield from ((path, test) for test in language.tests_named(names, project.read(path) or ""))
