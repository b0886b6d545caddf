"""The queue's data. Entries stay as JSON until asked for, so that a heartbeat over 10,000 PRs parses a handful."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from ..errors import BadArgs, PrjError
from ..records import from_json, to_json
from .entries import PrEntry
from .phases import RETESTED_PHASES, TRANSITIONS, Decision, Phase

VERSION = "2.0"

T = TypeVar("T")
Raw = dict[str, Any]

_BLANK: Raw = to_json(PrEntry(0))
_ALWAYS_STORED = list(_BLANK)[: list(_BLANK).index("title")]
_IMPLIED_DECISIONS = {Phase.READY_TO_MERGE: Decision.READY_TO_MERGE, Phase.REJECTED: Decision.CLOSE_AS_NOT_NOW}


class Notes(NamedTuple):
    """What the queue knows of the repository as a whole. Each is a key at the top of state.json."""

    repo: str = ""
    last_updated: str | None = None
    heartbeat_count: int = 0
    last_was_sweep: bool = False
    tidied_at: str | None = None
    last_report_sent: str | None = None
    last_sweep_at: str | None = None
    last_full_sweep_at: str | None = None
    sweep_watermark: str = ""
    sweep_wanted: bool = False
    base_tips: Mapping[str, str] = MappingProxyType({})
    own_prs: Mapping[str, str] = MappingProxyType({})  # the fingerprints of our open fix PRs, by number
    bot_login: str = "pr-jangler"
    default_branch: str = ""
    ready_rules: int = 0  # the version of the rules under which the ready verdicts were given


class Alert(NamedTuple):
    """A problem of the whole repository, which lasts until it is cleared."""

    message: str = ""
    since: str = ""
    not_before: str = ""
    failures: str = "0"
    # Set only when tests cannot run: the base, settings and suite that were tried.
    base_ref: str = ""
    base: str = ""
    setup: str = ""
    suite: str = ""


class Summary(NamedTuple):
    """A few of an entry's stored fields, unchecked. Reading these for a whole queue costs a twentieth of parsing it."""

    phase: str
    head_sha: str
    title: str
    base_ref: str
    draft: bool
    conflicting: bool
    checks_red: bool
    fingerprint: str
    signals: str
    stale: bool
    decision: str | None
    duplicate_of: int | None
    waits_for: int | None
    recommended: int | None = None
    checks_running: bool = False
    holds: Collection[int] = ()


class Ready(NamedTuple):
    pr: int
    tested_base: str
    retested_at: str | None
    was_in_a_batch: bool


def base_has_moved(tested: str | None, tip: str | None) -> bool:
    return bool(tested and tip and tested != tip)


class State:
    """`data` is the JSON document. Only this package and state_io may use it.

    Its values are replaced and never edited in place, since copies of a state share them.
    """

    def __init__(self, data: Raw) -> None:
        self.data = data
        self.moves: list[tuple[int, Phase | None, Phase]] = []
        self._parsed: dict[int, tuple[Raw, PrEntry]] = {}

    def copy(self) -> State:
        """Returns a copy that shares the parsed entries, so that a drain parses each entry only once."""
        twin = State(self.data | {"prs": dict(self.raw_entries)})
        twin._parsed = self._parsed
        return twin

    @classmethod
    def empty(cls, repo: str) -> State:
        header = {"version": VERSION, "repo": repo, "last_updated": None, "heartbeat_count": 0}
        return cls(header | {"last_report_sent": None, "prs": {}})

    def is_same_as(self, other: State) -> bool:
        return self.data == other.data

    @property
    def raw_entries(self) -> dict[str, Raw]:
        entries: dict[str, Raw] = self.data["prs"]
        return entries

    # The repository as a whole.

    @property
    def notes(self) -> Notes:
        return Notes(**{key: value for key in Notes._fields if (value := self.data.get(key)) is not None})

    def note(self, **changes: Any) -> None:
        self.notes._replace(**changes)  # raises on an unknown field name
        self.data |= changes

    def record(self, key: str, kind: type[T]) -> T | None:
        """Returns a record that a skill stored with `keep_record`, or None if it is missing or unreadable."""
        try:
            return from_json(kind, self.data.get(key))
        except ValueError:
            return None

    def keep_record(self, key: str, record: object) -> None:
        self.data[key] = to_json(record)

    @property
    def alerts(self) -> dict[str, dict[str, str]]:
        alerts: dict[str, dict[str, str]] = self.data.get("alerts", {})
        return alerts

    def alert(self, name: str) -> Alert | None:
        raw = self.alerts.get(name)
        return Alert(**{key: raw[key] for key in Alert._fields if key in raw}) if raw else None

    def alert_messages(self) -> dict[str, str]:
        return {name: raw["message"] for name, raw in self.alerts.items()}

    def raise_alert(self, name: str, message: str, at: str, **details: str) -> None:
        since = self.alerts.get(name, {}).get("since", at)
        self.data["alerts"] = self.alerts | {name: {"message": message, "since": since, **details}}

    def clear_alert(self, name: str) -> None:
        if name in self.alerts:
            self.data["alerts"] = {key: alert for key, alert in self.alerts.items() if key != name}

    def end_alert_waits(self) -> None:
        self.data["alerts"] = {name: alert | {"not_before": ""} for name, alert in self.alerts.items()}

    # One PR.

    def get(self, number: int) -> PrEntry | None:
        raw = self.raw_entries.get(str(number))
        if raw is None:
            return None
        if (cached := self._parsed.get(number)) and cached[0] is raw:
            return cached[1]
        try:
            entry = from_json(PrEntry, raw | {"pr_number": number})
        except ValueError as error:
            raise PrjError(f"state.json: the entry of PR #{number} is invalid ({error}). Delete that entry.") from None
        if "fingerprint" not in raw and entry.verdict.decision is None:  # written by hand
            entry = entry.with_verdict(decision=_IMPLIED_DECISIONS.get(entry.phase))
        self._parsed[number] = raw, entry
        return entry

    def entry(self, number: int) -> PrEntry:
        if (entry := self.get(number)) is None:
            raise BadArgs(
                f"PR #{number} is not in the queue of {self.data['repo']}. Check the number, or run `prj discover`."
            )
        return entry

    def summary(self, number: int) -> Summary:
        raw = self.raw_entries[str(number)]
        return Summary._make([raw.get(key) or _BLANK[key] for key in Summary._fields])

    def is_from_1_0(self, number: int) -> bool:
        return "phase_in_1_0" in self.raw_entries[str(number)]

    def put(self, entry: PrEntry) -> None:
        """Stores the entry, and raises on an illegal phase change. Keeps unknown keys, and omits optional defaults."""
        old = self.raw_entries.get(str(entry.pr_number), {})
        source = Phase(old["phase"]) if old else None
        if source and entry.phase not in TRANSITIONS[source]:
            raise BadArgs(
                f"PR #{entry.pr_number} cannot go from {source} to {entry.phase}. `prj next` names the step that is due."
            )
        if source is not entry.phase:
            self.moves.append((entry.pr_number, source, entry.phase))
        self.raw_entries[str(entry.pr_number)] = {
            key: value for key, value in to_json(entry).items() if key in _ALWAYS_STORED or value != _BLANK[key]
        } | {key: value for key, value in old.items() if key not in _BLANK}

    def change(self, number: int, update: Callable[[PrEntry], PrEntry]) -> PrEntry:
        entry = update(self.entry(number))
        self.put(entry)
        return entry

    # Many PRs. Only those that are returned are parsed.

    @property
    def has_entries(self) -> bool:
        return bool(self.raw_entries)

    def stale_numbers(self) -> set[int]:
        return {int(key) for key, raw in self.raw_entries.items() if raw.get("stale")}

    def entries(self) -> Iterator[PrEntry]:
        return self._where(lambda raw: True)

    def open_entries(self) -> Iterator[PrEntry]:
        return self._where(lambda raw: raw["phase"] != Phase.ARCHIVED)

    def open_numbers(self) -> Iterator[int]:
        return (int(key) for key, raw in self.raw_entries.items() if raw["phase"] != Phase.ARCHIVED)

    def closed_numbers(self) -> Iterator[int]:
        return (int(key) for key, raw in self.raw_entries.items() if raw["phase"] == Phase.ARCHIVED)

    def open_summaries(self) -> dict[int, Summary]:
        return {number: self.summary(number) for number in self.open_numbers()}

    def with_unsent(self, item: str) -> Iterator[PrEntry]:
        return self._where(lambda raw: item in raw.get("outbox", ()))

    def with_fix_prs(self) -> Iterator[PrEntry]:
        return self._where(lambda raw: "fix_prs" in raw and raw["phase"] != Phase.ARCHIVED)

    def ready_entries(self) -> Iterator[PrEntry]:
        return self._where(lambda raw: raw["phase"] == Phase.READY_TO_MERGE)

    def awaiting_silence(self) -> Iterator[PrEntry]:
        return self._where(lambda raw: "awaits_silence" in raw)

    def merged_heads(self, base_ref: str) -> list[str]:
        merged = (raw for raw in self.raw_entries.values() if raw.get("closed_as") == "MERGED")
        return [raw["head_sha"] for raw in merged if raw.get("base_ref") == base_ref]

    def needing_others(self) -> Iterator[PrEntry]:
        """Yields the open PRs with a verdict that have a prerequisite, or had one when it was given."""
        return self._where(
            lambda raw: (
                ("holds" in raw or "stated_dependencies" in raw or "prerequisites" in raw)
                and "decision" in raw
                and raw["phase"] != Phase.ARCHIVED
            )
        )

    def with_outdated_retest_flag(self) -> Iterator[PrEntry]:
        """Yields the PRs whose stored `awaits_retest` disagrees with the base's current tip."""
        tips = self.notes.base_tips

        def awaits_retest(raw: Raw) -> bool:
            if raw.get("decision") != "ready-to-merge" or raw["phase"] == "Archived":
                return False
            return base_has_moved(raw.get("tested_base"), tips.get(raw.get("base_ref", "")))

        return self._where(lambda raw: awaits_retest(raw) != bool(raw.get("awaits_retest")))

    def pointing_at(self, numbers: Collection[int]) -> Iterator[PrEntry]:
        """Yields the PRs that duplicate, wait for, recommend or clash with one of `numbers`."""
        return self._where(
            lambda raw: (
                raw.get("duplicate_of") in numbers
                or raw.get("waits_for") in numbers
                or raw.get("recommended") in numbers
                or any(each in numbers for each in raw.get("also_recommended") or ())
                or ("clashes" in raw and any(clash["pr"] in numbers for clash in raw["clashes"]))
            )
        )

    def ready_batches(self) -> dict[str, list[Ready]]:
        """Groups the ready PRs with nothing due by base branch, keeping the groups of two or more."""
        batches: dict[str, list[Ready]] = {}
        for key, raw in self.raw_entries.items():
            has_nothing_due = raw["phase"] == "ReadyToMerge" and not (raw.get("next_action") or "errands" in raw)
            if has_nothing_due and "tested_base" in raw and "stale" not in raw:
                ready = Ready(int(key), raw["tested_base"], raw.get("retested_at"), "batch" in raw)
                batches.setdefault(raw.get("base_ref", ""), []).append(ready)
        return {base_ref: batch for base_ref, batch in batches.items() if len(batch) > 1}

    def not_at_rest(self, *, publishes: bool) -> Iterator[PrEntry]:
        """Every entry for which something may be due."""
        tips = self.notes.base_tips
        return self._where(
            lambda raw: (
                raw.get("next_action")
                or raw.get("new_comments_since_triage")
                or raw.get("needs_retriage")
                or "errands" in raw
                or ("outbox" in raw and publishes)
                or raw["phase"] in ("PleaseAdvise", "Discovered")
                or (raw["phase"] in RETESTED_PHASES and raw.get("tested_base") != tips.get(raw.get("base_ref", "")))
            )
        )

    def _where(self, matches: Callable[[Raw], object]) -> Iterator[PrEntry]:
        return (self.entry(int(key)) for key, raw in list(self.raw_entries.items()) if matches(raw))
