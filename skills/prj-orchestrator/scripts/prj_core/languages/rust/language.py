"""Cargo. The environment consists of the vendored crates and the base's target folder."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from ...formats.source import Source
from ...formats.tables import items, table
from ...model.recipes import Access, Plan, Recipe, Runner, Unavailable
from ...model.results import FAILED, PASSED, SKIPPED, UNFINISHED, Row
from ...pack import PAYLOADS
from ...records import digest
from ..access import read_setting_file, with_logins
from ..protocol import Ecosystem, ParsedReport
from ..toolchains import all_of, pinned, shortfall, version_in
from ..workflows import test_jobs
from . import packages

if TYPE_CHECKING:
    from ...model.edits import Edit
    from ..snippets import Snippets

_COMMAND = "cargo test --no-fail-fast"
_STATUS = {"ok": PASSED, "FAILED": FAILED, "failed": FAILED, "ignored": SKIPPED}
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
_SHARED_SETTINGS = ("source", "registries", "registry", "http")
# Where the project pins a toolchain that rustup lacks, the default one is better than none.
_ANY_TOOLCHAIN = """export RUSTUP_AUTO_INSTALL=0
[ ! -e rust-toolchain ] && [ ! -e rust-toolchain.toml ] || cargo -V >/dev/null 2>&1 ||
  export RUSTUP_TOOLCHAIN="$(rustup default | cut -d' ' -f1)" """
_VENDOR = f"""{_ANY_TOOLCHAIN}
mkdir -p "$PRJ_CACHE/cargo"
cargo vendor --respect-source-config "$PRJ_CACHE/crates" >"$PRJ_CACHE/cargo/config.toml" """
_RUNNER = """--config "target.'cfg(all())'.runner=['sh', '$PRJ_HOOKS/cargo-runner.sh']" """


class Rust(Ecosystem):
    name = "rust"
    kinds = ("cargo",)
    manifests = ("Cargo.toml",)
    test_commands = r"\bcargo (?:\+\S+ )?(?:test|nextest)\b"
    dependency_files = r"Cargo\.(?:toml|lock)$"
    probe = "rustc -V; rustup toolchain list"
    hooks = PAYLOADS / "rust_hooks"
    settings = ("CARGO_HOME",)

    def snippets(self) -> Snippets:
        from .snippets import RustSnippets

        return RustSnippets()

    def with_earlier_tests(self, edit: Edit) -> str | None:
        from .inline_tests import with_earlier_tests

        return with_earlier_tests(edit) if edit.path.endswith(".rs") else None

    def runner(self, source: Source) -> Runner | None:
        return Runner("cargo", _COMMAND) if "Cargo.toml" in source.files else None

    def recipes(self, source: Source) -> Iterator[Recipe]:
        if "Cargo.toml" not in source.files:
            return
        command = _COMMAND + (" --workspace" if "workspace" in source.toml("Cargo.toml") else "")
        origin = source.present("Cargo.toml", "Cargo.lock")
        for job in test_jobs(source, rf"{self.test_commands}.*--all-features")[:1]:
            yield Recipe(self.name, "cargo", f"{command} --all-features", ("crates",), (*origin, job.file))
        for each in (command, _COMMAND):
            yield Recipe(self.name, "cargo", each, ("crates",), origin, is_fallback=True)

    def plan(self, recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
        if "rustc " not in toolchain:
            raise Unavailable("rustc is not on PATH. Install Rust")
        manifests = {path: source.toml(path) for path in source.named("Cargo.toml")}
        declared = {
            path: {key: each[key] for key in _ABOUT_DEPENDENCIES if key in each} for path, each in manifests.items()
        }
        locked = [each for each in items(source.toml("Cargo.lock").get("package")) if "source" in table(each)]
        names = ("Cargo.toml", "Cargo.lock")
        files = {path: source.content(path) for path in {*source.named(*names), *base.named(*names)}}
        # Cargo rejects a manifest whose targets have no file, so new source files are created empty.
        files |= {path: b"" for path in source.files if path.endswith(".rs") and path not in base.files}
        own = recipe.command if re.fullmatch(r"cargo test[\w =,-]*", recipe.command) else "cargo test"
        return Plan(
            digest(toolchain, repr(declared), repr(locked)),
            files,
            fetch=_VENDOR,
            names=frozenset(name for each in declared.values() for name in packages.asked_for(each))
            | packages.locked(source),
            registries=packages.replacement(base),
            sources=frozenset(_addresses([declared, locked])),
            warm=f"{own} --no-run",
            activate=f'{_ANY_TOOLCHAIN}\nexport CARGO_HOME="$PRJ_CACHE/cargo" CARGO_NET_OFFLINE=true',
            keeps=r"target/|Cargo\.lock$",
        )

    def packages(self) -> packages.RustPackages:
        return packages.RustPackages()

    def mismatch(self, source: Source, toolchain: str) -> str:
        """Reports a pinned toolchain that rustup lacks. Cargo itself refuses a `rust-version` or edition too new."""
        channels = {
            file: str(table(source.toml(file), "toolchain").get("channel", text))
            for file, text in pinned(source, "rust", "rust-toolchain", "rust-toolchain.toml").items()
        }
        ours = version_in(toolchain.partition("rustc ")[2])
        return all_of(
            *(
                f"{file} asks for Rust {channel[:40]}, which is not installed. Run `rustup toolchain install` for it"
                if channel.startswith(("nightly", "beta"))
                else shortfall(file, "Rust", version_in(channel) if channel[:1].isdigit() else (), ours)
                for file, channel in channels.items()
                if not re.search(rf"^{re.escape(channel)}\b(?!-\d{{4}})", toolchain, re.M)
            )
        )

    def access(self, environ: Mapping[str, str], home: Path) -> Access:
        folder = Path(environ.get("CARGO_HOME", home / ".cargo"))
        own = Source.of_texts(
            (), lambda name: read_setting_file(folder / name) or read_setting_file(folder / name[:-5])
        )
        settings = {key: value for key, value in own.toml("config.toml").items() if key in _SHARED_SETTINGS}
        # The public registry's token is only for publishing, so it is not passed on.
        logins = {"registries": table(own.toml("credentials.toml"), "registries")}
        variables = {
            name: value for name, value in environ.items() if name.startswith(("CARGO_REGISTRIES_", "CARGO_HTTP_"))
        }
        every = [
            *_leaves([settings, logins]),
            *((name.rpartition("_")[2].lower(), value) for name, value in variables.items()),
        ]
        places = [
            value for key, value in every if key in ("registry", "index", "local-registry", "directory", "cainfo")
        ]
        access = Access(
            variables,
            {packages.CONFIG: tomli_w.dumps(settings), ".cargo/credentials.toml": tomli_w.dumps(logins)},
            registries=tuple(each.removeprefix("sparse+") for each in places),
            secrets=tuple(value for key, value in every if key == "token"),
        )
        return with_logins(access, environ, home)

    def with_report(self, command: str) -> str:
        return re.sub(r"^cargo (?=test\b)", f"cargo {_RUNNER}", command)

    def read_report(self, name: str, text: str, output: str) -> ParsedReport:
        _, package, target = [*name.split(" "), "", ""][:3]
        place = package if target == package.replace("-", "_") else f"{package} {target}"
        rows: list[Row] = []
        printed, running = [], {}
        for line in text.split("\n"):
            event = {}
            with suppress(ValueError):
                event = table(json.loads(line[line.index("{") :]))
            if event.get("type") != "test":
                continue
            running[test := str(event.get("name"))] = True
            if status := _STATUS.get(str(event.get("event"))):
                del running[test]
                said = str(event.get("stdout") or event.get("message") or "")
                cause = re.search(r"panicked at .*\n(.*)|(.+)\s*\Z", said[-4000:]) if status == FAILED else None
                rows.append((f"{place}::{test}", status, cause[1] or cause[2] or "" if cause else ""))
                printed.append(f"---- {test} stdout ----\n{said}\n" if status == FAILED else "")
        rows += [(f"{place}::{test}", FAILED, UNFINISHED) for test in running]
        return ParsedReport(rows, "".join(printed))

    def read_console(self, lines: list[str], *, has_report: bool) -> Iterable[Row]:
        return _printed_rows(lines)  # only doc tests are printed when there is a report


def _leaves(data: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(data, str):
        yield key, data
    for inner, value in (*table(data).items(), *((key, each) for each in items(data))):
        yield from _leaves(value, inner)


def _addresses(data: Any) -> Iterator[str]:
    for key, value in _leaves(data):
        is_outside = key == "path" and value.startswith("/")
        if is_outside or (key in ("git", "registry-index", "source") and not value.startswith("registry+")):
            yield value


def _printed_rows(lines: list[str]) -> Iterator[Row]:
    target = ""
    panics: dict[str, str] = {}
    failed = set()
    for line, following in pairwise([*lines, ""]):
        if match := re.match(r" +Running (?:unittests )?(\S+) \(", line):
            target = "" if match[1] == "src/lib.rs" else f"{match[1]}::"
        elif match := re.match(r"thread '([^']+)' (?:\(\d+\) )?panicked at ", line):
            panics[target + match[1]] = following
        elif match := re.match(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)", line):
            # A doc test is named by its line, which moves with any edit above it.
            name, is_doc_test = re.subn(r" \(line \d+\)", "", match[1])
            name = name if is_doc_test else target + name
            if match[2] == "FAILED":
                failed.add(name)
            yield name, _STATUS[match[2]], ""
    yield from ((name, FAILED, message) for name, message in panics.items() if name in failed)
