"""A scripted model behind prj_agent_command. Run as a program, this file is that command."""

import json
import sys
from pathlib import Path

HARMLESS = {
    "triage-pr": {"classification": "needs-review", "rationale": "Nothing marks it out."},
    "triage-comment": {"classification": "actionable", "rationale": "It reports a bug."},
    "review": {"summary": "Nothing to report.", "findings": []},
    "overlap": {"verdict": "independent", "rationale": "They do different things."},
}


class ScriptedModel:
    """Each task gets an answer, or a list of them in turn, whose last repeats. Text is printed as it is."""

    def __init__(self, bench, answers):
        self._folder = bench.folder / "model"
        self._folder.mkdir(exist_ok=True)
        (self._folder / "answers.json").write_text(json.dumps(HARMLESS | answers))
        bench.configure(agent="command", agent_command=[sys.executable, "-I", "-S", __file__, str(self._folder)])

    def asked(self, task):
        return _asked(self._folder, task)


def _asked(folder, task):
    log = folder / "asked.jsonl"
    requests = map(json.loads, log.read_text().splitlines()) if log.exists() else ()
    return [request for request in requests if request["task"] == task]


def _answer(folder):
    request = json.load(sys.stdin)
    turn = len(_asked(folder, request["task"]))
    with (folder / "asked.jsonl").open("a") as log:
        log.write(json.dumps(request) + "\n")
    script = json.loads((folder / "answers.json").read_text())[request["task"]]
    answer = script[min(turn, len(script) - 1)] if isinstance(script, list) else script
    print(answer if isinstance(answer, str) else json.dumps(answer))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
