"""The search's time limit, and the share of it by which each stage must end."""

from __future__ import annotations

import time

FOR_SEEDS, FOR_VARIATIONS, FOR_ALL = 0.35, 0.8, 1.0
FOR_A_FIRST_FAMILY = 0.6  # the seeds go on until then if none has reached the change
LEAST_FOR_SEEDS = 0.1  # however long it took to record them
FOR_CRASHES, FOR_TIMING = 0.2, 0.15  # at most, between the seeds and their variations


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._started = seconds, time.monotonic()

    @property
    def spent(self) -> float:
        """The share of the time that has passed."""
        return (time.monotonic() - self._started) / self.seconds
