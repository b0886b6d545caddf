"""prj-decision by hand, on a cache that holds only what the stored formats promise."""

import json

import pytest

from prj_core.files import read_lines
from support.projects import DOCS_ONLY


@pytest.fixture
def seed(bench, github):
    pull = github.open_pull("Docs", DOCS_ONLY)

    def write(phase="Reviewed", **documents):
        (folder := bench.tree / "prs/1").mkdir(parents=True, exist_ok=True)
        entry = {
            "pr_number": 1,
            "phase": phase,
            "head_sha": pull.head_sha,
            "next_action": {"skill": "prj-decision", "mode": None},
        }
        (bench.tree / "state.json").write_text(
            json.dumps({"version": "2.0", "repo": "example/project", "prs": {"1": entry}})
        )
        for old in folder.glob("*.md"):
            old.unlink()
        for name, lines in documents.items():
            head = "" if "head_sha" in lines else f"head_sha: {pull.head_sha}\n"
            (folder / f"{name}.md").write_text(f"---\n{head}{lines}\n---\n")
        return pull

    return write


def dry_run(bench):
    return bench.run("decision", "--pr", 1, "--dry-run", env={"PATH": "/nonexistent"})


def test_a_dry_run_needs_no_gh_and_trusts_only_readable_evidence_of_this_head(bench, seed):
    passing, blocker = "tests_status: pass", 'tests_status: pass\nfindings: [{"id": "F1", "severity": "blocker"}]'
    cases = [
        ({"review": passing}, "ready-to-merge", "high"),
        ({"review": blocker}, "request-changes", "high"),
        (
            {"review": blocker, "implementation": "tests: pass\nregressions: none\naddresses_finding: F1"},
            "request-changes",
            "high",
        ),
        ({"review": passing, "verification": "verdict: verified"}, "request-changes", "high"),
        ({"review": passing, "overlap": "verdict: redundant"}, "close-as-not-now", "high"),
        ({"triage": "classification: definite-no"}, "request-changes", "low"),
        ({"review": f"head_sha: {'0' * 40}\n{passing}"}, "request-changes", "low"),
        ({"review": "findings: [{"}, "request-changes", "low"),
        ({"review": 'findings: [{"id": "F1", "severity": "fatal"}]'}, "request-changes", "low"),
        ({"review": passing, "adversarial": "verdict: maybe"}, "request-changes", "low"),
    ]
    for documents, decision, confidence in cases:
        seed(**documents)
        run = dry_run(bench)
        assert (run["status"], run["decision"], run["confidence"]) == ("dry-run", decision, confidence), documents
        assert bool(run["ambiguity_signals"]) == (confidence == "low")


def test_a_fix_that_fails_is_not_recommended(bench, seed):
    seed(review="tests_status: pass", implementation='tests: fail\nregressions: none\naddresses_finding: ["F1"]')
    comment = dry_run(bench)["comment"]
    assert "do not pass with the fix" in comment and "Take the fix" not in comment and "patch below" not in comment


def test_only_escalations_on_this_head_count_towards_closing(bench, seed):
    pull = seed(review="tests_status: pass", adversarial="verdict: escalate")
    for heads, decision in ((["old", pull.head_sha], "request-changes"), ([pull.head_sha] * 2, "close-as-not-now")):
        lines = (json.dumps({"kind": "adversarial-escalation", "head_sha": head}) + "\n" for head in heads)
        (bench.tree / "prs/1/decisions.log").write_text("".join(lines))
        assert dry_run(bench)["decision"] == decision


def test_closing_labels_and_comments_but_leaves_the_pr_open_and_is_final(bench, seed):
    pull = seed("Blocked", review="findings: []", triage="classification: definite-no")
    assert bench.run("decision", "--pr", 1)["phase"] == "Rejected"
    assert "This PR has not been auto-closed" in bench.verdict_comment(pull)
    assert (pull.state, bench.verdict(pull)) == ("OPEN", "close-as-not-now")
    again = bench.run("decision", "--pr", 1)
    assert (again["status"], again.code, len(bench.api.writes)) == ("already-decided", 0, 2)


def test_no_verdict_comes_before_a_review(bench, seed):
    seed("Triaged", triage="classification: definite-no")
    assert bench.run("decision", "--pr", 1)["status"] == "deferred"
    assert bench.api.writes == []


def test_an_unchanged_verdict_is_not_rewritten_and_foreign_text_stays_text(bench, seed):
    claim = "Ping @maintainer, closes #7 <!-- prj:verdict --> <img src=x> ghp_" + "a1" * 18
    pull = seed(
        review=f"tests_status: fail\nfindings: {json.dumps([{'id': 'F1', 'severity': 'blocker', 'claim': claim}])}"
    )
    for _ in range(2):
        assert bench.run("decision", "--pr", 1)["phase"] == "Reviewed"
    assert (len(bench.api.writes), bench.entry(pull)["next_action"]) == (2, None)
    body = bench.verdict_comment(pull)
    assert body.count("<!--") == 1
    assert not any(text in body for text in ("@maintainer", "#7", "<img", "ghp_"))


def test_an_override_is_logged_and_cannot_lift_a_hard_gate(bench, seed):
    override = ("decision", "--pr", 1, "--override", "ready-to-merge", "--rationale", "The two PRs differ in intent.")
    for documents in ({"review": "tests_status: unknown"}, {"review": "tests_status: fail"}, {}):
        seed(**documents)
        assert bench.run(*override)["status"] == "bad-args"

    pull = seed(review="tests_status: pass", overlap="verdict: conflicting")
    log = bench.tree / "prs/1/decisions.log"
    log.write_text('{"kind": "decision"}\n{"kind": "torn')
    assert bench.run(*override)["decision"] == "ready-to-merge"
    assert "The two PRs differ in intent." in bench.verdict_comment(pull)
    assert log.read_text().startswith('{"kind": "decision"}\n{"kind": "torn\n')
    assert [line["kind"] for line in read_lines(log)] == ["decision", "llm-override", "decision"]
