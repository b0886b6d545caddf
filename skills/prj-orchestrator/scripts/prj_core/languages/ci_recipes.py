"""Reads a CI job: sorts its statements into install, prepare and test steps, and lists the ones that we cannot run."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from ..formats.expressions import UNKNOWN, holds
from ..formats.shell import changes_the_shell, commands_in, in_folder, plain, statements_of
from ..formats.source import Source
from ..formats.workflows import WORKSPACE, Job, Leg, Step, on_a_pull_request
from ..model.recipes import Service
from ..text import one_line
from .calls import FOR_CHECKING, ONLY_ASKS, Calls, unwrapped
from .ci_tests import BROWSER, INSTALLS, TestCall, TestCalls
from .install import CiJob
from .language import Language
from .paths import is_source, is_test
from .places import Place, is_under, manifest_folder
from .registry import ANY_PROJECT
from .services import as_a_client, services_of
from .tasks import ProgramCall, exports

_NOT_THE_SUITE = re.compile(r"nightly|bench|codspeed|downstream|third.party|fuzz|mutation", re.I)
_SHIPS = re.compile(r"release|publish|deploy", re.I)
_UNUSUAL_JOB = re.compile(
    r"(?<![a-z])(?:debug|old|min|low|pre|dev|pypy|bun|deno|compat|docs?|examples?|e2e|smoke|integration|arm|aarch)"
    r"|wasm|emscripten|pyodide",
    re.I,
)
# These need the network, root or Docker, or wait for something that we do not start.
_CANNOT_RUN = re.compile(
    r"(?:sudo|apt|apt-get|apk|yum|dnf|brew|choco|snap|docker|docker-compose|podman|curl|wget|gh|ssh|service|systemctl|sleep"
    r"|wait[\w.-]*|nohup|playwright|cypress|codecov|coveralls|aws|gcloud|git (?:clone|fetch|pull|push|submodule|lfs))(?: |$)"
)
_ONLY_PRINTS = re.compile(
    r"(?:echo|printf|ls|pwd|printenv|which|cat|tree|uname|df|free|date|true|exit|git (?:diff|status|log))(?: [^>]*)?"
    rf"|.*(?:{ONLY_ASKS.pattern}| -[vV]| version| freeze| list)"
    r"|.*\$\{?GITHUB_(?:OUTPUT|STEP_SUMMARY).*"
)
_CLEANS = re.compile(r"\w+(?: run)? (?:dist)?clean")  # each run has a fresh checkout
_SETS_UP = re.compile(r"[ /](?:install|setup|bootstrap|deps)(?: |$)")  # for a task whose commands we cannot read
_SHARD = re.compile(r" --shard[= ]\S+")  # dropped: CI splits the tests across its matrix, and we replay only one leg
_BUILDS = re.compile(r"build|compile|generate|migrat|codegen")


class _Kind(Enum):
    INSTALL = auto()
    PREPARE = auto()
    TEST = auto()
    LEFT_OUT = auto()
    NO_EFFECT = auto()  # it changes nothing that tests could see


@dataclass(frozen=True, eq=False)
class _Statement:
    kind: _Kind
    text: str
    script: str  # runs `text` from the repository's root, after its step's shell setup such as `export`
    folder: str
    calls: tuple[ProgramCall, ...]  # the programs that it finally runs
    tests: tuple[TestCall, ...]
    step: Step


@dataclass(frozen=True)
class JobSteps:
    """The parts of one matrix leg of a CI job that are needed to test one `Place`."""

    job: Job
    leg: Leg
    ci: CiJob
    variables: Mapping[str, str]
    before_install: tuple[str, ...]
    after_install: tuple[str, ...]
    tests: tuple[str, ...]  # the test steps as written, except any in a folder that only an install creates
    other_installs: tuple[ProgramCall, ...]  # the install commands of other languages
    services: tuple[Service, ...]
    left_out: tuple[str, ...]


def follow(source: Source, jobs: Iterable[Job], place: Place, root: str) -> JobSteps | None:
    """Picks the most ordinary CI job that tests `place`, and returns its steps. `root` is the install folder."""
    reader = _Reader(source, place)
    usable = (job for job in jobs if _may_run_the_suite(job) or job is place.job)
    found = [each for job in usable if (each := reader.first_leg(job))]
    return reader.followed(*min(found, key=lambda each: _rank(each[0], each[2], reader)), root) if found else None


def is_set_up(language: Language, leg: Leg) -> bool:
    """Whether the matrix leg uses an action named after one of the language's programs, such as `setup-node`."""
    return any(word in language.toolchain.programs for step in leg.steps for word in re.split(r"[/-]", step.uses))


def _may_run_the_suite(job: Job) -> bool:
    """False for benchmark, nightly and release jobs. A release workflow that runs on PRs may still have a test job."""
    shipping = job.name if "pull_request" in job.events else job.label
    return not (_NOT_THE_SUITE.search(job.label) or _SHIPS.search(shipping))


def _is_of_this_repository(leg: Leg) -> bool:
    """False for a job that puts this repository in a subfolder, as one does to test the projects that depend on it."""
    checkouts = [step.inputs for step in leg.steps if step.uses == "actions/checkout"]
    return not checkouts or any(
        not each.get("path", "").strip("./") and "/" not in each.get("repository", "") for each in checkouts
    )


def _rank(job: Job, statements: Sequence[_Statement], reader: _Reader) -> tuple[int, ...]:
    tests = [test for each in statements if reader.is_ours(each) for test in each.tests]
    return (
        any(holds(each, on_a_pull_request(())) is False for each in job.conditions),
        not {"pull_request", "push"} & set(job.events),
        all(test.needs for test in tests),
        all(FOR_CHECKING.search(test.line) for test in tests),  # such as `npm run test:types`
        bool(_UNUSUAL_JOB.search(f"{posixpath.basename(job.file)} {job.name}")),
        job.may_fail,
        all(test.paths for test in tests),
        "pull_request" not in job.events,
        -len(job.legs),  # the main suite usually has the largest matrix
    )


class _Reader:
    def __init__(self, source: Source, place: Place) -> None:
        self._source, self._place = source, place
        self._tests = TestCalls(source)
        self._calls = Calls(source)

    def first_leg(self, job: Job) -> tuple[Job, Leg, list[_Statement]] | None:
        for leg in (
            self._with_folder_filled_in(leg) for leg in job.legs if leg.is_on_linux and _is_of_this_repository(leg)
        ):
            if any(map(self._tests.of_step, leg.steps)):
                statements = [each for step in leg.steps for each in self._statements(step)]
                if any(map(self.is_ours, statements)) and self._sets_up_the_language(leg, statements):
                    return job, leg, statements
        return None

    def is_ours(self, statement: _Statement) -> bool:
        """Whether the statement runs the tests of the `Place` that is being read."""
        language, folder = self._place.language, self._place.folder
        tests = [
            each
            for each in statement.tests
            if each.language in (language, None) or (language is ANY_PROJECT and each.has_no_installer)
        ]
        if statement.kind is not _Kind.TEST or not tests:
            return False
        start = tests[0].start or statement.folder
        if is_under(start, folder):
            # A nested project with no tests, such as a Django site, exists only to run the outer project's tests.
            nearest = manifest_folder(self._source, language, start) or folder
            has_own_tests = any(
                is_under(path, nearest) and is_test(path) and is_source(path) for path in self._source.files
            )
            return bool(self._place.job) or nearest == folder or not has_own_tests
        return any(is_under(path, folder) for each in tests for path in (*each.paths, each.folder or ""))

    def followed(self, job: Job, leg: Leg, statements: list[_Statement], root: str) -> JobSteps:
        test_statements = list(filter(self.is_ours, statements))
        earlier = statements[: statements.index(test_statements[0])]
        considered = statements[: statements.index(test_statements[-1]) + 1]
        # Skip installs that swap a version between test runs: one environment can match only the first run.
        installing = (
            each for each in considered if each in (*earlier, *test_statements) or not re.search("[=<>]", each.text)
        )
        installs = [call for each in installing for call in each.calls if self._installs(call)]
        last_install = max(
            (index for index, each in enumerate(earlier) if any(map(self._installs, each.calls))), default=0
        )
        inner = [part for each in test_statements for part in self._parts(each)]
        runs = [each for each in inner if each.kind is _Kind.TEST]
        inside = inner[: inner.index(runs[0])] if runs else []
        preparing = [each for each in earlier if each.kind is _Kind.PREPARE]

        def relative_to_root(calls: Iterable[ProgramCall]) -> tuple[ProgramCall, ...]:
            return tuple(replace(call, folder=posixpath.relpath(call.folder, root or ".")) for call in calls)

        ci = CiJob(
            self._place.folder.removeprefix(root).lstrip("/"),
            job.file,
            tuple(step for step in leg.steps if step.uses),
            relative_to_root(installs),
            relative_to_root(call for each in preparing for call in each.calls),
            relative_to_root(call for each in runs for call in each.calls),
            tuple((posixpath.relpath(each.folder or ".", root or "."), each.text) for each in test_statements),
            _prepare_scripts(inside),
            tuple(each.script for each in earlier if each.kind in (_Kind.INSTALL, _Kind.PREPARE)),
            tuple(each.script for each in earlier if each.kind is _Kind.INSTALL),
        )
        skipped = [
            each
            for each in considered
            if each.kind is _Kind.LEFT_OUT or (each.kind is _Kind.PREPARE and each not in earlier)
        ]
        return JobSteps(
            job,
            leg,
            ci,
            test_statements[0].step.variables,
            _prepare_scripts([each for each in earlier[:last_install] if not self._only_cleans(each)]),
            _prepare_scripts(earlier[last_install:]),
            tuple(
                dict.fromkeys(
                    each.script for each in test_statements if not each.folder or self._source.holds(each.folder)
                )
            ),
            tuple(
                call for each in earlier if each.kind is _Kind.INSTALL for call in each.calls if call not in installs
            ),
            *services_of(self._source, leg, dict.fromkeys(one_line(each.text, 80) for each in skipped)),
        )

    def _only_cleans(self, statement: _Statement) -> bool:
        """Whether it only deletes files that earlier steps made. We install once, so it would delete our packages."""
        words = statement.text.split()
        paths = (posixpath.normpath(posixpath.join(statement.folder, each)) for each in words[1:])
        return words[:1] == ["rm"] and len(statement.calls) == 1 and not any(map(self._source.holds, paths))

    def _installs(self, call: ProgramCall) -> bool:
        language = self._place.language
        return bool(language and re.match(language.install.commands, " ".join(call.words)))

    def _sets_up_the_language(self, leg: Leg, statements: Sequence[_Statement]) -> bool:
        """Whether the job is for the `Place`'s language. A command such as `make test` does not show that by itself."""
        language = self._place.language
        if not language or self._place.job or not language.ecosystem:
            return True
        is_named = any(test.language is language for each in filter(self.is_ours, statements) for test in each.tests)
        is_installed = any(self._installs(call) for each in statements for call in each.calls)
        return is_named or is_installed or is_set_up(language, leg) or not language.suffixes

    def _with_folder_filled_in(self, leg: Leg) -> Leg:
        """Replaces a folder that CI computes at run time, such as `packages/$UNKNOWN`, with the `Place`'s folder."""
        folder = self._place.folder
        fitting = (step.folder for step in leg.steps if UNKNOWN in step.folder)
        pattern = next(
            (each for each in fitting if re.fullmatch(re.escape(each).replace(re.escape(UNKNOWN), ".+"), folder)), ""
        )

        def bind(step: Step) -> Step:
            inputs = {name: value.replace(pattern, folder) for name, value in step.inputs.items()}
            return replace(step, folder=step.folder.replace(pattern, folder), inputs=inputs)

        return replace(leg, steps=tuple(map(bind, leg.steps))) if pattern else leg

    def _statements(self, step: Step) -> Iterator[_Statement]:
        """Yields the step's statements. One that both installs and prepares, as a make target may, is split up."""
        if not re.search(r"^$|\b(?:ba)?sh\b", step.shell) or UNKNOWN in step.folder or step.never_ends:
            yield _Statement(_Kind.LEFT_OUT, step.run, "", "", (), (), step)
            return
        setup: list[str] = []
        for text in map(as_a_client, statements_of(_SHARD.sub("", step.run))):
            if changes_the_shell(text):
                setup += [] if "activate" in text else [text]  # our environment is active already
                continue
            folder = commands_in("\n".join([*setup, "true"]), step.folder)[-1:]
            start = ProgramCall(
                folder=folder[0].folder if folder else step.folder, variables={**step.variables, **_assigned(setup)}
            )
            whole = self._statement(
                text, start, step, [each for each in setup if not each.startswith(("cd ", "pushd ", "popd"))]
            )
            if self._place.language is ANY_PROJECT and not whole.tests and any(map(self._installs, whole.calls)):
                yield replace(whole, kind=_Kind.INSTALL)
                continue
            parts = self._parts(whole) if whole.kind is _Kind.INSTALL else []
            yield from (
                parts
                if len(parts) > 1 and any(each.kind is _Kind.PREPARE for each in parts) and "\n" not in text
                else [whole]
            )

    def _parts(self, whole: _Statement) -> list[_Statement]:
        parts, variables = [], dict[str, str]()
        for call in (each for each in whole.calls if unwrapped(each) == each):
            if changes_the_shell(text := " ".join(call.words)):
                variables |= _assigned([text])
                continue
            with_variables = replace(call, variables=variables | dict(call.variables))
            added = {
                name: value
                for name, value in with_variables.variables.items()
                if whole.step.variables.get(name) != value
            }
            setup = [f"export {each}" for each in exports(added)]
            tests = tuple(filter(None, [self._tests.as_test(with_variables)]))
            written = call.via[-1].words[0] if call.via else ""
            if "/" in written and posixpath.normpath(posixpath.join(call.folder, written)) in self._source.files:
                text = " ".join([written, *call.words[1:]])  # the project's own program is not on PATH
            parts.append(self._classified(text, with_variables.folder, (with_variables,), tests, whole.step, setup))
        return parts

    def _statement(self, text: str, start: ProgramCall, step: Step, setup: Sequence[str]) -> _Statement:
        first = [replace(start, words=each.words, folder=each.folder) for each in commands_in(text, start.folder)]
        wrappers = [each for each in first if self._installs(each) and unwrapped(each) != each]  # `uv run` installs too
        calls = (*wrappers, *self._calls.of(text, start))
        tests = tuple(self._tests.of(text, start.folder, start.variables, step.foreign_folders))
        return self._classified(text, start.folder, calls, tests, step, setup)

    def _classified(
        self,
        text: str,
        folder: str,
        calls: tuple[ProgramCall, ...],
        tests: tuple[TestCall, ...],
        step: Step,
        setup: Sequence[str],
    ) -> _Statement:
        folder = posixpath.normpath(folder.replace(WORKSPACE, ".")).removesuffix(".")
        script = "\n".join([*setup, text.replace(UNKNOWN, "")])
        # It may be written for bash, and the sandbox has sh. A script with no #! line is run by the calling shell.
        program = self._source.text(posixpath.normpath(posixpath.join(folder, text.partition(" ")[0])))
        if setup or "\n" in text or re.search(r"[\[{|;&(]", text) or program[:2] not in ("", "#!"):
            script = f"bash {'-eo pipefail' if step.shell == 'bash' else '-e'} -c {shlex.quote(script)}"
        kind = _kind(text, calls, tests)
        if folder and not self._source.holds(folder):  # an installer's build folder, or another repository's checkout
            kind = kind if kind is _Kind.TEST else _Kind.INSTALL
        return _Statement(kind, text, in_folder(folder, script), folder, calls, tests, step)


def _kind(text: str, calls: Sequence[ProgramCall], tests: Sequence[TestCall]) -> _Kind:
    lines = [" ".join(call.words) for call in calls if unwrapped(call) == call]
    written = [" ".join(command.words) for command in commands_in(text)]
    cannot_run = any(map(_CANNOT_RUN.match, [*lines, *written])) or text.rstrip().endswith("&")
    if tests:
        is_in_docker = any(re.match(r"(?:sudo )?(?:docker|podman)", each.line) for each in tests)
        return _Kind.LEFT_OUT if is_in_docker or all(each.needs == BROWSER for each in tests) else _Kind.TEST
    is_opaque = lines in ([], written)
    if any(map(INSTALLS.match, lines or written)) or (is_opaque and not cannot_run and _SETS_UP.search(text)):
        return _Kind.INSTALL
    if (_ONLY_PRINTS.fullmatch(text) and "GITHUB_ENV" not in text) or _CLEANS.fullmatch(text):
        return _Kind.NO_EFFECT
    is_a_check = FOR_CHECKING.search(text.partition("\n")[0]) and not _BUILDS.search(text) and text != "tsc"
    return _Kind.LEFT_OUT if cannot_run or is_a_check or UNKNOWN in text else _Kind.PREPARE


def _prepare_scripts(statements: Sequence[_Statement]) -> tuple[str, ...]:
    scripts = []
    for each in (each for each in statements if each.kind is _Kind.PREPARE):
        exported = " ".join(exports(each.step.own_variables))
        scripts.append(
            f"{f'export {exported}; ' if exported else ''}{each.script}{' || true' if each.step.may_fail else ''}"
        )
    return tuple(scripts)


def _assigned(lines: Iterable[str]) -> dict[str, str]:
    """The variables that these lines export with a plain value."""
    words = (
        word
        for line in lines
        for command in commands_in(line)
        if command.words[0] == "export"
        for word in command.words[1:]
    )
    return {
        name: plain(value)
        for name, _, value in (word.partition("=") for word in words)
        if not re.search(r"[$`]", value)
    }
