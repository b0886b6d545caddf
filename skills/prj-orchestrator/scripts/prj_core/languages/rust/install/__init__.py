"""Cargo. The environment consists of the vendored crates and the base's target folder."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ....formats.shell import in_folder
from ....formats.source import Source
from ....formats.tables import strings, table
from ....model.recipes import Plan, Recipe
from ....records import digest
from ...install import CiJob, Installer
from ..tests import COMMAND
from . import packages

_ABOUT_DEPENDENCIES = (
    "dependencies",
    "dev-dependencies",
    "build-dependencies",
    "dev_dependencies",
    "build_dependencies",
    "replace",
    "target",
    "workspace",
    "patch",
    "features",
)
# Where the project pins a toolchain that rustup lacks, the default one is better than none.
_ANY_TOOLCHAIN = """export RUSTUP_AUTO_INSTALL=0
[ ! -e rust-toolchain ] && [ ! -e rust-toolchain.toml ] || cargo -V >/dev/null 2>&1 ||
  export RUSTUP_TOOLCHAIN="$(rustup default | cut -d' ' -f1)" """
_VENDOR = f"""{_ANY_TOOLCHAIN}
mkdir -p "$PRJ_CACHE/cargo"
cargo vendor --respect-source-config "$PRJ_CACHE/crates" >"$PRJ_CACHE/cargo/config.toml" """


def _recipes(source: Source, ci: CiJob) -> Iterator[Recipe]:
    if "Cargo.toml" not in source.files:
        return
    command = in_folder(ci.folder, COMMAND) + (" --workspace" if _is_a_workspace(source) and not ci.folder else "")
    origin = source.present("Cargo.toml", "Cargo.lock")
    if any("--all-features" in call.words for call in ci.calls):
        yield Recipe("rust", "cargo", f"{command} --all-features", ("crates",), origin)
    for each in (command, in_folder(ci.folder, COMMAND)):
        yield Recipe("rust", "cargo", each, ("crates",), origin, is_fallback=True)


def _is_a_workspace(source: Source) -> bool:
    return "workspace" in source.toml("Cargo.toml")


def _members(source: Source) -> list[str]:
    return [posixpath.dirname(path) for path in source.named("Cargo.toml")] if _is_a_workspace(source) else []


def _plan(recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
    manifests = {path: source.toml(path) for path in source.named("Cargo.toml")}
    declared = {
        path: {key: each[key] for key in _ABOUT_DEPENDENCIES if key in each} for path, each in manifests.items()
    }
    locked = packages.fetched(source)
    names = ("Cargo.toml", "Cargo.lock")
    files = {path: source.content(path) for path in {*source.named(*names), *base.named(*names)}}
    # Cargo rejects a manifest whose targets have no file, so new source files are created empty.
    files |= {path: b"" for path in source.files if path.endswith(".rs") and path not in base.files}
    test_command = recipe.command if re.fullmatch(r"cargo test[\w =,-]*", recipe.command) else "cargo test"
    return Plan(
        digest(toolchain, repr(declared), repr(locked)),
        files,
        fetch=_VENDOR,
        names=frozenset(name for each in declared.values() for name in packages.asked_for(each))
        | packages.locked(source),
        registries=packages.replacement(base),
        sources=frozenset(packages.addresses([declared, locked])),
        warm=f"{test_command} --no-run",
        activate=f'{_ANY_TOOLCHAIN}\nexport CARGO_HOME="$PRJ_CACHE/cargo" CARGO_NET_OFFLINE=true',
        keeps=r"target/|Cargo\.lock$",
    )


def _limits(source: Source) -> dict[str, str]:
    manifest = source.toml("Cargo.toml")
    package = table(manifest, "workspace", "package") or table(manifest, "package")
    return {"Cargo.toml": "".join(f">={oldest}" for oldest in strings(package.get("rust-version")))}


INSTALLER = Installer(
    _recipes,
    _plan,
    probe="rustc -V",
    limits=_limits,
    too_old=(
        r"requires rustc [\d.]+|feature `edition\d+` is required|version of Cargo is older than the `\d+` edition"
        r"|lock file version `?\d+`? (?:was found|requires)"
    ),
    dependency_files=r"Cargo\.(?:toml|lock)$",
    commands=r"cargo (?:\+\S+ )?(?:fetch|install|binstall|update|build|check)\b",
    members=_members,
    packages=packages.PACKAGES,
)
