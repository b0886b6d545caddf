"""The queue's data. Entries stay as JSON until asked for, so that a heartbeat over 10,000 PRs parses a handful."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..errors import BadArgs, PrjError
from .phases import TRANSITIONS, Action, Decision, Phase, Step

VERSION = "2.0"


class Advice(NamedTuple):
    """Why a PR is in PleaseAdvise, and where an ack sends it."""

    cause: str  # failure, no-evidence, dependencies, repository, ambiguous-claim, escalation
    question: str
    resume: Step


class FixPr(NamedTuple):
    """A fix PR of ours. `state` is OPEN, MERGED or CLOSED, as the last sweep saw it."""

    repo: str
    number: int
    url: str
    claim_id: str
    head_sha: str  # of the PR that it fixes
    state: str = "OPEN"


class PrEntry(NamedTuple):
    pr_number: int
    phase: Phase = Phase.DISCOVERED
    phase_entered_at: str | None = None
    last_action_at: str | None = None
    contributor_login: str | None = None
    head_sha: str = ""
    next_action: Action | None = None
    new_comments_since_triage: int = 0
    needs_retriage: bool = False
    last_maintainer_activity_at: str | None = None

    # What the last sweep saw.
    title: str = ""
    base_ref: str = ""
    draft: bool = False
    conflicting: bool = False
    checks_red: bool = False
    fingerprint: str = ""
    signals: str = ""
    last_event_id: str = ""
    closed_as: str = ""  # MERGED or CLOSED
    stale: bool = False  # seen to have moved since; waits for a sweep

    # Progress. `round` rises whenever evidence is withdrawn, which voids work that was begun before.
    round: int = 0
    files_id: str = ""  # of the last action that wrote files: see journal.py
    errands: tuple[Action, ...] = ()  # due before next_action, which they do not disturb
    failures: int = 0
    not_before: str | None = None
    last_error: str = ""
    advice: Advice | None = None
    advised: bool = False
    acked: tuple[str, ...] = ()  # the causes acknowledged on this head

    # Results.
    decision: Decision | None = None
    reason: str = ""  # the verdict's first line, or what the PR waits for
    awaits_silence: bool = False  # it would be close-as-not-now, had no maintainer spoken lately
    tested_base: str = ""
    retested_at: str | None = None
    duplicate_of: int | None = None
    waits_for: int | None = None
    fix_prs: tuple[FixPr, ...] = ()

    # GitHub writes that are recorded and not yet known to have landed.
    outbox: tuple[str, ...] = ()
    publish_not_before: str | None = None
    has_stale_ready: bool = False  # a label may still say ready-to-merge

    @property
    def is_open(self) -> bool:
        return self.phase is not Phase.ARCHIVED


_ALWAYS_STORED = PrEntry._fields[: PrEntry._fields.index("title")]
_IMPLIED_DECISIONS = {Phase.READY_TO_MERGE: Decision.READY_TO_MERGE, Phase.REJECTED: Decision.CLOSE_AS_NOT_NOW}


def _action(data: dict[str, Any]) -> Action:
    return Action(data["skill"], data.get("mode"))


def _advice(data: dict[str, Any]) -> Advice:
    resume = data["resume"]
    return Advice(
        data["cause"], data["question"], Step(Phase(resume["phase"]), resume["action"] and _action(resume["action"]))
    )


_READERS: dict[str, Callable[[Any], Any]] = {
    "phase": Phase,
    "decision": Decision,
    "next_action": _action,
    "advice": _advice,
    "errands": lambda data: tuple(map(_action, data)),
    "fix_prs": lambda data: tuple(FixPr(**fix) for fix in data),
    "acked": tuple,
    "outbox": tuple,
}


def _plain(value: Any) -> Any:
    if hasattr(value, "_fields"):
        return {name: _plain(item) for name, item in zip(value._fields, value, strict=True)}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


class State:
    """`data` is the JSON document. Replace its values, never edit them in place: copies of a state share them."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.moves: list[tuple[int, Phase | None, Phase]] = []
        self._parsed: dict[int, tuple[dict[str, Any], PrEntry]] = {}

    def copy(self) -> State:
        """Shares what has been parsed, so that a drain reads each entry once, not at every heartbeat."""
        twin = State(self.data | {"prs": dict(self.raw_entries)})
        twin._parsed = self._parsed
        return twin

    @classmethod
    def empty(cls, repo: str) -> State:
        header = {"version": VERSION, "repo": repo, "last_updated": None, "heartbeat_count": 0}
        return cls(header | {"last_report_sent": None, "prs": {}})

    @property
    def raw_entries(self) -> dict[str, dict[str, Any]]:
        entries: dict[str, dict[str, Any]] = self.data["prs"]
        return entries

    @property
    def alerts(self) -> dict[str, dict[str, str]]:
        """Standing problems of the whole repository, by name: `{message, since}`."""
        alerts: dict[str, dict[str, str]] = self.data.get("alerts", {})
        return alerts

    def raise_alert(self, name: str, message: str, at: str, **details: str) -> None:
        since = self.alerts.get(name, {}).get("since", at)
        self.data["alerts"] = self.alerts | {name: {"message": message, "since": since, **details}}

    def clear_alert(self, name: str) -> None:
        if name in self.alerts:
            self.data["alerts"] = {key: alert for key, alert in self.alerts.items() if key != name}

    def get(self, number: int) -> PrEntry | None:
        raw = self.raw_entries.get(str(number))
        if raw is None:
            return None
        if (known := self._parsed.get(number)) and known[0] is raw:
            return known[1]
        try:
            values = {
                key: _READERS[key](value) if key in _READERS else value
                for key, value in raw.items()
                if key in PrEntry._field_defaults and value is not None
            }
        except (ValueError, TypeError, KeyError) as error:
            raise PrjError(f"state.json: the entry of PR #{number} is invalid ({error}). Delete that entry.") from None
        if "fingerprint" not in raw and (implied := _IMPLIED_DECISIONS.get(raw["phase"])):  # written by hand
            values.setdefault("decision", implied)
        self._parsed[number] = raw, (entry := PrEntry(number, **values))
        return entry

    def entry(self, number: int) -> PrEntry:
        if (entry := self.get(number)) is None:
            raise BadArgs(
                f"PR #{number} is not in the queue of {self.data['repo']}. Check the number, or run `prj discover`."
            )
        return entry

    def entries(self) -> Iterator[PrEntry]:
        return (self.entry(int(number)) for number in list(self.raw_entries))

    def open_entries(self) -> Iterator[PrEntry]:
        return (self.entry(int(key)) for key, raw in list(self.raw_entries.items()) if raw["phase"] != Phase.ARCHIVED)

    def put(self, entry: PrEntry) -> None:
        """Keeps keys that it does not know, leaves out added keys at their default, and refuses an illegal move."""
        old = self.raw_entries.get(str(entry.pr_number), {})
        source = Phase(old["phase"]) if old else None
        if source and entry.phase not in TRANSITIONS[source]:
            raise BadArgs(
                f"PR #{entry.pr_number} cannot go from {source} to {entry.phase}. `prj next` names the step that is due."
            )
        if source is not entry.phase:
            self.moves.append((entry.pr_number, source, entry.phase))
        self.raw_entries[str(entry.pr_number)] = {
            key: _plain(value)
            for key, value in zip(PrEntry._fields, entry, strict=True)
            if key in _ALWAYS_STORED or value != PrEntry._field_defaults[key]
        } | {key: value for key, value in old.items() if key not in PrEntry._fields}

    def change(self, number: int, update: Callable[[PrEntry], PrEntry]) -> PrEntry:
        entry = update(self.entry(number))
        self.put(entry)
        return entry
