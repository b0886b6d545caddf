"""The installed packages, and the operator's indexes. These come from uv's settings, or else are copied from pip's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ....formats.source import Source, ini
from ....formats.tables import Table, items, strings, table
from ....model.recipes import Access
from ...packages import Packages, PublicRegistries, read_setting_file, with_logins
from .names import normal

# pip's name for a setting, and uv's variable for it.
_FROM_PIP = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "timeout": "UV_HTTP_TIMEOUT",
    "default-timeout": "UV_HTTP_TIMEOUT",
    "retries": "UV_HTTP_RETRIES",
}
_UV_VARIABLES = (
    *_FROM_PIP.values(),
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_STRATEGY",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
    "UV_EXCLUDE_NEWER",
)
_PIP_VARIABLES = {f"PIP_{name.upper().replace('-', '_')}": name for name in (*_FROM_PIP, "no-index", "cert")}
_SETTINGS = tuple(
    dict.fromkeys([*_UV_VARIABLES, *_PIP_VARIABLES, "PIP_CONFIG_FILE", "UV_CONFIG_FILE", "UV_PYTHON_INSTALL_DIR"])
)
_UV_FILE = ".config/uv/uv.toml"
_LOCATION_VARIABLE = re.compile(r"\w+_(?:INDEX|INDEX_URL|FIND_LINKS)")
_LOCATION = re.compile(r"""\w+://[^\s,"']+|(?<![^\s,"'])/[^\s,"']+""")


def _access(environ: Mapping[str, str], home: Path) -> Access:
    config = Path(environ.get("XDG_CONFIG_HOME", home / ".config"))
    pip = _pip_settings(environ, home, config)
    files = (environ.get("UV_CONFIG_FILE", ""), config / "uv/uv.toml", "/etc/uv/uv.toml")
    uv_config = next(filter(None, (read_setting_file(Path(path)) for path in files)), "")
    uv_variables = {
        name: value for name, value in environ.items() if name in _UV_VARIABLES or name.startswith("UV_INDEX_")
    }
    variables = {name: pip[setting] for name, setting in _PIP_VARIABLES.items() if setting in pip}
    if not ("index" in uv_config or uv_variables.keys() & {"UV_INDEX_URL", "UV_DEFAULT_INDEX"}):
        variables |= {_FROM_PIP[name]: value for name, value in pip.items() if name in _FROM_PIP}
        variables |= {"UV_FIND_LINKS": ",".join(pip["find-links"].split())} if "find-links" in pip else {}
        variables |= {"UV_INDEX_STRATEGY": "unsafe-best-match"} if pip.get("extra-index-url") else {}  # pip's own rule
        if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
            uv_config = f"no-index = true\n{uv_config}"
            variables = {name: value for name, value in variables.items() if not name.endswith("INDEX_URL")}
    if strategy := _operator_strategy(uv_variables, Source.of_texts((), lambda _: uv_config).toml(_UV_FILE)):
        variables["PRJ_INDEX_STRATEGY"] = strategy  # a plan prefers it to the project's own
    if "index-url" not in pip and (index := uv_variables.get("UV_DEFAULT_INDEX") or uv_variables.get("UV_INDEX_URL")):
        variables["PIP_INDEX_URL"] = index  # for installing uv itself
    variables |= uv_variables | ({"SSL_CERT_FILE": pip["cert"]} if "cert" in pip else {})
    naming = [value for name, value in variables.items() if _LOCATION_VARIABLE.fullmatch(name)]
    locations = _LOCATION.findall(" ".join([*naming, uv_config]))
    secrets = tuple(value for name, value in uv_variables.items() if name.endswith("_PASSWORD"))
    return with_logins(Access(variables, {_UV_FILE: uv_config}, (), tuple(locations), secrets), environ, home)


def _operator_strategy(variables: Mapping[str, str], file: Table) -> str:
    """Returns the operator's index strategy. An extra index implies first-index, to prevent dependency confusion."""
    settings = {**file, **table(file, "pip")}
    has_extra = (
        variables.keys() & {"UV_INDEX", "UV_EXTRA_INDEX_URL"}
        or settings.get("extra-index-url")
        or not all(table(index).get("default") for index in items(settings.get("index")))
    )
    return variables.get("UV_INDEX_STRATEGY") or str(settings.get("index-strategy", "first-index" if has_extra else ""))


def _public_access(environ: Mapping[str, str], home: Path, public: PublicRegistries) -> Access | None:
    """Drops private indexes. The default index is kept only if the operator's settings leave it in use."""
    whole = _access(environ, home)
    settings = Source.of_texts((), whole.files.get).toml(_UV_FILE)
    holders = (settings, table(settings, "pip"))
    if any(each.get("no-index") for each in holders):
        return None
    if all(map(public.holds, whole.registries)):
        return whole
    replaces_default = (
        whole.variables.get("UV_DEFAULT_INDEX")
        or whole.variables.get("UV_INDEX_URL")
        or any(strings(each.get("index-url")) for each in holders)
        or any(table(index).get("default") for index in items(settings.get("index")))
    )
    indexes = list(dict.fromkeys(filter(public.holds, whole.registries)))
    if replaces_default and not indexes:
        return None
    variables = {
        name: value
        for name, value in whole.variables.items()
        if not (_LOCATION_VARIABLE.fullmatch(name) or name.endswith(("_USERNAME", "_PASSWORD")))
    }
    variables |= {"UV_NO_CONFIG": "1"} | ({"UV_INDEX_URL": indexes[0]} if replaces_default else {})
    variables |= {"UV_EXTRA_INDEX_URL": " ".join(indexes)} if indexes else {}
    return with_logins(Access(variables, registries=tuple(indexes)), environ, home)


def _pip_settings(environ: Mapping[str, str], home: Path, config: Path) -> dict[str, str]:
    folders = (
        Path("/etc/xdg/pip"),
        Path("/etc"),
        home / ".pip",
        home / "Library/Application Support/pip",
        config / "pip",
    )
    settings: dict[str, str] = {}
    for path in (*(folder / "pip.conf" for folder in folders), Path(environ.get("PIP_CONFIG_FILE", ""))):
        sections = ini(read_setting_file(path))
        settings |= {
            name.replace("_", "-"): value
            for each in ("global", "install")
            for name, value in sections.get(each, {}).items()
        }
    settings |= {setting: environ[name] for name, setting in _PIP_VARIABLES.items() if environ.get(name)}
    return {name: " ".join(value.split()) for name, value in settings.items()}


def _installed(folder: Path) -> set[str]:
    patterns = ("cache/*/lib/*/site-packages/*.dist-info", "cache/build/*.dist-info")
    return {normal(path.name.partition("-")[0]) for pattern in patterns for path in folder.glob(pattern)}


PACKAGES = Packages(
    _SETTINGS,
    _access,
    _public_access,
    default_registries="""PATH="$PRJ_CACHE/uv/bin:$PATH" uv help pip install | grep -o '<https://[^>]*/simple>'""",
    no_binary=r"no usable wheels|[Bb]uilding (?:from )?source (?:distributions )?(?:is|for \S+ is) disabled|--no-build|--only-binary",
    installed=_installed,
)
