"""A revision's workflow jobs, which show what the project really runs."""

from __future__ import annotations

import re

from ..formats.source import Source
from ..formats.workflows import Job, read_jobs

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")


def all_jobs(source: Source) -> list[Job]:
    """Returns every job. A reusable workflow's jobs are listed once under each caller."""
    files = sorted(filter(_WORKFLOW.fullmatch, source.files))[:40]
    found = (job for file in files for job in read_jobs(file, source.text, source.shared_workflow))
    return [job for job in found if set(job.events) != {"workflow_call"}]
