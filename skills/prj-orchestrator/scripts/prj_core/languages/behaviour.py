"""What an ecosystem answers about changed code: whether the suite runs it, and which calls it answers differently."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from ..formats.source import Source
from ..model.edits import Edit

Traces = Mapping[str, str]  # by name, the files that a watched run left as $PRJ_HOOKS/reports/*.trace
RETURNS, RAISES, HANGS = "returns", "raises", "hangs"


@dataclass(frozen=True)
class ToolCall:
    """A shell line for a revision's environment. Its files are in the folder $PRJ_FILES."""

    command: str
    files: Mapping[str, str] = field(default_factory=dict)
    needs_project: bool = True  # False where its dependencies will do, and it need not be installed or built


class Gap(NamedTuple):
    """Changed code that no test runs."""

    file: str
    line: int
    name: str = ""  # of its function


class Coverage(NamedTuple):
    has_run: bool  # some changed code
    gaps: tuple[Gap, ...] = ()
    is_complete: bool = True  # False where tests may have run it out of our sight
    is_on_import: bool = False  # some of it is outside any function, and so runs whether or not a test uses it


class Reach(Enum):
    """Which tests ran the changed lines of one file."""

    PASSING = auto()  # every line was run by a test that passes, or no line that runs is changed
    ONLY_FAILING = auto()  # some line was run by failing tests alone
    UNKNOWN = auto()


@dataclass(frozen=True)
class Probe:
    """A search prints one of these, as a line of JSON, for each difference that it finds."""

    call: str  # a whole program, whose last line is the expression to look at
    file: str  # the changed code that it reaches
    line: int
    has_usual_types: bool = False  # it uses public names, with arguments of the types that the project passes
    is_asked_for: bool = False  # one of the PR's own tests shows the same change


@dataclass(frozen=True)
class Outcome:
    """A replay prints a JSON list of these for each run, in the order of its calls."""

    kind: str  # RETURNS, RAISES or HANGS
    text: str = ""  # the value as a person would see it, or the exception's type
    message: str = ""  # the exception's
    is_accident: bool = False  # it came up inside the project's code, which has no `raise` or `throw` for it there
    is_misuse: bool = False  # it came up in the call itself, as when a name is not there
    aside: str = ""  # such as `prints 'x'` or `warns DeprecationWarning`


class Tracer:
    """Coverage of the changed lines, from the run that is made anyway. `edits` are those with its suffixes."""

    suffixes: ClassVar[tuple[str, ...]] = ()

    def watching(self, edits: Sequence[Edit]) -> str:
        """Shell lines to go before a test command, after the hooks are in place. At most about 40 KB."""
        raise NotImplementedError

    def afterwards(self, edits: Sequence[Edit]) -> str:
        """Shell lines to go after it, where the traces must first be boiled down."""
        return ""

    def coverage(self, edits: Sequence[Edit], traces: Traces) -> Coverage | None:
        """None when the run tells nothing of them."""
        raise NotImplementedError

    def reach(self, edit: Edit, traces: Traces, passed: Collection[str], failed: Collection[str]) -> Reach:
        """For a tracer that cannot tell tests apart: any line that ran may have been run by a failing one."""
        found = self.coverage([edit], traces)
        is_sure = found and not (found.gaps or found.is_on_import or (found.has_run and failed))
        return Reach.PASSING if is_sure else Reach.UNKNOWN


class Prober:
    """The behaviour diff. The search only proposes: what counts is the replay on the real base and head."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    fence: ClassVar[str] = ""

    def search(
        self, edits: Sequence[Edit], test_edits: Sequence[Edit], traces: Traces, head: Source, seconds: float
    ) -> ToolCall | None:
        """It runs on the head, and ends within `seconds`. None where the edits only add code, or change none."""
        raise NotImplementedError

    def replay(self, calls: Sequence[str]) -> ToolCall:
        """At least two runs, which differ in whatever is left to chance."""
        raise NotImplementedError

    def test_for(self, call: str, wanted: Outcome) -> str:
        """Source that passes where the call has this outcome, as a reporter would write it."""
        raise NotImplementedError
