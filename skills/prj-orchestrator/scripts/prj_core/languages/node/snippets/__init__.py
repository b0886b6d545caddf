"""Turns the JavaScript or TypeScript in a bug report into a test."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence

from ....formats.syntax import line_of, parse, text_of, walk
from ... import braces
from ...places import folders_around
from ...project import Project, Reproduction
from ...snippets import MISSED, Snippets, Statement, answered, exchanges
from ..typescript import suffix_for
from . import soundness
from .written_tests import (
    CHECKS,
    COMMANDS,
    DEFINED,
    DEFINES_TESTS,
    JAVASCRIPT,
    framework_of,
    script_of,
    scripted_folder,
    test_file,
)

_LOADERS = re.compile(
    r"(?<!\S)(?:(?:--import|--loader|--require|-r)[= ][\w@./-]{1,100}|--experimental-(?:strip|transform)-types)"
)
_HELPER = f"""
// Prints a value, and throws unless it is the one that the report wants.
function shown(step, value, wanted) {{
  const got = inspect(value, {{ depth: 9, breakLength: Infinity, compact: true }});
  const tokens = /"([\\w$]+)":|(["'])(.*?)\\2|\\s/g;
  const plain = (text) => text.replace(tokens, (_, key, quote, inner) => (key ? `${{key}}:` : quote ? `'${{inner}}'` : ""));
  const isSame = typeof value === "number" ? value === Number(wanted) : value === wanted;
  const isWanted = !wanted || isSame || plain(got) === plain(wanted);
  process.stdout.write(`shown ${{step}}${{isWanted ? "" : "{MISSED}"}}: ${{got}}\\n`);
  assert.ok(isWanted, `got ${{got}}, and the report wants ${{wanted}}`);
}}
"""


class NodeSnippets(Snippets):
    fences = ("javascript", "js", "mjs", "cjs", "node", "jsx", "ts", "typescript", "mts", "tsx")
    suffixes = JAVASCRIPT
    patch_suffixes = (".js", ".mjs", ".cjs", ".ts")
    prompt = r" {0,8}> "
    test_start = DEFINES_TESTS.pattern
    definition = DEFINED.pattern
    keyword = "function "
    checks = CHECKS.pattern
    shows_any_value = True
    accidents = (
        r"Cannot (?:read|destructure|convert)|is not (?:a function|iterable)|Maximum call stack|of empty array"
        r"|out of (?:bounds|range)"
    )
    equality = "equal({}, {})"

    def statements(self, code: str) -> list[Statement]:
        code = _with_real_asserts(code)
        if not re.search(f"^{self.prompt}", code, re.M):
            return braces.statements(code, _printed, suffix_for(code))
        found: list[Statement] = []
        for typed, answer in exchanges(code, self.prompt, r" {0,8}\.{3,9} "):
            lines = braces.statements(typed, _printed, suffix_for(typed)) or [
                Statement(typed, typed if typed.isidentifier() else "")
            ]
            # The REPL prints `undefined` after a declaration or a console.log.
            is_silent = lines[-1].prints or lines[-1].assigns or not lines[-1].value
            found += answered(lines, answer.removesuffix("undefined").strip() if is_silent else answer)
        return found

    def docstrings(self, path: str, source: str) -> Iterator[tuple[int, str]]:
        """Yields each JSDoc comment. An unfenced `@example` is fenced as code, up to the next tag."""
        for node in walk(root, "comment") if (root := parse(path, source)) else ():
            if text_of(node).startswith("/**"):
                text = re.sub(r"^[ \t]*\* ?", "", text_of(node)[3:-2], flags=re.M)
                fenced = re.sub(r"(?m)^@example.*\n((?>(?:(?!@|```).*\n)+))(?!```)", r"```js\n\1```\n", text)
                yield line_of(node), fenced

    def written_test(self, code: str, fence: str, name: str, project: Project) -> Reproduction | None:
        code = _with_real_asserts(textwrap.dedent(code).strip("\n")) + "\n"
        checks_something = DEFINES_TESTS.search(code) or CHECKS.search(code)
        return test_file(code, name, project, typed=_is_typed(fence)) if checks_something else None

    def pasted_test(
        self, statements: Sequence[Statement], fence: str, name: str, project: Project
    ) -> Reproduction | None:
        code = "\n".join(_line(each, number) for number, each in enumerate(statements, 1))
        helper = _HELPER if any(each.value for each in statements) else ""
        return test_file(code, name, project, typed=_is_typed(fence), helper=helper)

    def new_test_path(self, name: str, project: Project) -> str:
        suffix = next((posixpath.splitext(path)[1] for path in project.tests(JAVASCRIPT)), ".js")
        return posixpath.join(project.test_folder(JAVASCRIPT, "tests"), f"{name}.test{suffix}")

    def flaw(self, test: Reproduction, project: Project) -> str | None:
        return soundness.flaw(test.source)

    def expectations(self, source: str) -> Iterator[tuple[str, object]]:
        return soundness.expectations(source)

    def starts_in(self, package: Project, path: str) -> str:
        return scripted_folder(package)

    def command(self, path: str, source: str, test: str, project: Project) -> str | None:
        framework = framework_of(project)
        if framework == "bun":
            return f"bun test {shlex.quote(f'./{path}')}"  # a bare path is only a filter on names
        program = COMMANDS.get(framework, "node --test --test-reporter=tap")
        if framework in ("node", "mocha"):  # the base's script says how TypeScript is loaded
            first, *rest = program.split()
            first = "tsx" if first == "node" and re.search(r"(?:^|&& )tsx ", script_of(project)) else first
            program = " ".join([first, *dict.fromkeys(_LOADERS.findall(script_of(project))), *rest])
        command = f"{program} {shlex.quote(path if path[0] != '-' else f'./{path}')}"
        # From release 2, yarn may keep packages where only it can find them.
        is_yarn = project.runner and project.runner.kind == "yarn"
        whole = project.base.whole or project.base
        locks = (whole.text(posixpath.join(each, "yarn.lock")) for each in folders_around(project.folder))
        return f"yarn {command}" if is_yarn and any("\n__metadata:" in lock for lock in locks) else command


def _with_real_asserts(code: str) -> str:
    return code.replace("console.assert(", "assert(")  # console.assert never throws


def _is_typed(fence: str) -> bool:
    return fence in ("ts", "typescript", "mts", "tsx")


def _printed(function: str, arguments: list[str]) -> tuple[str, str] | None:
    if not re.fullmatch(r"console\.(?:log|info|debug|error|warn|dir)", function):
        return None
    if all(map(braces.is_text, arguments)):
        return "", ""
    first, *rest = arguments
    if not rest and (template := re.fullmatch(r"`([^`$]*)\$\{([^{}]*)\}`", first)):
        return template[2], template[1]
    label, values = (first[1:-1], rest) if braces.is_text(first) else ("", arguments)
    return values[0] if len(values) == 1 else f"format({', '.join(values)})", label


def _line(statement: Statement, number: int) -> str:
    if statement.wanted_error is not None:
        kind = f", {{ name: {json.dumps(statement.wanted_error)} }}" if statement.wanted_error else ""
        return f"{statement.indent}await assert.rejects(async () => {{ {statement.code.strip()} }}{kind});"
    if not statement.value:
        return statement.code
    wanted = f", {json.dumps(statement.wanted)}" if statement.wanted else ""
    return braces.in_place(statement, f"shown({number}, {statement.value}{wanted});")


SNIPPETS = NodeSnippets()
