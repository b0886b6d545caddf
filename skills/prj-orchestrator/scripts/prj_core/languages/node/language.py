"""The `Ecosystem` for JavaScript and TypeScript."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ...formats.source import Source
from ...model.recipes import AS_OF_THE_BASE, Access, Plan, Recipe, Runner, Unavailable
from ...model.results import Row
from ...pack import PAYLOADS
from ...records import digest
from ..protocol import Ecosystem, ParsedReport, refuse_changed_lock
from ..shell_scripts import changed_test_scripts
from ..workflows import test_jobs
from . import access, console, engines, managers, manifests, recipes, reports
from .packages import NodePackages
from .scripts import reached, run_script, scripts_of, test_scripts

if TYPE_CHECKING:
    from ..behaviour import Prober, Tracer
    from ..snippets import Snippets

_NAME_EACH_TEST = {"jest": "--verbose", "vitest": "--reporter=verbose"}
_ON_INSTALL = ("preinstall", "install", "postinstall", "prepare")
_NOT_A_BUILD = re.compile(
    r"[^&;]*(?:husky|git-hooks|lefthook|only-allow|hooksPath|playwright install|collective)[^&;]*"
)
_SETTINGS_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", "bunfig.toml", manifests.WORKSPACE_FILE)
_BUILD_EACH = {
    "npm": "npm run build --workspaces --if-present",
    "pnpm": "pnpm -r run build",
    "bun": "bun run --filter '*' build",
    "berry": "yarn workspaces foreach -At run build",
    "yarn": "npm run build --workspaces --if-present",
}
# npx and its like would otherwise wait a minute for a network that is not there.
_OFFLINE = 'export PATH="$PWD/node_modules/.bin:$PATH" npm_config_fetch_retries=0; unset PYTHONPATH'
# Points yarn.lock at the operator's mirror. Yarn 1 would otherwise fetch from the host that the lock file names.
_TO_THE_MIRROR = """[ ! -f yarn.lock ] || [ -z "$PRJ_NPM_REGISTRY" ] || for tool in npm yarn; do
  public=$(cd / && HOME="$TMPDIR" $tool config get registry) &&
    sed "s#${public%/}/#$PRJ_NPM_REGISTRY/#" yarn.lock >"$HOME/lock" && cat "$HOME/lock" >yarn.lock
done"""


class Node(Ecosystem):
    name = "node"
    kinds = managers.NODE_KINDS
    manifests = ("package.json",)
    test_commands = recipes.TEST_COMMANDS
    dependency_files = r"\.(?:json|yaml|lockb?|patch|tgz)$"
    # Corepack's shims are skipped, since they would download the real tool on every run.
    probe = """node -v
for tool in npm pnpm yarn bun; do
  where=$(command -v $tool) && case $(readlink -f "$where") in *corepack*) ;; *) echo "$where" ;; esac
done"""
    hooks = PAYLOADS / "node_hooks"
    capture = """if command -v node >"$PRJ_HOOKS/node-path"; then
  cp "$PRJ_HOOKS/prj-node.sh" "$PRJ_HOOKS/bin/node" && chmod +x "$PRJ_HOOKS/bin/node" && PATH="$PRJ_HOOKS/bin:$PATH"
fi
if command -v pnpm >"$PRJ_HOOKS/pnpm-path"; then
  cp "$PRJ_HOOKS/prj-pnpm.sh" "$PRJ_HOOKS/bin/pnpm" && chmod +x "$PRJ_HOOKS/bin/pnpm" && hash -r
fi
export npm_config_update_notifier=false pnpm_config_verify_deps_before_run=false"""
    settings = access.SETTINGS
    needs_help = "`manager npm`, or pnpm, yarn or bun; `script NAME`, which is run before the tests"

    def snippets(self) -> Snippets:
        from .snippets import NodeSnippets

        return NodeSnippets()

    def tracer(self) -> Tracer:
        from .trace import NodeTracer

        return NodeTracer()

    def prober(self) -> Prober:
        from .probe import NodeProber

        return NodeProber()

    def runner(self, source: Source) -> Runner | None:
        """Adds a verbose flag for jest and vitest, which otherwise print only files if our hook cannot be loaded."""
        if not recipes.has_tests(scripts := scripts_of(source)):
            return None
        manager = managers.by_lock_file(source)
        last = re.split(r"[;&|]", scripts["test"])[-1].split()  # arguments reach only a script's last command
        flag = next((flag for program, flag in _NAME_EACH_TEST.items() if program in last), None)
        command = run_script(manager, "test")
        return Runner(manager, f"{command}{' --' if manager == 'npm' else ''} {flag}" if flag else command)

    def recipes(self, source: Source) -> Iterable[Recipe]:
        return recipes.recipes(source)

    def plan(self, recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
        name, release = next(
            ([*need.split(), ""][1:3] for need in recipe.needs if need.startswith("manager ")), ["npm", ""]
        )
        if not (node := re.match(r"v\d+", toolchain)) or name not in self.kinds:
            raise Unavailable("node is not on PATH. Install Node.js")
        if is_unlocked := managers.UNLOCKED in recipe.needs:
            refuse_changed_lock(source, base, managers.LOCK_FILES)
        dialect, declared = managers.dialect(name, release), manifests.declared(source)
        data = {
            path: hashlib.sha256(content).hexdigest()
            for path, content in manifests.data_files(source, declared).items()
        }
        settings = [manifests.workspace_settings(source), *map(base.text, _SETTINGS_FILES)]
        fetch = managers.fetch(name, release, is_loose=managers.LOOSE in recipe.needs)
        fetch += ' --before "$PRJ_AS_OF"' if AS_OF_THE_BASE in recipe.needs and source is base else ""
        if source is not base and (stale := manifests.realiased(base, declared)):
            fetch = f"rm -rf -- {shlex.join(stale)}\n{fetch}"
        is_needed = (
            len(declared) > 1
            or dialect == "berry"
            or any(declared["package.json"].get(key) for key in manifests.DEPENDENCIES)
        )
        return Plan(
            digest(node[0], declared, data, settings, is_unlocked),
            manifests.laid_over(base, source, declared) | (dict.fromkeys(managers.LOCK_FILES) if is_unlocked else {}),
            fetch=(f"{_TO_THE_MIRROR}\n{fetch}" if dialect == "yarn" else fetch) if is_needed else "",
            names=frozenset(manifests.names(source, declared)),
            registries=tuple(manifests.registries(base, _SETTINGS_FILES)),
            sources=frozenset(manifests.sources(source, declared)),
            build=managers.rebuild(name, release) if is_needed else "",
            prepare=tuple(_own_steps(recipe, name, dialect, base)),
            activate="\n".join(
                [managers.activate(name, release), _OFFLINE, *(f"export {each}" for each in recipe.variables)]
            ),
            keeps=r"(?:.*/)?node_modules/|\.yarn/|\.pnp\.|yarn\.lock$",
            tool=managers.tool(name, release, toolchain),
        )

    def mismatch(self, source: Source, toolchain: str) -> str:
        return engines.mismatch(source, [job.file for job in test_jobs(source, self.test_commands)], toolchain)

    def packages(self) -> NodePackages:
        return NodePackages()

    def access(self, environ: Mapping[str, str], home: Path) -> Access:
        return access.access(environ, home)

    def pinned_files(self, base: Source, source: Source) -> dict[str, str]:
        wanted, scripts, manifest = scripts_of(base), scripts_of(source), source.json("package.json")
        names = test_scripts(wanted)
        restored = {name: line for name, line in wanted.items() if name in names}
        pinned = changed_test_scripts("\n".join(restored.values()), base, source)
        is_readable = manifest or source.text("package.json").strip() == "{}"
        if is_readable and any(scripts.get(name) != wanted.get(name) for name in names):
            kept = {name: line for name, line in scripts.items() if name not in names}
            pinned["package.json"] = json.dumps(manifest | {"scripts": kept | restored}, indent=2) + "\n"
        return pinned

    def read_report(self, name: str, text: str, output: str) -> ParsedReport:
        reader = {"vitest": reports.vitest, "points": reports.points}.get(name.rpartition(".")[2], reports.tap)
        # Fall back on the output: if a runner starts a child, as tap does for coverage, the child's TAP bypasses our
        # hook.
        return ParsedReport(list(reader(text)) or list(reader(output)))

    def read_console(self, lines: list[str], *, has_report: bool) -> Iterable[Row]:
        readers = (console.bun,) if has_report else (console.tap, console.jest, console.vitest, console.bun)
        return [row for reader in readers for row in reader(lines)]


def _own_steps(recipe: Recipe, manager: str, dialect: str, base: Source) -> Iterator[str]:
    """Yields the project's own install scripts, which the fetch skipped, and then its build."""
    for folder in (*manifests.members(base), ""):
        scripts = scripts_of(base, folder)
        names = [*_ON_INSTALL, *(["prepublish"] if manager == "npm" else [])]
        for name in names:
            command = run_script(manager, name)
            is_implied = name in ("preinstall", "postinstall") and "install" in scripts
            does_tests = "test" in reached(command, scripts)
            if name in scripts and not (is_implied or does_tests or _NOT_A_BUILD.fullmatch(scripts[name])):
                yield f"cd {shlex.quote(folder)} && {command}" if folder else command
    if "binding.gyp" in base.files and "install" not in scripts_of(base):
        yield managers.rebuild("npm", "")
    for need in recipe.needs:
        if need.startswith("script "):
            yield _BUILD_EACH[dialect] if need == "script workspaces" else run_script(manager, shlex.quote(need[7:]))
