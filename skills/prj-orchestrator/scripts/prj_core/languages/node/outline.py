"""Maps the lines of a JavaScript or TypeScript file to their functions and statements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...formats.syntax import ancestors, child, code_lines, last_line_of, line_of, parse, parts, text_of, type_of, walk
from .typescript import ONLY_TYPES

if TYPE_CHECKING:
    from tree_sitter import Node

FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
)
_CONDITIONAL = ("if_statement", "for_statement", "for_in_statement", "while_statement", "catch_clause")
_CASES = ("switch_case", "switch_default")
_OPEN_A_VALUE = (
    *("arguments", "array", "object", "parenthesized_expression", "formal_parameters"),
    *("variable_declarator", "assignment_expression", "binary_expression"),
)
_LINES_TO_A_BODY = 12


class Outline:
    def __init__(self, path: str, text: str) -> None:
        self.lines = ["", *text.split("\n")]
        root = parse(path, text)
        # In a file past the parser's limits, any line may be code.
        unparsed = (number for number, line in enumerate(self.lines) if line.strip())
        self._code: dict[int, Node | None] = dict(code_lines(root, _never_runs)) if root else dict.fromkeys(unparsed)
        self._names: dict[int, str] = {}
        self._body_ends: dict[int, int] = {}  # the line that opens a body -> its last line
        for node in walk(root, *FUNCTIONS, *_CONDITIONAL, *_CASES, "switch_statement") if root else ():
            if node.type in FUNCTIONS and (name := _name(node)):
                self._names |= dict.fromkeys(range(line_of(node), last_line_of(node) + 1), name)
            if node.type in _CASES:
                self._body_ends[line_of(node)] = last_line_of(node.parent or node)  # it may fall through
            elif (body := child(node, "body") or child(node, "consequence")) and (before := body.prev_sibling):
                is_block = body.type in ("statement_block", "switch_body")
                if is_block or line_of(body) > last_line_of(before):
                    self._body_ends.setdefault(last_line_of(before), last_line_of(body))

    def code_among(self, numbers: Iterable[int]) -> list[int]:
        """Returns the lines that are code: not comments, types, imports or lone brackets."""
        return sorted(self._code.keys() & numbers)

    def function_at(self, number: int) -> str:
        return self._names.get(number, "")

    def first_inside(self, number: int) -> int | None:
        """Returns the first code line of the body that this line opens. V8 cannot break on the opening line itself."""
        end = min(self._body_ends.get(number, 0) + 1, number + _LINES_TO_A_BODY)
        return next(iter(self.code_among(range(number + 1, end))), None)

    def statement_starts(self, number: int) -> Iterator[int]:
        """Yields the lines that open the literals and argument lists around this line, innermost first."""
        token = self._code.get(number)
        for node in ancestors(token) if token else ():
            if line_of(node) == number:
                continue
            is_optional = node.type == "ternary_expression" or text_of(child(node, "operator")) in ("&&", "||", "??")
            if is_optional or node.type in FUNCTIONS or node.type.endswith(("_statement", "_block", "_body")):
                return
            if node.type in _OPEN_A_VALUE:
                yield (number := line_of(node))


def _never_runs(node: Node) -> bool:
    if node.type == "export_statement":
        exported = child(node, "declaration") or child(node, "value")
        return type_of(exported) in ONLY_TYPES if exported else not any(each.type == "=" for each in node.children)
    is_directive = node.type == "expression_statement" and [each.type for each in parts(node)] == ["string"]
    return is_directive or node.type in (*ONLY_TYPES, "import_statement", "hash_bang_line")


def _name(function: Node) -> str:
    """Returns the function's own name, or that of the variable or property which it is assigned to."""
    holder = function.parent
    name = child(function, "name") or next(
        filter(None, (child(holder, field) for field in ("name", "key", "left", "property"))), None
    )
    name = child(name, "property") or name
    return text_of(name) if type_of(name).endswith("identifier") else ""
