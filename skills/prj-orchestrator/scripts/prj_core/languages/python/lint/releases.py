"""Works out which releases of a Python checker and its plug-ins the project uses, so they can be fetched separately."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....formats.source import Source
from ...checks import Needs
from ...places import folders_around
from ...pre_commit import hooks
from ...tasks import ProgramCall
from ..install.locks import LOCK_FILES, pins
from ..install.requirements import Requirements, extras_of, groups_of, is_plain, name_of

_LIST = re.compile(r"(?:[^/]+/)?[\w.-]*(?:req|lint|constraints)[\w.-]*\.(?:txt|in)|requirements/[^/]+\.(?:txt|in)")
_FOR_TYPES = re.compile(r"typ|mypy|pyright")


def needs(package: str, companions: str, call: ProgramCall, source: Source) -> Needs:
    """`companions` matches the packages that affect the tool's findings, such as plug-ins and stubs."""
    if call.hook and call.hook.is_published:
        lines = [f"{package}=={call.hook.version}"] if call.hook.version else []
        lines += call.hook.packages
        checker_lines = [line for line in lines if name_of(line) == package]
        wanted = tuple(filter(is_plain, [*([] if checker_lines else [package]), *lines]))
        return Needs(
            wanted, _exact("".join(checker_lines[:1])), is_exact=bool(checker_lines) and all(map(is_plain, lines))
        )
    whole, around = source, [source.under(folder) for folder in folders_around(call.folder)]
    installed_in_ci = Requirements(around[0])
    naming_it = (each for each in around if any(package in map(name_of, lines) for _, lines in _lists(each)))
    source = next(naming_it, whole)
    locking = next((each for each in around if each.present(*LOCK_FILES)), whole)
    installed_in_ci.add(line for line in call.installs if "{" not in line and "$" not in line)
    locked = [line for lock in locking.present(*LOCK_FILES)[:1] for line in pins(locking, lock)]
    lists = [("", [*installed_in_ci.lines]), *sorted(_lists(source), key=lambda each: len(each[1]))]
    naming = [(title, lines) for title, lines in lists if package in map(name_of, lines)]
    hooked = [
        f"{package}=={hook.version}" for hook in hooks(whole) if hook.version and hook.entry.split()[:1] == [package]
    ]
    # In order of precedence: what CI installs by name, the lock file, the requirement lists, the hooks.
    known = [
        *installed_in_ci.lines,
        *installed_in_ci.constraints,
        *locked,
        *(line for _, lines in naming for line in lines),
        *hooked,
    ]

    def pinned(name: str) -> str:
        return next(
            (
                line
                for line in known
                if name_of(line) == name and is_plain(line) and re.search(r"[=<>]", line.partition(";")[0])
            ),
            name,
        )

    title, beside = naming[0] if naming else ("", [])
    takes_all = "stubs" in companions and _FOR_TYPES.search(title)
    others = [line for line in beside if re.fullmatch(companions, name_of(line)) or takes_all]
    names = dict.fromkeys(
        [package, *(name_of(line) for line in others if is_plain(line) and name_of(line) not in ("mypy", "pyright"))]
    )
    is_forked = sum(name_of(line) == package for line in locked) > 1  # the lock has a release for each Python
    wanted = tuple(name if is_forked else pinned(name) for name in names)
    constraints = tuple(line for line in locked if name_of(line) not in names or is_forked)
    is_as_locked = is_forked or not locked or wanted[0] in locked
    return Needs(wanted, _exact(wanted[0]), all(map(is_plain, others)), constraints if is_as_locked else ())


def _lists(source: Source) -> Iterator[tuple[str, list[str]]]:
    project = source.toml("pyproject.toml")
    for name in groups_of(project):
        (found := Requirements(source)).add_group(name)
        yield name, [*found.lines]
    yield from extras_of(project).items()
    for path in sorted(filter(_LIST.fullmatch, source.files))[:30]:
        if not (path.endswith(".in") and f"{path[:-3]}.txt" in source.files):
            (found := Requirements(source)).add_file(path)
            yield path, [*found.lines]


def _exact(line: str) -> str:
    match = re.fullmatch(r"[^=<>~!;]*== *(\d[\w.]*)", line)
    return match[1] if match else ""
