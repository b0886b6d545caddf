"""Mutants of JavaScript and TypeScript.

JavaScript runners cannot be forked, so all mutants are screened in one test run. Each expression reports whether it
was reached, and whether its mutant ever gives a different value. If it never does, no test can notice the mutant.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ...formats.syntax import child, line_of, parse, parts, text_of, type_of, walk
from ...model.edits import Edit
from ...pack import PAYLOADS
from ..behaviour import ToolCall
from ..mutants import Bench, Kind, Mutant, Mutator, Screened, is_never_tested, spliced
from . import SUFFIXES
from .outline import FUNCTIONS
from .typescript import ONLY_TYPES

if TYPE_CHECKING:
    from tree_sitter import Node

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_ARITHMETIC = {"+": "-", "-": "+", "*": "+", "/": "*", "%": "*", "**": "*"}
_TIDYING = ("trim", "trimStart", "trimEnd", "toLowerCase", "toUpperCase")
_CANNOT_REPEAT = ("update_expression", "assignment_expression", "await_expression", "yield_expression")
_EXCUSED = re.compile(r"(?:istanbul|[cv]8) ignore|Stryker disable")
_ABOUT_THE_MACHINE = re.compile(
    r"\bprocess\.(?:platform|versions?|env\.NODE_ENV)|__DEV__|typeof (?:window|process|global)"
)

Change = tuple[Kind, "Node", str]  # a node, and what replaces it


class NodeMutator(Mutator):
    suffixes = SUFFIXES

    def mutants(self, edit: Edit) -> Iterator[Mutant]:
        for node in _worth_testing(edit.path, edit.new):
            for kind, old, new in (*_conditions(node), *_values(node)):
                # The screening evaluates both forms of these kinds, so the code must be safe to run twice.
                if kind not in (Kind.BOUNDARY, Kind.GUARD) or not any(walk(old, *_CANNOT_REPEAT)):
                    yield Mutant(edit.path, line_of(old), kind, old.start_byte, old.end_byte, text_of(old), new)

    def logic(self, path: str, text: str) -> list[str]:
        nodes = (node for node in _worth_testing(path, text) if "type" not in node.type)
        return list(filter(None, (_operator(node) if node.named_children else text_of(node) for node in nodes)))

    def screen(self, mutants: Sequence[Mutant], edits: Mapping[str, Edit], bench: Bench) -> Screened:
        marks: dict[str, list[tuple[int, int, str]]] = {mutant.path: [] for mutant in mutants}
        for index, mutant in sorted(enumerate(mutants), key=lambda each: each[1].start - each[1].end):  # outer first
            other = f", () => ({mutant.new}\n)" if mutant.kind.must_never_differ else ""
            marks[mutant.path].append((mutant.start, mutant.start, f" __prj({index}, ("))
            marks[mutant.path].insert(0, (mutant.end, mutant.end, f"){other})"))
        helper = (PAYLOADS / "node_probes/compare.cjs").read_text(encoding="utf-8")
        files = {
            path: _with_ts_nocheck(spliced(edits[path].new, insertions)) + f"\n{helper}"
            for path, insertions in marks.items()
        }
        command = f'({bench.command_for(bench.test_files)}\n) >/dev/null 2>&1; sort -u "$PRJ_FILES/said"'
        output = bench.run(ToolCall(command, {"said": ""}), files)
        differing, stacks = set(re.findall(r"^differs (\d+)", output, re.M)), defaultdict[str, set[str]](set)
        for number, names in re.findall(r"^reached (\d+)(.*)", output, re.M):
            stacks[number].update(names.split())
        reached = {str(index): mutant for index, mutant in enumerate(mutants) if str(index) in stacks}
        return Screened(
            [mutant for number, mutant in reached.items() if mutant.kind.must_never_differ and number not in differing],
            {
                mutant: [path for path in bench.test_files if posixpath.basename(path) in stacks[number]]
                for number, mutant in reached.items()
            },
        )


def _with_ts_nocheck(text: str) -> str:
    return "// @ts-nocheck\n" + (f"//{text}" if text.startswith("#!") else text)


def _worth_testing(path: str, text: str) -> Iterator[Node]:
    stack = [(root, False)] if (root := parse(path, text)) and not root.has_error else []
    while stack:
        node, is_inside = stack.pop()
        if not _is_never_tested(node):
            if is_inside:
                yield node
            stack += ((each, is_inside or node.type in FUNCTIONS) for each in reversed(parts(node)))


def _is_never_tested(node: Node) -> bool:
    before = node.prev_named_sibling
    if node.type in (*ONLY_TYPES, "throw_statement") or (
        type_of(before) == "comment" and _EXCUSED.search(text_of(before))
    ):
        return True
    if node.type == "if_statement":
        body = _statements(child(node, "consequence"))
        only_logs = all(_is_never_tested(each) and each.type != "throw_statement" for each in body)
        is_elsewhere = _ABOUT_THE_MACHINE.search(text_of(child(node, "condition")))
        return bool(is_elsewhere) or (only_logs and not child(node, "alternative"))
    if node.type == "expression_statement":
        return is_never_tested(text_of(child(parts(node)[0], "function") or child(parts(node)[0], "left")))
    is_named = node.type in ("variable_declarator", "pair", "assignment_pattern", "required_parameter")
    return is_named and is_never_tested(text_of(parts(node)[0])) and parts(node)[-1].type not in FUNCTIONS


def _statements(body: Node | None) -> list[Node]:
    return parts(body) if type_of(body) == "statement_block" or not body else [body]


def _unparenthesized(node: Node) -> Node:
    return _unparenthesized(parts(node)[0]) if node.type == "parenthesized_expression" and parts(node) else node


def _operator(node: Node | None) -> str:
    return text_of(child(node, "operator"))


def _with_operator(node: Node, operator: str) -> str:
    return f"{text_of(child(node, 'left'))} {operator} {text_of(child(node, 'right'))}"


def _conditions(node: Node) -> Iterator[Change]:
    if (
        (condition := child(node, "condition"))
        and node.type != "for_statement"
        and _unparenthesized(condition).type != "true"
    ):
        test, body = _unparenthesized(condition), _statements(child(node, "consequence"))
        yield Kind.NEGATION, test, f"!({text_of(test)})"
        yield from _neutralized_operands(test)
        # Coverage already reports a block that never runs. These mutants are for the branches that it cannot see.
        leaves = any(each.type in ("return_statement", "throw_statement") for each in body)
        if node.type == "ternary_expression":
            yield from ((Kind.CONDITION, test, value) for value in ("true", "false"))
        elif node.type == "if_statement" and not (leaves or child(node, "alternative")):
            yield Kind.CONDITION, test, "true"
    if node.type == "return_statement" and parts(node):
        yield from (each for each in _neutralized_operands(parts(node)[0]) if _operator(each[1]) not in ("", "??", "+"))
    if _operator(node) in _BOUNDARIES and not _boundary_is_irrelevant(node):
        yield Kind.BOUNDARY, node, _with_operator(node, _BOUNDARIES[_operator(node)])


def _neutralized_operands(test: Node) -> Iterator[Change]:
    """Replaces each operand of `&&` with `true`, and each operand of `||` with `false`."""
    operator = _operator(test := _unparenthesized(test))
    for operand in parts(test) if operator in ("!", "&&", "||") else ():
        if operator not in ("!", _operator(operand)):
            yield Kind.CONDITION, operand, "true" if operator == "&&" else "false"
        yield from _neutralized_operands(operand)


def _boundary_is_irrelevant(node: Node) -> bool:
    """Whether `<` versus `<=` cannot matter, as in a hand-written max or abs, or a comparison of measurements."""
    sides, choice = list(map(text_of, parts(node))), node.parent
    choice = choice.parent if choice and choice.type == "parenthesized_expression" else choice
    results = (re.split("= |return ", text_of(each))[-1] for each in _statements(child(choice, "consequence")))
    is_measured = any(re.fullmatch(r"\d*\.\d+", side) or is_never_tested(side) for side in sides)
    return is_measured or any(result.strip("-;") in sides for result in results)


def _values(node: Node) -> Iterator[Change]:
    inside, function, holder = parts(node), child(node, "function"), type_of(node.parent)
    given, operator = parts(child(node, "arguments")), _operator(node) if node.type == "binary_expression" else ""
    is_default = holder in ("assignment_pattern", "object_assignment_pattern", "required_parameter")
    if operator in _ARITHMETIC and not any(each.type.endswith("string") or text_of(each) == "0" for each in inside):
        yield Kind.ARITHMETIC, node, _with_operator(node, _ARITHMETIC[operator])
    elif operator == "??" or (operator == "||" and inside[-1].type in ("string", "number", "array", "object")):
        yield Kind.GUARD, node, text_of(inside[0])
    elif text_of(function) in ("Math.abs", "Math.min", "Math.max") and len(given) <= 2:
        yield from (
            (Kind.GUARD, node, text_of(each)) for each in given if each.type not in ("number", "spread_element")
        )
    elif text_of(child(function, "property")) in _TIDYING and "?." not in text_of(node):
        yield Kind.GUARD, node, text_of(child(function, "object"))
    elif node.type in ("true", "false") and (is_default or holder in ("return_statement", "assignment_expression")):
        yield Kind.CONSTANT, node, "false" if node.type == "true" else "true"
    elif node.type == "number" and text_of(node).isdecimal() and _is_logic(node, is_default=is_default):
        yield Kind.CONSTANT, node, str(int(text_of(node)) + 1)
    elif node.type in ("expression_statement", "return_statement") and inside and inside[0].named_children:
        yield Kind.REMOVAL, inside[0], "undefined"


def _is_logic(number: Node, *, is_default: bool) -> bool:
    """Whether the number is part of the logic. One that is only passed on or stored is more often a setting."""
    call = number.parent.parent if number.parent and number.parent.type == "arguments" else None
    cuts = text_of(child(call, "function", "property")) in ("slice", "substring", "splice", "toFixed")
    return cuts or _operator(number.parent) in _ARITHMETIC or (is_default and int(text_of(number)) <= 10)


MUTATOR = NodeMutator()
