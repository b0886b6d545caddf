"""The hooks of .pre-commit-config.yaml. pre-commit itself is never run: it would clone each hook's repository."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..formats.source import Source
from ..formats.tables import items, strings, table

CONFIG = ".pre-commit-config.yaml"
# What the published hooks run, by their ids.
_ENTRIES = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "black-jupyter": "black",
    "biome-check": "biome check",
    "biome-ci": "biome ci",
    "biome-lint": "biome lint",
    "biome-format": "biome format",
    "go-fmt": "gofmt",
    "go-vet": "go vet",
    "fmt": "cargo fmt",
    "clippy": "cargo clippy",
}
_DEFAULT_ARGUMENTS = {"mypy": ["--ignore-missing-imports", "--scripts-are-modules"]}
_TYPES = {"python": "py", "javascript": "[cm]?js", "ts": "[cm]?ts", "markdown": "md", "yaml": "ya?ml", "rust": "rs"}


@dataclass(frozen=True)
class Hook:
    names: tuple[str, ...]  # its id and alias
    entry: str
    arguments: tuple[str, ...]
    is_published: bool  # pre-commit installs it in its own environment
    version: str  # empty for a bare commit
    packages: tuple[str, ...]
    wanted: tuple[str, ...]  # patterns, all of which a file must match
    unwanted: tuple[str, ...]
    takes_files: bool
    stages: tuple[str, ...]

    def covers(self, path: str) -> bool:
        try:
            is_unwanted = any(re.search(pattern, path) for pattern in self.unwanted)
            return not is_unwanted and all(re.search(pattern, path) for pattern in self.wanted)
        except re.error:
            return False

    def runs_at(self, stage: str) -> bool:
        return not self.stages or stage.removeprefix("pre-") in (each.removeprefix("pre-") for each in self.stages)


def hooks(source: Source) -> Iterator[Hook]:
    config, text = source.yaml(CONFIG), source.text(CONFIG)
    frozen = dict(re.findall(r"rev: *['\"]?(\w{40})['\"]? +# *(?:frozen: *)?(\S+)", text))
    for repo in map(table, items(config.get("repos"))):
        revision = "".join(strings(repo.get("rev")))
        version = re.fullmatch(r"v?(\d+\.\d[\w.-]*)", frozen.get(revision, revision))
        for hook in map(table, items(repo.get("hooks"))):
            name, is_published = "".join(strings(hook.get("id"))), repo.get("repo") != "local"
            kinds = [each for key in ("types", "types_or") for each in strings(hook.get(key))]
            suffixes = "|".join(_TYPES.get(kind, re.escape(kind)) for kind in kinds if kind not in ("file", "text"))
            left_out = (rf"\.{_TYPES.get(kind, re.escape(kind))}$" for kind in strings(hook.get("exclude_types")))
            yield Hook(
                (name, *strings(hook.get("alias"))),
                "".join(strings(hook.get("entry"))) or _ENTRIES.get(name, name),
                tuple(strings(hook.get("args", _DEFAULT_ARGUMENTS.get(name) if is_published else None))),
                is_published or hook.get("language") in ("python", "node"),
                version[1] if version else "",
                tuple(strings(hook.get("additional_dependencies"))),
                (
                    *strings(config.get("files")),
                    *strings(hook.get("files")),
                    *([rf"\.(?:{suffixes})$"] if suffixes else []),
                ),
                tuple(filter(None, [*strings(config.get("exclude")), *strings(hook.get("exclude")), *left_out])),
                str(hook.get("pass_filenames")).lower() != "false",
                tuple(strings(hook.get("stages") or config.get("default_stages"))),
            )


def skipped_by_the_service(source: Source, check_names: list[str]) -> list[str] | None:
    """Returns the hooks that pre-commit.ci skips, or None if nothing shows that the project uses that service."""
    config = source.yaml(CONFIG)
    badges = (source.text(name) for name in source.present("README.md", "README.rst"))
    is_used = "ci" in config or any("pre-commit.ci" in text for text in (*check_names, *badges))
    return strings(table(config, "ci").get("skip")) if is_used else None
