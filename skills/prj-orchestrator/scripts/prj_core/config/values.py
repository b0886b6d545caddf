"""Config values as people and installers write them. Each reader raises ValueError with what it expected."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from ..model.recipes import Service
from ..model.services import EXTENSIONS, KINDS

YES, NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_NOT_NAMES = {"and", "or", "etc", "none", "nobody", "null", "all", "everyone", "me", "true", "false", "yes", "no"}
_REPO = re.compile(
    r"(?:(?:https?|ssh|git)://(?:[^@/]+@)?(?P<url_host>[\w.-]+)(?P<port>:\d+)?/"
    r"|[\w.-]+@(?P<scp_host>[\w.-]+):"
    r"|(?P<bare_host>[\w-]+\.[\w.-]+)/)?"
    r"(?P<owner>\w[\w-]*)/(?P<name>[\w.-]+?)(?:\.git)?(?:/(?:pulls?|tree|issues)(?:/.*)?)?/?",
    re.ASCII | re.IGNORECASE,
)


class Repo(NamedTuple):
    host: str
    owner: str
    name: str

    @property
    def slug(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def url(self) -> str:
        return f"https://{self.host}/{self.slug}"

    def __str__(self) -> str:
        return self.slug if self.host == "github.com" else f"{self.host}/{self.slug}"


def repo(value: Any) -> Repo:
    match = _REPO.fullmatch(text(value))
    if not match or match["name"] in (".", ".."):
        raise ValueError("expected owner/name, or the repository's https or ssh URL")
    host = (match["url_host"] or match["scp_host"] or match["bare_host"] or "github.com").lower().removeprefix("www.")
    if match["port"] and text(value).lower().startswith("http"):
        host += match["port"]
    return Repo("github.com" if host == "ssh.github.com" else host, match["owner"], match["name"])


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text in quotes")
    return value.strip()


def boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in (*YES, *NO):
        raise ValueError("expected true or false")
    return word in YES


def number(low: float, high: float = math.inf) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        try:
            amount = float(str(value))
        except ValueError:
            amount = math.nan
        if not (math.isfinite(amount) and low <= amount <= high):
            raise ValueError(
                f"expected a number {f'of {low} or more' if high == math.inf else f'from {low} to {high}'}"
            )
        return amount

    return read


def whole(low: int, high: float = math.inf) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        amount = number(low, high)(value)
        if not amount.is_integer():
            raise ValueError("expected a whole number")
        return int(amount)

    return read


def choice(*options: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if (word := text(value).lower()) not in options:
            raise ValueError(f"expected one of {', '.join(options)}")
        return word

    return read


def items(value: Any) -> tuple[str, ...]:
    """A list, a comma-separated string, or a list that an installer has turned into a string."""
    if isinstance(value, str):
        inner = value.strip()
        if inner.startswith("[") and inner.endswith("]") and not inner.endswith("[bot]", 0, 5):
            inner = inner[1:-1]
        value = [part.strip().strip("\"'") for part in re.split(r"[,;\n]", inner)]
    if not isinstance(value, list):
        raise ValueError("expected a list, or comma-separated text")
    return tuple(item for item in map(text, value) if item)


def urls(value: Any) -> tuple[str, ...]:
    if not all(re.fullmatch(r"https?://[^\s/]+\S*", item, re.I) for item in items(value)):
        raise ValueError("expected URLs that begin with https:// or http://, separated by commas")
    return items(value)


def tools(value: Any) -> tuple[str, ...]:
    for item in items(value):
        if not re.fullmatch(r"[a-z\d][\w.+-]{0,60}(?::\d{1,9}(?:\.\d{1,9}){0,3})?", item.lower(), re.ASCII):
            raise ValueError(
                f"{item[:80]!r} is not a package of conda-forge's with an optional version, such as nodejs:22"
            )
    return tuple(item.lower() for item in items(value))


def conda_channel(value: Any) -> str:
    if str(value).strip().lower() in NO:
        return "off"
    if not re.fullmatch(r"https?://[^\s/]+\S*|(?:file://)?/.+", text(value)):
        raise ValueError("expected the URL or the full path of a mirror of conda-forge, or off")
    return text(value)


def services(value: Any) -> tuple[Service, ...]:
    found: dict[str, Service] = {}
    for item in items(value):
        name, colon, version = item.lower().partition(":")
        if not (kind := next((kind for kind, each in KINDS.items() if re.fullmatch(each.names, name)), "")):
            raise ValueError(f'"{name:.40}" is no service that can be started; expected one of {", ".join(KINDS)}')
        if colon and not re.fullmatch(r"latest|[0-9]{1,4}(\.[0-9]{1,4})*", version):
            raise ValueError(f'"{version:.40}" is no version; expected a number, as in postgres:16')
        if KINDS[kind].family in found:
            raise ValueError(f"{kind} and {found[KINDS[kind].family].kind} would share a port; expected only one")
        extensions = (name,) if name in EXTENSIONS else ()
        found[KINDS[kind].family] = Service(kind, version.removesuffix("latest"), extensions=extensions)
    return tuple(found.values())


def variables(value: Any) -> tuple[tuple[str, str], ...]:
    """Parses NAME=value pairs. A value may contain commas, and is never shown in an error."""
    is_text = isinstance(value, str) and not value.lstrip().startswith("[")
    written = items(re.split(r"\n|,\s*(?=\w+=)", value) if is_text else value)
    for position, item in enumerate(written, 1):
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*=[^\0]*", item):
            what = f'"{item}"' if re.fullmatch(r"[\w -]{1,40}", item) else f"item {position}"
            raise ValueError(f"expected NAME=value, with only letters, digits and _ in the name, and {what} is not")
    return tuple((name, content) for name, _, content in (item.partition("=") for item in written))


def login(value: Any) -> str:
    """Returns the login in lower case, without `@` or `[bot]`, since REST and GraphQL spell a bot differently."""
    name = text(value).lower().removeprefix("@").removesuffix("[bot]")
    if not re.fullmatch(r"\w[\w-]*", name, re.ASCII):
        raise ValueError("expected a GitHub login such as octocat")
    return name


def logins(value: Any) -> tuple[str, ...]:
    """Parses comma-separated logins. Spaces also separate them, but only if every word starts with `@`.

    Otherwise a sentence would be accepted, since nearly every ordinary word is somebody's login.
    """
    names: list[str] = []
    for item in (part.strip() for each in items(value) for part in each.split(",")):
        words = item.split()
        if len(words) > 1 and not all(word.startswith("@") for word in words):
            raise ValueError(f'expected logins separated by commas, and "{item:.40}" is not one login')
        if item.lower() in _NOT_NAMES:
            raise ValueError(f'expected logins, or [] for none; if "{item}" is one, write it as @{item}')
        names += map(login, words)
    return tuple(names)


def command(value: Any) -> str:
    """A command line, or a list of its words."""
    line = shlex.join(map(text, value)) if isinstance(value, list) else text(value)
    try:
        shlex.split(line)
    except ValueError as error:
        raise ValueError(f"expected a command line ({str(error).lower()})") from None
    return line


def sandbox(value: Any) -> str:
    line = command(value)
    word = line.lower()
    aliases = {"bwrap": "bubblewrap", "sandbox-exec": "macos", "off": "none"}
    return aliases.get(word, word if word in ("auto", "bubblewrap", "macos", "none") else line)


def environment(value: Any) -> str:
    """Parses `auto` or `off`. False means `off`, since an older BMad's YAML turns a bare `off` into false."""
    return "off" if value is False else choice("auto", "off")(value)


def close_patterns(value: Any) -> tuple[str, ...]:
    patterns = tuple(map(text, value)) if isinstance(value, list) else items(value)
    result = []
    for pattern in patterns:
        kind, _, argument = pattern.partition(":")
        kind = kind.lower()
        if (kind, bool(argument)) not in {
            ("empty-diff", False),
            ("whitespace-only", False),
            *((name, True) for name in ("title", "author", "only-paths", "label")),
        }:
            raise ValueError(
                "expected empty-diff, whitespace-only, title:REGEX, author:LOGIN, only-paths:GLOB or label:NAME"
            )
        if kind == "title":
            try:
                re.compile(argument)
            except re.error as error:
                raise ValueError(f"expected a regular expression after title: ({error})") from None
        result.append(f"{kind}:{argument}" if argument else kind)
    return tuple(result)
