"""What comes back from one call to a model, and whether it is an answer."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

from ..config import limits
from ..errors import Misconfigured
from ..text import one_line
from .alerts import ModelUnavailable
from .schemas import violation
from .tasks import Answer, AnswerCheck, Task
from .truncation import TooLong, says_too_long

_SIGNED_OUT = re.compile(r"not logged in|/login|invalid api key|refresh token|(log|sign) in again", re.I)
_OUT_OF_CREDIT = re.compile(r"credit balance|out of credits|quota|billing|usage limit|spend(ing)? (limit|cap)", re.I)
_UNREACHABLE = re.compile(
    r"connection (error|refused|failed)|unable to connect|error sending request|stream disconnected"
    r"|rate limit|high demand|at capacity|overloaded",
    re.I,
)
_ABOUT_THE_PROMPT = re.compile(r"content[ _](filter|polic|management)|usage polic|flagged|invalid[ _]prompt", re.I)


@dataclass(frozen=True)
class Reply:
    text: str = ""
    problem: str = ""  # why there is no text to read, such as a timeout
    cost_usd: float = 0  # 0 where the back end names no price
    tokens: int = 0


class UnusableReply(Exception):
    """Its message completes "the answer could not be used: ...", for the model and for the operator."""


def read_answer(reply: Reply, task: Task, check: AnswerCheck | None) -> Answer:
    if reply.problem:
        raise UnusableReply(reply.problem)
    if len(reply.text) > limits.MODEL_ANSWER_BYTES:
        raise UnusableReply(f"it was over {limits.MODEL_ANSWER_BYTES >> 20} MB")
    answer = json_object(reply.text)
    if answer is None:  # local models think aloud first, and many wrap their JSON in a fence
        text = reply.text.partition("</think>")[2].strip() or reply.text.strip()
        answer = json_object(text.partition("\n")[2].removesuffix("```") if text.startswith("```") else text)
    if answer is None:
        raise UnusableReply("it was not JSON, or not one JSON object")
    return checked(answer, task, check)


def checked(answer: Answer, task: Task, check: AnswerCheck | None) -> Answer:
    answer = {**task.defaults, **answer}
    if problem := violation(answer, task.schema) or (check(answer) if check else None):
        raise UnusableReply(problem.rstrip("."))
    return answer


def json_object(text: str | bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def total(usage: Any, *names: str) -> int:
    """Returns the sum of the named counts in a usage report, skipping any that are missing."""
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(count for count in counts if isinstance(count, int))


def raise_known_error(who: str, status: int | None, message: str) -> None:
    """Raises for errors that no PR causes: an outage, an account, a setting or an overlong prompt."""
    cause = f"{who} {f'answered {status}' if status else 'stopped'} ({one_line(message, 200)})"
    if says_too_long(status, message):
        raise TooLong
    if status in (404, 405) or (status and 300 <= status < 400):
        raise Misconfigured(f"{cause}. Check prj_agent_url and prj_agent_model.")
    if status == 402 or _OUT_OF_CREDIT.search(message):
        raise ModelUnavailable(f"{cause}. Check the account's credit and limits. It will be tried again.")
    if status in (401, 403) or _SIGNED_OUT.search(message):
        raise Misconfigured(f"{cause}. Sign in again as cron's user, or check prj_agent_key_ref.")
    if status in (408, 429) or (status and status >= 500) or _UNREACHABLE.search(message):
        raise ModelUnavailable(f"{cause}. It will be tried again.")


def refusal(who: str, status: int | None, message: str) -> str:
    """Returns the reason if the server refused this particular prompt. Raises for any other error."""
    if _ABOUT_THE_PROMPT.search(message):
        return f"{who} refused this prompt ({one_line(message, 200)})"
    raise_known_error(who, status, message)
    raise ModelUnavailable(f"{who} gave no answer ({one_line(message, 200)}). Check the prj_agent settings.")
