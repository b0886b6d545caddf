"""Installing with npm, pnpm, yarn or bun. The environment consists of the base's node_modules."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections.abc import Iterator

from ....formats.shell import in_folder
from ....formats.source import Source
from ....model.recipes import AS_OF_THE_BASE, REGISTRY_ONLY, Plan, Recipe, Unavailable
from ....records import digest
from ...install import Installer, refuse_changed_lock
from .. import LANGUAGE
from ..scripts import reached, run_script, scripts_of
from ..workspaces import WORKSPACE_FILE, members
from . import managers, manifests
from .engines import limits
from .packages import PACKAGES
from .recipes import find_recipes, for_assets

_ON_INSTALL = ("preinstall", "install", "postinstall", "prepare")
_NOT_A_BUILD = re.compile(
    r"[^&;]*(?:husky|git-hooks|lefthook|only-allow|hooksPath|playwright install|collective)[^&;]*"
)
_SETTINGS_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", "bunfig.toml", WORKSPACE_FILE)
_BUILD_EACH = {
    "npm": "npm run build --workspaces --if-present",
    "pnpm": "pnpm -r run build",
    "bun": "bun run --filter '*' build",
    "berry": "yarn workspaces foreach -At run build",
    "yarn": "npm run build --workspaces --if-present",
}
# npx and its like would otherwise wait a minute for a network that is not there.
_OFFLINE = 'export PATH="./node_modules/.bin:$PWD/node_modules/.bin:$PATH" npm_config_fetch_retries=0; unset PYTHONPATH'
# Points yarn.lock at the operator's mirror. Yarn 1 would otherwise fetch from the host that the lock file names.
_TO_THE_MIRROR = """[ ! -f yarn.lock ] || [ -z "$PRJ_NPM_REGISTRY" ] || for tool in npm yarn; do
  public=$(cd / && HOME="$TMPDIR" $tool config get registry) &&
    sed "s#${public%/}/#$PRJ_NPM_REGISTRY/#" yarn.lock >"$HOME/lock" && cat "$HOME/lock" >yarn.lock
done"""
# Corepack's shims are skipped, since they would download the real tool on every run.
_PROBE = """node -v
for tool in npm pnpm yarn bun; do
  where=$(command -v $tool) && case $(readlink -f "$where") in *corepack*) ;; *) echo "$where" ;; esac
done"""


def _plan(recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
    name, release = next(
        ([*need.split(), ""][1:3] for need in recipe.needs if need.startswith("manager ")), ["npm", ""]
    )
    if not (node := re.match(r"v\d+", toolchain)) or name not in LANGUAGE.runners:
        raise Unavailable(f"{name[:40]} cannot be run here")
    if is_unlocked := managers.UNLOCKED in recipe.needs:
        refuse_changed_lock(source, base, managers.LOCK_FILES)
    dialect, declared = managers.dialect(name, release), manifests.declared(source)
    if REGISTRY_ONLY in recipe.needs:
        elsewhere = manifests.from_elsewhere(base)
        declared = {path: manifests.without(each, elsewhere) for path, each in declared.items()}
    data = {
        path: hashlib.sha256(content).hexdigest() for path, content in manifests.data_files(source, declared).items()
    }
    settings = [manifests.workspace_settings(source), *map(base.text, _SETTINGS_FILES)]
    fetch = managers.fetch(name, release, is_loose=managers.LOOSE in recipe.needs)
    fetch += ' --before "$PRJ_AS_OF"' if AS_OF_THE_BASE in recipe.needs and source is base else ""
    if source is not base and (stale := manifests.realiased(base, declared)):
        fetch = f"rm -rf -- {shlex.join(stale)}\n{fetch}"
    is_needed = len(declared) > 1 or dialect == "berry" or any(manifests.dependencies(declared))
    lists_scripts = "allowScripts" in declared["package.json"] or "allow-scripts" in base.text(".npmrc")
    return Plan(
        digest(node[0], declared, data, settings, is_unlocked),
        manifests.laid_over(base, source, declared) | (dict.fromkeys(managers.LOCK_FILES) if is_unlocked else {}),
        fetch=(f"{_TO_THE_MIRROR}\n{fetch}" if dialect == "yarn" else fetch) if is_needed else "",
        names=frozenset(manifests.names(source, declared)),
        registries=tuple(manifests.registries(base, _SETTINGS_FILES)),
        sources=frozenset(manifests.sources(source, declared)),
        build=managers.rebuild(name, release, lists_scripts=lists_scripts) if is_needed else "",
        prepare=tuple(_install_and_build_steps(recipe, name, dialect, base)),
        activate="\n".join([managers.activate(name, release), _OFFLINE]),
        keeps=r"(?:.*/)?node_modules/|\.yarn/|\.pnp\.|yarn\.lock$",
        tool=managers.tool(name, release, toolchain),
    )


def _install_and_build_steps(recipe: Recipe, manager: str, dialect: str, base: Source) -> Iterator[str]:
    """Yields the project's own install scripts, which the fetch skipped, and then its build."""
    for folder in (*members(base), ""):
        scripts = scripts_of(base, folder)
        names = [*_ON_INSTALL, *(["prepublish"] if manager == "npm" else [])]
        for name in names:
            command = run_script(manager, name)
            is_implied = name in ("preinstall", "postinstall") and "install" in scripts
            does_tests = "test" in reached(command, scripts)
            if name in scripts and not (is_implied or does_tests or _NOT_A_BUILD.fullmatch(scripts[name])):
                yield in_folder(folder, command)
    if "binding.gyp" in base.files and "install" not in scripts_of(base):
        yield managers.rebuild("npm", "")
    for need in recipe.needs:
        if need.startswith("script "):
            yield _BUILD_EACH[dialect] if need == "script workspaces" else run_script(manager, shlex.quote(need[7:]))


INSTALLER = Installer(
    find_recipes,
    _plan,
    _PROBE,
    limits,
    too_old=r'(?:error|ERR!) code EBAD(?:DEV)?ENGINES?|ERR_PNPM_UNSUPPORTED_ENGINE|error .{1,200}The engine "node" is incompatible',
    dependency_files=r"\.(?:json|yaml|lockb?|patch|tgz)$",
    needs_help="`manager npm`, or pnpm, yarn or bun; `script NAME`, which is run before the tests",
    commands=(
        r"(?:npm|pnpm|yarn|bun)(?:$| --(?:frozen|immutable|ignore)| (?:-\S+ )*"
        r"(?:ci|i|install|clean-install|add|update|dedupe|link|rebuild|config|set|cache|store|audit)(?: |$))"
    ),
    for_assets=for_assets,
    members=members,
    packages=PACKAGES,
)
