"""Reviewing several PRs of one project, each by itself, and reading what each review found."""

from typing import NamedTuple

from prj_core.model import artifacts


class Reviewed(NamedTuple):
    status: str | None
    blockers: list[str]  # their categories

    @property
    def is_ready(self):
        return self == PASSES


PASSES, WITHHELD, FAILS = Reviewed("pass", []), Reviewed("unknown", []), Reviewed("fail", ["test-failure"])


def review(bench, *pulls):
    """With no step that compares PRs, so that alike changes do not meet."""
    bench.run("discover")
    for pull in pulls:
        run = bench.run("review", "--pr", pull.number)
        assert run["status"] == "ok", run
    return [reviewed(bench, pull) for pull in pulls]


def review_changes(bench, *changes):
    return review(bench, *(bench.github.open_pull(f"Change {index}", files) for index, files in enumerate(changes)))


def reviewed(bench, pull):
    fields = bench.artifact(pull, "review.md")
    blockers = sorted({each["category"] for each in fields["findings"] if each["severity"] == "blocker"})
    return Reviewed(fields.get("tests_status"), blockers)


def fields_of(bench, number):
    return artifacts.read(bench.tree / f"prs/{number}/review.md").fields


def workflow(**jobs):
    """Each job is one command, or a folder and a command."""
    lines = ["on: pull_request", "jobs:"]
    for name, step in jobs.items():
        folder, command = (".", step) if isinstance(step, str) else step
        lines += [f"  {name}:", "    steps:", f"      - run: {command}", f"        working-directory: {folder}"]
    return {".github/workflows/ci.yml": "\n".join(lines) + "\n"}
