"""Reading a failed install's or build's output: its real cause, and what kind of failure it is."""

from __future__ import annotations

import re
from pathlib import Path

from ..files import write_atomic
from ..languages.registry import in_any_language
from ..text import one_line, printable
from ..workspace import Workspace

CANNOT_BUILD = "the project cannot be built"
_KEPT_LOGS = 50
_COMPILER = re.compile(r"^ {0,20}\S{1,300}:\d+(?::\d+)?: (?:fatal )?error.*", re.M)
_EXCEPTION = re.compile(r"^[E |│]{0,20}((?:\w{1,80}\.){0,9}\w{1,80}(?:Error|Exception)(?: \[\w+\])?: .+)", re.M)
_COMPLAINT = re.compile(
    r"^.{0,30}(?:×|\berror\b|\bERR|\bfatal\b|Error\b|YN0\d{3}|code E[A-Z]).*(?:\n.*){0,7}", re.M | re.I
)
_NOISE = re.compile(
    r"^.{0,20}(?:\bnotice\b|\bwarn(?:ing)?\b|A complete log|YN00(?:00|02|13|60|86)|DEPRECAT).*\n?|npm (?:error|ERR!)|[×│╰├─▶]",
    re.M | re.I,
)
_NO_CONNECTION = (
    r"ENOTFOUND|EAI_AGAIN|ENETUNREACH|getaddrinfo|[Cc]ould(?: not|n't) resolve host|failure in name resolution|dns error"
    r"|[Nn]etwork is unreachable|Name or service not known"
)
_OUTAGE = re.compile(
    rf"{_NO_CONNECTION}|ECONNRE|ETIMEDOUT|ESOCKETTIMEDOUT|socket hang up|timed out|[Cc]onnection ?(?:[Rr]efused|reset|closed)"
    r"|\bE(?:429|50\d)\b|FETCH_(?:429|50\d)|Bad Gateway|Service Unavailable|Gateway Time|Internal Server Error|Too Many Requests"
    r"|(?:status|code|Code|got|HTTP|response|error| -)\W{1,3}(?:429|50\d)\b|tunnel error|too many 50\d"
)
_TOOLCHAIN_TOO_OLD = in_any_language(lambda language: language.install.too_old)
_NOT_FETCHED = in_any_language(lambda language: language.install.not_fetched)


def cause_of(output: str) -> str:
    """Picks the most informative error. The last line is usually just an upgrade notice or the path of a log."""
    text = _NOISE.sub("", printable(output[-200_000:]))
    complaints = _COMPLAINT.findall(text)
    found = [*_COMPILER.findall(text)[:1], *filter(None, [last_exception(text)]), *complaints[:1]]
    return one_line(found[0] if found else text.strip()[-400:], 400) or "it printed nothing"


def last_exception(output: str) -> str:
    return "".join(_EXCEPTION.findall(output)[-1:])


def is_outage(output: str) -> bool:
    return bool(_OUTAGE.search(output[-4000:]))


def too_old_toolchain(output: str) -> str:
    """Returns the reason and the remedy if a tool has said that it is too old for the project, or else ""."""
    if not (said := _TOOLCHAIN_TOO_OLD.search(output[-200_000:])):
        return ""
    return f"it needs a newer toolchain than the project names ({one_line(said[0], 200)}). Name one in prj_tools"


def not_fetched(output: str) -> str:
    """Returns the reason if a tool that downloads on demand lacked a package offline, or else ""."""
    said = _NOT_FETCHED.search(output[-200_000:])
    return f"it needs a package that the base's build did not download ({one_line(said[0], 200)})" if said else ""


def wants_network(output: str) -> bool:
    return bool(re.search(_NO_CONNECTION, output))


def keep_log(workspace: Workspace, name: str, output: str) -> Path:
    """Saves a build log, drops the oldest ones, and returns the new one's path from the project root."""
    folder = workspace.logs / "builds"
    write_atomic(path := folder / f"{name}.log", printable(output), durable=False)
    for old in sorted(folder.glob("*.log"), key=lambda each: each.stat().st_mtime)[:-_KEPT_LOGS]:
        old.unlink(missing_ok=True)
    return path if workspace.outside_tree else path.relative_to(workspace.root)
