"""Who may move a PR where. Written from the manual's account of the pipeline, and not from the table in the code."""

CLAIM_WORK = {"VerifyClaim", "FixPlan", "AdversarialCheck", "FixImpl"}
VERDICTS = {"ReadyToMerge", "Blocked", "Rejected"}
REVIEWED = CLAIM_WORK | VERDICTS | {"Reviewed"}
OPEN = REVIEWED | {"Discovered", "Triaged", "Reviewing", "PleaseAdvise"}
ONWARD = CLAIM_WORK | {"Reviewed", "PleaseAdvise"}

# Who: [(from any of these, to any of those)]
MOVES = {
    "prj-discover": [
        ({None, "Archived", *OPEN}, {"Discovered"}),
        (OPEN, {"Archived"}),
        ({"PleaseAdvise"}, OPEN - VERDICTS),
    ],
    "prj-triage": [({"Discovered"}, {"Triaged", "Reviewing"}), (REVIEWED, CLAIM_WORK | {"Reviewed"})],
    "prj-detect-overlap": [({"Triaged"}, {"Reviewing"})],
    "prj-orchestrator": [({"Triaged"}, {"Reviewing"}), (OPEN, {"Discovered"}), ({"PleaseAdvise"}, OPEN - VERDICTS)],
    "prj-review": [({"Reviewing", *REVIEWED}, ONWARD | {"Reviewing"}), ({"PleaseAdvise"}, {"Reviewing"})],
    "prj-verify-claim": [({"VerifyClaim"}, {"FixPlan", "Reviewed", "PleaseAdvise"})],
    "prj-plan-fix": [({"FixPlan"}, {"AdversarialCheck", "VerifyClaim", "Reviewed", "PleaseAdvise"})],
    "prj-validate-adversarial": [({"AdversarialCheck"}, ONWARD)],
    "prj-implement-fix": [(REVIEWED, ONWARD)],
    "prj-decision": [({"Reviewed", "FixImpl"}, VERDICTS | {"Reviewed", "PleaseAdvise"}), ({"Blocked"}, {"Rejected"})],
    "failure": [(OPEN, {"PleaseAdvise"})],
    "release": [({"PleaseAdvise"}, {"Reviewing"})],
}
# A person may run these out of turn. Not even they get a verdict without a review.
BY_HAND = {
    "prj-triage": [(OPEN, {"Triaged", "Reviewing"})],
    "prj-detect-overlap": [(REVIEWED, {"Reviewing"})],
    "prj-review": [({"PleaseAdvise"}, ONWARD | {"Reviewing"})],
    **{
        f"prj-{name}": [(REVIEWED | {"PleaseAdvise"}, ONWARD)]
        for name in ("verify-claim", "plan-fix", "validate-adversarial", "implement-fix")
    },
}


def illegal(moves, runs_by_hand=()):
    """Given the run log's `transition` events, those that should not have happened."""
    found, unreviewed, last = [], set(), {}
    for move in moves:
        source, target, by = move["source"], move["target"], move["by"]
        allowed = MOVES.get(by, []) + (BY_HAND.get(by, []) if move["run_id"] in runs_by_hand else [])
        is_woken = target == "Triaged" and source in REVIEWED | {"Reviewing"}  # by news of a PR that it points at
        before, last[move["pr"]] = last.get(move["pr"], {}), move
        # A run that is killed just after a commit does not log that move.
        if before.get("target") == "Reviewing" and source in REVIEWED and before["run_id"] != move["run_id"]:
            unreviewed.discard(move["pr"])
        if target in ("Discovered", "Triaged", "Reviewing"):
            unreviewed.add(move["pr"])
        elif by == "prj-review":
            unreviewed.discard(move["pr"])
        is_listed = is_woken or any(source in sources and target in targets for sources, targets in allowed)
        if not is_listed or (target in REVIEWED and move["pr"] in unreviewed):
            found.append(move)
    return found
