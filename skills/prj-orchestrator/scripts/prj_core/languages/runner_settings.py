"""The test runners' settings inside files that also hold other things, such as the dependencies."""

from __future__ import annotations

import io
import json
from configparser import ConfigParser
from copy import deepcopy

import tomli_w

from ..formats.source import Source, ini
from ..formats.tables import Table, table
from .registry import ECOSYSTEMS
from .tests import Tests


def with_base_settings(path: str, base: Source, source: Source) -> bytes | None:
    """Returns the file from `source` with the base's test settings put back, or None if they are unchanged."""
    name = path.rpartition("/")[2]
    tests = next((each.tests for each in ECOSYSTEMS.values() if name in each.tests.shared_files), Tests())
    if not ((keys := tests.settings_keys(base, path)) and (data := deepcopy(_read(source, path)))):
        return None
    base_data, is_changed = _read(base, path), False
    for *above, key in keys:
        if (wanted := table(base_data, *above).get(key)) == table(data, *above).get(key):
            continue
        parent, is_changed = data, True
        for each in above:
            parent[each] = table(parent, each)
            parent = parent[each]
        parent.pop(key, None)
        parent.update({} if wanted is None else {key: wanted})
    return _serialized(name, data).encode() if is_changed else None


def _read(source: Source, path: str) -> Table:
    if path.endswith(".cfg"):
        return ini(source.text(path))
    return source.json(path) if path.endswith(".json") else source.toml(path)


def _serialized(name: str, data: Table) -> str:
    if name.endswith(".cfg"):
        parser, text = ConfigParser(interpolation=None), io.StringIO()
        parser.read_dict(data)
        parser.write(text)
        return text.getvalue()
    return json.dumps(data, indent=2) if name.endswith(".json") else tomli_w.dumps(data)
