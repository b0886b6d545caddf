"""The questions of a first setup at a terminal. The default is always the answer that costs and changes least."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from prj_core.errors import BadArgs

from .settings import Values, typed

_MAIL_QUESTIONS = {
    "prj_email_from": "Send it from which address (Enter for the same)",
    "prj_smtp_host": "SMTP server",
    "prj_smtp_user": "SMTP login (Enter for the sender's address)",
    "prj_smtp_port": "SMTP port (Enter for 587)",
    "prj_smtp_creds_ref": "Where its password is kept: op://..., env:NAME or file:PATH (Enter for no login)",
}


def is_possible() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask_repo(suggestion: str) -> str:
    hint = f" (Enter for {suggestion})" if suggestion else ""
    return str(_ask_setting("prj_repo", f"GitHub repository, as owner/name or a URL{hint}", suggestion))


def ask_extras(known: Mapping[str, Any], agents: Sequence[str]) -> Values:
    answers: Values = {}
    for agent in () if "prj_agent" in known else agents:
        if confirm(f"{agent} is installed. Let it read diffs and write fixes? Its calls cost money"):
            answers["prj_agent"] = agent
            break
    if "prj_email_to" not in known and (
        to := _ask_setting("prj_email_to", "Mail a daily digest to (Enter for nobody)")
    ):
        answers["prj_email_to"] = to
        for key, question in _MAIL_QUESTIONS.items():
            if key not in known and (answer := _ask_setting(key, question)):
                answers[key] = answer
    return answers


def confirm(question: str) -> bool:
    return _ask(f"{question} [y/N]").lower() in ("y", "yes")


def _ask_setting(key: str, question: str, default: str = "") -> Any:
    while True:
        try:
            return typed(key, _ask(question) or default)
        except BadArgs as error:
            print(error, file=sys.stderr)


def _ask(question: str) -> str:
    """Prompts on stderr, since stdout may be reserved for the JSON result."""
    print(f"{question}: ", end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise KeyboardInterrupt
    return line.strip()
