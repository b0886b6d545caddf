"""The operator's registries, from npm's settings. They are passed on to pnpm, yarn and bun."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path

from ....model.recipes import Access
from ...packages import PublicRegistries, read_setting_file, server_of, with_logins

_WANTED = re.compile(
    r"(?:@[\w.-]+:)?registry|//.+:\w+|_auth\w*|always-auth|strict-ssl|cafile|fetch-[\w-]+|(?:https-)?proxy"
)
SETTINGS = ("npm_config_registry", "NPM_CONFIG_REGISTRY", "NPM_CONFIG_USERCONFIG", "NODE_EXTRA_CA_CERTS")


def access(environ: Mapping[str, str], home: Path) -> Access:
    return _access(_settings(environ, home), environ, home)


def public_access(environ: Mapping[str, str], home: Path, public: PublicRegistries) -> Access | None:
    """Drops private registries, and all logins but a mirror's: a login unlocks private packages on npm's registry."""
    settings = _settings(environ, home)
    registry = settings.get("registry", "")
    if registry and not public.holds(registry):
        return None

    def is_kept(name: str, value: str) -> bool:
        if name.startswith("//"):
            return server_of(name) in map(server_of, public.mirrors)
        if name.startswith("_auth"):
            return public.is_mirror(registry)
        return public.holds(value) if name.endswith(":registry") else True

    return _access({name: value for name, value in settings.items() if is_kept(name, value)}, environ, home)


def _settings(environ: Mapping[str, str], home: Path) -> dict[str, str]:
    given = {name[11:]: value for name, value in environ.items() if name.lower().startswith("npm_config_")}
    given = {
        name if name.startswith(("//", "_")) else name.lower().replace("_", "-"): value for name, value in given.items()
    }
    settings: dict[str, str] = {}
    for path in ("/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", given.get("userconfig", home / ".npmrc")):
        text = re.sub(r"\$\{(\w+)\??\}", lambda match: environ.get(match[1], ""), read_setting_file(Path(path)))
        settings |= {
            name: value.strip().strip("\"'") for name, value in re.findall(r"^ *([^;#=\s]+) *=(.*)", text, re.M)
        }
    return {name: value for name, value in (settings | given).items() if _WANTED.fullmatch(name)}


def _access(settings: dict[str, str], environ: Mapping[str, str], home: Path) -> Access:
    registry = settings.get("registry", "").rstrip("/")
    tokens = {
        name.removesuffix(":_authToken").rstrip("/"): value
        for name, value in settings.items()
        if name.endswith(":_authToken")
    }
    scopes = {name[1:].partition(":")[0]: value for name, value in settings.items() if name.endswith(":registry")}
    registries = tuple(filter(None, [registry, *scopes.values()]))
    for_yarn = {
        **({"npmRegistryServer": registry} if registry else {}),
        "npmRegistries": {server: {"npmAuthToken": token, "npmAlwaysAuth": True} for server, token in tokens.items()},
        "npmScopes": {scope: {"npmRegistryServer": url} for scope, url in scopes.items()},
        "unsafeHttpWhitelist": [host for url in registries for host in re.findall(r"^http://(?:.*@)?([^:/]+)", url)],
    }
    proxies = {
        f"{scheme}_proxy": settings.pop(name)
        for scheme, name in (("http", "proxy"), ("https", "https-proxy"))
        if name in settings
    }
    variables = {"PRJ_NPM_REGISTRY": registry} | (
        {"NODE_EXTRA_CA_CERTS": settings.pop("cafile")} if "cafile" in settings else {}
    )
    files = {
        ".npmrc": "".join(f"{name}={value}\n" for name, value in settings.items()),
        ".yarnrc.yml": json.dumps(for_yarn),
    }
    secrets = tuple(value for name, value in settings.items() if re.search(r"_auth|_password", name))
    return with_logins(Access(variables | proxies, files, (), registries, secrets), environ, home)
