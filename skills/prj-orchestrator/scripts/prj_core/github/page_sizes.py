"""How many PRs to request at once. GitHub charges for a query that times out (at 10 s), so the size is remembered."""

from __future__ import annotations

from pathlib import Path

from ..files import read_json
from ..records import write_json

_PAGES_BEFORE_GROWING = 10


class PageSize:
    def __init__(self, file: Path, largest: int) -> None:
        self._file = file
        self._largest = largest
        self.value, self._streak = self._last_good = tuple(read_json(file) or (largest, 0))

    def failed(self, asked: int) -> None:
        self.value, self._streak = max(1, asked // 2), 0

    def was_not_the_cause(self) -> None:
        """Restores the last good size. Call it when even a small page fails, since size is then not the cause."""
        self.value, self._streak = self._last_good

    def worked(self, asked: int) -> None:
        if asked == self.value < self._largest:
            self._streak += 1
        if self._streak >= _PAGES_BEFORE_GROWING:
            self.value, self._streak = min(self._largest, self.value * 3 // 2 + 1), 0
        if (self.value, self._streak) != self._last_good:
            self._last_good = self.value, self._streak
            write_json(self._file, self._last_good, durable=False)
