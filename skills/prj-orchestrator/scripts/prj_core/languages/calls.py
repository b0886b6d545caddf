"""Finds the programs that a project's commands finally run, through scripts, make, tox, pre-commit and the like."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import dropwhile, islice, pairwise

from ..formats.shell import commands_in, plain
from ..formats.source import Source
from ..formats.workflows import Job
from . import pre_commit
from .ci_steps import CiStep, Occasion
from .make.language import rules_of
from .node.manifests import members
from .node.scripts import run_all, scripts_of
from .pre_commit import Hook
from .python import tasks
from .python.tox import Session, installed_by

_FOR_CHECKING = re.compile(
    r"lint|check|style|typ(?:e|ing)|format|fmt|prettier|vet|clippy|mypy|flake8|ruff|black|isort|tsc"
)
_WRAPPER = re.compile(
    r"(?:\w+=\S*|env|time|exec|xargs|cross-env|uvx|npx|bunx|(?:uv|uv tool|poetry|pipenv|pipx|rye) run|(?:npm|pnpm|yarn) (?:exec|dlx)"
    r"|(?:\S*/)?python[\d.]*(?: -[IuB])* -I?m) "
)
_WRAPPER_OPTIONS = re.compile(r"--(?:with|from|spec|package|python|extra|(?:only-|no-)?group|with-requirements)|-p")
_COMPARES_TREE = re.compile(r"git diff.* --(?:exit-code|quiet)")
_DEEPEST, _MOST_STEPS = 8, 5000
# The command that each action stands for, with the defaults of its inputs.
_ACTIONS: dict[str, tuple[str, dict[str, str]]] = {
    "pre-commit/action": ("pre-commit run {extra_args}", {"extra_args": ""}),
    "j178/prek-action": ("pre-commit run {extra-args} {extra_args}", {"extra_args": "", "extra-args": ""}),
    "astral-sh/ruff-action": ("ruff@{version} {args} {src}", {"version": "", "args": "check", "src": "."}),
    "chartboost/ruff-action": ("ruff@{version} {args} {src}", {"version": "", "args": "check", "src": "."}),
    "psf/black": ("black@{version} {options} {src}", {"version": "", "options": "--check", "src": "."}),
    "isort/isort-action": ("isort {configuration} {sort-paths}", {"configuration": "--check", "sort-paths": "."}),
    "actions-rs/cargo": ("cargo {command} {args}", {"command": "", "args": ""}),
    "actions-rs/clippy-check": ("cargo clippy {args}", {"args": ""}),
    "actions-rust-lang/rustfmt": ("cargo fmt --all --check", {}),
}


@dataclass(frozen=True)
class ProgramCall:
    origin: str = ""  # the file where the chain of calls starts
    job: Job | None = None
    is_enforced: bool = False  # if it fails, so does the PR's CI
    is_read: bool = False  # CI fails if it prints anything
    is_compared: bool = False  # CI fails if it rewrites a file
    words: tuple[str, ...] = ()  # the program's base name, then its arguments as shell words
    folder: str = "."
    hook: Hook | None = None
    installs: tuple[str, ...] = ()  # requirements-file lines installed before this call
    variables: Mapping[str, str] = field(default_factory=dict)


class Calls:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._steps_left = _MOST_STEPS

    def in_ci(self, steps: Sequence[CiStep], occasion: Occasion) -> Iterator[ProgramCall]:
        installs: dict[Job, Session] = {}
        comparing = {step.job for step in steps if step.is_enforced and _COMPARES_TREE.search(step.run)}
        for step in steps:
            session = installs.setdefault(step.job, Session(""))
            for arguments in re.findall(r"\b(?:pip[3x]?|uv tool) install ([^&;|\n]*)", step.run.replace("\\\n", " ")):
                installed_by([plain(word) for word in arguments.split()], session)
            is_compared = step.is_enforced and step.job in comparing
            start = ProgramCall(step.job.file, step.job, step.is_enforced, is_compared=is_compared, folder=step.folder)
            start = replace(start, installs=tuple(session.lines), variables=step.variables)
            yield from self.of(step.run or _as_command(step), start)
        if (skipped := pre_commit.skipped_by_the_service(self._source, list(occasion.checks))) is not None:
            service = Job(pre_commit.CONFIG, "pre-commit.ci - pr")
            yield from self.of(
                "pre-commit run", ProgramCall("pre-commit.ci", service, True, variables={"SKIP": ",".join(skipped)})
            )

    def by_hand(self) -> Iterator[ProgramCall]:
        """Yields the calls behind the lint, format and type-check tasks that contributors can run locally."""
        source = self._source
        yield from self.of("pre-commit run", ProgramCall(pre_commit.CONFIG))
        for origin, program, names in (
            ("package.json", "npm run", scripts_of(source)),
            ("Makefile", "make", rules_of(source, ".")),
            ("its tox settings", "tox -e", self._tox[0]),
            ("noxfile.py", "nox -s", self._nox),
        ):
            for name in sorted(filter(_FOR_CHECKING.search, names), key=len)[:20]:
                yield from self.of(f"{program} {shlex.quote(name)}", ProgramCall(origin))

    def of(
        self, script: str, outer: ProgramCall, depth: int = 0, *, stops_at_failure: bool = True
    ) -> Iterator[ProgramCall]:
        is_compared = outer.is_compared or (outer.is_enforced and bool(_COMPARES_TREE.search(script)))
        for command in commands_in(script, outer.folder, stops_at_failure=stops_at_failure):
            self._steps_left -= 1
            if self._steps_left < 0 or depth > _DEEPEST:
                return
            call = replace(
                outer,
                words=command.words,
                folder=command.folder,
                is_enforced=outer.is_enforced and command.decides,
                is_read=outer.is_enforced and command.is_read,
                is_compared=is_compared,
            )
            if (call := _unwrapped(call)).words:
                yield from self._follow(call, depth + 1)

    def _follow(self, call: ProgramCall, depth: int) -> Iterator[ProgramCall]:
        program, *arguments = map(plain, call.words)
        path = posixpath.normpath(
            posixpath.join(call.folder, "".join(arguments[:1]) if program in ("sh", "bash") else program)
        )
        if program in ("npm", "pnpm", "yarn", "bun"):
            yield from self._package_script(call, depth)
        elif program in ("npm-run-all", "run-s", "run-p"):
            for name in run_all(" ".join(call.words), scripts_of(self._source, call.folder.removesuffix("."))) or ():
                yield from self.of(f"npm run {shlex.quote(name)}", call, depth)
        elif program in ("pre-commit", "prek") and arguments[:1] == ["run"]:
            yield from self._hooks(call, arguments[1:], depth)
        elif program == "make":
            yield from self._make(call, arguments, depth)
        elif program in ("tox", "nox") and call.folder == ".":
            yield from self._sessions(call, program, arguments, depth)
        elif program in ("hatch", "pdm", "poe"):
            rest = call.words[2:] if arguments[:1] == ["run"] else call.words[1:]
            lines = tasks.scripts(self._source, program).get("".join(rest[:1]))
            yield from self._lines(lines or [" ".join(rest)] * (arguments[:1] == ["run"]), call, depth)
        elif path in self._source.files and re.match(r"#!.*sh\b", text := self._source.text(path)):
            yield from self.of(text, call, depth, stops_at_failure=bool(re.match(r"#!.* -\w*e", text)))
        else:
            yield replace(call, words=(posixpath.basename(program), *call.words[1:]))

    def _lines(self, lines: Iterable[str], call: ProgramCall, depth: int) -> Iterator[ProgramCall]:
        """Follows each line. A leading `-` means that its failure is ignored, in make, tox and Hatch alike."""
        for line in lines:
            own = replace(call, is_enforced=False, is_compared=False) if re.match(r"[@+]?-", line) else call
            yield from self.of(line.lstrip("@+- "), own, depth, stops_at_failure=False)

    def _package_script(self, call: ProgramCall, depth: int) -> Iterator[ProgramCall]:
        manager, *given = call.words
        rest = list(dropwhile(lambda word: word in ("run", "run-script", "-s", "--silent", "-r", "--recursive"), given))
        is_for_each = bool({"-r", "--recursive", "--workspaces", "-ws"} & set(given))
        extra = [
            word for word in rest[1:] if word not in ("--", "--if-present", "--workspaces", "-ws", "--silent", "-s")
        ]
        name = plain("".join(rest[:1]))
        for folder in members(self._source) if is_for_each else [call.folder]:
            scripts, own = scripts_of(self._source, "" if folder == "." else folder), replace(call, folder=folder)
            if name in scripts:
                lines = [
                    scripts.get(f"pre{name}", ""),
                    " ".join([scripts[name], *extra]),
                    scripts.get(f"post{name}", ""),
                ]
                yield from self._lines(lines, own, depth)
            elif manager != "npm" and not is_for_each:
                yield from self.of(" ".join(rest), own, depth)

    def _hooks(self, call: ProgramCall, arguments: list[str], depth: int) -> Iterator[ProgramCall]:
        if _values(arguments, "-c", "--config") not in ([], [pre_commit.CONFIG]):
            return
        stage = "".join(_values(arguments, "--hook-stage")[:1]) or "commit"
        values = _values(arguments, "--hook-stage", "--color", "--from-ref", "--to-ref", "--files", "-c", "--config")
        named = {word for word in arguments if not word.startswith("-")} - set(values)
        skipped = {*re.split(r"[, ]+", call.variables.get("SKIP", ""))}
        for hook in self._all_hooks:
            if hook.runs_at(stage) and skipped.isdisjoint(hook.names) and (not named or named & set(hook.names)):
                own = replace(call, hook=hook, folder=".", is_compared=call.is_enforced)
                yield from self.of(f"{hook.entry} {shlex.join(hook.arguments)}", own, depth)

    def _make(self, call: ProgramCall, arguments: list[str], depth: int) -> Iterator[ProgramCall]:
        folders = _values(arguments, "-C")
        call = replace(call, folder=posixpath.normpath(posixpath.join(call.folder, *folders)))
        rules = rules_of(self._source, call.folder)
        targets = [word for word in arguments if not re.match(r"-|\w+=|\d+$", word) and word not in folders]
        for target in targets or islice(rules, 1):
            yield from self._lines(rules.get(target, ()), call, depth)

    def _sessions(self, call: ProgramCall, program: str, arguments: list[str], depth: int) -> Iterator[ProgramCall]:
        known, usual = self._tox if program == "tox" else (self._nox, [])
        given = (
            _values(arguments, "-e", "-s", "--session", "--sessions") if program == "nox" else _values(arguments, "-e")
        )
        given = given or [
            value for name, value in call.variables.items() if name in ("TOXENV", "TOX_ENV", "NOXSESSION")
        ]
        is_narrowed = bool({"-m", "-f", "--notest", "-l", "list"} & set(arguments))
        for name in [] if is_narrowed else ",".join(given).split(",") if given else usual:
            if session := known.get(name):
                yield from self._lines(session.commands, replace(call, installs=tuple(session.lines)), depth)

    @cached_property
    def _all_hooks(self) -> list[Hook]:
        return list(pre_commit.hooks(self._source))

    @cached_property
    def _tox(self) -> tuple[dict[str, Session], list[str]]:
        return tasks.tox_environments(self._source)

    @cached_property
    def _nox(self) -> dict[str, Session]:
        return tasks.nox_sessions(self._source)


def _as_command(step: CiStep) -> str:
    template, defaults = _ACTIONS.get(step.uses, ("", {}))
    given = {key: " ".join(step.inputs.get(key, default).split()) for key, default in defaults.items()}
    return template.format_map(given | {"version": shlex.quote(given.get("version", "").replace(" ", ""))})


def _unwrapped(call: ProgramCall) -> ProgramCall:
    """Strips wrappers such as `uv run`, `npx` and `python -m`, recording the variables and packages that they add."""
    words, installs, variables = list(call.words), list(call.installs), dict(call.variables)
    while wrapper := _WRAPPER.match(" ".join(word.replace(" ", "_") for word in words[:6])):
        variables |= dict(re.findall(r"^(\w+)=(.*)", plain(words[0])))
        del words[: wrapper[0].count(" ")]
        while words and words[0].startswith("-"):
            if _WRAPPER_OPTIONS.fullmatch(option := words.pop(0)) and words:
                installs += [plain(words.pop(0))][: option in ("--with", "--from", "--spec")]
    if words and (pinned := re.fullmatch(r"(?:@[\w-]+/)?([\w-]+)(?:@v?|(?===))(.*)", plain(words[0]))):
        words[0] = pinned[1]
        installs += [pinned[1] + "==" * pinned[2][0].isdigit() + pinned[2]] if re.search(r"\d", pinned[2]) else []
    return replace(call, words=tuple(words), installs=tuple(installs), variables=variables)


def _values(arguments: Sequence[str], *options: str) -> list[str]:
    spread = [part for word in arguments for part in re.split(r"(?<=^-[a-zA-Z])(?=\w)|=", word, maxsplit=1)]
    return [value for option, value in pairwise(spread) if option in options]
