"""Carries out each command exactly once, whether it came from a comment or from `prj`."""

from __future__ import annotations

from difflib import get_close_matches
from functools import reduce
from pathlib import Path

from prj_core import clock
from prj_core.github import commands
from prj_core.github.commands import Command
from prj_core.model.pulls import PullRequest
from prj_core.model.reviews import StoredReview
from prj_core.policy.blockers import dependency_id, may_dismiss
from prj_core.queue import lifecycle
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import AFTER_REVIEW, REFRESH, Decision, Phase
from prj_core.runtime.outcome import Outcome
from prj_core.text import code, one_line, templates


def obey(entry: PrEntry, pull: PullRequest, folder: Path, maintainers: tuple[str, ...]) -> Outcome:
    new = {each.id: each for each in commands.orders(pull, maintainers) if each.id not in entry.progress.obeyed}
    effective = {name: has_effect(each, entry, folder) for name, each in new.items()}
    answers = {name: answer(each, has_effect=effective[name]) for name, each in new.items()}

    def update(current: PrEntry) -> PrEntry:
        verbs = [each.verb if effective[name] else "" for name, each in new.items()]
        return reduce(after_command, verbs, current).with_progress(obeyed=(*current.progress.obeyed, *new))

    records = (
        {"kind": "command", "command": each.verb, "arguments": each.arguments, "by": each.comment.author.name}
        | {"comment": each.comment.id, "url": each.comment.url, "answer": answers[name]}
        for name, each in new.items()
    )
    return Outcome(" ".join(answers.values()) or "no command is new", audit=tuple(records), update=update)


def has_effect(command: Command, entry: PrEntry, folder: Path) -> bool:
    if command.verb == commands.DISMISS:
        review = StoredReview.load(folder, entry.head_sha) or StoredReview()
        needed = {*entry.depends_on, *(each.pr for each in entry.verdict.prerequisites)}
        ids = {*(each.id for each in review.findings if may_dismiss(each)), *map(dependency_id, needed)}
        return not ids.isdisjoint(command.arguments)
    if command.verb == commands.ACK:
        return entry.phase is Phase.PLEASE_ADVISE
    return commands.is_well_formed(command, entry.pr_number)


def answer(command: Command, *, has_effect: bool) -> str:
    """One line, for the PR's comment and decisions.log."""
    arguments = command.arguments[:3] if command.verb in (commands.DISMISS, commands.DUPLICATE_OF) else ()
    given = code(" ".join(["/prj", command.verb, *arguments]), 120)
    return one_line(
        f"{given} from {command.comment.author.name}: {what_happened(command.verb, has_effect=has_effect)}", 500
    )


def what_happened(verb: str, *, has_effect: bool) -> str:
    near = get_close_matches(verb, commands.VERBS, n=1)
    values = {"verb": verb, "has_effect": has_effect, "verbs": commands.VERBS, "near": near}
    return one_line(templates.render(templates.assets_of(__file__), "command-answer.txt", **values), 500)


def after_command(entry: PrEntry, verb: str) -> PrEntry:
    """Updates the entry for a command, so that the PR's comment is also rewritten with the answer."""
    at, is_asking = clock.stamp(), entry.phase is Phase.PLEASE_ADVISE
    if verb == commands.RETEST:
        return lifecycle.restart(lifecycle.want_fresh_tests(entry), at).with_progress(needs_retriage=True)
    if is_asking and verb == commands.ACK:
        return lifecycle.acknowledge(entry, at)
    if is_asking:
        return lifecycle.restart(entry, at) if verb in commands.RULINGS else entry.with_question(was_asked=False)
    if verb in commands.RULINGS and entry.phase is not Phase.DISCOVERED:
        return lifecycle.compare_again(entry, at)
    if verb == commands.HOLD and entry.verdict.decision is Decision.READY_TO_MERGE:
        entry = lifecycle.withdraw(entry)
    return lifecycle.add_errand(entry, REFRESH) if entry.phase in AFTER_REVIEW else entry
