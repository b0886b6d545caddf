"""--emit-task and --answer: the caller is the model."""

import json

from support.projects import DROPS_GUARD

FINDING = {
    "file": "calc.py",
    "line": 6,
    "severity": "blocker",
    "category": "correctness",
    "claim": "mean([]) raises ZeroDivisionError, and should return 0.",
    "suggested_fix": "",
}


def answer(bench, skill, pull, fields, *flags):
    path = bench.folder / "answer.json"
    path.write_text(fields if isinstance(fields, str) else json.dumps(fields))
    return bench.run(skill, "--pr", pull.number, "--answer", path, *flags)


def stored(bench):
    return {path: path.read_bytes() for path in [bench.tree / "state.json", *bench.tree.glob("prs/**/*.*")]}


def test_tasks_are_answered_in_turn_and_nothing_is_committed_before_the_last(bench, github):
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    comment = github.comment(pull, "I wonder about the name.")
    bench.run("discover")
    before = stored(bench)

    first = bench.run("triage", "--pr", pull.number, "--emit-task")
    assert (first["status"], first["task"], first["head_sha"]) == ("ok", "triage-comment", pull.head_sha)
    assert "I wonder about the name." in first["prompt"] and "id" in first["schema"]["required"]
    second = answer(bench, "triage", pull, {"id": first["id"], "classification": "advisory", "rationale": "Naming."})
    assert second["task"] == "triage-pr"
    assert bench.run("triage", "--pr", pull.number, "--emit-task")["id"] == second["id"]
    assert stored(bench) == before

    done = answer(bench, "triage", pull, {"id": second["id"], "classification": "definite-no", "rationale": "No."})
    assert (done["classification"], done["phase"]) == ("needs-review", "Reviewing")
    record = json.loads((bench.tree / f"prs/{pull.number}/comments.json").read_text())[f"d{comment.id}"]
    assert (record["by"], record["rationale"]) == ("model", "Naming.")
    assert bench.run("triage", "--pr", pull.number, "--mode", "comment", "--emit-task")["status"] == "idle"
    assert not bench.log("model") and not bench.api.writes


def test_a_bad_answer_is_refused_with_its_reason_and_a_good_one_outlives_a_refresh(bench, github):
    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    bench.run("discover")
    bench.run("triage", "--pr", pull.number)
    task = bench.run("review", "--pr", pull.number, "--emit-task")
    good = {"id": task["id"], "summary": "It drops a guard.", "findings": [FINDING]}
    before = stored(bench)

    for bad, reason in [
        ("Looks fine to me.", "not a JSON object"),
        ({"summary": "", "findings": []}, 'no "id"'),
        (good | {"id": "0123456789abcdef"}, "not that of an open task"),
        ({"id": task["id"], "summary": ""}, "lacks findings"),
        (good | {"findings": [FINDING | {"line": 900}]}, "line 900 of calc.py does not exist"),
        (good | {"findings": [FINDING | {"file": "../x\0.py"}]}, "does not exist"),
    ]:
        refused = answer(bench, "review", pull, bad)
        assert (refused.code, refused["status"]) == (2, "bad-args") and reason in refused["reason"]
    assert answer(bench, "review", pull, good, "--dry-run")["status"] == "dry-run"
    assert stored(bench) == before

    assert answer(bench, "review", pull, good)["phase"] == "VerifyClaim"
    assert bench.run("review", "--pr", pull.number, "--emit-task")["answered_before"]
    bench.run("review", "--pr", pull.number, "--mode", "refresh")
    review = bench.artifact(pull, "review.md")
    (finding,) = review["findings"]
    assert (review["model"], finding["severity"], finding["source"]) == ("the operator's agent", "major", "model")
    claim = json.loads((bench.tree / f"prs/{pull.number}/claims/{finding['id']}/claim.json").read_text())
    assert (claim["comment"], claim["line"], claim["text"]) == (None, 6, FINDING["claim"])

    github.push(pull, {"other.py": "x = 1\n"})
    bench.run("discover")
    assert "not that of an open task" in answer(bench, "review", pull, good)["reason"]
