"""A file as lines that can be replaced while every other byte stays: its encoding, BOM, line endings and last newline."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class SourceText:
    lines: tuple[str, ...]
    endings: tuple[str, ...]
    encoding: str = "utf-8"
    bom: bytes = b""
    ends_in_newline: bool = True

    @classmethod
    def of(cls, content: bytes) -> SourceText:
        """Decodes as UTF-8, or else as Latin-1, which round-trips every byte."""
        bom = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
        try:
            encoding, text = "utf-8", content[len(bom) :].decode()
        except UnicodeDecodeError:
            encoding, text = "latin-1", content[len(bom) :].decode("latin-1")
        *ended, rest = text.split("\n")
        lines = [line.removesuffix("\r") for line in ended]
        endings = ["\r\n" if line.endswith("\r") else "\n" for line in ended]
        if rest:
            lines.append(rest)
            endings.append(endings[-1] if endings else "\n")
        return cls(tuple(lines), tuple(endings), encoding, bom, not rest)

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    def to_bytes(self) -> bytes:
        """Encodes the file. Raises UnicodeEncodeError if a new line has a character that its encoding lacks."""
        endings = self.endings if self.ends_in_newline else (*self.endings[:-1], "")
        return self.bom + "".join(map(str.__add__, self.lines, endings)).encode(self.encoding)

    def find(self, wanted: Sequence[str]) -> list[int]:
        """Returns up to 50 indexes at which these lines start. Ignores trailing spaces, which comments lose."""
        haystack, needle = (
            "\n" + "".join(f"{self._key(line).rstrip()}\n" for line in lines) for lines in (self.lines, wanted)
        )
        starts: list[int] = []
        position = haystack.find(needle) if wanted else -1
        while position >= 0 and len(starts) < 50:
            starts.append(haystack.count("\n", 0, position))
            position = haystack.find(needle, position + 1)
        return starts

    def splice(self, start: int, end: int, new: Sequence[str]) -> SourceText:
        """Replaces lines[start:end]. A line that comes back unchanged keeps its own bytes."""
        old: dict[str, list[tuple[str, str]]] = {}
        for line, ending in zip(reversed(self.lines[start:end]), reversed(self.endings[start:end]), strict=True):
            old.setdefault(self._key(line), []).append((line, ending))
        usual = self.endings[min(start, len(self.endings) - 1)] if self.endings else "\n"
        rows = [same.pop() if (same := old.get(self._key(line))) else (line, usual) for line in new]
        return replace(
            self,
            lines=(*self.lines[:start], *(line for line, _ in rows), *self.lines[end:]),
            endings=(*self.endings[:start], *(ending for _, ending in rows), *self.endings[end:]),
        )

    def _key(self, line: str) -> str:
        """The line as compared. In a non-UTF-8 file all non-ASCII runs are equal, as GitHub shows them differently."""
        return line if self.encoding == "utf-8" else re.sub(r"[^\x00-\x7f]+", "\ufffd", line)
