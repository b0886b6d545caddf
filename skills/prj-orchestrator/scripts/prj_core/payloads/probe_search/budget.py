"""The search's time limit, and the share of it by which each stage must end."""

from __future__ import annotations

import time

FOR_SEEDS, FOR_FIRST_VARIATIONS, FOR_VARIATIONS, FOR_ALL = 0.25, 0.55, 0.8, 1.0
FOR_A_FIRST_FAMILY = 0.5  # replaces FOR_SEEDS while no seed has reached the change
LEAST_FOR_A_STAGE = 0.1  # each stage gets at least this share, even if earlier stages overran
FOR_CRASHES, FOR_TIMING = 0.24, 0.1  # the most that each may take. Half of FOR_CRASHES is for shrinking


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._started = seconds, time.monotonic()

    @property
    def spent(self) -> float:
        """The share of the time that has passed."""
        return (time.monotonic() - self._started) / self.seconds
