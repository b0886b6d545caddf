"""The `#[cfg(test)]` modules inside a Rust source file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....formats.syntax import child, parse, text_of, walk
from ....model.edits import Edit

_FOR_TESTS = re.compile(r"#\[cfg\((?:test\)|all\((?:[^()]*,)?test\b)")
_SAYS_NOTHING = re.compile(r"\s*(?://.*|use .*|[\s(){}\[\],;]*)")
_MAY_HIDE = re.compile(r"#!?\[(?:ignore|cfg|should_panic)")

Key = tuple[str, int]  # a module's name, and how many earlier modules have that name


def with_earlier_tests(edit: Edit) -> str | None:
    """Restores the test modules that lose a line, or gain an attribute such as `#[ignore]`.

    A deleted test module is appended, if it was at the top level.
    """
    old, new = dict(_modules(edit.old)), dict(_modules(edit.new))
    lines = edit.old.split("\n")
    lost = [number for number in edit.removed if not _SAYS_NOTHING.fullmatch("".join(lines[number - 1 : number]))]
    rewritten = {
        key: span
        for key, span in old.items()
        if any(
            edit.old.count("\n", 0, span.start) < number <= edit.old.count("\n", 0, span.stop) + 1 for number in lost
        )
        or len(_MAY_HIDE.findall(edit.new[new.get(key, slice(0))])) > len(_MAY_HIDE.findall(edit.old[span]))
    }
    text = edit.new
    for key in reversed(new):
        if key in rewritten:
            text = text[: new[key].start] + edit.old[rewritten[key]] + text[new[key].stop :]
    for key, span in rewritten.items():
        is_outermost = edit.old[: span.start][-1:] in ("", "\n")
        if text and is_outermost and not re.search(rf"\bmod\s+{key[0]}\b", edit.new):
            text += f"\n{edit.old[span]}\n"
    return text if text != edit.new else None


def _modules(text: str) -> Iterator[tuple[Key, slice]]:
    """Yields each outermost test module's span, from its `#[cfg(test)]` to its closing brace."""
    root, source, end = parse(".rs", text), text.encode(errors="replace"), 0
    names: list[str] = []
    for attribute in walk(root, "attribute_item") if root else ():
        if attribute.start_byte < end or not _FOR_TESTS.match("".join(text_of(attribute).split())):
            continue
        item = attribute.next_named_sibling
        while item and item.type.endswith(("attribute_item", "comment")):
            item = item.next_named_sibling
        if item and item.type == "mod_item" and child(item, "body"):
            name, end = text_of(child(item, "name")), item.end_byte
            yield (
                (name, names.count(name)),
                slice(len(source[: attribute.start_byte].decode()), len(source[:end].decode())),
            )
            names.append(name)
