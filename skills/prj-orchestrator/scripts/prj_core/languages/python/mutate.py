"""Mutants of Python. `python_probes/mutants.py` screens them in forks of one test run."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from itertools import accumulate
from zlib import crc32

from ...model.edits import Edit
from ...pack import PAYLOADS
from ..behaviour import ToolCall
from ..mutants import Bench, Kind, Mutant, Mutator, Screened, is_never_tested
from .changed_code import EXCUSED, NEVER_UNDER_TEST, Function
from .syntax import parse, span
from .trace import PROGRAMS, as_traced, tests_by_line

_BOUNDARIES: dict[type, ast.cmpop] = {ast.Lt: ast.LtE(), ast.LtE: ast.Lt(), ast.Gt: ast.GtE(), ast.GtE: ast.Gt()}
_ARITHMETIC: dict[type, ast.operator] = {
    ast.Add: ast.Sub(),
    ast.Sub: ast.Add(),
    ast.Mult: ast.Add(),
    **dict.fromkeys((ast.Div, ast.FloorDiv, ast.Mod, ast.Pow), ast.Mult()),
}
_TIDYING = ("strip", "lstrip", "rstrip", "lower", "upper", "casefold", "removeprefix", "removesuffix")
_MOST_TRACED = 100  # the trace names no more tests than this for a line

Change = tuple[Kind, ast.stmt | ast.expr, ast.AST]  # a node, and what replaces it


class PythonMutator(Mutator):
    suffixes = (".py",)
    screens_undoings = True

    def mutants(self, edit: Edit) -> Iterator[Mutant]:
        source = edit.new.encode()
        starts = [0, 0, *accumulate(map(len, source.splitlines(keepends=True)))]
        for node, parent in _worth_testing(edit.new):
            if edit.added.isdisjoint(span(node)):
                continue
            for kind, old, new in (*_conditions(node, parent), *_values(node, parent)):
                start, end = (
                    starts[old.lineno] + old.col_offset,
                    starts[old.end_lineno or 0] + (old.end_col_offset or 0),
                )
                yield Mutant(edit.path, old.lineno, kind, start, end, source[start:end].decode(), ast.unparse(new))

    def logic(self, path: str, text: str) -> list[str]:
        return [
            ast.dump(node)
            for node, up in _worth_testing(text)
            if isinstance(node, ast.expr) and not isinstance(up, ast.expr)
        ]

    def screen(self, mutants: Sequence[Mutant], edits: Mapping[str, Edit], bench: Bench) -> Screened:
        passed = {as_traced(name): name for name in bench.head.passed}
        traced = {path: tests_by_line(path, bench.head.traces or {}) for path in edits}
        statements = {path: _statements(edit.new) for path, edit in edits.items()}
        jobs, files = {}, {}
        for mutant in mutants:
            statement = statements[mutant.path].get(mutant.line, 0)
            reaching = traced[mutant.path].get(str(statement), set())
            if (tests := sorted(reaching & passed.keys())) or mutant.kind is Kind.UNDO:
                files[mutant] = sorted({passed[name].partition("::")[0] for name in tests})
            if tests and statement > 0:  # a default argument is evaluated on import, before any fork
                has_more = len(reaching) >= _MOST_TRACED
                jobs[mutant] = [mutant.path, mutant.start, mutant.end, _trial(mutant), tests, has_more]
        job = {
            "files": [{"path": path, "sum": crc32(edit.new.encode())} for path, edit in edits.items()],
            "mutants": list(jobs.values()),
            "failing": list(map(as_traced, bench.head.failed)),
            "seconds": bench.head.seconds,
        }
        hook = (PAYLOADS / "python_hooks/sitecustomize.py").read_text(encoding="utf-8")
        call = ToolCall(
            f'export PYTHONPATH="$PRJ_FILES${{PYTHONPATH:+:$PYTHONPATH}}"\n{bench.command_for(sorted(set().union(*files.values())))}',
            {
                "prj_mutants.py": (PROGRAMS / "mutants.py").read_text(encoding="utf-8"),
                "prj_imports.py": (PROGRAMS / "watch.py").read_text(encoding="utf-8"),  # as prj_watch, it would trace
                "sitecustomize.py": hook.replace("prj_report", "prj_mutants"),
                "job.json": json.dumps(job),
            },
        )
        said = dict(re.findall(r"^mutant (\d+) (\w+)$", bench.run(call, {}), re.M)) if jobs else {}
        fates = {mutant: said.get(str(index)) for index, mutant in enumerate(jobs)}
        return Screened(
            [mutant for mutant, fate in fates.items() if fate == "unnoticed"],
            {mutant: test_files for mutant, test_files in files.items() if not fates.get(mutant)},
        )


def _trial(mutant: Mutant) -> str:
    """The text to screen. It has as many lines as the old, so that no other function moves."""
    if mutant.kind is Kind.UNDO:
        return mutant.new
    if mutant.kind.must_never_differ:
        return f"__prj_same__(({mutant.old}), ({mutant.new}))"
    return f"({mutant.new}{chr(10) * mutant.old.count(chr(10))})"


def _statements(text: str) -> dict[int, int]:
    """Maps each line to its statement's number in the trace, which is negative for a function's heading."""
    found: dict[int, int] = {}
    for node in ast.walk(parse(text) or ast.Pass()):  # outer statements come first
        if isinstance(node, ast.stmt) and hasattr(node, "lineno"):
            number = -node.lineno if isinstance(node, Function) else node.lineno
            found |= dict.fromkeys(span(node), number)
    return found


def _worth_testing(text: str) -> Iterator[tuple[ast.stmt | ast.expr, ast.AST]]:
    """Yields each statement and expression of a function, with its parent."""
    excused = {number for number, line in enumerate(text.split("\n"), 1) if EXCUSED.search(line)}
    stack: list[tuple[ast.AST, ast.AST, bool]] = [(tree, tree, False)] if (tree := parse(text)) else []
    while stack:
        node, parent, is_inside = stack.pop()
        if getattr(node, "lineno", 0) in excused or _is_never_tested(node):
            continue
        is_inside = is_inside or isinstance(node, Function)
        if is_inside and isinstance(node, ast.stmt | ast.expr):
            yield node, parent
        aside = [
            *getattr(node, "decorator_list", ()),
            getattr(node, "returns", None),
            getattr(node, "annotation", None),
        ]
        stack += reversed([(each, node, is_inside) for each in ast.iter_child_nodes(node) if each not in aside])


def _is_never_tested(node: ast.AST) -> bool:
    match node:
        case ast.Raise() | ast.Assert() | ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.JoinedStr():  # before Python 3.12, the positions of its parts are not to be trusted
            return True
        case ast.Expr(ast.Call(name)) | ast.Assign([name]) | ast.AnnAssign(name) | ast.AugAssign(name):
            return is_never_tested(ast.unparse(name))
        case ast.keyword(str(name)):
            return is_never_tested(name)
        case ast.If(test, body, orelse):
            only_logs = all(_is_never_tested(each) and not isinstance(each, ast.Raise) for each in body + orelse)
            return only_logs or bool(NEVER_UNDER_TEST.fullmatch(ast.unparse(test))) or _is_about_the_machine(test)
    return False


def _is_about_the_machine(test: ast.expr) -> bool:
    return bool(re.search(r"\b(?:sys\.(?:version_info|platform)|os\.name|platform\.)", ast.unparse(test)))


def _conditions(node: ast.AST, parent: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.If | ast.IfExp | ast.While) and not isinstance(node.test, ast.Constant):
        match node.test:
            case ast.UnaryOp(ast.Not(), operand):
                yield Kind.NEGATION, node.test, operand
            case test:
                yield Kind.NEGATION, test, ast.UnaryOp(ast.Not(), test)
        yield from _neutralized_operands(node.test)
        # Coverage already reports a block that never runs. These mutants are for the branches that it cannot see.
        if isinstance(node, ast.IfExp):
            yield from ((Kind.CONDITION, node.test, ast.Constant(value)) for value in (True, False))
        elif isinstance(node, ast.If) and not (node.orelse or isinstance(node.body[-1], ast.Return | ast.Raise)):
            yield Kind.CONDITION, node.test, ast.Constant(True)
    for test in (test for loop in getattr(node, "generators", ()) for test in loop.ifs):
        yield Kind.CONDITION, test, ast.Constant(True)
        yield from _neutralized_operands(test)
    if isinstance(node, ast.Return) and isinstance(node.value, ast.BoolOp):
        yield from (
            each for each in _neutralized_operands(node.value) if isinstance(each[1], ast.Compare | ast.UnaryOp)
        )
    if isinstance(node, ast.Compare) and not _boundary_is_irrelevant(node, parent):
        for index, operator in enumerate(node.ops):
            if other := _BOUNDARIES.get(type(operator)):
                yield Kind.BOUNDARY, node, _with(node, ops=[*node.ops[:index], other, *node.ops[index + 1 :]])


def _neutralized_operands(test: ast.expr) -> Iterator[Change]:
    """Replaces each operand of `and` with True, and each operand of `or` with False."""
    if isinstance(test, ast.UnaryOp):
        yield from _neutralized_operands(test.operand)
    for operand in test.values if isinstance(test, ast.BoolOp) else ():
        yield Kind.CONDITION, operand, ast.Constant(isinstance(getattr(test, "op", None), ast.And))
        yield from _neutralized_operands(operand)


def _boundary_is_irrelevant(node: ast.Compare, parent: ast.AST) -> bool:
    """Whether `<` versus `<=` cannot matter, as in a hand-written max or abs, or a comparison of measurements."""
    sides = [ast.unparse(each) for each in (node.left, *node.comparators)]
    if any(isinstance(getattr(each, "value", None), float) for each in node.comparators) or any(
        map(is_never_tested, sides)
    ):
        return True
    body = getattr(parent, "body", None) if getattr(parent, "test", None) is node else None
    results = [getattr(each, "value", each) for each in body] if isinstance(body, list) else [body]
    return any(each and ast.unparse(each).removeprefix("-") in sides for each in results if isinstance(each, ast.expr))


def _values(node: ast.stmt | ast.expr, parent: ast.AST) -> Iterator[Change]:
    match node:
        case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC and all(
            map(_may_be_a_number, (left, right))
        ):
            yield Kind.ARITHMETIC, node, _with(node, op=_ARITHMETIC[type(operator)])
        case ast.Call(ast.Name("abs"), [value]) | ast.Call(ast.Name("min" | "max"), [value, ast.Constant()]):
            yield Kind.GUARD, node, value
        case ast.Call(ast.Name("min" | "max"), [_, _] as values):
            yield from ((Kind.GUARD, node, each) for each in values if not isinstance(each, ast.Constant))
        case ast.Call(ast.Attribute(value, name)) if name in _TIDYING:
            yield Kind.GUARD, node, value
        case ast.BoolOp(ast.Or(), [ast.Name() | ast.Attribute() | ast.Call() | ast.Subscript() as value, _]):
            if getattr(parent, "value", None) is node:
                yield Kind.GUARD, node, value
        case ast.Constant(bool(value)) if isinstance(parent, ast.Return | ast.Assign | ast.arguments):
            yield Kind.CONSTANT, node, ast.Constant(not value)
        case ast.Constant(int(value)) if _is_logic(node, parent) and not isinstance(value, bool):
            yield Kind.CONSTANT, node, ast.Constant(value + 1)
        case (
            ast.Expr(ast.Call() | ast.Await() as value)
            | ast.Assign([ast.Attribute()], value)
            | ast.Return(ast.expr() as value)
        ) if not isinstance(value, ast.Constant):
            yield Kind.REMOVAL, value, ast.Constant(None)
        case ast.AugAssign(_, ast.Add() | ast.Sub(), value) if _may_be_a_number(value):
            yield Kind.ARITHMETIC, value, ast.Constant(0)


def _is_logic(node: ast.AST, parent: ast.AST) -> bool:
    """Whether a number is part of the logic. One that is only passed on or stored is more often a setting."""
    if isinstance(parent, ast.arguments):
        names = [*parent.posonlyargs, *parent.args][::-1], parent.kwonlyargs
        pairs = [*zip(parent.defaults[::-1], names[0], strict=False), *zip(parent.kw_defaults, names[1], strict=True)]
        return getattr(node, "value", 0) <= 10 and not any(is_never_tested(b.arg) for a, b in pairs if a is node)
    is_range = isinstance(parent, ast.Call) and ast.unparse(parent.func) in ("range", "round", "enumerate")
    return is_range or isinstance(parent, ast.BinOp | ast.Slice | ast.Return)


def _may_be_a_number(node: ast.expr) -> bool:
    """Whether it may be a nonzero number. Another operator only raises for text or a list, and is pointless for 0."""
    if isinstance(node, ast.Constant):
        return isinstance(node.value, int | float) and node.value != 0
    return not isinstance(node, ast.JoinedStr | ast.List | ast.Tuple)


def _with(node: ast.expr, **fields: object) -> ast.expr:
    changed = copy(node)
    vars(changed).update(fields)
    return changed


MUTATOR = PythonMutator()
