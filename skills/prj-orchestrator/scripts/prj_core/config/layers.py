"""Reading the config layers: which files, in which order, and what each one sets."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import Misconfigured

TEAM_FILE = "_bmad/custom/config.toml"
USER_FILE = "_bmad/custom/config.user.toml"
LAYERS = (
    "_bmad/config.yaml",
    "_bmad/config.user.yaml",
    "_bmad/config.toml",
    "_bmad/config.user.toml",
    TEAM_FILE,
    USER_FILE,
)
BMAD_USER_KEYS = ("user_name", "communication_language")


class Setting(NamedTuple):
    file: str
    key: str
    value: Any


def settings(root: Path) -> Iterator[Setting]:
    """Yields every PR Jangler setting, lowest precedence first."""
    for name in LAYERS:
        if not (root / name).is_file():
            continue
        text = read_text(root, name)
        document = _lower_keys(_parse_yaml(name, text) if name.endswith(".yaml") else parse_toml(name, text))
        for table in (document, _table(document, "core")):
            yield from (Setting(name, key, table[key]) for key in BMAD_USER_KEYS if key in table)
        ours = _table(_table(document, "modules"), "prj")
        strays = {key: value for table in (document, _table(document, "prj")) for key, value in table.items()}
        strays = {key: value for key, value in strays.items() if key.startswith("prj_")}
        if misplaced := next(_misplaced(document, is_yaml=name.endswith(".yaml")), None):
            raise Misconfigured(f"{name}: {misplaced}. Move it under [modules.prj].")
        yield from (Setting(name, key, value) for key, value in (strays | ours).items())


def _misplaced(table: dict[str, Any], heading: str = "", *, is_yaml: bool) -> Iterator[str]:
    """Describes each prj_ key outside [modules.prj]. In YAML they may also be at the top level, or under `prj`."""
    is_ours = heading == "modules.prj" or (is_yaml and heading in ("", "prj"))
    for key, value in _lower_keys(table).items():
        if key.startswith("prj_") and not is_ours:
            yield f"{key} is outside [modules.prj], " + (f"under [{heading}]" if heading else "before any heading")
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, dict) and heading != "modules.prj":
                yield from _misplaced(inner, f"{heading}.{key}".lstrip("."), is_yaml=is_yaml)


def read_text(root: Path, name: str) -> str:
    try:
        data = (root / name).read_bytes()
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        raise Misconfigured(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Misconfigured(f"{name} cannot be read ({error.strerror}). Check its permissions.") from None


def parse_toml(name: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        key = re.match(r"\s*([\w-]+)\s*[=:]", text.split("\n")[int(line[1]) - 1]) if line else None
        where = f" near {key[1]}" if key else ""
        remedy = "Replace its no-break spaces" if "\u00a0" in text else 'Write each setting as key = "value"'
        raise Misconfigured(f"{name} is not valid TOML{where}: {error}. {remedy}.") from None


def _table(document: dict[str, Any], key: str) -> dict[str, Any]:
    table = document.get(key)
    return _lower_keys(table) if isinstance(table, dict) else {}


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower().replace("-", "_"): value for key, value in table.items()}


def _parse_yaml(name: str, text: str) -> dict[str, Any]:
    """Parses an older BMad installer's YAML. A syntax error is ignored if the file never mentions "prj"."""
    from ..formats.yaml_data import read_yaml

    try:
        document = read_yaml(text)
    except ValueError as error:
        if "prj" not in text.lower():
            return {}
        remedy = "Replace its no-break spaces" if "\u00a0" in text else "Indent with spaces, and write key: 'value'"
        raise Misconfigured(f"{name} is not valid YAML: {error}. {remedy}.") from None
    return _as_table(name, document)


def _as_table(name: str, value: object) -> dict[str, Any]:
    """Converts a YAML mapping to a table, with YAML's spellings of null as empty strings."""
    if isinstance(value, str) and (glued := re.match(r"(prj_\w+) ?[:=]", value, re.I)):  # YAML takes it for plain text
        raise Misconfigured(f"{name}: {glued[1]} cannot be read. Write it as key: value, with a space after the colon.")
    table = {}
    for key, each in value.items() if isinstance(value, dict) else ():
        inner = _as_table(name, each)
        table[str(key)] = inner if isinstance(each, dict) else "" if each in ("~", "null", "Null", "NULL") else each
    return table
