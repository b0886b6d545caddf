"""Editing files in memory. An edit that does not match the file exactly is refused."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

from ..git.mirror import Mirror
from ..languages import paths
from ..text.source import SourceText


class UnusableEdit(Exception):
    """Why a proposed edit cannot be made, as a clause."""


class Draft:
    """Edits to one tree. `read` gives a file's bytes, or None if there is none, and may raise UnusableEdit."""

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = cache(read)
        self._edited: dict[str, SourceText] = {}

    @classmethod
    def on(cls, mirror: Mirror, revision: str) -> Draft:
        return cls(partial(read_plain_file, mirror, revision))

    def get(self, path: str) -> SourceText | None:
        if not paths.is_inside_tree(path) or not path.isprintable():
            raise UnusableEdit(f"{path!r} is not a path inside the repository")
        if paths.is_ci_config(path):
            raise UnusableEdit(f"it edits {path}, and fixes never edit CI workflows")
        if path in self._edited:
            return self._edited[path]
        content = self._read(path)
        if content and b"\0" in content:
            raise UnusableEdit(f"{path} is not a text file")
        return None if content is None else SourceText.of(content)

    def existing(self, path: str) -> SourceText:
        if (source := self.get(path)) is None:
            raise UnusableEdit(f"there is no file {path}")
        return source

    def splice(self, path: str, start: int, end: int, lines: Sequence[str]) -> None:
        self._edited[path] = (self.get(path) or SourceText.of(b"")).splice(start, end, lines)

    def files(self) -> dict[str, bytes]:
        try:
            files = {path: source.to_bytes() for path, source in self._edited.items()}
        except UnicodeEncodeError:
            raise UnusableEdit("it holds a character that the file's encoding cannot") from None
        if not (changed := {path: content for path, content in files.items() if content != self._read(path)}):
            raise UnusableEdit("it changes nothing")
        return changed


def read_plain_file(mirror: Mirror, revision: str, path: str) -> bytes | None:
    """Returns the file's bytes, or None if it does not exist.

    Raises UnusableEdit for a link, a submodule, a folder or a path below a file, since writing would replace it.
    """
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        mode = mirror.git("ls-tree", revision, "--", "/".join(parts[:depth]))[:3]
        if not mode:
            return None
        if mode != ("100" if depth == len(parts) else "040"):
            raise UnusableEdit(f"{path} is not a plain file")
    return mirror.read_file(revision, path)


def replace_lines(draft: Draft, path: str, old: Sequence[str], new: Sequence[str], near: int | None = None) -> None:
    """Replaces the lines `old` with `new`. `near` is a line number, used only to choose between several matches."""
    source = draft.existing(path)
    starts = source.find(old)
    if len(starts) > 1 and near is not None and near - 1 in starts:
        starts = [near - 1]
    if len(starts) != 1:
        raise UnusableEdit(f"the lines that it replaces {'occur more than once' if starts else 'are not'} in {path}")
    # A comment may have lost the trailing spaces of lines that it only quotes.
    actual = dict(zip(old, source.lines[starts[0] :], strict=False))
    draft.splice(path, starts[0], starts[0] + len(old), [actual.get(line, line) for line in new])


def replace_text(draft: Draft, path: str, old: str, new: str) -> None:
    """Replaces the only occurrence of `old` with `new`. An empty `old` makes a new file."""
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old:
        if draft.get(path) is not None:
            raise UnusableEdit(f"{path} exists, so `old` must quote the text to replace")
        draft.splice(path, 0, 0, new.removesuffix("\n").split("\n"))
        return
    text = draft.existing(path).text
    if (count := text.count(old)) != 1:
        raise UnusableEdit(f"`old` must occur exactly once in {path}, and {old[:80]!r} occurs {count} times")
    at = text.index(old)
    begin = text.rfind("\n", 0, at) + 1
    keeps_next_line = old.endswith("\n") and new[-1:] in ("", "\n") and bool(new or at == begin)
    finish = text.find("\n", at + len(old) - (1 if keeps_next_line else 0)) + 1 or len(text)
    replaced = text[begin:at] + new + text[at + len(old) : finish]
    lines = replaced.removesuffix("\n").split("\n") if replaced else []
    draft.splice(path, text.count("\n", 0, begin), text.count("\n", 0, finish), lines)
