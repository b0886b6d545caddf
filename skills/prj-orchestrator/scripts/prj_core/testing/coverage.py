"""Whether the suite runs the changed code, over all the languages that a PR touches. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..languages.behaviour import Coverage, Reach, Tracer, Traces
from ..languages.capture import Watch
from ..languages.registry import LANGUAGES
from ..model.edits import Edit
from ..model.results import STEP, SuiteResult
from .edits import Edits, with_suffixes

_LONGEST_WATCH = 80_000  # bytes. It travels in one argument, of which Linux allows 128 KB


def watch_for(edits: Edits) -> Watch | None:
    watched = list(_by_tracer(edits))
    before = "\n".join(tracer.watching(own) for tracer, own in watched)
    after = "\n".join(tracer.afterwards(own) for tracer, own in watched)
    return Watch(before, after) if before.strip() and len((before + after).encode()) < _LONGEST_WATCH else None


def coverage_of(edits: Edits, traces: Traces) -> Coverage:
    """Merges the tracers' coverage. Gaps are reported only from a tracer whose trace is complete."""
    found = [(own, tracer.coverage(own, traces)) for tracer, own in _by_tracer(edits)]
    known = [(own, each) for own, each in found if each]
    is_all_seen = sum(len(own) for own, each in known if each.is_complete or not each.gaps) == len(_surviving(edits))
    return Coverage(
        has_run=any(each.has_run for _, each in known),
        gaps=tuple(gap for _, each in known if each.is_complete for gap in each.gaps),
        is_complete=edits.is_whole and is_all_seen,
    )


def reach_of(edit: Edit, runs: Sequence[SuiteResult]) -> Reach:
    """Returns which tests ran the edit, from the trace of the first run. A flaky test counts as passing."""
    passed = {name for run in runs for name in run.passed}
    failed = {name for name in runs[0].failed if name not in passed and not name.startswith(STEP)}
    tracers = [tracer for tracer, _ in _by_tracer(Edits((edit,), (), True))]
    return tracers[0].reach(edit, runs[0].traces or {}, passed, failed) if tracers else Reach.UNKNOWN


def _surviving(edits: Edits) -> list[Edit]:
    return [edit for edit in edits.code if edit.new]


def _by_tracer(edits: Edits) -> Iterator[tuple[Tracer, list[Edit]]]:
    for language in LANGUAGES if edits.code else ():
        if (tracer := language.trace) and (own := with_suffixes(_surviving(edits), tracer.suffixes)):
            yield tracer, own
