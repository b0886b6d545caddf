from datetime import UTC, datetime, timedelta

from prj_core.clock import iso
from prj_core.config import Config
from prj_core.config.values import repo
from prj_core.queue.phases import TO_DECISION, TRIAGE_PR, Phase
from prj_core.queue.state import State
from prj_orchestrator.scheduler.priorities import due_work
from support.entries import changed, make_entry

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
CONFIG = Config(repo("example/project"), report_hour_local=0)
NEW = make_entry(1, next_action=TRIAGE_PR)
STARTED = make_entry(2, Phase.REVIEWED, next_action=TO_DECISION.action)
ASKING = make_entry(3, Phase.PLEASE_ADVISE)
READY = make_entry(4, Phase.READY_TO_MERGE, base_ref="main", tested_base="old")


def due(*entries, **data):
    state = State.empty("example/project")
    state.data |= {"heartbeat_count": 1, "last_report_sent": iso(NOW), "base_tips": {"main": "new"}} | data
    for entry in entries:
        state.put(entry)
    return [work.pr or work.action.skill for work in due_work(state, CONFIG, NOW)]


def test_the_order_is_advice_digest_sweep_started_new_and_retest():
    everything = due(NEW, STARTED, ASKING, READY, heartbeat_count=3, last_report_sent=None)
    assert everything == [3, "prj-report-daily", "prj-discover", 2, 1, 4]


def test_please_advise_outranks_only_once():
    assert due(NEW, changed(ASKING, advised=True, new_comments_since_triage=2)) == [1]


def test_two_sweeps_never_run_in_a_row_while_a_pr_waits():
    assert due(NEW, heartbeat_count=3, last_was_sweep=True) == [1]
    assert due(last_was_sweep=True) == ["prj-discover"]


def test_a_failing_mail_holds_up_nothing():
    alerts = {"prj-report-daily": {"not_before": iso(NOW + timedelta(minutes=5))}}
    assert due(NEW, last_report_sent=None, alerts=alerts) == [1]


def test_drafts_and_prs_that_are_backing_off_wait():
    assert due(changed(NEW, draft=True), changed(STARTED, not_before=iso(NOW + timedelta(minutes=1)))) == []


def test_a_deadline_from_before_the_clock_jumped_back_is_ignored():
    assert due(changed(STARTED, not_before=iso(NOW + timedelta(days=300)))) == [2]


def test_a_ready_pr_is_retested_whenever_a_sweep_has_seen_its_base_move():
    lately, earlier = (iso(NOW - timedelta(minutes=count)) for count in (1, 2))
    assert due(changed(READY, retested_at=earlier), last_sweep_at=lately) == [4]
    assert due(changed(READY, retested_at=lately), last_sweep_at=earlier) == []
    assert due(changed(READY, tested_base="new")) == []


def test_a_pr_that_is_not_ready_is_retested_at_most_daily_and_after_the_ready_ones():
    refused = changed(READY, pr_number=1, phase=Phase.REVIEWED)
    assert due(changed(refused, retested_at=iso(NOW - timedelta(hours=23)))) == []
    assert due(changed(refused, retested_at=iso(NOW - timedelta(hours=25))), READY) == [4, 1]
