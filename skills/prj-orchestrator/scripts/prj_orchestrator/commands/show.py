"""`prj show N`: everything that is known of one PR."""

from __future__ import annotations

from pathlib import Path

from prj_core.context import Context
from prj_core.files import read_lines
from prj_core.model import artifacts
from prj_core.queue import lifecycle
from prj_core.runtime import outbox
from prj_core.runtime.cli import Command, Invocation, Result
from prj_core.text import one_line, printable

from .orders import add_pr_argument
from .status import row


def _run(call: Invocation) -> Result:
    with call.context(read_only=True) as ctx:
        return read_evidence(ctx, call.args.pr)


def read_evidence(ctx: Context, number: int) -> Result:
    entry = ctx.store.read().entry(number)
    folder = ctx.workspace.pr_dir(entry.pr_number)
    payloads = [outbox.load(folder, item) for item in entry.unsent.items if item != lifecycle.key_of(item)]
    return {
        "status": "ok",
        **row(entry),
        "url": f"{ctx.config.repo.url}/pull/{entry.pr_number}",
        "folder": str(folder),
        "artifacts": {
            name: _artifact(folder / name, entry.head_sha) for name in artifacts.ALL if (folder / name).exists()
        },
        "decisions": read_lines(folder / artifacts.DECISIONS_LOG),
        "unsent_text": {write.key: getattr(write, "body", "") for write in payloads},
    }


def _artifact(path: Path, head_sha: str) -> Result:
    try:
        artifact = artifacts.read(path) or artifacts.Artifact({})
    except ValueError as error:
        return {"current": False, "fields": {}, "body": f"Unreadable: {error}."}
    return {"current": artifact.head_sha == head_sha, "fields": dict(artifact.fields), "body": artifact.body}


def describe(result: Result) -> str:
    lines = [
        f"#{result['pr']} {one_line(result['title'])}",
        f"{result['url']} by {result['author'] or 'a deleted account'}, at {result['head_sha'][:7]}",
        f"{result['standing']}; waits for {result['waits_for']}. {one_line(result['why'], 1000)}",
    ]
    for name, artifact in result["artifacts"].items():
        lines += [
            "",
            f"== {name}{'' if artifact['current'] else ' (does not count for this commit)'}",
            artifact["body"],
        ]
    if result["decisions"]:
        lines += ["", f"== {artifacts.DECISIONS_LOG}"]
        lines += [
            f"{line.get('ts')} {str(line.get('head_sha'))[:7]} {line.get('kind')} {line.get('decision', '')}"
            for line in result["decisions"]
        ]
    if result["unsent"]:
        lines += [
            "",
            f"== Not on GitHub yet: {', '.join(result['unsent'])}",
            *filter(None, result["unsent_text"].values()),
        ]
    return printable("\n".join([*lines, "", f"Files: {result['folder']}"]))


COMMAND = Command("prj show", "Shows the evidence on one PR.", _run, add_pr_argument, describe)
