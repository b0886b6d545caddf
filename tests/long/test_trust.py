"""Whose word counts, which words are theirs, and that nothing is written unasked."""

import json

from prj_core.model.pulls import read_stored
from support.shop import innocent
from support.standin.tokens import FINE_GRAINED, Token

READY, CHANGES = "ready-to-merge", "request-changes"
HOLD = "Do not merge until the release manager agrees."


def lookups(bench):
    return [call.path.split("/")[-2] for call in bench.api.calls if call.path.endswith("/permission")]


def trusted_on(bench, pull):
    stored = read_stored(bench.tree / f"prs/{pull.number}")
    people = [stored.author, *(comment.author for comment in stored.comments)]
    return {person.login for person in people if person.is_trusted(())}


def test_a_member_counts_by_their_access(bench, github):
    github.associations |= {"reader": "MEMBER", "guest": "COLLABORATOR", "triager": "MEMBER"}
    github.roles = {"reader": "read", "guest": "read", "triager": "triage"}
    heckled, rejected = innocent(github, "one"), innocent(github, "two")
    for login in ("reader", "guest", "passer-by"):
        github.comment(heckled, f"/prj reject\n\n{HOLD}", author=login)
        github.review(heckled, "CHANGES_REQUESTED", author=login)
    github.comment(rejected, "/prj reject", author="triager")
    bench.drain()
    assert [bench.verdict(heckled), bench.verdict(rejected)] == [READY, CHANGES]
    assert [trusted_on(bench, heckled), trusted_on(bench, rejected)] == [set(), {"triager"}]
    assert sorted(lookups(bench)) == ["guest", "reader", "triager"]


def test_a_token_that_cannot_ask_leaves_the_owner_and_the_list(make_bench):
    bench = make_bench(publish=False, maintainer_logins=["listed"])
    github = bench.github
    github.is_read_only = True
    github.associations |= {"member": "MEMBER", "other": "COLLABORATOR"}
    pulls = {login: innocent(github, login) for login in ("member", "other", "listed", "maintainer")}
    for login, pull in pulls.items():
        github.comment(pull, "/prj hold", author=login)
    bench.run("discover")
    assert [login for login, pull in pulls.items() if bench.entry(pull)["last_maintainer_activity_at"]] == [
        "listed",
        "maintainer",
    ]
    assert len(lookups(bench)) == 1


def test_a_reading_from_the_last_release_is_renewed(bench, github):
    github.associations |= {"reader": "MEMBER", "writer": "MEMBER"}
    github.roles = {"reader": "read"}
    objected, held = innocent(github, "one"), innocent(github, "two")
    github.review(objected, "CHANGES_REQUESTED", author="reader")
    github.comment(held, HOLD, author="writer")
    bench.drain()
    # As that release left it: no access was asked for, and the digests were of other things.
    meta = bench.tree / f"prs/{held.number}/meta.json"
    meta.write_text(meta.read_text().replace('"has_access": true', '"has_access": false'))
    state = bench.state()
    for entry in state["prs"].values():
        entry |= {"fingerprint": "earlier", "signals": "earlier"}
    (bench.tree / "state.json").write_text(json.dumps(state))
    assert trusted_on(bench, held) == set()
    bench.drain()
    assert trusted_on(bench, held) == {"writer"}
    assert [bench.verdict(objected), bench.verdict(held)] == [READY, CHANGES]


def test_a_templates_words_and_a_withdrawn_report_stop_nothing(bench, github):
    github.commit({".github/PULL_REQUEST_TEMPLATE.md": f"## Notes\n\n{HOLD} <!-- Keep this. -->\n"})
    left = github.open_pull("One", {"docs/one.md": "1\n"}, body=f"## Notes\r\n\r\nA page. {HOLD}")
    typed = github.open_pull("Two", {"docs/two.md": "2\n"}, body=f"{HOLD}\n\nDo not merge before Friday.")
    reported = innocent(github, "three")
    github.comment(reported, "This crashes on start-up.")
    bench.drain()
    assert [bench.verdict(pull) for pull in (left, typed, reported)] == [READY, CHANGES, "please-advise"]

    github.advance(minutes=1)
    github.comment(reported, "Sorry, the crash was my mistake.")
    bench.drain()
    assert bench.verdict(reported) == READY


def test_a_token_that_may_not_read_templates_still_sweeps(bench, github):
    github.is_private = True
    github.use_token(Token(FINE_GRAINED, permissions={"pull-requests": "read"}))
    innocent(github, "one")
    bench.configure(publish=False)
    assert bench.run("discover")["status"] == "ok" and list(bench.state()["prs"]) == ["1"]


def test_a_config_that_does_not_ask_to_publish_writes_nothing_and_says_how(bench, github):
    del bench.settings["prj_publish"]
    bench.settings["dry_run"] = True
    bench.configure()
    pull = innocent(github, "one")
    run = bench.drain()
    assert (bench.entry(pull)["phase"], list(pull.labels), pull.all_comments) == ("ReadyToMerge", [], [])
    assert "prj setup --publish" in run["publishing"] and "dry_run is not a setting" in run.stderr
    assert run["publishing"] in bench.prj("run").stdout
