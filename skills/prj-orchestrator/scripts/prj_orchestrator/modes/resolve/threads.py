"""The comment repair's last steps: the ledger of dispositions, and closing the threads that are wholly handled."""

from __future__ import annotations

from collections.abc import Mapping

from prj_core.github.pulls import Comment
from prj_core.github.writes import PostComment
from prj_core.github.writes.merging import ResolveThread

from ..answers import reply_key, resolved_key
from ..findings import Situation
from ..judging import Judgement, Verdict
from ..visit import Visit, render

_LEDGER = "resolve/ledger.json"
Ledger = dict[str, dict[str, str]]


def read_ledger(visit: Visit) -> Ledger:
    return visit.load(_LEDGER, dict) or {}


def write_ledger(visit: Visit, changes: Mapping[str, dict[str, str]]) -> None:
    ledger = read_ledger(visit)
    visit.save(_LEDGER, ledger | {name: ledger.get(name, {}) | change for name, change in changes.items()})


def handled_threads(visit: Visit, seen: Situation) -> dict[str, list[Judgement]]:
    """Threads in which every point is fixed on this head. One that a person has reopened is theirs to close."""
    threads: dict[str, list[Judgement]] = {}
    for judged in seen.judgements:
        if judged.comment and judged.comment.thread_id:
            threads.setdefault(judged.comment.thread_id, []).append(judged)
    return {
        thread: points
        for thread, points in threads.items()
        if all(point.verdict is Verdict.ALREADY_FIXED for point in points) and not visit.has_sent(f"resolve:{thread}")
    }


def close_threads(visit: Visit, seen: Situation, threads: Mapping[str, list[Judgement]]) -> None:
    for thread, points in threads.items():
        write_ledger(visit, {point.id: {"disposition": "fixed", "commit": point.cites} for point in points})
        pull = visit.reread(seen.pull)
        if _voices(pull.comments, thread) != _voices(seen.pull.comments, thread):
            continue  # the gate will judge what was added
        last = points[-1]
        assert last.comment
        reply = render("resolve-reply.md", commits=dict.fromkeys(point.cites for point in points))
        if not pull.our_comment(reply_key(last.id)):
            visit.send(PostComment(resolved_key(last.id), reply, thread_root=last.comment.thread_root), pull)
        visit.send(ResolveThread(f"resolve:{thread}", thread), pull)
        write_ledger(visit, {point.id: {"disposition": "resolved"} for point in points})


def _voices(comments: tuple[Comment, ...], thread: str) -> list[str]:
    return [comment.body for comment in comments if comment.thread_id == thread and not comment.ours]
