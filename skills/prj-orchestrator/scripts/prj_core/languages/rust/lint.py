"""cargo fmt and clippy, where the toolchain has them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from ...formats.source import Source
from ...formats.tables import items, table
from ..checks import Checker, Complaint, Needs, json_values
from ..tasks import ProgramCall


class _RustChecker(Checker):
    ecosystem = "rust"
    suffixes = (".rs",)
    usual_arguments = ()
    takes_files = False
    own_file: ClassVar[str]

    def arguments(self, call: ProgramCall) -> Sequence[str] | None:
        words = [word for word in call.words if not word.startswith("+")]
        return words[2:] if words[:2] == self.name.split() else None

    def is_configured(self, source: Source) -> bool:
        return bool(source.present(self.own_file, f".{self.own_file}"))

    def needs(self, call: ProgramCall, source: Source) -> Needs:
        """Notes the toolchain that CI uses, since each formats and warns differently and we have only one."""
        named = [word[1:] for word in call.words[1:2] if word.startswith("+")] or [
            call.variables.get("RUSTUP_TOOLCHAIN", "")
        ]
        pinned = (
            table(source.toml("rust-toolchain.toml"), "toolchain").get("channel")
            or source.text("rust-toolchain").strip()
        )
        channel = str(named[0] or pinned or "stable")
        return Needs(version=channel) if re.fullmatch(r"[\d.]+", channel) else Needs(is_exact=channel == "stable")

    def version_command(self) -> str:
        return f"{self.name} --version >/dev/null && rustc --version"


class CargoFmt(_RustChecker):
    name = "cargo fmt"
    own_file = "rustfmt.toml"
    settings = r"\.?rustfmt\.toml|rust-toolchain.*"
    fixing = ""
    runs_project_code = False
    only_checks = "--check"
    dropped = r"--check|--verbose|-v|--quiet|-q"
    dropped_with_value = r"--color|--message-format|--emit"

    def command(self, arguments: Sequence[str]) -> str:
        return " ".join([self.name, *arguments, *([] if "--" in arguments else ["--"]), "--check --color never"])

    def read(self, output: str, arguments: Sequence[str]) -> Iterator[Complaint]:
        if "unstable features are only available" in output:  # its settings are for a nightly toolchain
            return
        seen = set()
        for file, start, diff in re.findall(
            r"^Diff in (.+?)(?::| at line )(\d{1,9}):\n((?:[-+ ].*\n)*)", f"{output}\n", re.M
        ):
            if file not in seen:
                seen.add(file)
                context = next((index for index, line in enumerate(diff.split("\n")) if line[:1] != " "), 0)
                yield Complaint(file, int(start) + context, detail=diff.rstrip())


class Clippy(_RustChecker):
    name = "cargo clippy"
    own_file = "clippy.toml"
    settings = r"\.?clippy\.toml|Cargo\.toml|rust-toolchain.*"
    flags = "--message-format=json"
    fixing = "--fix --allow-dirty --allow-staged --allow-no-vcs"
    dropped = r"--fix|--allow-\w+|--locked|--frozen"
    dropped_with_value = r"--message-format|--color"
    rewrites = "--fix"
    spans_files = needs_project = drifts = True

    def arguments(self, call: ProgramCall) -> Sequence[str] | None:
        given = super().arguments(call)
        if given is not None and re.search(r"-D ?warnings", call.variables.get("RUSTFLAGS", "")):
            return [*given, *([] if "--" in given else ["--"]), "-Dwarnings"]  # the variable would rebuild every crate
        return given

    def read(self, output: str, arguments: Sequence[str]) -> Iterator[Complaint]:
        found = {}
        for message in (table(value, "message") for value in json_values(output)):
            rule = str(table(message, "code").get("code", ""))
            span = next((each for each in map(table, items(message.get("spans"))) if each.get("is_primary")), None)
            if span and rule and not re.fullmatch(r"E\d+", rule):  # compile errors are left to the tests
                each = self.found(span.get("file_name"), span.get("line_start"), rule, message.get("message"))
                each = replace(
                    each, detail=str(message.get("rendered") or ""), is_warning=message.get("level") != "error"
                )
                found[each.file, each.line, span.get("column_start"), each.message] = each
        yield from found.values()  # deduplicated, since each target repeats a shared file's complaints


CHECKERS = (CargoFmt(), Clippy())
