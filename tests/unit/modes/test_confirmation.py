"""A confirmation on its own, with no PR and no session."""

from types import SimpleNamespace

import pytest

from prj_orchestrator.modes.confirmation import Confirmation, Proposal

FIRST, SECOND = Proposal("first", {"prs": [1, 2]}, "Merge both?"), Proposal("second", {}, "And this?")


def confirmation(folder, given, *, publish=True):
    log = SimpleNamespace(write=lambda *_, **__: None)
    ctx = SimpleNamespace(dry_run=False, config=SimpleNamespace(publish=publish), log=log)
    return Confirmation(ctx, "mode", None, folder, given)


@pytest.mark.parametrize(
    ("given", "publish", "status"),
    [
        ("first", True, "ok"),
        ("", True, "needs-confirmation"),
        ("other", True, "needs-confirmation"),
        ("first", False, "dry-run"),
    ],
)
def test_only_the_plans_own_digest_is_a_yes(tmp_path, given, publish, status):
    asking = confirmation(tmp_path, given, publish=publish)
    assert not asking.is_yes
    assert asking.ask(FIRST) is (status == "ok")
    assert (asking.printed["status"], asking.printed["plan"]) == (status, FIRST.plan)


def test_a_yes_does_not_answer_the_next_question(tmp_path):
    asking = confirmation(tmp_path, "first")
    assert asking.ask(FIRST) and not asking.ask(SECOND)
    assert (asking.printed["digest"], asking.printed["preview"]) == (SECOND.digest, SECOND.preview)


def test_the_plan_that_was_shown_is_found_again_only_by_its_digest(tmp_path):
    confirmation(tmp_path, "").ask(FIRST)
    assert confirmation(tmp_path, "first").confirmed == FIRST
    assert confirmation(tmp_path, "other").confirmed == Proposal()
