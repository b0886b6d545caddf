"""Bundler. Its gems go in the home folder, unless the job says where."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...formats.shell import in_folder
from ...formats.source import Source
from ...model.recipes import Access
from ..install import CiJob
from ..own_installers import Manager, operators_access, own_installer
from ..packages import Packages

_GEMS = 'export BUNDLE_PATH="$HOME/gems" BUNDLE_SILENCE_ROOT_WARNING=1'


def _command(source: Source) -> str:
    if any(path.startswith("spec/") and path.endswith("_spec.rb") for path in source.files):
        return "bundle exec rspec"
    runner = "rails" if "bin/rails" in source.files else "rake"
    return f"bundle exec {runner} test" if source.holds("test") and "Rakefile" in source.files else ""


def _steps(source: Source, ci: CiJob) -> Iterator[str]:
    yield from (in_folder(call.folder, " ".join(call.words)) for call in ci.installs if call.words[1:2] == ("config",))
    yield "bundle install"


def _access(environ: Mapping[str, str], home: Path) -> Access:
    config = Path(environ.get("BUNDLE_USER_CONFIG", home / ".bundle/config"))
    for_hosts = {name: value for name, value in environ.items() if re.fullmatch(r"BUNDLE_\S+__\S+", name)}
    login = r"BUNDLE_(?!MIRROR|BUILD)\S+__\S+: \"?(?:[^\s:]+:)?([^\s\"]+)"
    return operators_access({".bundle/config": config}, for_hosts, login)


_BUNDLER = Manager(
    "bundle",
    ("Gemfile", "gems.rb"),
    r"Gemfile[^/]*|gems\.(?:rb|locked)|[^/]*\.(?:gemspec|gemfile(?:\.lock)?)|\.bundle/config|vendor/cache/.*",
    _command,
    _steps,
    f'{_GEMS} BUNDLE_USER_CACHE="$TMPDIR/bundler"\n{{steps}}',
    narrows=r" (?:\./)?(?:spec|test)/\w",
    activate=_GEMS,
)

INSTALLER = replace(
    own_installer(
        "ruby",
        _BUNDLER,
        probe="ruby --version",
        commands=r"bundle(?: (?:install|config|update|check|-)|$)|gem (?:install|update)",
        packages=Packages(("BUNDLE_USER_CONFIG",), _access),
    ),
    limits=lambda source: {"Gemfile": "".join(re.findall(r"""^ruby ["']([^"']+)""", source.text("Gemfile"), re.M)[:1])},
    too_old=r"Your Ruby version is \S+ but your Gemfile specified \S+|requires ruby version >= \S+",
)
