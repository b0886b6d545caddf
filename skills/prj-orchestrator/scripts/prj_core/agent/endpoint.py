"""The back end for any OpenAI-compatible chat endpoint: Ollama, llama.cpp, or a hosted service."""

from __future__ import annotations

import json
import time
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlsplit

from ..config import limits
from ..errors import Misconfigured
from ..text import one_line
from .alerts import ModelUnavailable
from .calls import GROUND_RULES, ModelCall
from .replies import Reply, json_object, refusal, total
from .truncation import TooLong, may_be_cut

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def ask_endpoint(call: ModelCall) -> Reply:
    schema = call.task.schema
    messages = [
        {"role": "system", "content": f"{GROUND_RULES}\n\nThe schema:\n{json.dumps(schema)}"},
        {"role": "user", "content": call.prompt.encode(errors="replace").decode()},
    ]
    body = {"messages": messages} | ({"model": call.config.agent_model} if call.config.agent_model else {})
    strict = {"type": "json_schema", "json_schema": {"name": call.task.name, "strict": True, "schema": schema}}
    try:
        status, text = _post(call, body | {"response_format": strict})
        if status in (400, 422) and ("response_format" in text or "json_schema" in text):
            status, text = _post(call, body)  # the server cannot enforce a schema; we check the answer anyway
        if status == 200 and may_be_cut(call.prompt, seen := _tokens_seen(text)):
            # If the server is truncating, a longer prompt gets the same token count.
            longer = [messages[0], messages[1] | {"content": messages[1]["content"] + " and so on" * 20}]
            if _tokens_seen(_post(call, body | {"messages": longer, "max_tokens": 1})[1]) == seen:
                raise TooLong(seen)
    except TimeoutError:
        raise call.timed_out from None
    except (OSError, HTTPException) as error:
        cause = one_line(getattr(error, "reason", error), 200)
        raise ModelUnavailable(f"prj_agent_url cannot be reached ({cause}). It will be tried again.") from None
    if status == 200 and (reply := _completion(text)):
        return reply
    return Reply(problem=refusal("prj_agent_url", status, text.replace(call.key, "[redacted]") if call.key else text))


def _tokens_seen(text: str) -> int:
    return total((json_object(text) or {}).get("usage"), "prompt_tokens")


def chat_url(configured: str) -> str:
    """Returns the chat completions URL, given a bare host, the API's base URL or the full URL."""
    try:
        parts = urlsplit(configured.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        is_valid = False
    if not is_valid:
        raise Misconfigured("prj_agent_url is not a plain http(s) address. Give one like http://localhost:11434/v1.")
    base = parts.path.rstrip("/") or "/v1"
    return parts._replace(path=base if base.endswith("/chat/completions") else f"{base}/chat/completions").geturl()


class _NoRedirects(request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """Refuses redirects, since following one would hand the key to another host."""


def _post(call: ModelCall, body: dict[str, Any]) -> tuple[int, str]:
    url, seconds = chat_url(call.config.agent_url), call.config.agent_timeout_seconds
    headers = {"Content-Type": "application/json", "User-Agent": "pr-jangler"}
    headers |= {"Authorization": f"Bearer {call.key}"} if call.key else {}
    opener = request.build_opener(
        _NoRedirects, request.ProxyHandler({} if urlsplit(url).hostname in _LOOPBACK else None)
    )
    deadline = time.monotonic() + seconds
    try:
        with opener.open(request.Request(url, json.dumps(body).encode(), headers), timeout=seconds) as response:
            return response.status, _read(response, deadline)
    except HTTPError as error:
        with error:
            return error.code, error.read(4000).decode(errors="replace")


def _read(response: HTTPResponse, deadline: float) -> str:
    """Reads the body within an overall deadline, since a socket timeout never fires on a reply that trickles in."""
    content = bytearray()
    while len(content) <= 4 * limits.MODEL_ANSWER_BYTES and (chunk := response.read1(1 << 16)):
        content += chunk
        if time.monotonic() > deadline:
            raise TimeoutError
    return content.decode(errors="replace")


def _completion(text: str) -> Reply | None:
    completion = json_object(text) or {}
    tokens = total(completion.get("usage"), "prompt_tokens", "completion_tokens")
    try:
        choice = completion["choices"][0]
        content, was_cut = choice["message"].get("content"), choice.get("finish_reason") == "length"
    except (LookupError, TypeError, AttributeError):
        return None
    return Reply(str(content or ""), "it was cut off at the model's length limit" if was_cut else "", 0, tokens)
