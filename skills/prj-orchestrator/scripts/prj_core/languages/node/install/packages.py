"""The packages that npm, pnpm, yarn or bun has installed, and the Node that they ask for."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ....formats.tables import Table, json_table, table
from ....formats.versions import dotted, floors, version_in
from ...packages import Packages, read_fetched
from . import access, managers

_FOLDER = r"node_modules/((?:@[^/]+/)?[^/@.][^/]*)"
_INSTALLED = re.compile(rf"/{_FOLDER}$")
_IN_A_STORE = re.compile(rf"/node_modules/\.\w+/[^/]+/{_FOLDER}$")
_ZIPPED = re.compile(rf"{_FOLDER}/package\.json")
_LARGEST_MANIFEST = 1 << 20
_DEFAULT_REGISTRIES = f"""{managers.ON_PATH}; npm config get registry --globalconfig /dev/null
[ ! -x "$PRJ_CACHE/manager/node_modules/.bin/yarn" ] || {{ yarn config get registry; yarn config get npmRegistryServer; }}"""


def _too_new(folder: Path, toolchain: str) -> dict[str, str]:
    ours = version_in(toolchain)[:2]
    return {
        name: f"{name} asks for Node {dotted(oldest)}, and this is {dotted(ours)}. Name a newer one in prj_tools"
        for name, manifest in _manifests(folder)
        if (oldest := min(floors(str(table(manifest, "engines").get("node", ""))))[:2]) > ours
    }


def _manifests(root: Path) -> Iterator[tuple[str, Table]]:
    """Yields each installed package under the name in its manifest, since an alias renames its folder."""
    for parent, folders, files in os.walk(root):
        place = parent.removeprefix(str(root))
        if found := _INSTALLED.search(place):
            folders[:] = [name for name in folders if name == "node_modules"]
            manifest = json_table(read_fetched(Path(parent, "package.json")))
            yield str(manifest.get("name") or found[1]), manifest
            if _IN_A_STORE.search(place):  # a store's folder has the real name, which a patch cannot change
                yield found[1], manifest
        elif place.endswith("yarn/cache"):
            for name in files:
                yield from _zipped_manifest(Path(parent, name))
        elif not place:
            folders[:] = [name for name in folders if name in ("code", "cache")]


def _zipped_manifest(path: Path) -> Iterator[tuple[str, Table]]:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        for entry in archive.namelist():
            if found := _ZIPPED.fullmatch(entry):
                with archive.open(entry) as file:
                    manifest = json_table(file.read(_LARGEST_MANIFEST).decode("utf-8-sig", errors="replace"))
                yield str(manifest.get("name") or found[1]), manifest


PACKAGES = Packages(
    access.SETTINGS,
    access.access,
    access.public_access,
    _DEFAULT_REGISTRIES,
    installed=lambda folder: {name for name, _ in _manifests(folder)},
    too_new=_too_new,
)
