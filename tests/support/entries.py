"""Queue entries for unit tests, described by the keys that state.json gives their fields."""

from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import Phase
from prj_core.records import LAYOUTS


def make_entry(number, phase=Phase.DISCOVERED, **stored):
    return changed(PrEntry(number, phase), **stored)


def changed(entry, **stored):
    for key, value in stored.items():
        part, _, field = LAYOUTS[PrEntry][key].partition(".")
        entry = entry._replace(**{part: getattr(entry, part)._replace(**{field: value}) if field else value})
    return entry
