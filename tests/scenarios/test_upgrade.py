"""Queues that an earlier release left behind."""

import json

from support.projects import BREAKS_ADD, DOCS_ONLY

OLD_PHASES = {
    "OverlapCheck": {"skill": "prj-detect-overlap", "mode": None},
    "ReviewPending": {"skill": "prj-review", "mode": None},
    "CommentsTriage": {"skill": "prj-triage", "mode": "comment"},
    "ClaimVerify": {"skill": "prj-verify-claim", "mode": None},
    "ReadyToMerge": None,
    "PleaseAdvise": None,
    "Archived": None,
    "Blocked": None,
}
THEN = "2026-03-01T09:30:00.123456+00:00"


def old_entry(number, phase):
    return {
        "pr_number": number,
        "phase": phase,
        "phase_entered_at": THEN,
        "last_action_at": THEN,
        "contributor_login": "contributor",
        "next_action": OLD_PHASES[phase],
        "new_comments_since_triage": 2 * (phase == "CommentsTriage"),
        "needs_retriage": False,
        "last_maintainer_activity_at": THEN,
        "note": "a key that we do not know",
    }


def test_a_1_0_queue_is_migrated_and_a_copy_is_kept(bench, github):
    changes = {phase: {f"docs/{phase}.md": f"{phase}\n"} for phase in OLD_PHASES} | {"ReadyToMerge": BREAKS_ADD}
    pulls = {phase: github.open_pull(phase, files) for phase, files in changes.items()}
    github.label(pulls["ReadyToMerge"], "prj/decision:ready-to-merge", actor=github.viewer)
    github.close(pulls["Archived"])
    github.close(pulls["Blocked"])
    newcomer = github.open_pull("Opened since", DOCS_ONLY)
    header = {"version": "1.0", "repo": "example/project", "last_updated": THEN, "heartbeat_count": 41}
    entries = {str(pull.number): old_entry(pull.number, phase) for phase, pull in pulls.items()}
    old = json.dumps(header | {"last_report_sent": "2026-03-01", "prs": entries}, indent=2)
    (folder := bench.tree / "prs/5").mkdir(parents=True)
    (bench.tree / "state.json").write_text(old)
    (folder / "meta.json").write_text('{"number": 5, "title": "ReadyToMerge"}')
    (folder / "review.md").write_text("---\ntests_status: pass\nfindings: []\n---\nFine.\n")
    (folder / "decisions.log").write_text(audit := '{"decision": "ready-to-merge"}\n')

    assert len(bench.prj("status", "--json")["prs"]) == 7
    assert bench.prj("show", 5).code == 0
    assert bench.run("decision", "--pr-number", 5, "--dry-run").get("decision") != "ready-to-merge"
    assert (bench.tree / "state.json").read_text() == old

    assert bench.heartbeat("--once")["status"] == "ok"
    assert (bench.state()["version"], bench.state()["heartbeat_count"]) == ("2.0", 42)
    bench.drain()
    assert [path.read_text() for path in bench.tree.glob("state.json.v1.0-*")] == [old]
    assert {phase: bench.verdict(pull) for phase, pull in pulls.items()} == {
        **dict.fromkeys(("OverlapCheck", "ReviewPending", "CommentsTriage", "ClaimVerify"), "ready-to-merge"),
        "ReadyToMerge": "request-changes",  # what 1.0 said names no commit, and is not believed
        "PleaseAdvise": "please-advise",
        "Archived": None,
        "Blocked": None,
    }
    assert bench.verdict(newcomer) == "ready-to-merge"
    assert bench.entry(pulls["Blocked"])["phase"] == "Archived"
    assert bench.entry(pulls["ClaimVerify"])["note"] == "a key that we do not know"
    assert (folder / "decisions.log").read_text().startswith(audit)

    github.label(pulls["PleaseAdvise"], "prj/user-ack")
    bench.run("discover")
    assert bench.run("triage", "--pr-number", pulls["PleaseAdvise"].number)["status"] == "ok"
    bench.drain()
    assert bench.verdict(pulls["PleaseAdvise"]) == "ready-to-merge"
