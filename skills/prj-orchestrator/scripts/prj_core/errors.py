"""Exceptions, grouped by what the caller should do about them. A message gives the cause, then the remedy."""

from __future__ import annotations

EXIT_CODES = {"error": 1, "misconfigured": 2, "bad-args": 2}


class PrjError(Exception):
    """This action failed. In a heartbeat it counts against the PR, which backs off."""

    status = "error"
    cause = ""  # printed beside the status, so that a caller can tell this failure from others with that status
    in_public = ""  # the text to post on the PR, when the message itself is only for the operator


class Misconfigured(PrjError):
    """Nothing can work until the operator changes something. No PR is to blame."""

    status = "misconfigured"


class BadArgs(PrjError):
    """The command line asks for something that cannot be done."""

    status = "bad-args"


class Busy(PrjError):
    """Another process holds a lock that this process needs."""

    status = "busy"


class Deferred(PrjError):
    """An outage, a limit or a budget: try again later, and blame no PR."""

    status = "deferred"

    def __init__(self, reason: str, until: str | None = None) -> None:
        super().__init__(reason)
        self.until = until


class DiskFull(Deferred):
    cause = "disk-full"

    def __init__(self) -> None:
        super().__init__("The disk is full. Free some space; nothing has been lost.")


class DiskRanLow(PrjError):
    """The disk nearly filled during a test run, and the run's visible files do not explain it.

    This is not a Deferred, so that a PR which causes it every time reaches the maintainer.
    """

    def __init__(self) -> None:
        super().__init__(
            "The disk nearly filled while the tests ran. Check what else writes to it, and what they write."
        )


class TestsDeferred(Deferred):
    """The tests cannot run right now, and no PR is at fault. The operator gets one alert."""

    __test__ = False  # pytest would collect it by its name

    def __init__(self, cause: str, until: str | None = None) -> None:
        super().__init__(f"{cause}. It will be tried again; if this lasts, run `prj doctor`.", until)


class Outdated(Deferred):
    """The PR has changed on GitHub since the last sweep, so its queue entry is out of date."""


class Overtaken(Outdated):
    """The queue changed while this action ran. The queue is up to date, so no back-off or sweep is needed."""


class NotAllowed(PrjError):
    """The sandbox refuses to run this code."""

    why = "there is no sandbox to run the code in"

    def __init__(self, problem: str = "") -> None:
        self.in_public = f"{self.why.capitalize()}."
        self.problem = problem  # what the operator must fix; empty if they chose to run without a sandbox
        super().__init__(problem or self.in_public)


class TooLarge(PrjError):
    """An input is past a stated limit. Trying again cannot help, so the PR goes straight to the maintainer."""
