"""Back ends that are programs: Claude Code, Codex, and the operator's own command.

Each starts in an empty folder, never in a checkout, so a PR's hooks, settings and instruction files are not there to
load. The flags turn those off as well, and leave the model no tool that reaches a file or the network.
"""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..config import resolve_words
from ..errors import Misconfigured
from ..sandbox.process import run_bounded
from ..text import SECRET_PATTERNS, one_line
from .calls import GROUND_RULES, ModelCall
from .replies import Reply, json_object, raise_known_error, refusal, total

_CLAUDE_FLAGS = (
    *("-p", "--output-format", "json", "--safe-mode", "--restricted", "--setting-sources", "", "--strict-mcp-config"),
    *("--disable-slash-commands", "--no-session-persistence", "--permission-mode", "dontAsk"),
    *("--max-turns", "4", "--tools", ""),
)
# With attachments on, `@path` in a PR's text would send that file of this machine to the model.
_CLAUDE_ENV = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
_CODEX_FLAGS = (
    *("exec", "--json", "-s", "read-only", "--ephemeral", "--ignore-user-config", "--ignore-rules"),
    *("--skip-git-repo-check", "-c", "project_doc_max_bytes=0", "-c", 'web_search="disabled"'),
    *("-c", "agents.enabled=false", "-c", "features.unbounded_connection_retries=false"),
    *("-c", "project_root_markers=[]"),  # otherwise Codex loads skills from a repository above the temporary folder
)
_CODEX_ENV = {"CODEX_EXEC_SERVER_URL": "none"}  # denies Codex file access, since no flag removes its patch tool
_CODEX_DISABLED = ("hooks", "shell_tool", "view_image", "apps", "plugins", "goals", "sleep_tool")

_NOT_FOR_A_MODEL = re.compile(r"^(GH|GITHUB|GIT|OP|SSH|SMTP)_|TOKEN|SECRET|PASSW")
_OWN_VARIABLES = {
    "claude": ("ANTHROPIC_", "CLAUDE_", "AWS_"),
    "codex": ("OPENAI_", "CODEX_"),
    "command": ("PRJ_AGENT_",),
}
_TOO_MUCH = "it was far too long"
_UNKNOWN_FLAG = re.compile(r"unknown (option|feature)|unexpected argument", re.I)


class _Ran(NamedTuple):
    stdout: str
    stderr: str
    problem: str  # a timeout or a failing exit status


def ask_command(call: ModelCall) -> Reply:
    task = call.task
    request = {
        "task": task.name,
        "pr": task.pr,
        "head_sha": task.head_sha,
        "prompt": call.prompt,
        "schema": task.schema,
    }
    program, *arguments = resolve_words(call.config.agent_command, call.root)
    program = str(call.root / program) if "/" in program else program
    with _scratch() as folder:
        env = {"PRJ_AGENT_KEY": call.key, "PRJ_AGENT_MODEL": call.config.agent_model}
        ran = _run(call, folder, [program, *arguments], json.dumps(request), env)
    if ran.problem:  # the command may have printed its server's error
        raise_known_error("prj_agent_command", None, ran.stderr.rpartition("\n")[2] or ran.stdout[-300:])
    return Reply(ran.stdout, ran.problem)


def ask_claude(call: ModelCall) -> Reply:
    argv = ["claude", *_CLAUDE_FLAGS, "--system-prompt", GROUND_RULES, "--json-schema", json.dumps(call.task.schema)]
    argv += ["--max-budget-usd", f"{max(call.usd_left, 0.01):.2f}", *_model_flag(call)]
    env = _CLAUDE_ENV | {"ANTHROPIC_API_KEY": call.key, "ANTHROPIC_BASE_URL": call.config.agent_url}
    with _scratch() as folder:
        ran = _run(call, folder, argv, call.prompt, env)
    if (result := json_object(ran.stdout)) is None:
        return Reply(problem=_refusal(call, ran, None, ran.stderr))
    text, problem = str(result.get("result") or ""), ""
    if str(result.get("subtype")).startswith("error_max"):  # out of turns, retries or dollars; not an outage
        problem = f"claude stopped with {result['subtype']}"
    elif result.get("is_error"):
        problem = _refusal(call, ran, result.get("api_error_status"), text)
    elif "structured_output" in result:
        text = json.dumps(result["structured_output"])
    counts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
    return Reply(text, problem, float(result.get("total_cost_usd") or 0), total(result.get("usage"), *counts))


def ask_codex(call: ModelCall) -> Reply:
    argv = ["codex", *_CODEX_FLAGS, *(word for name in _CODEX_DISABLED for word in ("--disable", name))]
    if url := call.config.agent_url:
        key = ', env_key="CODEX_API_KEY"' if call.key or os.environ.get("CODEX_API_KEY") else ""
        provider = f'{{name="prj", base_url={json.dumps(url)}, wire_api="responses"{key}}}'
        argv += ["-c", 'model_provider="prj"', "-c", f"model_providers.prj={provider}"]
    with _scratch() as folder:
        (folder / "schema.json").write_text(json.dumps(call.task.schema))
        argv += [*_model_flag(call), "--output-schema", str(folder / "schema.json"), "-"]
        ran = _run(call, folder, argv, f"{GROUND_RULES}\n\n{call.prompt}", _CODEX_ENV | {"CODEX_API_KEY": call.key})
    text, failure, tokens = "", "", 0
    for event in filter(None, map(json_object, ran.stdout.split("\n"))):
        if event.get("type") == "item.completed" and event["item"].get("type") == "agent_message":
            text = event["item"].get("text", "")
        elif event.get("type") == "turn.completed":
            tokens += total(event.get("usage"), "input_tokens", "output_tokens")
        elif event.get("type") in ("error", "turn.failed"):
            failure = str(event.get("error", event).get("message", ""))
    if ran.problem:
        status = re.search(r"status:? (\d{3})\b", failure)
        return Reply(text, _refusal(call, ran, int(status[1]) if status else None, failure or ran.stderr), 0, tokens)
    return Reply(text, "", 0, tokens)


def environment(call: ModelCall, inherited: Mapping[str, str]) -> dict[str, str]:
    """Returns the operator's environment with all secrets removed, except the ones that this back end uses."""
    own = _OWN_VARIABLES[call.config.agent]
    mail_password = call.config.smtp_creds_ref.removeprefix("env:").strip()
    return {
        name: value
        for name, value in inherited.items()
        if (name.startswith(own) or not _NOT_FOR_A_MODEL.search(name))
        and name != mail_password
        and not re.search(SECRET_PATTERNS["GitHub token"], value)
    }


def _refusal(call: ModelCall, ran: _Ran, status: int | None, message: str) -> str:
    program = call.config.agent
    if ran.problem == call.too_slow:
        raise call.timed_out
    if ran.problem == _TOO_MUCH:
        return ran.problem
    if _UNKNOWN_FLAG.search(message):
        raise Misconfigured(
            f"This {program} lacks a flag that keeps it confined ({one_line(message, 200)}). Update it."
        )
    return refusal(program, status, message or ran.problem or "it printed no result")


def _model_flag(call: ModelCall) -> list[str]:
    return [f"--model={call.config.agent_model}"] if call.config.agent_model else []


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="prj-agent-", ignore_cleanup_errors=True) as name:
        yield Path(name)


def _run(call: ModelCall, folder: Path, argv: Sequence[str], stdin: str, env: Mapping[str, str]) -> _Ran:
    if (program := shutil.which(argv[0])) is None:
        raise Misconfigured(
            f"prj_agent needs {argv[0]}, which is not on PATH or cannot be run. Install it, or add its folder to cron's PATH."
        )
    (folder / "empty").mkdir()
    (folder / "stdin").write_bytes(stdin.encode(errors="replace"))
    done = run_bounded(
        [os.path.abspath(program), *argv[1:]],
        cwd=folder / "empty",
        env=environment(call, os.environ) | {name: value for name, value in env.items() if value},
        timeout=call.config.agent_timeout_seconds,
        stdin_file=folder / "stdin",
        stderr_file=folder / "stderr",
    )
    with open(folder / "stderr", "rb") as errors:
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2000))
        stderr = errors.read().decode(errors="replace").strip()
    if done.stopped:
        return _Ran(done.output, stderr, call.too_slow if done.stopped == "timeout" else _TOO_MUCH)
    last_error_line = one_line(stderr.rpartition("\n")[2], 200) or "no message"
    failure = f"{Path(program).name} exited with status {done.exit_code} ({last_error_line})"
    return _Ran(done.output, stderr, failure if done.exit_code else "")
