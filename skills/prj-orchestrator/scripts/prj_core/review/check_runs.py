"""One run of one check on one revision, in the sandbox, and what it said."""

from __future__ import annotations

import posixpath
import re
import shlex
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..environments.store import Environment
from ..formats.source import Source
from ..languages.behaviour import ToolCall
from ..languages.checks import Complaint, Needs, ProjectCheck
from ..languages.places import folders_around
from ..languages.registry import ECOSYSTEMS
from ..testing.execution import NOT_BUILT
from ..testing.pull_tests import PullTests

_START, _FILE = "[the check starts]", "[a file follows]"
_LONGEST_LINE = 60_000  # Linux allows one argument 128 KB, and the line is quoted once more
_MISSING = 127


class NotRun(Exception):
    """The check was not run. The message says why, and is shown after the check's name."""


class Unreadable(NotRun):
    """The check ran but its output named no file. Calling it with other arguments may work."""


class Said(NamedTuple):
    version: str
    complaints: list[Complaint]
    is_exact: bool  # as far as we can tell, it is the same release that CI uses


def fits(arguments: Sequence[str]) -> bool:
    return len(" ".join(arguments).encode(errors="replace")) < _LONGEST_LINE


def view_for(tests: PullTests, check: ProjectCheck) -> PullTests:
    """The environment of the first changed file that the check covers, or else of the check's folder."""
    path = next((file.path for file in tests.files if check.covers(file.path)), check.folder)
    language = ECOSYSTEMS[check.checker.ecosystem]
    # Do not build another suite's environment for a tool that is installed separately and only reads the source.
    return (tests.view_of if check.needs.packages and not check.checker.needs_project else tests.at)(path, language)


def run_check(
    tests: PullTests, check: ProjectCheck, revision: str, source: Source, arguments: Sequence[str], base_needs: Needs
) -> Said:
    """Runs the check. `base_needs` are the packages that the base runs the tool with. Raises NotRun."""
    checker, needs = check.checker, check.needs
    # Warnings go last, where they cannot land in the middle of a report.
    line = f'{checker.command(arguments)} </dev/null 2>"$TMPDIR/errors"; status=$?; echo; cat "$TMPDIR/errors"; exit $status'
    before, output, exit_code, tools = _run(tests, check, revision, arguments, line, base_needs)
    version = "".join(re.findall(r"^version: .*?(\d+\.\d+[\w.-]*)", before, re.M)[-1:])
    root = "".join(re.findall(r"^root: (.*)", before, re.M)[-1:])
    is_as_pinned = f"{version}.".startswith(f"{needs.version}.")
    if needs.packages and not tools and needs.version and not is_as_pinned:
        raise NotRun(f"release {needs.version} could not be fetched")
    complaints = [
        replace(each, file=path)
        for each in checker.read(output, arguments)
        if (path := _located(each.file.removeprefix(root), check.folder, source))
    ]
    if exit_code and not complaints:
        raise Unreadable("it failed without naming a file")
    is_ours = tools is not None or not (needs.packages or needs.version)
    return Said(version, complaints, needs.is_exact and (is_ours or (is_as_pinned and len(needs.packages) < 2)))


def run_fixer(
    tests: PullTests,
    check: ProjectCheck,
    revision: str,
    arguments: Sequence[str],
    files: Sequence[str],
    base_needs: Needs,
) -> dict[str, bytes]:
    """Returns these files as the tool's fixer leaves them. Its other edits are dropped. Raises NotRun."""
    lines = [f"{check.checker.fix_command(arguments)} </dev/null >/dev/null 2>&1", 'cd "$prj_root"']
    lines += [f"echo '{_FILE}'; base64 <{shlex.quote(f'./{path}')} || echo !" for path in files]
    output = _run(tests, check, revision, [*arguments, *files, *files], "\n".join(lines), base_needs)[1]
    try:
        contents = [b64decode("".join(part.split()), validate=True) for part in output.split(_FILE)[1:]]
        return dict(zip(files, contents, strict=True))
    except ValueError:
        raise NotRun("what its fixer wrote cannot be read") from None


def _run(
    tests: PullTests, check: ProjectCheck, revision: str, arguments: Sequence[str], line: str, base_needs: Needs
) -> tuple[str, str, int, Environment | None]:
    """Returns the output before `line`, the output of `line`, its exit code, and the tools fetched for it."""
    checker, needs = check.checker, check.needs
    if not fits(arguments):
        raise NotRun("it would be given too many files")
    lines = [
        checker.before(check.call),
        'prj_root=$PWD; printf "%s\\n" "root: $PWD/"',
        f"cd {shlex.quote(f'./{check.folder}')} || exit 2",
        f'version=$({checker.version_command()} 2>/dev/null) || exit {_MISSING}; echo "version:" $version',
        f"echo '{_START}'",
        line,
    ]
    cache = " ".join([checker.name, check.folder, *check.arguments]) if checker.has_cache else ""
    call = ToolCall("\n".join(lines), needs_project=checker.needs_project, is_a_check=True, cache=cache)
    tests = view_for(tests, check)
    tools = tests.tools_for(checker, needs, base_needs) if needs.packages else None
    done = tests.run_tool(revision, call, event="check", tools=tools)
    before, is_started, output = done.output.partition(_START)
    if done.stopped:
        raise NotRun("its environment cannot be built" if done.stopped == NOT_BUILT else "it did not finish")
    if not is_started:
        raise NotRun("it could not be fetched" if needs.packages else "it is not installed")
    return before, output, done.exit_code, tools


def _located(name: str, folder: str, source: Source) -> str:
    """Resolves a reported name to a project path, or to "" for anything else, such as a build product."""
    paths = (posixpath.normpath(posixpath.join(start, name)) for start in folders_around(folder))
    return next((path for path in paths if path in source.files), "")
