"""Composer. The project's own scripts run offline, and each revision makes its own autoloader."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...formats.source import Source
from ...formats.tables import table
from ...model.recipes import Access
from ..install import CiJob
from ..own_installers import Manager, operators_access, own_installer
from ..packages import Packages

_HOME = 'export COMPOSER_HOME="$HOME/.composer" COMPOSER_CACHE_DIR="$TMPDIR/composer" COMPOSER_ALLOW_SUPERUSER=1 COMPOSER_NO_INTERACTION=1'


def _command(source: Source) -> str:
    runner = "pest" if "pestphp/pest" in source.text("composer.json") else "phpunit"
    return f"vendor/bin/{runner}" if source.present("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml") else ""


def _steps(source: Source, ci: CiJob) -> Iterator[str]:
    """Yields the install lines. They first delete an untracked composer.lock, which would hide a PR's new versions."""
    options = [step.inputs.get("composer-options", "") for step in ci.actions if step.uses == "ramsey/composer-install"]
    written = " ".join([*options, *(word for call in ci.installs for word in call.words)])
    yield "git ls-files --error-unmatch composer.lock >/dev/null 2>&1 || rm -f composer.lock"
    yield " ".join(["composer install --no-scripts", *re.findall(r"--ignore-platform-req[\w=+-]*", written)])


def _access(environ: Mapping[str, str], home: Path) -> Access:
    usual = Path(environ.get("XDG_CONFIG_HOME", home / ".config"), "composer")
    folder = Path(environ.get("COMPOSER_HOME", usual if usual.is_dir() else home / ".composer"))
    files = {f".composer/{name}": folder / name for name in ("config.json", "auth.json")}
    variables = {name: environ[name] for name in ("COMPOSER_AUTH",) if name in environ}
    return operators_access(files, variables, r'"(?:password|token|[\w-]+\.[\w.:-]+)" *: *"([^"]+)"')


_COMPOSER = Manager(
    "composer",
    ("composer.json",),
    r"composer\.(?:json|lock)",
    _command,
    _steps,
    f"{_HOME}\n{{steps}}",
    narrows=r" --(?:filter|group|testsuite)\b",
    activate=f"{_HOME} COMPOSER_DISABLE_NETWORK=1",
    install="composer dump-autoload",
)

INSTALLER = replace(
    own_installer(
        "php",
        _COMPOSER,
        probe="php --version",
        commands=r"composer (?:install|update|require|remove|config|global|self-update|validate)\b",
        packages=Packages(("COMPOSER_HOME",), _access),
    ),
    limits=lambda source: {"composer.json": str(table(source.json("composer.json"), "require").get("php", ""))},
    too_old=r"your php version \(\S+\) does not satisfy that requirement",
)
