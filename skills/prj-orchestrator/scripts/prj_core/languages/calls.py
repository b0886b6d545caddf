"""Finds the programs that a project's commands finally run, through scripts, make, tox, pre-commit and the like."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ..formats.shell import commands_in, plain
from ..formats.source import Source
from ..formats.workflows import Job
from . import pre_commit
from .ci_steps import CiStep, Occasion
from .registry import ECOSYSTEMS, in_any_language
from .tasks import Hook, ProgramCall, Tasks, option_values

FOR_CHECKING = re.compile(
    r"lint|check|style|typ(?:e|ing)|format|fmt|prettier|vet|clippy|mypy|flake8|ruff|black|isort|tsc|biome|pyright"
)
ONLY_ASKS = re.compile(r" --(?:version|help)$")  # such a call runs no task, not even the default one
_INTERPRETER = re.compile(r"(?:ba|z)?sh|node|tsx|python[\d.]*|ruby|perl|php")
_WRAPPER = re.compile(rf"(?:\w+=\S*|env|time|exec|xargs|{in_any_language(lambda each: each.tasks.wrappers).pattern}) ")
_COMPARES_TREE = re.compile(r"git diff.* --(?:exit-code|quiet)")
_DEEPEST, _MOST_STEPS = 8, 5000
# The command that each action stands for, with the defaults of its inputs.
_ACTIONS: dict[str, tuple[str, dict[str, str]]] = {
    "pre-commit/action": ("pre-commit run {extra_args}", {"extra_args": ""}),
    "j178/prek-action": ("pre-commit run {extra-args} {extra_args}", {"extra_args": "", "extra-args": ""}),
    **{name: command for each in ECOSYSTEMS.values() for name, command in each.tasks.actions.items()},
}


class Calls:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._tasks = [language.tasks(source) for language in ECOSYSTEMS.values()]
        self._steps_left = _MOST_STEPS

    def in_ci(self, steps: Sequence[CiStep], occasion: Occasion) -> Iterator[ProgramCall]:
        installs: dict[Job, list[str]] = {}
        comparing = {step.job for step in steps if step.is_enforced and _COMPARES_TREE.search(step.run)}
        for step in steps:
            installed = installs.setdefault(step.job, [])
            installed += [line for tasks in self._tasks for line in tasks.installed_by(step.run)]
            set_up = {name: value for tasks in self._tasks for name, value in tasks.variables(step.job).items()}
            is_compared = step.is_enforced and step.job in comparing
            start = ProgramCall(step.job.file, step.job, step.is_enforced, is_compared=is_compared, folder=step.folder)
            start = replace(start, installs=tuple(installed), variables={**set_up, **step.variables})
            yield from self.of(step.run or _as_command(step), start)
        if (skipped := pre_commit.skipped_by_the_service(self._source, list(occasion.checks))) is not None:
            service = Job(pre_commit.CONFIG, "pre-commit.ci - pr")
            yield from self.of(
                "pre-commit run", ProgramCall("pre-commit.ci", service, True, variables={"SKIP": ",".join(skipped)})
            )

    def by_hand(self) -> Iterator[ProgramCall]:
        """Yields the calls behind the lint, format and type-check tasks that contributors can run locally."""
        yield from self.of("pre-commit run", ProgramCall(pre_commit.CONFIG))
        lists = sorted((each for tasks in self._tasks for each in tasks.by_hand()), key=lambda each: each.rank)
        for _, origin, program, names in lists:
            for name in sorted(filter(FOR_CHECKING.search, names), key=len)[:20]:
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
            if (call := unwrapped(call)).words:
                yield from self._follow(call, depth + 1)

    def _follow(self, call: ProgramCall, depth: int) -> Iterator[ProgramCall]:
        program, *arguments = map(plain, call.words)
        call, is_a_shell = replace(call, via=(*call.via, call)), program in ("sh", "bash")
        given = next((word for word in arguments if word != "pipefail" and not word.startswith("-")), "")
        path = posixpath.normpath(posixpath.join(call.folder, given if is_a_shell else program))
        expansions = (tasks.expand(call) for tasks in self._tasks)
        last = replace(call, words=(posixpath.basename(program), *call.words[1:]))
        if ONLY_ASKS.search(" ".join(call.words)):
            yield last
        elif (scripts := next((each for each in expansions if each is not None), None)) is not None:
            for script, inner in scripts:
                yield from self.of(script, inner, depth, stops_at_failure=False)
        elif program in ("pre-commit", "prek") and arguments[:1] == ["run"]:
            yield from self._hooks(call, arguments[1:], depth)
        elif is_a_shell and "-c" in arguments:
            yield from self.of(given, call, depth, stops_at_failure=arguments[0].startswith("-e"))
        elif path in self._source.files and (re.match(r"#!.*sh\b", text := self._source.text(path)) or is_a_shell):
            yield from self.of(text, call, depth, stops_at_failure=bool(re.match(r"#!.* -\w*e", text)))
        else:
            yield last

    def _hooks(self, call: ProgramCall, arguments: list[str], depth: int) -> Iterator[ProgramCall]:
        if option_values(arguments, "-c", "--config") not in ([], [pre_commit.CONFIG]):
            return
        stage = "".join(option_values(arguments, "--hook-stage")[:1]) or "commit"
        values = option_values(
            arguments, "--hook-stage", "--color", "--from-ref", "--to-ref", "--files", "-c", "--config"
        )
        named = {word for word in arguments if not word.startswith("-")} - set(values)
        skipped = {*re.split(r"[, ]+", call.variables.get("SKIP", ""))}
        for hook in self._all_hooks:
            if hook.runs_at(stage) and skipped.isdisjoint(hook.names) and (not named or named & set(hook.names)):
                hook_call = replace(call, hook=hook, folder=".", is_compared=call.is_enforced)
                yield from self.of(f"{hook.entry} {shlex.join(hook.arguments)}", hook_call, depth)

    @cached_property
    def _all_hooks(self) -> list[Hook]:
        return list(pre_commit.hooks(self._source))


def _as_command(step: CiStep) -> str:
    template, defaults = _ACTIONS.get(step.uses, ("", {}))
    given = {key: " ".join(step.inputs.get(key, default).split()) for key, default in defaults.items()}
    return template.format_map(given | {"version": shlex.quote(given.get("version", "").replace(" ", ""))})


def unwrapped(call: ProgramCall) -> ProgramCall:
    """Strips wrappers such as `uv run`, `npx` and `python -m`, recording the variables and packages that they add."""
    words, installs, variables = list(call.words), list(call.installs), dict(call.variables)
    words = [re.sub(r"""^"?(?:`|\$\()(?:which|command -v) ([\w.-]+)[`)]"?$""", r"\1", word) for word in words]
    while wrapper := _WRAPPER.match(" ".join(word.replace(" ", "_") for word in words[:6])):
        variables |= dict(re.findall(r"^(\w+)=(.*)", plain(words[0])))
        del words[: wrapper[0].count(" ")]
        owners = (each.tasks for each in ECOSYSTEMS.values() if re.fullmatch(each.tasks.wrappers, wrapper[0].strip()))
        tasks = next(owners, Tasks)
        options: list[str] = []
        while words and (words[0].startswith("-") or (options and re.fullmatch(tasks.value_options, options[-1]))):
            options.append(plain(words.pop(0)))
        installs += option_values(options, *tasks.package_options)
    if words and (pinned := re.fullmatch(r"(?:@[\w-]+/)?([\w-]+)(?:@v?|(?===))(.*)", plain(words[0]))):
        words[0] = pinned[1]
        installs += (
            [pinned[1] + ("==" if pinned[2][0].isdigit() else "") + pinned[2]] if re.search(r"\d", pinned[2]) else []
        )
    return replace(call, words=tuple(words), installs=tuple(installs), variables=variables)


def script_of(call: ProgramCall, source: Source) -> str:
    """Returns the repository's file that the call runs: the program itself, or an interpreter's file or module."""
    program, *arguments = map(plain, call.words)
    given = (word for word in arguments if not word.startswith("-"))
    name = next(given, "") if _INTERPRETER.fullmatch(posixpath.basename(program)) else program
    module = name.replace(".", "/") if "-m" in arguments or "." in name else ""
    names = (
        name,
        *(each.format(module) for language in ECOSYSTEMS.values() for each in language.tasks.module_files if module),
    )
    return next(iter(source.present(*(posixpath.normpath(f"{call.folder or '.'}/{each}") for each in names))), "")
