"""The interfaces for examining changed code: whether the suite runs it, and which calls now behave differently."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..formats.source import Source
from ..model.edits import Edit
from ..pack import PAYLOADS

Traces = Mapping[str, str]  # name -> text of the $PRJ_HOOKS/reports/*.trace files that a traced run wrote
RETURNS, RAISES, HANGS = "returns", "raises", "hangs"

NO_PYTHON = 97  # the exit code of a search that has no Python to run on


@dataclass(frozen=True)
class ToolCall:
    """A shell command to run in a revision's environment, with `files` written to the folder $PRJ_FILES."""

    command: str
    files: Mapping[str, str] = field(default_factory=dict)
    needs_project: bool = True  # False if only its dependencies are needed, with no install or build
    is_a_check: bool = False  # a linter, which gets no services
    cache: str = ""  # a key for what the base's run leaves in $PRJ_CACHE/check-cache; later runs get a copy


class Gap(NamedTuple):
    """Changed code that no test runs."""

    file: str
    line: int
    name: str = ""  # the enclosing function


class Coverage(NamedTuple):
    has_run: bool  # at least some of the changed code ran
    gaps: tuple[Gap, ...] = ()
    is_complete: bool = True  # False if tests may have run code that the tracer could not see
    is_on_import: bool = False  # some of it is outside any function, so it runs even if no test uses it


class Reach(Enum):
    """Which tests ran the changed lines of one file."""

    PASSING = auto()  # a passing test ran every line, or no executable line changed
    ONLY_FAILING = auto()  # some line was run only by failing tests
    UNKNOWN = auto()


@dataclass(frozen=True)
class Probe:
    """A difference that a search found. The search prints each as a line of JSON."""

    call: str  # a whole program, whose last line is the expression to look at
    file: str  # the changed code that it reaches
    line: int
    # Whether the call uses public names and the argument types that the project passes. None if a model wrote it.
    has_usual_types: bool | None = None
    # Whether one of the PR's tests shows the same difference. None if no test showed any difference.
    is_asked_for: bool | None = False


@dataclass(frozen=True)
class CallOutcome:
    """What one call did. For each run, a replay prints a JSON list of these in the order of the calls."""

    kind: str  # RETURNS, RAISES or HANGS
    text: str = ""  # the value as a person would see it, or the exception's type
    message: str = ""  # the exception's message
    is_accident: bool = False  # raised inside the project's code, but not by a `raise` or `throw` of its own
    is_misuse: bool = False  # raised by the call itself, such as for an undefined name
    aside: str = ""  # such as `prints 'x'` or `warns DeprecationWarning`


class Tracer:
    """Measures coverage of the changed lines during the normal test run. `edits` all have one of its `suffixes`."""

    suffixes: ClassVar[tuple[str, ...]] = ()

    def watching(self, edits: Sequence[Edit]) -> str:
        """Returns shell lines to run before a test command, once the hooks are in place. At most about 40 KB."""
        raise NotImplementedError

    def afterwards(self, edits: Sequence[Edit]) -> str:
        """Returns shell lines to run after the test command, for traces that need summarising."""
        return ""

    def coverage(self, edits: Sequence[Edit], traces: Traces) -> Coverage | None:
        """Returns None when the traces say nothing about these edits."""
        raise NotImplementedError

    def reach(self, edit: Edit, traces: Traces, passed: Collection[str], failed: Collection[str]) -> Reach:
        """Returns which tests ran the edit. The default cannot tell, so assumes that a failing test may have."""
        found = self.coverage([edit], traces)
        is_sure = found and not (found.gaps or found.is_on_import or (found.has_run and failed))
        return Reach.PASSING if is_sure else Reach.UNKNOWN


class Prober:
    """Compares the base's and the head's behaviour. A search only proposes calls; the replay on each side decides."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    fence: ClassVar[str] = ""
    programs: ClassVar[Path]  # a folder in `payloads/`, with a `runner.py` for `probe_search`
    oldest_python: ClassVar[tuple[int, int]] = (3, 8)  # the search runs on Python, whatever the project's language

    def search(
        self,
        edits: Sequence[Edit],
        test_edits: Sequence[Edit],
        traces: Traces,
        head: Source,
        seconds: float,
        *,
        is_thorough: bool,
    ) -> ToolCall | None:
        """Returns a search to run on the head within `seconds`, or None if it has nothing to try.

        A thorough search also looks for crashes in added code, and times the calls.
        """
        raise NotImplementedError

    def replay(self, calls: Sequence[str]) -> ToolCall:
        """Returns a command that runs the calls at least twice, with different random seeds."""
        return self._runner_call("replay", calls)

    def test_for(self, call: str, wanted: CallOutcome) -> str:
        """Returns the source of a test that passes when the call has this outcome, as a reporter would write it."""
        raise NotImplementedError

    def find_python(self) -> str:
        """Returns shell lines that set $python. The project's own may be too old, so they try the whole PATH."""
        is_recent = f"\"$folder/python3\" -IS -c 'import sys; sys.exit(sys.version_info < {self.oldest_python})'"
        first = f'IFS=:; for folder in $PATH; do {is_recent} 2>/dev/null && echo "$folder/python3" && exit; done'
        return f"python=$({first}; exit 1) || exit {NO_PYTHON}"

    def _runner_call(self, verb: str, job: object) -> ToolCall:
        paths = sorted(path for folder in (PAYLOADS / "probe_search", self.programs) for path in folder.glob("[!.]*.*"))
        files = {f"prj_probes/{path.relative_to(PAYLOADS)}": path.read_text(encoding="utf-8") for path in paths}
        variables = 'PYTHONPATH="$PYTHONPATH${PRJ_FOLDER:+:$PWD/$PRJ_FOLDER}:$PRJ_FILES" PYTHONHASHSEED=0'
        command = f'{self.find_python()}\n{variables} "$python" -m prj_probes.{self.programs.name}.runner {verb} "$PRJ_FILES/job.json"'
        return ToolCall(command, files | {"job.json": json.dumps(job)})
