"""What can be checked, each as the PR that it would be: a working tree, a ref, a merged change or a real PR."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from prj_core.context import Context
from prj_core.errors import BadArgs, Deferred, Misconfigured
from prj_core.git.changes import fetch_change, pull_ref
from prj_core.git.mirror import Mirror
from prj_core.github.public import read_public_pull
from prj_core.model.pulls import Person, PullRequest
from prj_core.text import one_line

from .clone import Clone

_USER, _STRANGER = Person("you", has_access=True), Person("someone")
_MERGE_SUBJECT = re.compile(r"\AMerge (?:pull request|branch|remote-tracking branch|tag|commit) .*")


class Subject(NamedTuple):
    name: str
    pull: PullRequest
    is_own: bool = False  # the user has this code checked out, so it may run where there is no sandbox
    note: str = ""  # what could not be read


def local_change(clone: Clone, mirror: Mirror, ref: str | None, base: str | None) -> Subject:
    """Returns `ref` as a subject to check, or the working tree if `ref` is None."""
    head = _commit(clone, ref or "HEAD")
    tip, branch = _base(clone, base)
    clone.copy_to(mirror, base=tip, head=head)
    if not mirror.merge_base(tip, head):
        raise BadArgs(f"{ref or 'HEAD'} shares no history with {base or branch}. Name its base with --base.")
    is_own, messages = clone.is_checked_out(head), _messages(mirror, tip, head)
    head = head if ref else clone.snapshot(mirror, head)
    pull = _as_pull(messages or ["Uncommitted changes"], tip, head, branch, _USER if is_own else _STRANGER)
    note = "" if is_own else "It is not checked out, so it is treated as a stranger's code."
    return Subject(ref or "the working tree", pull, is_own, note)


def merged_changes(clone: Clone, mirror: Mirror, count: int, base: str | None) -> list[Subject]:
    """Returns the base's last `count` first-parent commits, each as a PR. Oldest first, so environments are reused."""
    tip, branch = _base(clone, base)
    clone.copy_to(mirror, base=tip)
    rows = mirror.git("rev-list", "--first-parent", "--parents", "--min-parents=1", "--reverse", f"-{count}", tip)
    if not rows:
        raise BadArgs(f"Nothing has been merged into {base or branch} yet. Name another branch with --base.")
    subjects = []
    for commit, parent, *_ in map(str.split, rows.splitlines()):
        *earlier, own = _messages(mirror, parent, commit)
        subjects.append(Subject(commit[:7], _as_pull([own, *earlier], parent, commit, branch, _USER), is_own=True))
    return subjects


def real_pull(ctx: Context, number: int, base: str | None) -> Subject:
    """Fetches the PR with gh, else from the public API, else only its commits. `base` is a branch on GitHub."""
    note = ""
    try:
        pull = ctx.reader.with_required_checks(ctx.reader.read(number))
    except (Misconfigured, Deferred):
        note = "Its checks and comments were not read: that needs gh, logged in."
        if (public := read_public_pull(ctx.config.repo, number)) is None:
            note = "Only its commits were read. Its description, issue and checks need gh, logged in."
        pull = public or PullRequest(number, "")
    if base or not pull.base_sha:
        branch = base or pull.base_ref or ctx.mirror.remote_default_branch()
        ctx.mirror.fetch(refs := [pull_ref(number), f"refs/heads/{branch}"])
        head, tip = ctx.mirror.resolve(refs).values()
        pull = pull if pull.head_sha else _as_pull(_messages(ctx.mirror, tip, head), tip, head, branch, _STRANGER)
        pull = replace(pull, number=number, base_ref=branch, base_sha=tip)
    fetch_change(ctx.mirror, number, pull.head_sha, pull.base_ref, pull.base_sha)
    return Subject(f"#{number}", replace(pull, state="OPEN", draft=False), note=note)


def _commit(clone: Clone, ref: str) -> str:
    if not (commit := clone.commit(ref)):
        remedy = "Make a first commit" if ref == "HEAD" else "Check its spelling, or fetch it"
        raise BadArgs(f"{one_line(ref, 100)!r} names no commit in this clone. {remedy}.")
    return commit


def _base(clone: Clone, given: str | None) -> tuple[str, str]:
    """Returns the base's commit and branch name. If `given` is not a branch, uses the default branch's name."""
    ref = given or clone.default_branch()
    tip = _commit(clone, ref)
    try:
        return tip, clone.branch_name(ref) or clone.branch_name(clone.default_branch())
    except BadArgs:
        return tip, tip[:7]


def _messages(mirror: Mirror, base: str, head: str) -> list[str]:
    """Returns the commit messages, oldest first, without the "Merge ..." line that git or GitHub generates."""
    options = ("-z", "--reverse", "--topo-order", "--no-show-signature", "--encoding=UTF-8", "--format=%B")
    listing = mirror.run("log", *options, f"{base}..{head}").stdout.decode(errors="replace")
    return [_MERGE_SUBJECT.sub("", message).strip() for message in listing.split("\0")[:-1]]


def _as_pull(messages: list[str], base: str, head: str, branch: str, author: Person) -> PullRequest:
    title, _, body = "\n\n".join(filter(None, messages)).partition("\n")
    return PullRequest(0, head, title, body.strip(), author=author, base_ref=branch, base_sha=base)
