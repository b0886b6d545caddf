"""Mails a day's digest. Saves each attempt before sending and marks it finished after, so a crash loses nothing."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from prj_core import clock, mail
from prj_core.config import Config
from prj_core.errors import PrjError
from prj_core.queue.digest_schedule import has_reported_today, last_report
from prj_core.queue.phases import REPORT
from prj_core.queue.state import State
from prj_core.records import digest
from prj_core.state_io import Store

STATE_KEY = "report"
OUTGOING_FILE = "outgoing.eml"  # under reports/; kept until the mail is sent, so that a retry sends the same bytes


@dataclass(frozen=True)
class Delivery:
    day: str
    key: str  # the part of the Message-ID before the @
    since: str | None = None
    until: str = ""
    accepted: tuple[str, ...] = ()
    in_doubt: bool = False  # an attempt began, and its outcome is unknown
    settled: bool = False  # the delivery is finished

    @property
    def may_have_arrived(self) -> bool:
        return self.in_doubt or bool(self.accepted)


def todays_delivery(state: State, now: datetime, to: list[str], *, again: bool) -> Delivery:
    """Returns today's stored delivery, or else a new one that covers the time since the last digest that arrived."""
    day, last = now.astimezone().date().isoformat(), last_report(state)
    is_reported = has_reported_today(state, now)
    stored = state.record(STATE_KEY, Delivery)
    if stored and stored.day == day and (is_reported or not stored.settled):
        return Delivery(day, _key(state, day, stored.key), stored.since) if again else stored
    ends = [clock.iso(last)] if last else []
    ends += [stored.until] if stored and stored.accepted and not stored.settled else []
    since = max((end for end in ends if end <= clock.iso(now)), default=None)
    if is_reported and not again:  # only the time was recorded, so assume that everyone got it
        return Delivery(day, _key(state, day), since, since or "", tuple(to), settled=True)
    return Delivery(day, _key(state, day, "again" if is_reported else ""), since)


def settle(state: State, delivery: Delivery) -> None:
    """Marks the delivery as finished, and clears any alert about sending it."""
    state.keep_record(STATE_KEY, replace(delivery, settled=True, in_doubt=False))
    state.note(last_report_sent=delivery.until or clock.stamp())
    state.clear_alert(REPORT.skill)


def send_digest(store: Store, config: Config, root: Path, delivery: Delivery, message: bytes, to: list[str]) -> None:
    """Sends the mail, and records who accepted it. Raises PrjError unless everyone in `to` did."""
    confirmed_so_far = delivery

    def on_accepted(addresses: list[str]) -> None:
        nonlocal confirmed_so_far
        confirmed_so_far = replace(delivery, accepted=(*delivery.accepted, *addresses), settled=False)
        with store.transaction() as state:
            state.keep_record(STATE_KEY, confirmed_so_far)
            if len(addresses) == len(to):
                settle(state, confirmed_so_far)

    _record(store, replace(delivery, in_doubt=True))
    try:
        mail.send(config, root, message, to, on_accepted)
    except mail.Unconfirmed:
        raise
    except PrjError:
        _record(store, confirmed_so_far)
        raise


def _record(store: Store, delivery: Delivery) -> None:
    with store.transaction() as state:
        state.keep_record(STATE_KEY, delivery)


def _key(state: State, day: str, after: str = "") -> str:
    return f"prj.{day}.{digest(state.notes.repo, after)[:10]}"
