"""Sets keys of `[modules.prj]` in TOML text, keeping its comments and layout. No I/O."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from itertools import takewhile
from typing import Any


def with_settings(text: str, values: Mapping[str, Any]) -> str:
    """Returns `text`, which must be valid TOML, with the keys set. Raises ValueError if `modules.prj` is no table."""
    import tomlkit

    if not values:
        return text
    document: Any = tomlkit.parse(text)
    modules = document.get(_as_spelled(document, "modules"), {})
    if not isinstance(modules, dict) or not isinstance(modules.get(key := _as_spelled(modules, "prj"), {}), dict):
        raise ValueError("modules.prj is not a table")
    if key not in modules and not isinstance(modules, tomlkit.items.InlineTable):
        # tomlkit would put the heading right after a dotted `modules.x` key, where it captures the keys below.
        gap = "\n" * (1 if text.endswith("\n") else 2) if text else ""
        return with_settings(f"{text}{gap}[modules.prj]\n", values)
    if key not in modules:
        modules[key] = tomlkit.inline_table()
    table = modules[key]
    # Comments after the last key describe the next table, so new keys go above them.
    body = table.value.body if isinstance(table, tomlkit.items.Table) else []
    trailing = [body.pop() for _ in list(takewhile(lambda entry: entry[0] is None, reversed(body)))]
    for name, value in values.items():
        key = _as_spelled(table, name)
        if isinstance(table.get(key), list) and isinstance(value, list | tuple):
            _edit_list(table[key], list(value))
        elif key not in table or repr(tomlkit.item(table[key]).unwrap()) != repr(value):
            table[key] = value
    body += reversed(trailing)
    edited = re.sub(r"\r?\n", "\r\n", document.as_string()) if "\r\n" in text else str(document.as_string())
    tomllib.loads(edited)
    return edited


def _edit_list(old: list[Any], new: list[Any]) -> None:
    """Edits entry by entry, so that the remaining entries keep their comments."""
    from difflib import SequenceMatcher

    matcher = SequenceMatcher(None, [*map(str, old)], [*map(str, new)], autojunk=False)
    for change, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        if change != "equal":
            for index in reversed(range(start, end)):
                del old[index]
            for offset, entry in enumerate(new[new_start:new_end]):
                old.insert(start + offset, entry)


def _as_spelled(table: Mapping[str, Any], name: str) -> str:
    """The key as the file spells it, since the config reader ignores case and treats `-` as `_`."""
    return name if name in table else next((key for key in table if key.lower().replace("-", "_") == name), name)
