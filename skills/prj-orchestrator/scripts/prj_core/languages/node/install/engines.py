"""Which Node a project asks for."""

from __future__ import annotations

import re

from ....formats.source import Source
from ....formats.tables import items, table
from ...toolchains import Version, all_of, pinned, shortfall, version_in
from ...workflows import test_jobs
from .. import LANGUAGE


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
    for file in (job.file for job in test_jobs(source, LANGUAGE.test_commands)):
        named = " ".join(re.findall(r"node(?:-version)?: *([^$\n]*)$", source.text(file), re.M))
        asked[file] = min(((int(major),) for major in re.findall(r"(?<![\d.])\d{1,2}(?!\d)", named)), default=())
    ours = version_in(toolchain.partition("\n")[0]) if toolchain.startswith("v") else ()
    return all_of(*(shortfall(file, "Node", wanted, ours) for file, wanted in asked.items()))
