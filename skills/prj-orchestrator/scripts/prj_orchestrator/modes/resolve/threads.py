"""The comment repair's last steps: the ledger of dispositions, and closing the threads that are wholly handled."""

from __future__ import annotations

from collections.abc import Mapping

from prj_core.github.writes import PostComment
from prj_core.github.writes.mode_writes import ResolveThread
from prj_core.model.pulls import Comment

from ..answers import reply_key, resolved_key
from ..comment_verdicts import CommentVerdict, Judgement
from ..session import Session
from ..situation import Situation
from ..wording import render

_LEDGER = "resolve/ledger.json"
Ledger = dict[str, dict[str, str]]


def read_ledger(session: Session) -> Ledger:
    return session.load(_LEDGER, dict) or {}


def write_ledger(session: Session, changes: Mapping[str, dict[str, str]]) -> None:
    ledger = read_ledger(session)
    session.save(_LEDGER, ledger | {name: ledger.get(name, {}) | change for name, change in changes.items()})


def handled_threads(session: Session, seen: Situation) -> dict[str, list[Judgement]]:
    """The threads whose comments are all fixed on this head, except any that we resolved and a person reopened."""
    threads: dict[str, list[Judgement]] = {}
    for judged in seen.judgements:
        if judged.comment and judged.comment.thread_id:
            threads.setdefault(judged.comment.thread_id, []).append(judged)
    return {
        thread: points
        for thread, points in threads.items()
        if all(point.verdict is CommentVerdict.ALREADY_FIXED for point in points)
        and not session.has_sent(f"resolve:{thread}")
    }


def close_threads(session: Session, seen: Situation, threads: Mapping[str, list[Judgement]]) -> None:
    for thread, points in threads.items():
        write_ledger(session, {point.id: {"disposition": "fixed", "commit": point.cites} for point in points})
        pull = session.reread(seen.pull)
        if _others_comments(pull.comments, thread) != _others_comments(seen.pull.comments, thread):
            continue  # the gate will judge what was added
        last = points[-1]
        assert last.comment
        reply = render("resolve-reply.md", commits=dict.fromkeys(point.cites for point in points))
        if not pull.our_comment(reply_key(last.id)):
            session.send(PostComment(resolved_key(last.id), reply, thread_root=last.comment.thread_root), pull)
        session.send(ResolveThread(f"resolve:{thread}", thread), pull)
        write_ledger(session, {point.id: {"disposition": "resolved"} for point in points})


def _others_comments(comments: tuple[Comment, ...], thread: str) -> list[str]:
    return [comment.body for comment in comments if comment.thread_id == thread and not comment.ours]
