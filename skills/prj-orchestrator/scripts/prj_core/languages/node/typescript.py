"""Strips the types from a TypeScript snippet, for a project whose tests cannot load TypeScript."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...formats.syntax import first_error, has_token, parse, parts, walk, without

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPE_DECLARATIONS = (
    *("interface_declaration", "type_alias_declaration", "ambient_declaration", "function_signature"),
    *("method_signature", "abstract_method_signature", "index_signature"),
)
_ANNOTATIONS = (
    *("type_annotation", "type_predicate_annotation", "asserts_annotation", "type_arguments", "type_parameters"),
    *("implements_clause", "override_modifier"),
)
ONLY_TYPES = _TYPE_DECLARATIONS + _ANNOTATIONS
# node type -> its TypeScript-only tokens
_MARKS = {
    "non_null_expression": ("!",),
    "variable_declarator": ("!",),
    "optional_parameter": ("?",),
    "abstract_class_declaration": ("abstract",),
    "method_definition": ("accessibility_modifier", "?"),
    "public_field_definition": ("accessibility_modifier", "readonly", "?", "!"),
}


def suffix_for(snippet: str) -> str:
    """Picks the grammar that parses the snippet, since `<T>x` is a cast in .ts and a tag in .tsx."""
    return ".ts" if first_error(".tsx", snippet) else ".tsx"


def without_types(code: str) -> str:
    """Strips the types. Code that needs compiling, such as an `enum`, is left: its syntax error proves nothing."""
    root = parse(suffix_for(code), code)
    return without(code, [span for node in walk(root) for span in _type_spans(node)]) if root else code


def _type_spans(node: Node) -> Iterator[tuple[int, int]]:
    is_about_types = node.type in ("import_statement", "export_statement", "import_specifier", "export_specifier") and (
        has_token(node, "type", *_TYPE_DECLARATIONS)
    )
    if node.type in ONLY_TYPES or is_about_types:
        following = node.next_sibling
        has_comma = following and following.type == "," and node.type.endswith("_specifier")
        yield node.start_byte, (following.end_byte if following and has_comma else node.end_byte)
    elif node.type in ("as_expression", "satisfies_expression"):
        yield parts(node)[0].end_byte, node.end_byte
    yield from (each.byte_range for each in node.children if each.type in _MARKS.get(node.type, ()))
