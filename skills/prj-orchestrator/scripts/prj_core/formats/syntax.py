"""Syntax trees of JavaScript, TypeScript, Go, Rust and shell, by tree-sitter. Nothing that is parsed is run."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LARGEST = 500_000  # characters
DEEPEST = 200  # levels of the tree, so that callers can recurse safely
_CPU_SECONDS = 3  # recovering from many errors can take quadratic time
_CHUNK = 1024  # bytes

# suffix -> the grammar's package, and the function in it that returns the grammar
_GRAMMARS = {
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), ("javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript")),
    ".tsx": ("typescript", "language_tsx"),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
    **dict.fromkeys((".sh", ".bash"), ("bash", "language")),
}
_ONLY_STRUCTURE = {*"(){}[],;", "else", "try", "finally", "do", ""}


def parse(path: str, text: str) -> Node | None:
    """Returns the root, which may hold errors. None if the suffix has no grammar, or the text is past a limit."""
    grammar = _GRAMMARS.get("." + posixpath.basename(path).rpartition(".")[2])
    if not grammar or len(text) > LARGEST:
        return None
    from tree_sitter import Parser

    parser, source = Parser(_language(*grammar)), text.encode(errors="replace")
    deadline = time.thread_time() + _CPU_SECONDS
    # A parse can only be stopped by ending its input. The second parse reuses this one, and gives nodes their text.
    tree = parser.parse(lambda start, _: source[start : start + _CHUNK] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline or _is_too_deep(tree.root_node):
        return None
    return parser.parse(source, tree).root_node


def first_error(path: str, text: str) -> int | None:
    """The line of the first syntax error. None if there is none, or if `parse` gives no tree."""
    node = parse(path, text.replace("\r\n", "\n").removesuffix("\n") + "\n")
    if not (node and node.has_error):
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return line_of(node)


def walk(node: Node, *types: str) -> Iterator[Node]:
    """The node and all named nodes below it, in source order. With `types`, only those of these types."""
    stack = [node]
    while stack:
        node = stack.pop()
        if not types or node.type in types:
            yield node
        stack += reversed(node.named_children)


def code_lines(root: Node, never_runs: Callable[[Node], bool]) -> dict[int, Node]:
    """Maps each line of code to its first token, skipping comments, lone brackets and `never_runs` nodes."""
    lines: dict[int, Node] = {}
    stack = list(reversed(root.children))
    while stack:
        if (node := stack.pop()).type.endswith("comment") or never_runs(node):
            continue
        stack += reversed(node.children)
        if not node.children and text_of(node).strip() not in _ONLY_STRUCTURE:
            for number, text in enumerate(text_of(node).split("\n"), line_of(node)):
                if text.strip():
                    lines.setdefault(number, node)
    return lines


def without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Returns the text without these byte ranges, which may overlap."""
    source, kept, position = text.encode(errors="replace"), [], 0
    for start, end in sorted(spans):
        kept.append(source[position:start])
        position = max(position, end)
    return b"".join([*kept, source[position:]]).decode()


def ancestors(node: Node) -> Iterator[Node]:
    """Innermost first."""
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def child(node: Node | None, *fields: str) -> Node | None:
    """Follows the grammar's field names: `child(call, "function", "object")`."""
    for field in fields:
        node = node.child_by_field_name(field) if node else None
    return node


def parts(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [each for each in node.named_children if not each.type.endswith("comment")] if node else []


def has_token(node: Node, *tokens: str) -> bool:
    return any(each.type in tokens for each in node.children)


def type_of(node: Node | None) -> str:
    return node.type if node else ""


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def last_line_of(node: Node) -> int:
    return node.end_point[0] + 1


@cache
def _language(package: str, function: str) -> Language:
    from tree_sitter import Language

    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())


def _is_too_deep(root: Node) -> bool:
    level = [root]
    for depth in range(DEEPEST):
        level = [each for node in level if node.descendant_count > DEEPEST - depth for each in node.children]
    return bool(level)
