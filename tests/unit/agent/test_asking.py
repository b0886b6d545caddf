"""The back ends that need nothing installed: a real program, and a real HTTP server on the loopback."""

import json
import shlex
from contextlib import ExitStack

import pytest

from prj_core import clock
from prj_core.agent import schemas
from prj_core.agent.client import Agent
from prj_core.agent.endpoint import chat_url
from prj_core.agent.tasks import ModelFailed, Task
from prj_core.config import build_config
from prj_core.config.layers import Setting
from prj_core.errors import Deferred, Misconfigured
from prj_core.files import read_lines
from prj_core.runlog import RunLog
from prj_core.runtime.stoppages import read_stoppages
from prj_core.workspace import Workspace
from support import mock_model_api as mock

GOOD = {"verdict": "yes"}


def task(head="a", prompt="Is it?"):
    return Task("overlap", 7, head * 40, prompt, schemas.record(verdict=schemas.one_of("yes", "no")))


class Rig:
    def __init__(self, root, stack):
        self.workspace, self.requests, self._stack = Workspace.at(root), [], stack

    def agent(self, dry_run=False, **settings):
        layers = [
            Setting(key=f"prj_{key}", value=value, file="test") for key, value in ({"repo": "o/r"} | settings).items()
        ]
        return Agent(build_config(layers)[0], self.workspace, RunLog(self.workspace), dry_run=dry_run)

    def serve(self, *script):
        return self._stack.enter_context(mock.serve(script, self.requests))

    def endpoint(self, *script, **settings):
        return self.agent(agent="openai", agent_url=self.serve(*script), **settings)

    def command(self, script, **settings):
        return self.agent(agent="command", agent_command=shlex.join(["sh", "-c", script]), **settings)

    def logged(self):
        return [line for path in self.workspace.logs.glob("*") for line in read_lines(path) if line["event"] == "model"]


@pytest.fixture
def rig(tmp_path, monkeypatch):
    (tmp_path / "clock").touch()
    monkeypatch.setenv("PRJ_CLOCK_FILE", str(tmp_path / "clock"))
    with ExitStack() as stack:
        yield Rig(tmp_path, stack)


def test_nothing_is_spent_by_default_or_in_a_dry_run(rig):
    assert not rig.agent().enabled and not rig.agent(dry_run=True, agent="claude").enabled
    assert rig.agent(agent="claude").enabled


def test_an_endpoint_gets_the_schema_the_model_and_the_key_and_the_call_is_logged(rig, monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy")
    agent = rig.endpoint({"answer": GOOD}, agent_model="small", agent_key_ref="env:MY_KEY")

    assert agent.ask(task(prompt="Bad byte: \udc80")) == GOOD
    (request,), (logged,) = rig.requests, rig.logged()
    assert (request["headers"]["authorization"], request["body"]["model"]) == ("Bearer dummy", "small")
    assert request["body"]["response_format"]["json_schema"]["schema"] == task().schema
    assert [logged[key] for key in ("task", "pr", "cost_usd", "tokens")] == ["overlap", 7, 0, 1234]


def test_an_answer_is_reused_only_for_the_same_question_head_and_model(rig):
    settings = {"agent": "openai", "agent_url": rig.serve({"answer": GOOD})}
    for _ in range(2):
        rig.agent(**settings).ask(task())
    assert len(rig.requests) == 1

    rig.agent(**settings).ask(task(head="b"))
    rig.agent(**settings).ask(task(prompt="Is it not?"))
    rig.agent(**settings, agent_model="other").ask(task())
    assert len(rig.requests) == 4

    for path in rig.workspace.cache.glob("answers/*"):
        path.write_text('{"verdict": "damaged"}')
    assert rig.agent(**settings).ask(task()) == GOOD


@pytest.mark.parametrize("text", ['```json\n{"verdict": "yes"}\n```', '<think>{hm}</think>\n{"verdict": "yes"}'])
def test_a_fence_or_a_thought_around_the_json_costs_no_retry(rig, text):
    assert rig.endpoint({"answer": text}).ask(task()) == GOOD
    assert len(rig.requests) == 1


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ({"answer": 'Sure! {"verdict": "yes"}'}, "not JSON"),
        ({"answer": "[" * 100_000}, "not JSON"),
        ({"answer": {"verdict": "maybe"}}, "must be one of yes, no"),
        ({"answer": {"verdict": "no"}}, "line 9 does not exist"),
        ({"answer": "x" * (1 << 21)}, "over 1 MB"),
        ({"body": {"choices": [{"message": {"content": "{"}, "finish_reason": "length"}]}}, "cut off"),
        ({"status": 400, "body": "Your prompt was flagged"}, "refused this prompt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_answer_gets_one_retry_with_the_reason_then_fails(rig, step, reason):
    agent = rig.endpoint(step, step, step, {"answer": GOOD})

    def check(answer):
        return "line 9 does not exist" if answer["verdict"] == "no" else None

    with pytest.raises(ModelFailed, match=reason):
        agent.ask(task(), check)
    assert len(rig.requests) == 2 and reason in rig.requests[1]["body"]["messages"][-1]["content"]
    assert agent.ask(task(), check) == GOOD


def test_an_endpoint_that_cannot_enforce_a_schema_is_asked_without_one(rig):
    assert rig.endpoint({"status": 400, "body": "response_format is unsupported"}, {"answer": GOOD}).ask(task()) == GOOD
    assert "response_format" not in rig.requests[1]["body"]


@pytest.mark.parametrize(
    ("status", "error"),
    [(429, Deferred), (503, Deferred), (401, Misconfigured), (404, Misconfigured), (302, Misconfigured)],
)
def test_an_outage_or_a_bad_setting_costs_no_retry_no_budget_and_shows_no_key(rig, monkeypatch, status, error):
    monkeypatch.setenv("MY_KEY", "dummy")
    refusal = {"status": status, "body": "bad key dummy"}
    agent = rig.endpoint(refusal, {"answer": GOOD}, agent_max_calls_per_day=1, agent_key_ref="env:MY_KEY")

    with pytest.raises(error) as raised:
        agent.ask(task())
    assert "dummy" not in str(raised.value)
    assert agent.ask(task()) == GOOD


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"status": 400, "body": "Your credit balance is too low"}, "the account's credit"),
        ({"status": 400, "body": "Words that nobody has seen yet"}, "nobody has seen"),
        ({"body": "<html>"}, "no answer"),
        ({"answer": GOOD, "trickle": 100}, "within 1 seconds"),
    ],
)
def test_a_servers_trouble_in_any_words_is_an_alert_until_a_call_works(rig, step, words):
    agent = rig.endpoint(step, {"answer": GOOD}, agent_timeout_seconds=1 if "trickle" in step else 60)
    with pytest.raises(Deferred):
        agent.ask(task())
    assert words in read_stoppages(rig.workspace)["model"]
    assert agent.ask(task()) == GOOD and read_stoppages(rig.workspace) == {}


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ("Quota exceeded. Check your plan and billing details.", Deferred),
        ("Selected model is at capacity. Please try a different model.", Deferred),
        ("Your access token could not be refreshed because your refresh token was already used.", Misconfigured),
    ],
)
@pytest.mark.parametrize("program", ["codex", "command"])
def test_a_programs_account_trouble_is_no_failure_of_the_answer(rig, tmp_path, monkeypatch, program, message, error):
    event = json.dumps({"type": "turn.failed", "error": {"message": message}})
    (tmp_path / "codex").write_text(f"#!/bin/sh\necho '{event}'; exit 1\n")
    (tmp_path / "codex").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(error, match=message[:14]):
        rig.agent(agent=program, agent_command="codex").ask(task())


@pytest.mark.parametrize(
    "step",
    [
        {"answer": GOOD, "window": 4096},
        {"answer": GOOD, "window": 3333},
        {"status": 400, "body": "exceeds the context size"},
    ],
)
def test_a_prompt_that_was_too_long_shrinks_the_room_for_a_day_and_at_last_is_an_alert(rig, step):
    agent, long = rig.endpoint(step), task(prompt="word " * 5000)
    with pytest.raises(Deferred, match="too long"):
        agent.ask(long)
    assert agent.context_chars <= 12_500 and read_stoppages(rig.workspace) == {}
    for _ in range(5):
        with pytest.raises(Deferred):
            agent.ask(long)
    assert "OLLAMA_CONTEXT_LENGTH" in read_stoppages(rig.workspace)["model"]
    clock.sleep(86_400)
    assert agent.context_chars == 120_000


def test_a_count_that_is_round_by_chance_is_no_cut(rig):
    agent = rig.endpoint({"answer": GOOD, "window": 2048}, {"answer": GOOD, "window": 2108})
    assert agent.ask(task(prompt="word " * 1500)) == GOOD and len(rig.requests) == 2


def test_a_server_that_has_stopped_defers(rig):
    with mock.serve([], []) as url:
        agent = rig.agent(agent="openai", agent_url=url)
    with pytest.raises(Deferred, match="cannot be reached"):
        agent.ask(task())


def test_a_spent_budget_defers_until_the_next_day_and_still_recalls(rig):
    agent = rig.endpoint({"answer": GOOD}, agent_max_calls_per_day=1)
    agent.ask(task())

    with pytest.raises(Deferred, match="prj_agent_max_calls_per_day") as raised:
        agent.ask(task(head="b"))
    assert raised.value.until.endswith("T00:00:00Z") and clock.is_waiting(raised.value.until, clock.now())
    assert agent.ask(task()) == GOOD
    clock.sleep(86_400)
    assert agent.ask(task(head="b")) == GOOD


def test_dollars_are_capped_too(rig, tmp_path, monkeypatch):
    program = tmp_path / "claude"
    program.write_text(f"#!/bin/sh\necho '{json.dumps({'structured_output': GOOD, 'total_cost_usd': 0.6})}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    agent = rig.agent(agent="claude", agent_max_usd_per_day=1)
    agent.ask(task("a"))
    agent.ask(task("b"))

    with pytest.raises(Deferred, match="prj_agent_max_usd_per_day"):
        agent.ask(task("c"))
    assert [line["cost_usd"] for line in rig.logged()] == [0.6, 0.6]


def test_a_command_gets_the_task_an_empty_folder_and_no_secret_but_its_own(rig, tmp_path, monkeypatch):
    secrets = {"GH_TOKEN": "a", "GITHUB_PAT": "b", "MAIL": "c", "SSH_AUTH_SOCK": "d", "ODD": "ghp_" + "aB3dE6gH9" * 4}
    for name, value in (secrets | {"VENDOR_API_KEY": "mine"}).items():
        monkeypatch.setenv(name, value)
    script = f"cat >{tmp_path}/in; env >{tmp_path}/env; ls -A >{tmp_path}/ls; echo noise >&2; echo '{json.dumps(GOOD)}'"

    assert rig.command(script, smtp_creds_ref="env:MAIL").ask(task()) == GOOD
    assert list(json.loads((tmp_path / "in").read_text())) == ["task", "pr", "head_sha", "prompt", "schema"]
    names = {line.partition("=")[0] for line in (tmp_path / "env").read_text().splitlines()}
    assert names.isdisjoint(secrets) and "VENDOR_API_KEY" in names
    assert (tmp_path / "ls").read_text() == ""


@pytest.mark.parametrize(
    ("script", "reason"),
    [(f"echo '{json.dumps(GOOD)}'; echo oops >&2; exit 3", r"status 3 \(oops\)"), ("sleep 30", "within 1 seconds")],
)
def test_a_command_that_fails_or_hangs_gives_no_answer(rig, script, reason):
    with pytest.raises(ModelFailed, match=reason):
        rig.command(script, agent_timeout_seconds=1).ask(task())


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"agent_command": "./no-such-program"}, "not on PATH"),
        ({"agent_command": "true", "agent_key_ref": "env:PRJ_NO_SUCH_VARIABLE"}, "is not set"),
    ],
)
def test_a_missing_program_or_key_is_the_operators_to_mend(rig, settings, reason):
    with pytest.raises(Misconfigured, match=reason):
        rig.agent(agent="command", **settings).ask(task())


def test_the_forms_of_an_endpoints_address():
    for tail in ("", "/", "/v1", "/v1/", "/v1/chat/completions"):
        assert chat_url(f"http://localhost:1{tail}") == "http://localhost:1/v1/chat/completions"
    for bad in ("localhost:1", "file:///x", "http://host:port", "http://[", "http://user:word@host"):
        with pytest.raises(Misconfigured):
            chat_url(bad)
