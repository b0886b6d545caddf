"""Which Node a project asks for."""

from __future__ import annotations

import re

from ....formats.source import Source
from ....formats.tables import items, table
from ...toolchains import Version, all_of, pinned, shortfall, version_in


def oldest_allowed(versions: str) -> Version:
    """Returns the lower bound of an npm version range, or an empty tuple if it has none."""
    return min(version_in(re.sub(r"<=? *v?[\d.x*]+", "", each)) for each in versions[:1000].split("||"))


def mismatch(source: Source, toolchain: str) -> str:
    """Compares only the major of a version file, which names whichever release its author happened to have."""
    manifest = source.json("package.json")
    runtime = table(manifest, "devEngines").get("runtime")
    ranges = [
        table(manifest, "engines").get("node"),
        *(table(each).get("version") for each in (runtime, *items(runtime)) if table(each).get("name") == "node"),
    ]
    asked = {
        file: version_in(text, 1) for file, text in pinned(source, "node|nodejs", ".nvmrc", ".node-version").items()
    }
    asked["package.json"] = max(oldest_allowed(str(each or "")) for each in ranges)
    ours = version_in(toolchain.partition("\n")[0]) if toolchain.startswith("v") else ()
    return all_of(*(shortfall(file, "Node", wanted, ours) for file, wanted in asked.items()))
