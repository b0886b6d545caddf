"""The search's time limit, and the share of it by which each stage must end."""

from __future__ import annotations

import time

FOR_SEEDS, FOR_VARIATIONS, FOR_ALL = 0.35, 0.8, 1.0


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._started = seconds, time.monotonic()

    @property
    def spent(self) -> float:
        """The share of the time that has passed."""
        return (time.monotonic() - self._started) / self.seconds
