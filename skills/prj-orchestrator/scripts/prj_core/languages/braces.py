"""Splits pasted JavaScript, TypeScript, Go or Rust into statements. `suffix` selects the grammar."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ..formats.syntax import ancestors, child, last_line_of, line_of, parse, parts, text_of, type_of, walk
from .snippets import Statement, with_remarks

if TYPE_CHECKING:
    from tree_sitter import Node

_BLOCKS = ("statement_block", "block")
_STATEMENT_CONTAINERS = (*_BLOCKS, "program", "source_file", "statement_list", "switch_case", "switch_default")
_ARGUMENTS = ("arguments", "argument_list", "token_tree")
_LOOP = re.compile(r"(?:for|for_in|while|do|loop)_(?:statement|expression)")
_DECLARATIONS = ("lexical_declaration", "variable_declaration", "var_declaration", "const_declaration")
_BINDINGS = ("variable_declarator", "var_spec", "const_spec", "let_declaration", "const_item", "short_var_declaration")
_ASSIGNMENTS = ("assignment_expression", "assignment_statement")
_HAS_NO_VALUE = re.compile(r"assignment|update|^(?:if|match|for|while|loop|return|break|continue)_")
_STRINGS = ("string", "template_string", "regex", "jsx_text", "string_literal", "raw_string_literal", "char_literal")
_STRINGS_OF_GO = ("interpreted_string_literal", "rune_literal")
_MAIN_ON_ONE_LINE = re.compile(r"^((?:func|fn) main\(\) \{) ?(.{1,500}?) ?\}( {0,9}//.*)?$", re.M)

Printed = Callable[[str, list[str]], tuple[str, str] | None]  # a function and its arguments -> value and label


def masked(code: str, suffix: str) -> str:
    """Returns the code with strings replaced by underscores and comments by spaces, keeping its length."""
    root, source = parse(suffix, code), code.encode(errors="replace")
    pieces, position = [], 0
    for node in walk(root) if root else ():
        is_comment = node.type.endswith("comment")
        if node.start_byte >= position and (is_comment or node.type in _STRINGS + _STRINGS_OF_GO):
            pieces += [
                source[position : node.start_byte].decode(),
                re.sub(".", " " if is_comment else "_", text_of(node)),
            ]
            position = node.end_byte
    return "".join([*pieces, source[position:].decode()])


def statements(code: str, printed: Printed, suffix: str) -> list[Statement]:
    """Returns one Statement per line, or per multi-line statement. Empty if brackets are unbalanced or nothing runs.

    Syntax errors are tolerated: people leave out semicolons, and paste statements with no function around them.
    """
    code = _MAIN_ON_ONE_LINE.sub(r"\1\n    \2\3\n}", textwrap.dedent(code).strip("\n"))
    root, mask = parse(suffix, f"{code}\n"), masked(code, suffix)
    is_balanced = all(mask.count(opening) == mask.count(closing) for opening, closing in ("()", "[]", "{}"))
    if not (root and is_balanced and re.search(r"[\w!>]\(|=|import ", mask)):
        return []
    lines, simple = code.split("\n"), list(_simple_statements(root))
    comments = [node for node in walk(root, "comment", "line_comment") if text_of(node).startswith("//")]
    remarks = {line_of(node): text_of(node).rstrip("\n") for node in comments}
    last_on = {last_line_of(node): node for node in simple}
    continued = {number for node in simple for number in range(line_of(node), last_line_of(node))}
    rows, first = [], 1
    for number in (number for number in range(1, len(lines) + 1) if number not in continued):
        text, remark = "\n".join(lines[first - 1 : number]), remarks.get(number, "")
        row = Statement(text)
        if remark and (before := text.removesuffix(remark).rstrip()):
            row = Statement(before, remark=remark[2:].strip())
        rows.append(_with_value(row, last_on[number], printed) if number in last_on else row)
        first = number + 1
    return with_remarks(rows, "//")


def is_text(argument: str) -> bool:
    """Whether it is one string literal, with nothing interpolated."""
    return bool(re.fullmatch(r"""(["'`])(?>(?:\\.|(?!\1)[^\\])*)\1""", argument, re.S)) and "${" not in argument


def in_place(statement: Statement, line: str) -> str:
    """Returns the statement replaced by `line`, which shows its value. An assignment is kept, with `line` after it."""
    return (f"{statement.code}\n" if statement.assigns else "") + statement.indent + line


def _simple_statements(node: Node) -> Iterator[Node]:
    """Yields the statements that contain no multi-line block, except inside an argument."""
    for each in parts(node):
        if node.type in _STATEMENT_CONTAINERS and each.type not in _STATEMENT_CONTAINERS and not _has_long_block(each):
            yield each
        elif each.type not in _ARGUMENTS:
            yield from _simple_statements(each)


def _has_long_block(node: Node) -> bool:
    if node.type in _ARGUMENTS or line_of(node) == last_line_of(node):
        return False
    return node.type in (*_BLOCKS, "switch_body") or any(map(_has_long_block, node.named_children))


def _with_value(row: Statement, node: Node, printed: Printed) -> Statement:
    trailing = [each for each in node.children[-1:] if each.type == "comment"]  # where the semicolon is left out
    whole = text_of(node).removesuffix("".join(map(text_of, trailing))).rstrip("; \t\n")
    code = row.code.rstrip("; \t")
    if not code.endswith(whole) or any(_LOOP.fullmatch(each.type) for each in ancestors(node)):
        return row
    before = code.removesuffix(whole)  # earlier statements on the same line
    is_wrapped = node.type in ("expression_statement", *_DECLARATIONS) and parts(node)
    inner = parts(node)[0] if is_wrapped else node
    if (call := _call(inner)) and (shown := printed(*call)):
        row = replace(row, value=shown[0], label=shown[1], prints=bool(shown[0]))
        return replace(row, code=before, assigns=True) if before.strip() and row.prints else row
    if before.strip():
        return row
    if inner.type in _BINDINGS + _ASSIGNMENTS:
        name = text_of(child(inner, "name") or child(inner, "left") or child(inner, "pattern"))
        is_assigned = any(each.type in ("=", ":=") for each in inner.children) and name.replace("$", "_").isidentifier()
        return replace(row, value=name, assigns=True) if is_assigned else row
    is_expression = node.type == "expression_statement" or node.type.endswith(("_expression", "macro_invocation"))
    is_plain = re.fullmatch(r"(?!(?:assert\w*|expect)\b)[A-Za-z_$](?:.*[\w)\]])?", whole, re.S)
    return replace(row, value=whole) if is_expression and is_plain and not _HAS_NO_VALUE.search(inner.type) else row


def _call(node: Node) -> tuple[str, list[str]] | None:
    """Returns the called function or macro and its arguments as source, or None if the node is not a call."""
    given = next((each for each in parts(node) if each.type in _ARGUMENTS), None)
    if node.type not in ("call_expression", "macro_invocation") or given is None:
        return None
    source, start = given.text or b"", given.start_byte
    marks = [each.start_byte - start for each in given.children[:-1] if type_of(each) == ","]
    spans = zip([0, *marks], [*marks, len(source) - 1], strict=True)
    arguments = [source[first + 1 : end].decode().strip() for first, end in spans]
    return text_of(node).removesuffix(text_of(given)).strip(), list(filter(None, arguments))
