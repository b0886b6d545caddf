"""Static checks on a test: whether it cannot pass, ignores the project, or contradicts the PR's tests."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from itertools import takewhile

from ...languages.project import JAVASCRIPT, PYTHON, Project, Reproduction
from ...languages.python.statements import parse

_EQUALS = ("assertEqual", "assertEquals", "assertListEqual", "assertDictEqual", "assertIs")
_RAISES = "an exception"
_OUTSIDE = (sys.stdlib_module_names | {"pytest"}) - {"subprocess", "runpy", "importlib"}
_READS_SOURCE = re.compile(r"\bgetsource\w{0,5}\(|\.__code__\b|(?:open|Path|readFileSync)\(\w{1,80}\.__file__")
_JS_CONSTANT = re.compile(
    r"\bassert(?:\.ok)?\((?:false|0)[,)]|\b(?:\w{0,10}[eE]qual\((?:true|false|\d{1,9}), ?|expect\()(?:true|false|\d{1,9})[,)]"
)
_JS_LITERAL = r"""(?:-?[\d.]{1,30}|true|false|null|undefined|NaN|'[^'\n]{0,80}'|"[^"\n]{0,80}")"""
_JS_CALL = rf"(?:\w{{1,60}}\.)?(\w{{1,60}}\((?:{_JS_LITERAL}(?![\d.])|[\[\], ]){{0,40}}\))"
_JS_EXPECTS = re.compile(
    rf"(?:[eE]qual\({_JS_CALL}, ?|expect\({_JS_CALL}\)\.to(?:Be|Equal|StrictEqual)\()({_JS_LITERAL})[,)]"
)


def flaw(test: Reproduction, project: Project) -> str | None:
    """Returns why this test could show nothing about the PR whatever its result, or None."""
    if test.form == "named":
        return None
    if test.form == "model" and _READS_SOURCE.search(test.source):
        return "it reads the code's text and does not run it"
    if test.path.endswith(JAVASCRIPT):
        if _JS_CONSTANT.search(test.source):
            return "it checks a constant, whatever the code does"
        loaded = re.findall(r"""(?:require\(|import\(|from |import )['"]([^'"\n]{1,200})""", test.source)
        is_apart = set(loaded) <= {
            "node:test",
            "node:assert",
            "node:assert/strict",
            "node:util",
            "assert",
            "vitest",
            "bun:test",
        }
        return "it uses none of the project's code" if is_apart else None
    if not test.path.endswith(PYTHON) or (tree := parse(test.source)) is None:
        return None
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name.startswith("test")]
    reached = (each for function in functions for each in takewhile(_never_returns, function.body))
    if any(map(_always_fails, reached)):
        return "it fails whatever the code does"
    if functions and all(isinstance(each, ast.Pass) for function in functions for each in function.body):
        return "it checks nothing"
    imported = set(re.findall(r"(?:^|[;>]) {0,40}(?:from|import) ([\w.]+)", test.source, re.M))
    imported |= {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    shadowing = {path.removeprefix("src/").partition("/")[0].removesuffix(".py") for path in project.files}
    takes_fixtures = any(argument.arg != "self" for function in functions for argument in function.args.args)
    is_apart = {name.partition(".")[0] for name in imported} <= _OUTSIDE - shadowing
    is_apart = is_apart or (test.form != "doctest" and _ignores_its_imports(tree, _OUTSIDE - shadowing))
    return "it uses none of the project's code" if is_apart and not takes_fixtures else None


def _ignores_its_imports(tree: ast.Module, outside: frozenset[str]) -> bool:
    """Whether the test never uses its project imports. One that the base lacks would still make the base fail."""
    used = {"*", *(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            origin = (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
            is_used = node not in tree.body or (alias.asname or alias.name.partition(".")[0]) in used
            if is_used and origin.partition(".")[0] not in outside:
                return False
    return True


def contradiction(test: Reproduction, project: Project) -> str | None:
    """Describes a call for which the claim and one of the PR's test files expect different results, if any."""
    wanted = dict(_expectations(test.path, test.source)) if test.form != "named" else {}
    for each in (each for each in test.watched if each.wanted):
        check = "assert {} == {}" if test.path.endswith(PYTHON) else "equal({}, {})"
        wanted |= dict(_expectations(test.path, check.format(each.code, each.wanted)))
    changed = set(project.changed)
    for path in (
        [path for path in project.tests(PYTHON + JAVASCRIPT) if path in changed and path != test.path][:30]
        if wanted
        else ()
    ):
        asserted: dict[str, list[object]] = {}
        for call, value in _expectations(path, project.read(path) or ""):
            asserted.setdefault(call, []).append(value)
        for call, value in wanted.items():
            if call in asserted and value not in asserted[call]:
                return f"the claim expects {value} from {call}, and {path} expects {asserted[call][0]}"
    return None


def _never_returns(statement: ast.stmt) -> bool:
    is_definition = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    return is_definition or not any(isinstance(node, ast.Return) for node in ast.walk(statement))


def _always_fails(statement: ast.stmt) -> bool:
    match statement:
        case ast.Raise() | ast.Expr(ast.Call(func=ast.Attribute(attr="fail"))):
            return True
        case ast.Assert(test):
            return _is_constant(test) and ast.unparse(test) != "True"
        case ast.Expr(ast.Call(func=ast.Attribute(attr=name), args=[_, *_] as arguments)) if name.startswith("assert"):
            return not name.startswith(("assert_", "assertRaises")) and all(map(_is_constant, arguments))
    return False


def _is_constant(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def _expectations(path: str, source: str) -> Iterator[tuple[str, object]]:
    if path.endswith(JAVASCRIPT):
        for first, second, value in _JS_EXPECTS.findall(source):
            yield (first or second).replace(" ", "").replace("'", '"'), value.replace("'", '"')
        return
    for statement, result in re.findall(r"^>>> (.{1,300})\n(?!>>>)(.{1,300})", source, re.M):
        if session := parse(f"assert ({statement}) == ({result})"):
            yield from _python_expectations(session)
    if tree := parse(source):
        yield from _python_expectations(tree)


def _python_expectations(tree: ast.Module) -> Iterator[tuple[str, object]]:
    for node in ast.walk(tree):
        match node:
            case ast.Assert(ast.Compare(left, [ast.Eq() | ast.Is()], [right])):
                yield from _pair(left, right)
            case ast.Call(func=ast.Attribute(attr=name), args=[left, right, *_]) if name in _EQUALS:
                yield from _pair(left, right)
            case ast.Call(func=ast.Attribute(attr="assertIsNone"), args=[left, *_]):
                yield from _pair(left, ast.Constant(None))
            case ast.With([ast.withitem(ast.Call(func))], [ast.Expr(value)]) if "raises" in ast.unparse(func).lower():
                if call := _plain_call(value):
                    yield call, _RAISES


def _pair(left: ast.expr, right: ast.expr) -> Iterator[tuple[str, object]]:
    for actual, expected in ((left, right), (right, left)):
        if (call := _plain_call(actual)) and _is_constant(expected):
            try:
                yield call, ast.literal_eval(expected)
            except (ValueError, TypeError):
                continue


def _plain_call(node: ast.expr) -> str | None:
    """Normalises a call on literals alone, whose result should be the same in any test. Drops the module prefix."""
    if not isinstance(node, ast.Call) or not (arguments := [*node.args, *node.keywords]):
        return None
    if not all(_is_constant(each.value if isinstance(each, ast.keyword) else each) for each in arguments):
        return None
    name = ast.unparse(node.func)
    return None if "(" in name else f"{name.rpartition('.')[2]}({', '.join(map(ast.unparse, arguments))})"
