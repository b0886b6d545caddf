"""Collects test reports from a command. The hooks are embedded in the command line, so they reach a container too."""

from __future__ import annotations

import re
import shlex
from functools import cache
from typing import NamedTuple

from ..formats.shell import in_folder, split_folder
from .registry import ECOSYSTEMS

_SEPARATOR = "\n\x1e"
_FOLDER = 'PRJ_HOOKS="$TMPDIR/.prj-{}"'
_PRINT = r"""printf '\n\036%s\n' "${report##*/}"; cat "$report" """
_NOTE_A_REPORT = "case $report in *.trace) ;; *) found=yes ;; esac"
# Waits for the file system's clock to tick. Otherwise a quick command's report would not be newer than the marker.
_MARK_THE_START = """: >"$PRJ_HOOKS/started"
until [ -n "$(echo >"$PRJ_HOOKS/tick"; find "$PRJ_HOOKS/tick" -newer "$PRJ_HOOKS/started" || echo no find)" ]; do :; done"""
_FIND_JUNIT = (
    r"""find . "$TMPDIR" \( -name node_modules -o -name .git -o -name '.prj-*' \) -prune -o -type f -name '*.xml' """
    r"""-newer "$PRJ_HOOKS/started" -exec grep -l '<testsuite' {} + | sort | """
    f"while IFS= read -r report; do {_PRINT}; done"
)


class Watch(NamedTuple):
    """Shell lines that trace the changed code."""

    before: str
    after: str = ""


def capturing(command: str, name: str, *, may_be_anything: bool, watch: Watch | None = None) -> tuple[str, str]:
    """Returns the command with its hooks, and the shell lines that print its reports afterwards.

    The tree is searched for JUnit XML only if no hook reported, or if the command may also run other tests.
    """
    start, command = split_folder(command)
    for language in ECOSYSTEMS.values():
        command = language.tests.reports.with_report(command)
    command = in_folder(start, command) if start else command
    folder = _FOLDER.format(name)
    afterwards = [
        f"{folder}; pwd -P; found=",
        *([watch.after] if watch else []),
        f'for report in "$PRJ_HOOKS"/reports/*; do [ ! -f "$report" ] || {{ {_NOTE_A_REPORT}; {_PRINT}; }}; done',
        _FIND_JUNIT if may_be_anything else f'[ -n "$found" ] || {_FIND_JUNIT}',
        'rm -rf "$PRJ_HOOKS"',
    ]
    watching = f'if [ -d "$PRJ_HOOKS" ]; then :\n{watch.before}\nfi\n' if watch else ""
    return f"{folder}\n{installing_hooks()}\n{watching}{command}", "\n".join(afterwards)


def split_reports(attachment: str) -> list[tuple[str, str]]:
    """Returns each report's name and text, with paths made relative to the tree."""
    root, *reports = attachment.split(_SEPARATOR)
    if (root := root.strip()).startswith("/") and len(root) > 1:
        reports = [re.sub(rf"(?<![\w.-]){re.escape(root)}/", "", report) for report in reports]
    return [report.partition("\n")[::2] for report in reports]


@cache
def installing_hooks() -> str:
    """Returns shell lines that install the hooks. If their folder is not writable, only the output is read."""
    lines = ['if mkdir -p "$PRJ_HOOKS/reports" "$PRJ_HOOKS/bin" 2>/dev/null; then']
    for reports in (language.tests.reports for language in ECOSYSTEMS.values()):
        for path in sorted(filter(lambda path: path.is_file(), reports.hooks.iterdir())) if reports.hooks else ():
            lines.append(f'printf %s {shlex.quote(path.read_text(encoding="utf-8"))} >"$PRJ_HOOKS/{path.name}"')
        lines.append(reports.capture)
    return "\n".join([*filter(None, lines), _MARK_THE_START, "fi"])
