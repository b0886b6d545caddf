"""Read access to a revision's files. A missing or malformed file reads as empty."""

from __future__ import annotations

import posixpath
import tomllib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Collection
from configparser import ConfigParser, Error
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from .tables import Table, json_table, table
from .yaml_data import read_yaml

ReadText = Callable[[str], str | None]


@dataclass(frozen=True)
class Source:
    files: Collection[str]
    content: Callable[[str], bytes | None]
    whole: Source | None = None  # set in a view of one folder
    folder: str = ""
    shared_workflow: Callable[[str], str] = lambda uses: ""  # the text of another repository's reusable workflow

    @classmethod
    def of_texts(cls, files: Collection[str], read: ReadText) -> Source:
        return cls(files, lambda path: None if (text := read(path)) is None else text.encode())

    def under(self, folder: str) -> Source:
        """The same revision, as if this folder were its root. A path may still lead out of it."""
        whole, folder = self.whole or self, posixpath.normpath(posixpath.join(self.folder, folder))
        if folder == ".":
            return whole
        inside = dict.fromkeys(path[len(folder) + 1 :] for path in whole.files if path.startswith(f"{folder}/"))
        return Source(inside, lambda path: whole.content(posixpath.normpath(f"{folder}/{path}")), whole, folder)

    def text(self, path: str) -> str:
        content = self.content(path) or b""
        # PowerShell writes UTF-16 for `pip freeze >requirements.txt`.
        is_wide = content.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
        return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace").replace("\r\n", "\n")

    def json(self, path: str) -> Table:
        return json_table(self.text(path))

    def toml(self, path: str) -> Table:
        return _toml(self.text(path))

    def yaml(self, path: str) -> Table:
        with suppress(ValueError):
            return table(read_yaml(self.text(path)))
        return {}

    def named(self, *names: str) -> list[str]:
        """The files with one of these names, in any folder."""
        return sorted(path for path in self.files if path.endswith(names) and path.rpartition("/")[2] in names)

    def present(self, *paths: str) -> tuple[str, ...]:
        return tuple(path for path in paths if path in self.files)

    def holds(self, path: str) -> bool:
        """Whether the path is a file or a folder in this revision."""
        folder = f"{path.rstrip('/')}/"
        return path in self.files or any(each.startswith(folder) for each in self.files)


def ini(text: str) -> dict[str, dict[str, str]]:
    parser = ConfigParser(interpolation=None, strict=False)
    with suppress(Error):
        parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


@lru_cache(maxsize=32)
def _toml(text: str) -> Table:
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(text)
    return {}
