"""Detecting prompts that the server truncates or rejects as too long, and lowering the size limit for later ones."""

from __future__ import annotations

import re
from datetime import timedelta

from .. import clock
from ..files import read_json
from ..records import write_json
from ..workspace import Workspace

SMALLEST_ROOM = 2000
_KEPT = timedelta(days=1)  # then the configured size is tried again, in case the server's context has been raised
_WORDS = re.compile(r"[^\n\w]?[^\W\d]+|\d{1,3}| ?[^\s\w]+\n*|\s+")  # tokenizers split at least this finely
_TOO_LONG = re.compile(r"context[ _](size|length|window)|prompt is too long|input is too long|request too large", re.I)


class TooLong(Exception):
    """The model has not seen the whole prompt."""

    def __init__(self, tokens_seen: int = 0) -> None:
        self.tokens_seen = tokens_seen


def says_too_long(status: int | None, message: str) -> bool:
    return status == 413 or bool(_TOO_LONG.search(message))


def may_be_cut(prompt: str, tokens_seen: int) -> bool:
    """Whether the server may have silently truncated the prompt, as Ollama does.

    The signs are a token count that is too low for the text, or close to a round context size.
    """
    is_round = any((tokens_seen + 4) % unit <= 8 for unit in (1000, 1024))
    return tokens_seen >= 1024 and (is_round or 2000 <= tokens_seen < len(_WORDS.findall(prompt)))


def smaller_room(room: int, prompt: str, tokens_seen: int) -> int:
    return min(room * 2 // 3, 2 * tokens_seen or len(prompt) // 2)


class Room:
    """The prompt size limit for one model, in characters."""

    def __init__(self, workspace: Workspace, answerer: str, configured: int) -> None:
        self._file = Workspace.at(workspace.root).cache / f"model-room-{answerer}.json"
        self._configured = configured

    @property
    def chars(self) -> int:
        chars, since = read_json(self._file) or (0, None)
        return self._configured if clock.has_elapsed(since, _KEPT, clock.now()) else min(self._configured, int(chars))

    def shrink(self, chars: int) -> None:
        write_json(self._file, [chars, clock.stamp()], durable=False)
