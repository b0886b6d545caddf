"""The interface for a linter, formatter or type checker: how the project calls it, and how to read its output."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..formats.shell import plain
from ..formats.source import Source
from ..formats.tables import Table, items, table
from ..model.recipes import Plan
from .tasks import ProgramCall

_NAMES_A_SETTING = re.compile(
    r"-[cp]|--[\w-]*(?:config|ignore|exclude|dir|path|project|skip|src|settings|plugin)[\w-]*"
)
_DIFF = re.compile(r"^--- .*\n\+\+\+ ([^\t\n]*).*\n(@@ -(\d{1,9}).*\n(?:(?!--- .*\n\+\+\+ )[-+ @\\].*\n|\n)*)", re.M)


@dataclass(frozen=True)
class Complaint:
    file: str
    line: int  # 0 where the tool names none
    rule: str = ""
    message: str = ""  # empty for a file that only needs formatting
    detail: str = ""
    is_warning: bool = False  # it does not make the tool fail
    is_about_setup: bool = False  # a package is missing, which CI may well have


@dataclass(frozen=True)
class Needs:
    """What must be fetched for a tool."""

    packages: tuple[str, ...] = ()
    version: str = ""  # where the project pins one
    is_exact: bool = True  # False if we cannot get the release that CI uses
    constraints: tuple[str, ...] = field(default=(), compare=False)


class Checker:
    name: ClassVar[str]  # the command, such as `ruff check`
    ecosystem: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    settings: ClassVar[str]  # matches the names of the files that hold its settings
    flags: ClassVar[str] = ""  # options that make it change nothing, and print what `read` parses
    fixing: ClassVar[str | None] = None  # options that make it fix files, instead of `flags`; None if it cannot
    runs_project_code: ClassVar[bool] = True  # it loads settings or plug-ins, which could write anything in a fix
    dropped: ClassVar[str] = "(?!)"  # matches the project's options that conflict with ours
    dropped_with_value: ClassVar[str] = "(?!)"
    only_checks: ClassVar[str] = ""  # for a formatter: matches the option that makes it check, not rewrite
    rewrites: ClassVar[str] = "(?!)"  # for a linter: matches the option that makes it rewrite files
    refused: ClassVar[str] = r"--version|--help|--exit-zero|--watch"  # a call with these options is not a check
    usual_arguments: ClassVar[tuple[str, ...]] = (".",)  # used if the project gives none that we can use
    successor: ClassVar[str] = ""  # a tool that replaces this one; if the project runs it, this one is ignored
    complaint: ClassVar[str] = ""  # matches a line of output, naming its `file`, `line`, `rule` and `message`
    setup_rules: ClassVar[str] = "(?!)"  # matches the rules that mean a package is missing
    spans_files: ClassVar[bool] = False  # an edit to one file can cause errors in another
    drifts: ClassVar[bool] = False  # we run the machine's release, and trust it only if the base passes
    has_cache: ClassVar[bool] = False  # `flags` point it at CHECK_CACHE, whose entries it validates by content
    takes_files: ClassVar[bool] = True
    needs_project: ClassVar[bool] = False  # the project must be installed and built

    @property
    def program(self) -> str:
        return self.name.split()[0]

    def arguments(self, call: ProgramCall) -> Sequence[str] | None:
        """Returns the call's arguments, or None if it calls another tool."""
        name_words = tuple(self.name.split())
        return call.words[len(name_words) :] if call.words[: len(name_words)] == name_words else None

    def is_enforced(self, call: ProgramCall, arguments: Sequence[str], source: Source) -> bool:
        is_checking = not self.only_checks or has_option(arguments, self.only_checks)
        return call.is_enforced and (call.is_compared or (is_checking and not has_option(arguments, self.rewrites)))

    def is_configured(self, source: Source) -> bool:
        """Whether the project has settings for it, which count even if nothing calls it."""
        return False

    def settings_in(self, source: Source, path: str) -> object:
        return source.content(path) if re.fullmatch(self.settings, posixpath.basename(path)) else None

    def needs(self, call: ProgramCall, source: Source) -> Needs:
        return Needs()

    def tools(self, needs: Needs, base: Source, toolchain: str) -> Plan:
        """Returns a plan that installs `needs` under $PRJ_CACHE/checks. May raise Unavailable."""
        raise NotImplementedError

    def before(self, call: ProgramCall) -> str:
        """Returns shell lines that put the tool on PATH."""
        return ":"

    def version_command(self) -> str:
        return f"{self.program} --version"

    def command(self, arguments: Sequence[str]) -> str:
        return " ".join([self.name, self.flags, *arguments])

    def fix_command(self, arguments: Sequence[str]) -> str:
        return " ".join([self.name, self.fixing or "", *arguments])

    def read(self, output: str, arguments: Sequence[str]) -> Iterable[Complaint]:
        """Returns a complaint for each line that matches `complaint`. With no such pattern, reads a unified diff."""
        if not self.complaint:
            return _read_diffs(output)
        return (
            self.found(
                each["file"],
                int(each["line"]),
                each["rule"] or "",
                each["message"],
                bool(each.groupdict().get("warning")),
            )
            for each in re.finditer(self.complaint, output, re.M)
        )

    def found(self, file: object, line: object, rule: object, message: object, is_warning: bool = False) -> Complaint:
        """Makes a complaint from values of a tool's report, whatever their types."""
        name = str(rule or "")
        is_about_setup = bool(re.fullmatch(self.setup_rules, name))
        return Complaint(
            str(file), number(line), name, str(message), is_warning=is_warning, is_about_setup=is_about_setup
        )


@dataclass(frozen=True)
class ProjectCheck:
    """One way in which a project runs a tool."""

    checker: Checker
    arguments: tuple[str, ...]  # shell words
    needs: Needs
    call: ProgramCall = field(compare=False)
    is_enforced: bool = field(compare=False)
    is_given_files: bool = False  # we pass it file names, as pre-commit does; otherwise it finds them itself
    folder: str = "."
    scope: tuple[tuple[str, ...], ...] = ()  # its hook's file patterns; changing them makes a different check

    @property
    def spans_files(self) -> bool:
        """Whether it finds errors across files. The tool must see the whole project, as a hook always does here."""
        return self.checker.spans_files and bool(self.call.hook or not self.is_given_files)

    def covers(self, path: str) -> bool:
        is_inside = self.folder == "." or path.startswith(f"{self.folder}/")
        is_hooked = not (self.is_given_files and self.call.hook) or bool(self.call.hook and self.call.hook.covers(path))
        return is_inside and is_hooked and path.endswith(self.checker.suffixes)

    def on(self, paths: Iterable[str], source: Source) -> list[str]:
        """Returns the check's arguments, with `paths` in place of the files that they name."""
        prefix = "" if self.folder == "." else f"{self.folder}/"

        def is_a_target(before: str, word: str) -> bool:
            is_a_path = word == "." or "*" in word or source.holds(prefix + word.removeprefix("./"))
            return is_a_path and not word.startswith("-") and not _NAMES_A_SETTING.fullmatch(before)

        pairs = zip(("", *self.arguments), self.arguments, strict=False)
        kept = [word for before, word in pairs if self.is_given_files or not is_a_target(before, plain(word))]
        return [*kept, *(shlex.quote(_as_argument(path.removeprefix(prefix))) for path in paths)]


def has_option(arguments: Iterable[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, plain(word).partition("=")[0]) for word in arguments)


def without_options(arguments: Iterable[str], alone: str, with_value: str) -> list[str]:
    kept, rest = [], iter(arguments)
    for word in rest:
        if re.fullmatch(with_value, plain(word)):
            next(rest, None)
        elif not has_option([word], f"{alone}|{with_value}"):
            kept.append(word)
    return kept


def json_values(output: str) -> Iterator[Any]:
    """Yields the JSON values that start at the beginning of a line, ignoring any other output."""
    end = 0
    for start in re.finditer(r"^[\[{]", output, re.M):
        if start.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = json.JSONDecoder().raw_decode(output, start.start())
                yield value


def json_rows(output: str, key: str = "") -> Iterator[Table]:
    """Yields the objects in each JSON list in the output. With `key`, each list is under that key of an object."""
    for value in json_values(output):
        yield from map(table, items(table(value).get(key) if key else value))


def number(value: object) -> int:
    return value if isinstance(value, int) else 0


def _read_diffs(output: str) -> Iterator[Complaint]:
    """One complaint for each file, at the first line that the formatter would change."""
    for name, diff, start in _DIFF.findall(f"{output}\n"):
        context = next((index for index, line in enumerate(diff.split("\n")[1:]) if line[:1] in ("-", "+")), 0)
        yield Complaint(name.removesuffix(":after"), int(start) + context, detail=diff.rstrip())


def _as_argument(path: str) -> str:
    """Prefixes `./` to a path that looks like an option or `@file`. On other paths it could defeat ignore patterns."""
    return path if re.match(r"\w", path) else f"./{path}"
