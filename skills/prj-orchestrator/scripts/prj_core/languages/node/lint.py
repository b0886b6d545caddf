"""JavaScript's linters, formatters and type checker, from the project's dependencies or from a pre-commit hook's."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import ClassVar
from urllib.parse import unquote

from ...formats.source import Source
from ...formats.tables import items, table
from ...model.recipes import CHECK_TOOLS, Plan
from ..checks import Checker, Complaint, Needs, has_option, json_rows
from ..places import folders_around
from ..tasks import ProgramCall
from . import LANGUAGE
from .install.managers import LOCK_FILES
from .install.manifests import DEPENDENCIES

_CODE = LANGUAGE.suffixes
_PACKAGE = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*(?:@[\w.^~-]+)?")


class _NodeChecker(Checker):
    ecosystem = "node"
    suffixes: ClassVar[tuple[str, ...]] = _CODE
    package: ClassVar[str] = ""  # the package to fetch, if the tool works without the project's packages
    installed_as: ClassVar[str] = ""  # its package's name, if that does not contain the program's

    def settings_in(self, source: Source, path: str) -> object:
        """Includes the manifest and lock file entries for the tool and its plug-ins, since those decide its release."""
        name, names_it = path.rpartition("/")[2], re.compile(rf"(?<![a-z]){self.installed_as or self.program}(?![a-z])")
        if name in LOCK_FILES:
            return list(filter(names_it.search, source.text(path).split("\n")))
        if name != "package.json":
            return super().settings_in(source, path)
        manifest = source.json(path)
        settings = {key: value for key, value in manifest.items() if key.startswith(self.program)}
        releases = [
            each for field in DEPENDENCIES for each in table(manifest, field).items() if names_it.search(each[0])
        ]
        return (settings, releases) if releases else settings

    def needs(self, call: ProgramCall, source: Source) -> Needs:
        if not (call.hook and call.hook.is_published):
            pinned = [line.partition("==")[2] for line in call.installs if line.startswith(f"{self.program}==")]
            if pinned and self.package and _PACKAGE.fullmatch(wanted := f"{self.package}@{pinned[-1]}"):
                return Needs((wanted,))  # as in `npx prettier@3`
            return Needs(is_exact=not pinned)
        named = [each for each in call.hook.packages if each.startswith(f"{self.package}@")]
        packages = (*([] if named else [f"{self.package}@{call.hook.version}"]), *call.hook.packages)
        return Needs(packages) if self.package and all(map(_PACKAGE.fullmatch, packages)) else Needs(is_exact=False)

    def tools(self, needs: Needs, base: Source, toolchain: str) -> Plan:
        install = (
            f'npm install --prefix "$PRJ_CACHE/{CHECK_TOOLS}" --ignore-scripts --no-audit --no-fund --no-package-lock'
        )
        names = frozenset(re.sub(r"(?<=.)@.*", "", package) for package in needs.packages)
        return Plan(", ".join(needs.packages), fetch=f'cd "$HOME"; {install} {shlex.join(needs.packages)}', names=names)

    def before(self, call: ProgramCall) -> str:
        """Finds the fetched copy or the project's. The machine's own is never used, since its release is arbitrary."""
        around = [f"./{each}" for each in folders_around(call.folder)]
        folders = f'"$PRJ_CACHE/{CHECK_TOOLS}" {shlex.join(around)}'
        return f"""export NO_COLOR=1 FORCE_COLOR=0; found=
for folder in {folders}; do
  [ -n "$found" ] || [ ! -x "$folder/node_modules/.bin/{self.program}" ] || found=$(cd "$folder" && pwd)
done
if [ -n "$found" ]; then PATH="$found/node_modules/.bin:$PATH"
elif (for folder in {folders}; do [ ! -f "$folder/.pnp.cjs" ] || exit 0; done; exit 1); then {self.program}() {{ yarn run -TB {self.program} "$@"; }}
else exit 127; fi"""


class Eslint(_NodeChecker):
    name = "eslint"
    suffixes: ClassVar[tuple[str, ...]] = (*_CODE, ".json", ".md")
    settings = r"\.eslint\w+(?:\.\w+)?|eslint\.config\.\w+|tsconfig.*\.json|\.prettierrc.*"
    flags = "--format json"
    fixing = "--fix"
    dropped = r"--fix|--cache|--color"
    dropped_with_value = r"--format|-f|--output-file|-o|--fix-type|--cache-\w+"
    rewrites = "--fix"
    setup_rules = r".*/no-(?:unresolved|missing-(?:import|require))"
    needs_project = True

    def read(self, output: str, arguments: Sequence[str]) -> Iterator[Complaint]:
        is_strict = re.search(r"--max-warnings[ =]0\b", " ".join(arguments))
        for file in json_rows(output):
            for each in map(table, items(file.get("messages"))):
                if (each.get("ruleId") and is_strict) or each.get("severity") == 2:
                    yield self.found(file.get("filePath"), each.get("line"), each.get("ruleId"), each.get("message"))


class Xo(Eslint):
    name = "xo"
    suffixes = _CODE
    settings = r"\.xo-config.*|xo\.config\.\w+|tsconfig.*\.json"
    flags = "--reporter=json"
    dropped_with_value = "--reporter"
    usual_arguments = ()


class Standard(_NodeChecker):
    name = "standard"
    settings = r"\.eslintrc.*"
    flags = "--verbose"
    fixing = "--fix"
    dropped = r"--fix|--verbose|-v"
    complaint = (
        r"^  (?P<file>.+?):(?P<line>\d{1,9}):\d+: (?P<message>.*?) \((?P<rule>[\w@/-]+)\)(?P<warning> \(warning\))?$"
    )
    rewrites = "--fix"
    usual_arguments = ()


class Prettier(_NodeChecker):
    name = package = "prettier"
    suffixes = (*_CODE, ".json", ".md", ".mdx", ".css", ".scss", ".less", ".html", ".yml", ".yaml")
    settings = r"\.prettier\w+(?:\.\w+)?|prettier\.config\.\w+|\.editorconfig"
    flags = "--list-different"
    fixing = "--write"
    only_checks = r"--check|-c|--list-different|-l"
    dropped = rf"{only_checks}|--write|-w|--cache"
    dropped_with_value = r"--log-?level|--cache-\w+"
    rewrites = r"--write|-w"

    def read(self, output: str, arguments: Sequence[str]) -> Iterator[Complaint]:
        return (Complaint(line, 0) for line in output.split("\n") if line and not re.match(r"\[(?:error|warn)\]", line))


class _Biome(_NodeChecker):
    package = "@biomejs/biome"
    suffixes = (*_CODE, ".json", ".jsonc", ".css")
    settings = r"biome\.jsonc?|\.editorconfig"
    flags = "--reporter=github --max-diagnostics=1000"  # its JSON changes from release to release
    fixing = "--write"
    rewrites = r"--write|--fix|--apply(?:-unsafe)?"
    dropped = rf"{rewrites}|--unsafe|--changed|--staged"
    dropped_with_value = r"--reporter|--max-diagnostics|--colors|--since"

    def read(self, output: str, arguments: Sequence[str]) -> Iterator[Complaint]:
        is_strict = has_option(arguments, "--error-on-warnings")
        for level, rule, file, line, message in re.findall(
            r"^::(error|warning) title=(.*?),file=(.*?),line=(\d{1,9}).*?::(.*)", output, re.M
        ):
            if rule == "format":
                yield Complaint(unquote(file), 0)
            elif level == "error" or is_strict:
                yield Complaint(unquote(file), int(line), rule, unquote(message))


class BiomeCheck(_Biome):
    name = "biome check"


class BiomeCi(_Biome):
    name = "biome ci"

    def fix_command(self, arguments: Sequence[str]) -> str:
        return BiomeCheck().fix_command(arguments)  # `ci` never writes


class BiomeLint(_Biome):
    name = "biome lint"


class BiomeFormat(_Biome):
    name = "biome format"


class Tsc(_NodeChecker):
    installed_as = "typescript"
    name = "tsc"
    settings = r"[tj]sconfig.*\.json"
    dropped = "--pretty"
    refused = f"{Checker.refused}|-w|-v|--init|--clean"
    usual_arguments = ("--noEmit",)
    spans_files = needs_project = True
    takes_files = False

    def command(self, arguments: Sequence[str]) -> str:
        return " ".join([self.name, *arguments, "--pretty false"])  # --build must come first

    def read(self, output: str, arguments: Sequence[str]) -> Iterator[Complaint]:
        for file, line, rule, message in re.findall(r"^(\S.*?)\((\d{1,9}),\d+\): error (TS\d+): (.*)", output, re.M):
            is_a_package = rule in ("TS2307", "TS7016", "TS2688") and "module '." not in message
            yield Complaint(file, int(line), rule, message, is_about_setup=is_a_package)


CHECKERS = (Eslint(), Xo(), Standard(), Prettier(), BiomeCheck(), BiomeCi(), BiomeLint(), BiomeFormat(), Tsc())
