"""The crates that cargo has vendored, and the operator's registries. The lock file says which registry each is from."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ....formats.source import Source
from ....formats.tables import Table, items, leaves, table
from ....model.recipes import Access, Plan
from ...packages import Packages, PublicRegistries, read_fetched, read_setting_file, with_logins

_CONFIG = ".cargo/config.toml"
_SHARED_SETTINGS = ("source", "registries", "registry", "http")
_ELSEWHERE = " (from another registry)"
_DEFAULT = "crates-io"


def _installed(folder: Path) -> set[str]:
    return locked(Source.of_texts((), lambda name: read_fetched(folder / "code" / name)))


def _known_public(names: Collection[str], access: Access, plan: Plan, public: PublicRegistries) -> set[str]:
    """The default registry's crates are public, unless the operator or the base replaces it with a private one."""
    replacements = (*replacement(Source.of_texts((), access.files.get)), *plan.registries)
    return {name for name in names if not name.endswith(_ELSEWHERE)} if all(map(public.holds, replacements)) else set()


def locked(source: Source) -> set[str]:
    return {f"{each.get('name')}{'' if _is_default(str(each['source'])) else _ELSEWHERE}" for each in fetched(source)}


def fetched(source: Source) -> list[Table]:
    """Returns the crates in Cargo.lock, except those in the tree, which have no `source`."""
    return [each for each in items(source.toml("Cargo.lock").get("package")) if "source" in table(each)]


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
    settings: Table = source.toml(_CONFIG) or source.toml(_CONFIG.removesuffix(".toml"))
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


def _access(environ: Mapping[str, str], home: Path) -> Access:
    folder = Path(environ.get("CARGO_HOME", home / ".cargo"))
    cargo_home = Source.of_texts(
        (), lambda name: read_setting_file(folder / name) or read_setting_file(folder / name[:-5])
    )
    settings = {key: value for key, value in cargo_home.toml("config.toml").items() if key in _SHARED_SETTINGS}
    # The public registry's token is only for publishing, so it is not passed on.
    logins = {"registries": table(cargo_home.toml("credentials.toml"), "registries")}
    variables = {
        name: value for name, value in environ.items() if name.startswith(("CARGO_REGISTRIES_", "CARGO_HTTP_"))
    }
    every = [
        *leaves([settings, logins]),
        *((name.rpartition("_")[2].lower(), value) for name, value in variables.items()),
    ]
    locations = [value for key, value in every if key in ("registry", "index", "local-registry", "directory", "cainfo")]
    access = Access(
        variables,
        {_CONFIG: tomli_w.dumps(settings), ".cargo/credentials.toml": tomli_w.dumps(logins)},
        registries=tuple(each.removeprefix("sparse+") for each in locations),
        secrets=tuple(value for key, value in every if key == "token"),
    )
    return with_logins(access, environ, home)


def addresses(data: Any) -> Iterator[str]:
    for key, value in leaves(data):
        is_outside = key == "path" and value.startswith("/")
        if is_outside or (key in ("git", "registry-index", "source") and not value.startswith("registry+")):
            yield value


PACKAGES = Packages(("CARGO_HOME",), _access, installed=_installed, known_public=_known_public)
