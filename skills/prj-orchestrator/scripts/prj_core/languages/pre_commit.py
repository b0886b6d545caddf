"""The hooks of .pre-commit-config.yaml. pre-commit itself is never run: it would clone each hook's repository."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..formats.source import Source
from ..formats.tables import items, strings, table
from .registry import ECOSYSTEMS
from .tasks import Hook

CONFIG = ".pre-commit-config.yaml"
_ENTRIES = {name: entry for each in ECOSYSTEMS.values() for name, entry in each.tasks.hooks.items()}
_DEFAULT_ARGUMENTS = {name: words for each in ECOSYSTEMS.values() for name, words in each.tasks.hook_arguments.items()}
_TYPES = {"python": "py", "javascript": "[cm]?js", "ts": "[cm]?ts", "markdown": "md", "yaml": "ya?ml", "rust": "rs"}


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
