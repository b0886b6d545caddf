"""npm, pnpm, yarn and bun: which one a project uses, and the shell lines that run it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from ....formats.source import Source
from ....formats.tables import table
from ....formats.workflows import Step
from ....model.recipes import Plan
from ..scripts import BUN_TEST, command_without_script, scripts_of

PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
LOCK_FILES = (*PACKAGE_MANAGERS, "package-lock.json", "npm-shrinkwrap.json")
LOOSE, UNLOCKED = "legacy-peer-deps", "no lock file"
_USUAL_SCRIPTS = ("prepare", "build", "pretest", "test")
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}

ON_PATH = 'export PATH="$PRJ_CACHE/manager/node_modules/.bin:$PATH"'
# Runs are offline, so pnpm must not switch release or install. It reads npm_config_* up to 10, then pnpm_config_*.
_PNPM = {
    "manage_package_manager_versions": "false",
    "package_manager_strict": "false",
    "engine_strict": "false",
}
_SETTINGS = {
    "npm": "export npm_config_update_notifier=false npm_config_engine_strict=false",
    # A pnpm started by a script loses these settings. COREPACK_ROOT stops it from fetching the pinned release.
    "pnpm": "export COREPACK_ROOT=/ pnpm_config_pm_on_fail=ignore pnpm_config_runtime_on_fail=ignore pnpm_config_verify_deps_before_run=false "
    + " ".join(f"{prefix}_config_{name}={value}" for prefix in ("npm", "pnpm") for name, value in _PNPM.items()),
    "yarn": "export YARN_IGNORE_ENGINES=true SKIP_YARN_COREPACK_CHECK=1",
    "berry": 'export YARN_GLOBAL_FOLDER="$PRJ_CACHE/yarn" YARN_ENABLE_TELEMETRY=0 YARN_ENABLE_IMMUTABLE_INSTALLS=false YARN_ENABLE_HARDENED_MODE=0',
    "bun": ":",
}
# From release 12, npm runs only the install scripts that a project lists. Older releases ignore this variable.
_ALL_SCRIPTS = "npm_config_dangerously_allow_all_scripts=true"
# npm 12 also refuses git and tarball URLs, which we vet ourselves. An .npmrc that says otherwise still wins.
_ANY_ADDRESS = """for key in allow-git allow-remote; do
  grep -qs "^$key" "$HOME/.npmrc" || printf '\\n%s=all\\n' $key >>"$HOME/.npmrc"
done"""
_FETCH = {
    "npm": f"{_ANY_ADDRESS}\nnpm install --ignore-scripts --no-audit --no-fund --no-save",
    # From release 11, pnpm checks a lock file against metadata that a mirror may not keep.
    "pnpm": "pnpm_config_trust_lockfile=true "
    "pnpm install --ignore-scripts --no-frozen-lockfile --config.confirmModulesPurge=false --package-import-method=copy",
    "yarn": "yarn install --ignore-scripts --non-interactive",
    "berry": "YARN_ENABLE_SCRIPTS=false yarn install --mode=skip-build",
    "bun": "bun install --ignore-scripts --backend=copyfile",
}
_REBUILD = {
    # From release 11, pnpm would otherwise check the lock file against the registry again.
    "pnpm": "pnpm_config_trust_lockfile=true pnpm_config_minimum_release_age=0 pnpm_config_fetch_retries=0 pnpm rebuild --recursive",
    "berry": "YARN_ENABLE_NETWORK=0 yarn rebuild",
}
# Points node-gyp at the headers that came with node, so that it does not download them. conda-forge keeps libuv's apart.
_HEADERS = """headers=$(node -p 'path.resolve(process.execPath, "../..")')
[ ! -d "$headers/include/node" ] || export npm_config_nodedir="$headers"
[ ! -f "$headers/include/uv.h" ] || export CPATH="$headers/include${CPATH:+:$CPATH}" """


def by_lock_file(source: Source) -> str:
    """Returns the lock file's manager, or else guesses from the scripts. bun writes no lock without dependencies."""
    if source.present(*LOCK_FILES):
        return next((name for lock, name in PACKAGE_MANAGERS.items() if lock in source.files), "npm")
    scripts = scripts_of(source)
    if BUN_TEST in (scripts.get("test") or command_without_script(source)):
        return "bun"
    called = re.search(r"(?:^|[;&|] *)(yarn|pnpm) ", "\n".join(scripts.get(name, "") for name in _USUAL_SCRIPTS), re.M)
    return called[1] if called else "npm"


def wanted(source: Source, actions: Sequence[Step] = ()) -> tuple[str, str]:
    """Returns the manager's name, and the release that the project pins or that its lock file needs."""
    manifest = source.json("package.json")
    engine = table(manifest, "devEngines", "packageManager")
    pin = str(manifest.get("packageManager") or f"{engine.get('name')}@{engine.get('version')}")
    if match := re.match(r"(npm|pnpm|yarn|bun)@[\^~]?(\d+(?:\.\d+){0,2}(?:-[\w.]+)?)", pin):
        return match[1], "" if match[1] == "npm" else match[2]
    name = "pnpm" if "pnpm-workspace.yaml" in source.files else by_lock_file(source)
    if name == "yarn":
        return name, "4" if "\n__metadata:" in source.text("yarn.lock") else "1"
    set_up = (step.inputs.get("version", "") for step in actions if step.uses.startswith("pnpm/"))
    if version := next(filter(None, (re.match(r"\d+(?:\.\d+){0,2}", each) for each in set_up)), None):
        return "pnpm", version[0]
    lock = re.match(r"lockfileVersion: '?(\d+)", source.text("pnpm-lock.yaml"))
    return name, _PNPM_FOR_LOCK.get(lock[1], "") if lock else ""


def dialect(name: str, release: str) -> str:
    return "berry" if name == "yarn" and release.partition(".")[0] not in ("", "1") else name


def activate(name: str, release: str) -> str:
    return f"{ON_PATH}\n{_SETTINGS[dialect(name, release)]}"


def fetch(name: str, release: str, *, is_loose: bool) -> str:
    return f"{activate(name, release)}\n{_FETCH[dialect(name, release)]}{f' --{LOOSE}' if is_loose else ''}"


def rebuild(name: str, release: str, *, lists_scripts: bool = False) -> str:
    """Returns lines that run the dependencies' install scripts. `lists_scripts` means the project has an allowlist."""
    with_npm = "npm rebuild" if lists_scripts and name == "npm" else f"{_ALL_SCRIPTS} npm rebuild"
    return f"{_HEADERS}\n{_REBUILD.get(dialect(name, release), with_npm)}"


def tool(name: str, release: str, toolchain: str) -> Plan | None:
    """Returns a plan that installs the manager's official package. None if any release will do and one is on PATH."""
    if not release and re.search(rf"/{name}$", toolchain, re.M):
        return None
    package = "@yarnpkg/cli-dist" if dialect(name, release) == "berry" else name
    wanted = f"{package}@{release or ('10' if name == 'pnpm' else 'latest')}"
    install = f'{_ALL_SCRIPTS} npm install --prefix "$PRJ_CACHE/manager" --no-audit --no-fund --no-package-lock --force'
    choices = dict.fromkeys([wanted, re.sub(r"(?<=\d)\..*", "", wanted)])  # not every release is on npm
    return Plan(wanted, fetch='cd "$HOME"; ' + " || ".join(f"{install} {shlex.quote(each)}" for each in choices))
