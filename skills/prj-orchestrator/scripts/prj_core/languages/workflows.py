"""A revision's workflow jobs, as the tie-breaker for what the project really runs. None is ever run as it is."""

from __future__ import annotations

import re

from ..formats.source import Source
from ..formats.workflows import Job, read_jobs

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_NOT_THE_SUITE = re.compile(r"release|publish|deploy|nightly|bench|codspeed|downstream|third.party|fuzz|mutation", re.I)


def workflow_files(source: Source) -> list[str]:
    return sorted(filter(_WORKFLOW.fullmatch, source.files))[:40]


def all_jobs(source: Source) -> list[Job]:
    """A workflow that only others call appears under each caller."""
    found = (job for file in workflow_files(source) for job in read_jobs(file, source.text))
    return [job for job in found if set(job.events) != {"workflow_call"}]


def jobs(source: Source) -> list[Job]:
    """Those that may show how the tests are usually run."""
    return [job for job in all_jobs(source) if not _NOT_THE_SUITE.search(f"{job.file} {job.name}")]


def test_jobs(source: Source, test_commands: str) -> list[Job]:
    return [job for job in jobs(source) if any(re.search(test_commands, command) for command in job.commands)]
