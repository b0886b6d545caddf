"""The crates that cargo has vendored. Its lock file says which registry each is from."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ...formats.source import Source
from ...formats.tables import Table, items, table
from ...model.recipes import Access, Plan
from ..packages import Packages, PublicRegistries, read_fetched

CONFIG = ".cargo/config.toml"
_ELSEWHERE = " (from another registry)"
_DEFAULT = "crates-io"


class RustPackages(Packages):
    def installed(self, folder: Path) -> set[str]:
        return locked(Source.of_texts((), lambda name: read_fetched(folder / "code" / name)))

    def known_public(self, names: Collection[str], access: Access, plan: Plan, public: PublicRegistries) -> set[str]:
        """The default registry's crates are public, unless the operator or the base replaces it with a private one."""
        stand_ins = (*replacement(Source.of_texts((), access.files.get)), *plan.registries)
        return {name for name in names if not name.endswith(_ELSEWHERE)} if all(map(public.holds, stand_ins)) else set()


def locked(source: Source) -> set[str]:
    """Returns the crates in Cargo.lock, except those in the tree, which have no `source`."""
    origins = [
        (table(each), str(table(each).get("source"))) for each in items(source.toml("Cargo.lock").get("package"))
    ]
    return {
        f"{crate.get('name')}{'' if _is_default(origin) else _ELSEWHERE}"
        for crate, origin in origins
        if "source" in crate
    }


def asked_for(manifest: Any) -> Iterator[str]:
    """Yields the registry crates in every table of dependencies, a renamed one under its real name."""
    for key, value in table(manifest).items():
        if not key.endswith("dependencies"):
            yield from asked_for(value)
            continue
        for name, spec in table(value).items():
            if not table(spec).keys() & {"path", "workspace"}:
                is_elsewhere = table(spec).get("registry", _DEFAULT) != _DEFAULT
                yield f"{table(spec).get('package', name)}{_ELSEWHERE if is_elsewhere else ''}"


def replacement(source: Source) -> tuple[str, ...]:
    """Returns the source that replaces the default registry, if any. A folder in the tree does not count."""
    settings: Table = source.toml(CONFIG) or source.toml(CONFIG.removesuffix(".toml"))
    name = _DEFAULT
    for _ in table(settings, "source"):
        name = str(table(settings, "source", name).get("replace-with", name))
    entry = table(settings, "registries", name) | table(settings, "source", name)
    folder = str(entry.get("directory") or entry.get("local-registry") or "/")
    if name == _DEFAULT or not folder.startswith("/"):
        return ()
    return (str(entry.get("registry") or entry.get("index") or name).removeprefix("sparse+"),)


def _is_default(origin: str) -> bool:
    return origin.startswith("registry+") and origin.endswith("/rust-lang/crates.io-index")
