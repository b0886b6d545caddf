"""Every format that was ever released must open, and carry on from where it stopped. See tests/fixtures/README.md."""

import json
import shutil

import pytest

from prj_core.queue.state import VERSION
from prj_core.runtime import outbox
from support.claims import claim_of, fix_pulls, replies
from support.stored_queue import FIXTURES, open_backlog


def test_todays_format_has_a_stored_queue():
    assert (FIXTURES / f"state-{VERSION}/state.json").is_file()


@pytest.mark.parametrize("stored", sorted(FIXTURES.glob("state-*")), ids=lambda path: path.name)
def test_a_stored_queue_opens_and_its_unsent_writes_go_out(tmp_path, stored):
    with open_backlog(tmp_path) as bench:
        shutil.copytree(stored, bench.tree)
        fixed, refuted, broken, draft = pulls = list(bench.github.pulls.values())
        rows = {row["pr"]: row for row in bench.prj("status", "--json")["prs"]}
        assert [rows[pull.number]["head_sha"] for pull in pulls] == [pull.head_sha for pull in pulls]
        assert [bool(rows[pull.number]["unsent"]) for pull in pulls] == [True, True, True, False]
        assert "test_shout" in bench.prj("show", broken.number).stdout

        bench.configure(publish=True)
        bench.drain()
        assert [bench.verdict(pull) for pull in pulls] == ["request-changes", "ready-to-merge", "request-changes", None]
        (fix,) = fix_pulls(bench.github)  # made again, with no mirror to take it from
        assert fix.head_sha == claim_of(bench, fixed).fix.commit
        assert b'    if not text:\n        return ""\n' in bench.github.repo.read(fix.head_sha, "words.py")
        assert len(replies(bench, refuted)) == 1 and not draft.comments
        assert not [entry for entry in bench.log("transition") if entry["target"] == "Discovered"]
        assert not bench.log("state-repaired")
        bench.check_invariants()


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("writes-*/outbox/*.json")), ids=lambda path: path.stem)
def test_a_stored_write_of_every_kind_opens_whole_and_is_stored_again_with_nothing_lost(tmp_path, path):
    write = outbox.load(path.parents[1], path.stem)
    outbox.record(tmp_path, write)
    (again,) = (json.loads(each.read_text()) for each in tmp_path.glob("outbox/*"))
    stored = json.loads(path.read_text())
    assert again["kind"] == stored["kind"] and stored["write"].items() <= again["write"].items()
