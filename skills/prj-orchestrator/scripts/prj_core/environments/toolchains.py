"""Providing a tool at the version that is asked for: the machine's own copy if it has one, or else conda-forge's."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..config import Config
from ..files import read_json, write_atomic
from ..formats.source import Source
from ..git.worktrees import empty_worktree
from ..languages.language import Language, Toolchain
from ..languages.toolchains import (
    CHANNEL,
    SETTING,
    TOOLCHAINS,
    best_version,
    configured,
    each_version,
    fits,
    request_in_words,
    toolchain_named,
    wanted,
)
from ..model.recipes import Prefix, Tool
from ..records import digest
from ..runlog import RunLog
from ..sandbox.sandbox import Sandbox
from ..sandbox.toolchains import SYSTEM_PATH, installation, other_copies
from ..workspace import Workspace
from .conda import Conda
from .store import BuildFailed, Fault

_SHOW_VERSION = """for program in {programs}; do
  said=$("$program" {option} 2>&1) && printf '%s\\t%s\\n' "$program" "$(printf %s "$said" | tr '\\n\\t' '  ')"
done"""


class Toolchains:
    """Raises BuildFailed, with the cause and the remedy, for a tool that is unavailable."""

    def __init__(self, config: Config, workspace: Workspace, sandbox: Sandbox, log: RunLog) -> None:
        self._config = config
        self._workspace = workspace
        self._sandbox = sandbox
        self._conda = Conda(config, workspace, log)
        self._ask_sandbox = cache(self._run)
        self._provided: dict[Tool, Prefix] = {}

    def of_revision(
        self, language: Language, tools: Sequence[Tool] | None, source: Source, base: Source
    ) -> tuple[Prefix, ...]:
        """Returns a revision's toolchains. `tools` is None with no recipe; only prj_tools are then provided."""
        language_tools = [each.package for each in (language.toolchain, *language.toolchain.companions)]
        settings = {tool.name: tool for tool in configured(self._config.tools)}
        asked = {tool.name: tool for tool in (Tool(language_tools[0]), *(tools or ()), *settings.values()) if tool.name}
        prefixes = []
        for name, tool in asked.items():
            toolchain, tool = toolchain_named(name), Tool(name) if name in settings else tool
            request, base_request = wanted(tool, source, base), wanted(tool, base, base)
            try:
                if name in settings or tools is not None:
                    prefixes.append(prefix := self.provide(settings.get(name, request), toolchain))
                elif request == base_request:
                    continue
                else:
                    prefix = self._usual(toolchain) or Prefix(name, "none", "")
                # The base may run on a substitute version, but a PR that asks for a new version probably depends on it.
                change = replace(request, versions=()) if request.versions == base_request.versions else request
                if name in language_tools and request != base_request and not fits(change, prefix.version):
                    remedy = f"Change {SETTING}" if name in settings else "Put that version first on PATH"
                    raise BuildFailed(
                        Fault.EXTERNAL, f"{request_in_words(change)}, and this is {prefix.version}. {remedy}"
                    )
            except BuildFailed as failure:
                if name == language_tools[0] or name in settings or failure.fault is Fault.OUTAGE:
                    raise
        return tuple(prefixes)

    def provide(self, tool: Tool, toolchain: Toolchain) -> Prefix:
        if tool not in self._provided:
            self._provided[tool] = self._provide(tool, toolchain)
        return self._provided[tool]

    def _provide(self, tool: Tool, toolchain: Toolchain) -> Prefix:
        failure = None
        for each in each_version(tool):
            try:
                if found := self._on_the_machine(each, toolchain) or self._from_conda(each, toolchain):
                    return found
            except BuildFailed as error:
                if error.fault is Fault.OUTAGE:
                    raise
                failure = failure or error
        request = request_in_words(tool)
        if self._may_install():
            cause = failure or f"neither this machine nor conda-forge has it. Install it, or name another in {SETTING}"
            raise BuildFailed(Fault.EXTERNAL, f"{request}, and {cause}", failure.output if failure else "")
        nearest = self._on_the_machine(replace(tool, versions=()), toolchain)  # the manifest must still allow it
        if nearest and tool.asked_by != SETTING:
            return replace(nearest, instead_of=request)
        why = "prj_conda_channel is off" if self._config.conda_channel == "off" else "prj_sandbox hides our toolchains"
        raise BuildFailed(Fault.EXTERNAL, f"{request}, which is not here, and {why}. Install it")

    def _on_the_machine(self, tool: Tool, toolchain: Toolchain) -> Prefix | None:
        usual = self._usual(toolchain)
        if usual and fits(tool, usual.version):
            return usual
        copies = {str(program): tuple(map(str, installation(program))) for program in other_copies(toolchain)}
        shown = tuple(sorted({path for paths in copies.values() for path in paths}))
        words = [*map(shlex.quote, copies)]
        if self._sandbox.kind == "prefix":  # another machine's folders, which only its own shell can list
            stores = (f"{home.default}/{part}" for home in toolchain.stores for part in home.shown)
            words += [f"{each}/{toolchain.programs[0]}" for each in stores if each.startswith("/")]
        found = self._versions(toolchain, " ".join(words), shown) if words else {}
        if (version := best_version(tool, found, usual.version if usual else "", toolchain.series)) is None:
            return None
        mounts = tuple((each, each) for each in copies.get(found[version], ()))
        return self._prefix(toolchain, version, found[version], mounts)

    def _from_conda(self, tool: Tool, toolchain: Toolchain) -> Prefix | None:
        """Installs the best version from conda-forge. The choice is saved, so later runs get the same one offline."""
        if not self._may_install():
            return None
        note = self._workspace.cache / "toolchains" / f"{digest(tool.name, tool.versions, tool.limits)}.json"
        if not ((version := read_json(note)) and any(self._workspace.toolchains.glob(f"{tool.name}-{version}-*/size"))):
            usual = self._usual(toolchain)
            listed = self._conda.versions(tool.name)
            if not (version := best_version(tool, listed, usual.version if usual else "", toolchain.series)):
                return None
            write_atomic(note, f'"{version}"', durable=False)
        folder = self._conda.installed(toolchain, version, self._sandbox.place_of_tool)
        inside = self._sandbox.place_of_tool(folder)
        program = inside / "bin" / toolchain.programs[0]
        return replace(
            self._prefix(toolchain, version, str(program), ((str(folder), str(inside)),)), is_downloaded=True
        )

    def _prefix(self, toolchain: Toolchain, version: str, program: str, mounts: tuple[tuple[str, str], ...]) -> Prefix:
        """Describes a copy of a tool. It goes last on PATH if possible, since its folder has other programs too."""
        folder = str(Path(program).parent)
        is_first = folder not in SYSTEM_PATH and (toolchain in TOOLCHAINS or self._usual(toolchain))
        path = f'{shlex.quote(folder)}:"$PATH"' if is_first else f'"$PATH":{shlex.quote(folder)}'
        activate = f"program={shlex.quote(program)}; export PATH={path}\n{toolchain.activate}"
        return Prefix(toolchain.package, version, program, activate, tuple(sorted(mounts)))

    def _usual(self, toolchain: Toolchain) -> Prefix | None:
        found = self._versions(toolchain, f'"$(command -v {shlex.quote(toolchain.programs[0])})"', ())
        return next((Prefix(toolchain.package, version, program) for version, program in found.items()), None)

    def _versions(self, toolchain: Toolchain, programs: str, shown: tuple[str, ...]) -> dict[str, str]:
        """Maps each version to a program that has it. Only one that starts in the sandbox counts."""
        found: dict[str, str] = {}
        script = _SHOW_VERSION.format(programs=programs, option=toolchain.version_option)
        for program, said in re.findall(r"^(/.*)\t(.*)", self._ask_sandbox(script, shown), re.M):
            number = re.search(r"\d+(?:\.\d+)+", said := said.replace(program, "")) or re.search(r"\d+", said)
            channel = re.findall(rf"\b{CHANNEL}", f"{program} {said}")[:1]
            found.setdefault("-".join([toolchain.spelling(number[0]) if number else "", *channel]), program)
        return found

    def _may_install(self) -> bool:
        if self._config.conda_channel == "off" or self._sandbox.kind != "prefix":
            return self._config.conda_channel != "off"
        (landmark := self._workspace.toolchains / ".conda").mkdir(parents=True, exist_ok=True)
        return "seen" in self._ask_sandbox(f"[ -d {shlex.quote(str(landmark))} ] && echo seen", ())

    def _run(self, script: str, shown: tuple[str, ...]) -> str:
        copies = Prefix("", "", "", mounts=tuple((each, each) for each in shown))
        with empty_worktree(self._workspace) as worktree:
            return self._sandbox.run(worktree._replace(prefixes=(copies,)), script, names_paths=True).output
