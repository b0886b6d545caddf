"""Sample arguments for added functions, from their TypeScript or JSDoc types."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...formats.syntax import child, line_of, parse, parts, text_of, walk
from ...model.edits import Edit

if TYPE_CHECKING:
    from tree_sitter import Node

_SAMPLES = {"string": "Two words", "number": 3, "boolean": True, "string[]": ["b", "a"], "number[]": [3, 1, 2]}


def hinted_calls(edit: Edit) -> Iterator[dict[str, Any]]:
    """Yields a call for each added top-level function whose required parameters all have a type in `_SAMPLES`."""
    for statement in parts(parse(edit.path, edit.new)):
        declared = next(walk(statement, "function_declaration", "variable_declarator"), None)
        parameters = child(declared, "parameters") or child(declared, "value", "parameters")
        if parameters and line_of(statement) in edit.added:
            required = [each for each in parts(parameters) if not re.match(r"\w+\?|\w+[^=]*=(?!>)", text_of(each))]
            samples = [_SAMPLES.get(_type_of(each, text_of(statement.prev_sibling))) for each in required]
            if None not in samples:
                yield {"file": edit.path, "name": text_of(child(declared, "name")), "args": samples}


def _type_of(parameter: Node, comment: str) -> str:
    documented = {name: kind for kind, name in re.findall(r"@param +\{([^{}\n]+)\} +(\w+)", comment)}
    written = text_of(child(parameter, "type")).lstrip(": ") or documented.get(text_of(parameter), "")
    return re.sub(r"^(?:Readonly)?Array<(\w+)>$", r"\1[]", written.removeprefix("readonly "))
