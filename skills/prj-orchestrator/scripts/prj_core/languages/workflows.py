"""A revision's workflow jobs, which show what the project really runs. They are read, never run as written."""

from __future__ import annotations

import re

from ..formats.source import Source
from ..formats.workflows import Job, read_jobs

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_NOT_THE_SUITE = re.compile(r"release|publish|deploy|nightly|bench|codspeed|downstream|third.party|fuzz|mutation", re.I)


def all_jobs(source: Source) -> list[Job]:
    """Returns every job. Those of a workflow that is only ever called are listed under each caller."""
    files = sorted(filter(_WORKFLOW.fullmatch, source.files))[:40]
    found = (job for file in files for job in read_jobs(file, source.text))
    return [job for job in found if set(job.events) != {"workflow_call"}]


def jobs(source: Source) -> list[Job]:
    """Returns the jobs that may show how tests are usually run: not releases, benchmarks and the like."""
    return [job for job in all_jobs(source) if not _NOT_THE_SUITE.search(f"{job.file} {job.name}")]


def test_jobs(source: Source, test_commands: str) -> list[Job]:
    return [job for job in jobs(source) if any(re.search(test_commands, command) for command in job.commands)]
