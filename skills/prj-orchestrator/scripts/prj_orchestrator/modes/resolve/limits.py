"""The resolver's limits, and how long it waits. No I/O."""

from __future__ import annotations

from dataclasses import dataclass

FEWEST_CHECKS = 5
SHORTEST_CI_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Limits:
    max_iterations: int = 5
    finalize_max_retries: int = 60
    finalize_backoff_seconds: float = 30
    finalize_max_sleep_seconds: float = 120
    finalize_max_elapsed_seconds: float = 7200

    def checks_allowed(self, *, is_stuck: bool) -> int:
        """How many times to check the gate while waiting. Only the minimum, if a repair has made no progress."""
        return FEWEST_CHECKS if is_stuck else max(FEWEST_CHECKS, self.finalize_max_retries)

    def pause(self, reason: str, waits_so_far: int) -> float:
        seconds: float = min(
            self.finalize_backoff_seconds * 2 ** min(waits_so_far, 20), self.finalize_max_sleep_seconds
        )
        return max(seconds, SHORTEST_CI_WAIT_SECONDS) if reason == "ci_running" else seconds
