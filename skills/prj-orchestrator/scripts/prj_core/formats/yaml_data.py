"""YAML, read by PyYAML. Every scalar stays a string, so that `on:` and `3.10` mean what their author meant."""

from __future__ import annotations

from functools import cache
from typing import Any

_MOST_CHARACTERS = 500_000
_MOST_VALUES = 100_000  # with aliases expanded
_DEEPEST = 50


def read_yaml(text: str) -> object:
    """Returns None for an empty document. Raises ValueError, with the line number if it is known."""
    import yaml

    if len(text) > _MOST_CHARACTERS:
        raise ValueError(f"it is longer than {_MOST_CHARACTERS:,} characters")
    try:
        _check_size(text)
        return yaml.load(text, _loader())
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{line}{error.problem}") from None
    except yaml.YAMLError as error:
        raise ValueError(str(error).partition("\n")[0]) from None


def _check_size(text: str) -> None:
    """Counts values without building them, since a few lines of aliases can expand to billions."""
    import yaml

    count, sizes = 0, dict[str | None, int]()
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _loader()):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, count))
            sizes[event.anchor] = _MOST_VALUES  # an alias inside its own anchor is infinite
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = count - start
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if count > _MOST_VALUES:
            raise ValueError(f"it holds more than {_MOST_VALUES:,} values")
        if len(open_collections) > _DEEPEST:
            raise ValueError(f"it is nested more than {_DEEPEST} deep")


@cache
def _loader() -> Any:
    import yaml

    merge_key = yaml.SafeLoader.yaml_implicit_resolvers["<"]
    return type("StringLoader", (yaml.CSafeLoader,), {"yaml_implicit_resolvers": {"<": merge_key}})
