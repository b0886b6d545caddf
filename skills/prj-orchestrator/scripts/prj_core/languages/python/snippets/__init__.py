"""Turns the Python in a bug report into a test."""

from __future__ import annotations

import ast
import posixpath
import re
import shlex
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ....formats.shell import split_folder
from ...places import is_under
from ...project import Project, Reproduction
from ...snippets import MISSED, Snippets, Statement
from ..syntax import parse
from ..tests import TESTS
from . import soundness
from . import statements as reading
from .written_tests import (
    CHECKS,
    SUFFIXES,
    appended,
    from_script,
    is_test,
    python_test,
    test_file,
    test_path,
    uses_unittest,
)

_SHOWN = f'''

def _shown(step, value, wanted="", keeps_lines=False):
    """Prints a value, and fails unless it is the one that the report wants, or prints as that."""
    from ast import literal_eval

    got = " ".join(repr(value).split("\\n"))
    try:
        literal = literal_eval(wanted)
        is_wanted = True if value == literal else False
    except Exception:
        literal, is_wanted = None, not wanted
    if not is_wanted and not isinstance(literal, str):
        is_wanted = "".join(wanted.split()) in ("".join(got.split()), "".join(str(value).split()))
    if keeps_lines:
        texts = [[line.split() for line in text.splitlines() if line.strip()] for text in (wanted, str(value))]
        is_wanted = texts[0] == texts[1]
    print("\\nshown %d%s: %s" % (step, "" if is_wanted else "{MISSED}", got[:2000]))
    assert is_wanted, "got %s, and the report wants %s" % (got[:200], wanted)
    return value
'''
_RAISES = """\
try:
    {code}
except Exception as error:
    assert {kind!r} in [kind.__name__ for kind in type(error).__mro__], repr(error)
else:
    assert False, "nothing was raised, and the report wants {kind}"\
"""


class PythonSnippets(Snippets):
    fences = ("python", "py", "python3", "py3", "pycon", "doctest", "pytest", "ipython", "ipython3", "pytb")
    suffixes = patch_suffixes = SUFFIXES
    package_markers = ("__init__.py",)
    prompt = reading.PROMPT
    checks = CHECKS.pattern
    shows_any_value = has_python_tracebacks = True
    equality = "assert {} == {}"

    def statements(self, code: str) -> list[Statement]:
        return reading.statements(code)

    def docstrings(self, path: str, source: str) -> Iterator[tuple[int, str]]:
        for node in ast.walk(parse(source) or ast.Pass()):
            match node:
                case ast.Expr(ast.Constant(str(text))):
                    first, _, rest = text.partition("\n")
                    yield node.lineno, f"{first}\n{textwrap.dedent(rest)}"

    def call_in(self, traceback: str) -> str:
        match = re.search(r", in <module>\n {1,40}(?!File )(.{1,300})|^-{2,4}> \d{1,4} (\S.{0,300})", traceback, re.M)
        return match[1] or match[2] if match else ""

    def defines_tests(self, code: str) -> bool:
        tree = parse(code)
        if tree is None or not any(map(is_test, tree.body)):
            return False
        return not any(isinstance(node, ast.Expr) and "print(" in ast.unparse(node) for node in tree.body[-1:])

    def only_quotes(self, code: str, project: Project) -> bool:
        body = tree.body if (tree := parse(code)) else []
        functions = [node for node in body if isinstance(node, ast.FunctionDef)]
        if any(isinstance(node, ast.Return) for node in body):
            return True
        if any(argument.arg in ("self", "cls") for node in functions for argument in node.args.args[:1]):
            return True
        classes = [node.name for node in body if isinstance(node, ast.ClassDef)]
        names = [node.name for node in functions]
        return project.defines(names, SUFFIXES, "def ") or project.defines(classes, SUFFIXES, "class ")

    def written_test(self, code: str, fence: str, name: str, project: Project) -> Reproduction | None:
        return python_test(code, name, project)

    def pasted_test(
        self, statements: Sequence[Statement], fence: str, name: str, project: Project
    ) -> Reproduction | None:
        uses_last = any(re.search(r"\b_\b", each.code) for each in statements if each.output is not None)
        code = "".join(_line(each, number, uses_last) + "\n" for number, each in enumerate(statements, 1))
        if (tree := parse(code)) is None:
            return None
        helper = _SHOWN if any(each.value for each in statements) else ""
        test = test_file(from_script(code, tree, name, project) + helper, name, "script", project)
        # Without -s, pytest hides what a passing test prints.
        return replace(test, command=test.command.replace(" --tb=short ", " --tb=short -s "))

    def new_test_path(self, name: str, project: Project) -> str:
        return test_path(name, project)

    def tests_named(self, names: Collection[str], source: str) -> Iterator[str]:
        tree = parse(source) if any(name in source for name in names) else None
        for node in tree.body if tree else ():
            owner, members = (f"{node.name}::", node.body) if isinstance(node, ast.ClassDef) else ("", [node])
            functions = (each for each in members if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef))
            yield from (owner + each.name for each in functions if each.name in names)

    def flaw(self, test: Reproduction, project: Project) -> str | None:
        return soundness.flaw(test, project)

    def expectations(self, source: str) -> Iterator[tuple[str, object]]:
        return soundness.expectations(source)

    def is_accident(self, message: str, output: str) -> bool:
        return not re.search(r"^[> ]{0,40}(?:raise|assert) ", output, re.M)

    def added_to(self, existing: str, test: str, about: str) -> str | None:
        return appended(existing, test, about)

    def starts_in(self, package: Project, path: str) -> str:
        """Where the suite starts, since that decides what can be imported."""
        folder = split_folder(package.runner.command)[0] if package.runner else ""
        return folder if is_under(path, folder) else package.folder

    def command(self, path: str, source: str, test: str, project: Project) -> str | None:
        runner = project.runner
        if uses_unittest(project) and "TestCase" in source and "pytest" not in source:
            # Only Django's runner sets up the settings and a database.
            if runner and runner.command and runner.kind == "django":
                label = ".".join(filter(None, [path.removesuffix(".py").replace("/", "."), test.replace("::", ".")]))
                return f"{runner.command} {shlex.quote(label.lstrip('-'))}"
            folder, name = posixpath.split(path)
            is_package = not folder or f"{folder}/__init__.py" in project.file_set
            where = [] if is_package else ["-s", f"./{folder}"]
            only = ["-k", f"*.{test.replace('::', '.')}"] if test else []
            if is_package and not test and path[0] != "-":
                return shlex.join(["python3", "-m", "unittest", "-v", path])
            return shlex.join(["python3", "-m", "unittest", "discover", "-v", *where, "-p", name, *only])
        target = (path if path[0] != "-" else f"./{path}") + (f"::{test}" if test else "")
        arguments = ["-q", "--tb=short", target]
        selected = (
            TESTS.command_for(runner, arguments) if runner and runner.command and runner.kind == "pytest" else None
        )
        return selected or f"python3 -m pytest {shlex.join(arguments)}"


def _line(statement: Statement, number: int, uses_last: bool) -> str:
    indent = statement.indent
    if statement.wanted_error is not None:
        lines = _RAISES.format(code="{code}", kind=statement.wanted_error or "Exception").split("\n")
        return "\n".join(indent + line for line in lines).replace("{code}", statement.code.strip())
    if not statement.value:
        return statement.code
    value = statement.value if "," not in statement.value or statement.value[-1] in ")]}" else f"({statement.value})"
    wish = f", {statement.wanted!r}{', keeps_lines=True' if statement.keeps_lines else ''}" if statement.wanted else ""
    call = f"_shown({number}, {value}{wish})"
    if statement.assigns:
        return f"{statement.code}\n{indent}{call}"
    pasted = [f">>> {statement.value}", *statement.seen.splitlines()[:5]] if statement.output else []
    note = "".join(f"{indent}# {' '.join(line.split())[:100]}\n" for line in pasted)
    return f"{note}{indent}{'_ = ' if uses_last and not statement.prints else ''}{call}"


SNIPPETS = PythonSnippets()
