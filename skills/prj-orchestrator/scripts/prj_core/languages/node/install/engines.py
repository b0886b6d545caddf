"""Which Node a project's manifest allows."""

from __future__ import annotations

from ....formats.source import Source
from ....formats.tables import items, table
from ....formats.versions import dotted, floors


def limits(source: Source) -> dict[str, str]:
    """Returns the manifest's Node range, extended to all newer releases: such ranges go stale, and npm only warns."""
    manifest = source.json("package.json")
    runtime = table(manifest, "devEngines").get("runtime")
    ranges = [
        table(manifest, "engines").get("node"),
        *(table(each).get("version") for each in (runtime, *items(runtime)) if table(each).get("name") == "node"),
    ]
    strictest = max((str(each or "") for each in ranges), key=lambda each: min(floors(each)))
    newer = f">={dotted(max(floors(strictest)))}"
    return {"package.json": " || ".join(dict.fromkeys([strictest, newer])) if min(floors(strictest)) else ""}
