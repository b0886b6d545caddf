"""Python's linters, formatters and type checkers."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from typing import ClassVar

from ....formats.source import Source, ini
from ....formats.tables import Table, table
from ....model.recipes import CHECK_CACHE, CHECK_TOOLS, Plan
from ...checks import Checker, Complaint, Needs, has_option, json_rows, number
from ...tasks import ProgramCall
from ..install import plans
from . import releases

_VENV = f'"$PRJ_CACHE/{CHECK_TOOLS}"'
_CACHE = f'"$PRJ_CACHE/{CHECK_CACHE}"'
_STUBS = r"types-.*|.*-stubs|.*-types|mypy-.*"
# Puts the project's packages on a type checker's path, after its own.
_WITH_THE_PROJECT = f"""for site in {_VENV}/lib/*/site-packages; do
  [ ! -d "$site" ] || python3 -c 'import os, sys
print(*(p for p in sys.path if "-packages" in p or p.startswith(os.getcwd())), sep="\\n")' >"$site/project.pth"
done"""


class _PythonChecker(Checker):
    ecosystem = "python"
    suffixes: ClassVar[tuple[str, ...]] = (".py", ".pyi")
    companions: ClassVar[str] = "(?!)"
    runs_project_code = False  # true of every Python tool that has a fixer

    def is_configured(self, source: Source) -> bool:
        shared = (ini(source.text(name)) for name in source.present("setup.cfg", "tox.ini"))
        config_files = source.present(
            *(f"{dot}{self.program}{end}" for dot in ("", ".") for end in (".toml", ".ini", ".cfg")), f".{self.program}"
        )
        sections = (table(source.toml("pyproject.toml"), "tool"), *shared)
        return bool(config_files) or any(self.program in each for each in sections)

    def settings_in(self, source: Source, path: str) -> object:
        is_shared = posixpath.basename(path) == "pyproject.toml"
        return table(source.toml(path), "tool", self.program) if is_shared else super().settings_in(source, path)

    def needs(self, call: ProgramCall, source: Source) -> Needs:
        return releases.needs(self.program, self.companions, call, source)

    def tools(self, needs: Needs, base: Source, toolchain: str) -> Plan:
        return plans.tools_plan(needs.packages, needs.constraints, toolchain)

    def before(self, call: ProgramCall) -> str:
        sees_project = self.needs_project and not (call.hook and call.hook.is_published)
        activate = f'unset PYTHONPATH; [ ! -d {_VENV} ] || export VIRTUAL_ENV={_VENV} PATH={_VENV}/bin:"$PATH"'
        return f"{_WITH_THE_PROJECT}\n{activate}" if sees_project else activate


class RuffCheck(_PythonChecker):
    name = "ruff check"
    settings = r"\.?ruff\.toml"
    flags = "--no-fix --no-cache --force-exclude --output-format json"
    fixing = "--fix --no-cache --force-exclude"
    dropped = r"--(?:no-)?(?:fix|cache|force-exclude|show-fixes)|--(?:statistics|exit-non-zero-on-fix|quiet|silent|verbose)|-[nqsv]"
    dropped_with_value = r"--output-format|--format|--output-file|-o"
    rewrites = "--fix"
    refused = f"{Checker.refused}|--fix-only|--diff|--add-noqa"

    def is_enforced(self, call: ProgramCall, arguments: Sequence[str], source: Source) -> bool:
        if has_option(arguments, "--no-fix|--exit-non-zero-on-fix"):
            return call.is_enforced
        return super().is_enforced(
            call, [*arguments, *(["--fix"] if _ruff_settings(source.under(call.folder)).get("fix") else [])], source
        )

    def read(self, output: str, arguments: Sequence[str]) -> Iterator[Complaint]:
        for each in json_rows(output):
            line, is_warning = table(each, "location").get("row"), each.get("severity", "error") != "error"
            yield self.found(each.get("filename"), line, each.get("code"), each.get("message"), is_warning)


class RuffFormat(_PythonChecker):
    name = "ruff format"
    settings = RuffCheck.settings
    flags = "--diff --no-cache --force-exclude"
    fixing = "--no-cache --force-exclude"
    dropped = r"--(?:check|diff|no-cache|force-exclude|exit-non-zero-on-\w+|quiet|silent)|-[nqs]"
    dropped_with_value = "--output-format"
    only_checks = r"--check|--diff|--exit-non-zero-on-\w+"

    def is_configured(self, source: Source) -> bool:
        return "format" in _ruff_settings(source)


class Black(_PythonChecker):
    name = "black"
    successor = RuffFormat.name
    settings = r"\.gitignore"
    flags = "--check --diff --quiet --no-color"
    fixing = "--quiet"
    dropped = r"--(?:check|diff|color|verbose)|-v"
    only_checks = "--check"


class Isort(_PythonChecker):
    name = "isort"
    successor = RuffCheck.name
    settings = r"\.isort\.cfg|setup\.cfg|tox\.ini|\.editorconfig"
    flags = "--check-only --diff --filter-files"
    fixing = "--filter-files"
    dropped = r"--(?:check|check-only|diff|df|color|filter-files)|-c"
    only_checks = r"--check|--check-only|-c"


class Flake8(_PythonChecker):
    name = "flake8"
    successor = RuffCheck.name
    suffixes = (".py",)
    settings = r"\.flake8|setup\.cfg|tox\.ini"
    companions = r"flake8-.*|pep8-naming|pyflakes|pycodestyle|pydocstyle"
    flags = "--format=default"
    dropped = r"--(?:count|statistics|show-source|quiet|verbose|tee)|-[qv]"
    dropped_with_value = r"--format|--output-file|--color"
    complaint = r"^(?P<file>.+?):(?P<line>\d{1,9}):\d+: (?P<rule>[A-Z]+\d+) (?P<message>.*)"


class Mypy(_PythonChecker):
    name = "mypy"
    settings = r"\.?mypy\.ini|setup\.cfg"
    companions = _STUBS
    # Its JSON is only in recent releases.
    flags = f"--no-pretty --no-color-output --show-error-codes --cache-dir={_CACHE}"
    dropped = r"--(?:pretty|color-output|install-types|non-interactive|hide-error-codes)"
    dropped_with_value = r"--cache-dir|--output|-O|--junit-xml|--[\w-]+-report"
    complaint = r"^(?P<file>.+?):(?P<line>\d{1,9})(?::\d+)*: error: (?P<message>.*?)(?:  \[(?P<rule>[\w-]+)\])?$"
    setup_rules = "import.*"
    spans_files = needs_project = has_cache = True

    def before(self, call: ProgramCall) -> str:
        """Backdates the files when filling the cache, so that a PR's differ: mypy trusts a file's size and mtime."""
        dating = f"[ -d {_CACHE} ] || find . -name '*.py*' -exec touch -t 200001010000 {{}} +"
        return f"{super().before(call)}\n{dating}"


class Pyright(_PythonChecker):
    name = "pyright"
    settings = r"pyrightconfig\.json"
    companions = _STUBS
    flags = dropped = "--outputjson"
    refused = f"{Checker.refused}|--verifytypes|--createstub"
    setup_rules = "reportMissingImport.*"
    usual_arguments = ()
    spans_files = needs_project = True

    def is_configured(self, source: Source) -> bool:
        return False  # its settings are often only for an editor

    def before(self, call: ProgramCall) -> str:
        return f"{super().before(call)}\nexport PYRIGHT_PYTHON_IGNORE_WARNINGS=1"  # skips its update check

    def read(self, output: str, arguments: Sequence[str]) -> Iterator[Complaint]:
        for each in json_rows(output, "generalDiagnostics"):
            if each.get("severity") == "error":
                line = number(table(each, "range", "start").get("line")) + 1
                yield self.found(each.get("file"), line, each.get("rule"), str(each.get("message")).partition("\n")[0])


CHECKERS = (RuffCheck(), RuffFormat(), Flake8(), Black(), Isort(), Mypy(), Pyright())


def _ruff_settings(source: Source) -> Table:
    return source.toml(".ruff.toml") or source.toml("ruff.toml") or table(source.toml("pyproject.toml"), "tool", "ruff")
