"""A check's result for a terminal, a comment, a code scanner and a GitHub Actions log."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from urllib.parse import quote

from prj_core import __version__
from prj_core.environments.build_logs import cause_of
from prj_core.model.artifacts import Finding, Severity
from prj_core.queue.phases import Decision
from prj_core.records import from_json
from prj_core.runtime.cli import Result
from prj_core.text import one_line, plural, printable
from prj_core.text.terminal import describe_finding, how_to_see, paint, wrap

# severity: (SARIF's level, the Actions command)
_LEVELS = {Severity.BLOCKER: ("error", "error"), Severity.MAJOR: ("warning", "warning")}
_LOWEST = ("note", "notice")


def as_text(result: Result) -> str:
    if "merged" in result:
        return "\n".join([*map(_merged_line, result["merged"]), "", result["summary"]])
    parts = [wrap(_decision(result, f"{result['decision']}:"), result["summary"])]
    parts += map(describe_finding, result["findings"])
    tests = result["tests"]
    if result["tests_status"] == "unknown" and result["output"]:
        parts.append(wrap("", f"The run said: {cause_of(result['output'])}"))
    if result["tests_status"] == "unknown" and tests["remedy"]:
        parts.append(wrap("", tests["remedy"]))
    if tests["command"]:
        parts.append(wrap("", f"Ran `{tests['command']}` {tests['sandbox']}: {tests['passed']} passed."))
    return "\n\n".join(parts)


def as_markdown(result: Result) -> str:
    return str(result["comment"]).strip()


def as_sarif(result: Result) -> str:
    findings = _findings(result)
    rules = [{"id": category} for category in sorted({each.category for each in findings})]
    run = {
        "tool": {"driver": {"name": "PR Jangler", "version": __version__, "rules": rules}},
        "results": list(map(_sarif_result, findings)),
        "properties": {key: result[key] for key in ("decision", "summary", "proof", "tests_status")},
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1)


def as_annotations(result: Result) -> str:
    """Formats the result as GitHub Actions commands, one per line. The PR's text is escaped, so it cannot add any."""
    lines = []
    for each in _findings(result):
        place = {"file": each.file, "line": each.file and each.line, "title": f"{each.severity}: {each.category}"}
        properties = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in place.items() if value)
        lines.append(f"::{_LEVELS.get(each.severity, _LOWEST)[1]} {properties}::{_escaped(_message(each))}")
    level = "notice" if result["decision"] == Decision.READY_TO_MERGE else "warning"
    return "\n".join([*lines, f"::{level} title={result['decision']}::{_escaped(result['summary'])}"])


def _merged_line(change: Result) -> str:
    counts = Counter(each["severity"] for each in change["findings"])
    found = ", ".join(plural(count, severity) for severity, count in counts.items())
    worst = next((each["claim"] for each in change["findings"]), "")
    said = f"{found}: {worst}" if found else "" if change["decision"] == Decision.READY_TO_MERGE else change["summary"]
    decision = _decision(change, f"{change['decision'] or 'not judged':15}")
    return f"{change['head_sha'][:7]}  {decision}  {one_line(change['title'], 44):44}  {one_line(said, 140)}".rstrip()


def _decision(result: Result, words: str) -> str:
    return paint(words, "green" if result["decision"] == Decision.READY_TO_MERGE else "red")


def _findings(result: Result) -> list[Finding]:
    return [from_json(Finding, each) for each in result["findings"]]


def _message(finding: Finding) -> str:
    return printable(f"{finding.claim}\n\n{how_to_see(finding.call, finding.on_base, finding.on_head)}".strip())


def _sarif_result(finding: Finding) -> Result:
    place = {"artifactLocation": {"uri": quote(finding.file or "", errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}}
    region = {"region": {"startLine": finding.line}} if finding.line else {}
    return {
        "ruleId": finding.category,
        "level": _LEVELS.get(finding.severity, _LOWEST)[0],
        "message": {"text": _message(finding)},
        "locations": [{"physicalLocation": place | region}] if finding.file else [],
        "partialFingerprints": {"prjFinding/v1": finding.id},
    }


def _escaped(text: str, more: str = "") -> str:
    return printable(text).translate({ord(each): f"%{ord(each):02X}" for each in f"%\r\n{more}"})


FORMATS: dict[str, Callable[[Result], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "sarif": as_sarif,
    "github": as_annotations,
}
