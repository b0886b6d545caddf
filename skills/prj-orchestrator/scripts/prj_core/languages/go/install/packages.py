"""The modules in Go's module cache, and the proxies that the operator has named."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ....formats.source import Source
from ....model.recipes import Access
from ...packages import Packages, PublicRegistries, read_setting_file, with_logins

_SETTINGS = ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "GOINSECURE")
_PAST_THE_PROXY = ("GOPRIVATE", "GONOPROXY")
_REQUIRED = re.compile(r"""^[ \t]*(?:require[ \t]+)?"?([\w.~/-]+)"?[ \t]+v\d[^=\n]*$""", re.M)


def _installed(folder: Path) -> set[str]:
    """Returns the cached modules. One whose go.mod was fetched without its code is listed only as `NAME/go.mod`."""
    downloads, found = folder / "cache/go/modules/cache/download", set()
    for path in downloads.glob("**/@v/*"):
        escaped = path.parent.parent.relative_to(downloads).as_posix()
        name = _without_major(re.sub(r"!(\w)", lambda match: match[1].upper(), escaped))
        found |= {".zip": {name}, ".mod": {f"{name}/go.mod"}}.get(path.suffix, set())
    return found


def _public_access(environ: Mapping[str, str], home: Path, public: PublicRegistries) -> Access | None:
    variables = _variables(environ, home)
    proxies = _proxies(variables)
    if all(map(public.holds, proxies)) and variables.keys().isdisjoint(_PAST_THE_PROXY):
        return _access(variables, environ, home)
    if not (kept := list(filter(public.holds, proxies)) if "GOPROXY" in variables else public.defaults):
        return None
    unchecked = variables.get("GONOSUMDB") or variables.get("GOPRIVATE", "")
    others = {name: value for name, value in variables.items() if name not in _PAST_THE_PROXY}
    return _access(others | {"GOPROXY": ",".join(kept), "GONOSUMDB": unchecked}, environ, home)


def required(source: Source) -> frozenset[str]:
    """Returns the modules that the go.mod files require, except those in the tree."""
    texts = "\n".join(map(source.text, source.named("go.mod")))
    local_modules = re.findall(r"""^module[ \t]+"?([\w.~/-]+)""", texts, re.M)
    return frozenset(
        _without_major(name) for name in _REQUIRED.findall(texts) if "." in name and name not in local_modules
    )


def _without_major(module: str) -> str:
    """Drops a `/v2` or `.v2` suffix, so that a new major release counts as the same module."""
    return re.sub(r"[/.]v\d+$", "", module)


def _variables(environ: Mapping[str, str], home: Path) -> dict[str, str]:
    folders = (Path(environ.get("XDG_CONFIG_HOME", home / ".config")), home / "Library/Application Support")
    saved = "".join(read_setting_file(folder / "go/env") for folder in folders)
    values = dict(re.findall(r"^(\w+)=(.*)", saved, re.M)) | dict(environ)
    return {name: values[name] for name in _SETTINGS if values.get(name)}


def _proxies(variables: Mapping[str, str]) -> list[str]:
    """Returns the URLs in GOPROXY. Like Go, it assumes https where there is no scheme."""
    named = [each.strip() for each in re.split(r"[,|]", variables.get("GOPROXY", ""))]
    return [each if "://" in each else f"https://{each}" for each in named if each not in ("", "direct", "off")]


def _access(variables: Mapping[str, str], environ: Mapping[str, str], home: Path) -> Access:
    return with_logins(Access(variables, registries=tuple(_proxies(variables))), environ, home)


PACKAGES = Packages(
    _SETTINGS,
    access=lambda environ, home: _access(_variables(environ, home), environ, home),
    public_access=_public_access,
    default_registries="GOENV=off go env GOPROXY",
    no_binary="GOVCS disallows",
    installed=_installed,
)
