"""Which of a revision's workflow jobs run tests, in which language and where."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from ..formats.expressions import UNKNOWN
from ..formats.shell import commands_in, plain
from ..formats.source import Source
from ..formats.workflows import Job, Step
from . import paths
from .calls import ONLY_ASKS, Calls, script_of
from .language import Language
from .places import is_under
from .registry import LANGUAGES, in_any_language
from .tasks import ProgramCall
from .workflows import all_jobs

BROWSER = "a browser"
_TASK_RUNNERS = in_any_language(lambda language: language.tasks.opaque_runners)
INSTALLS = re.compile(
    rf"{in_any_language(lambda language: language.install.commands if language.suffixes else '(?!)').pattern}"
    r"|(?:corepack|nvm|rustup|pyenv|conda|mamba|micromamba|mise|asdf) "
)
_NO_TEST = re.compile(
    r"^(?:echo|printf|grep|ls|cat|cp|mv|rm|mkdir|chmod|which|git|sed|export)\b"
    r"|\b(?:pip[3x]?|uv|npm|yarn|pnpm|apt(?:-get)?|playwright|cargo|go|gem)\b.* (?:install|add|sync)\b"
    rf"|{ONLY_ASKS.pattern}"
)
_ANY_RUNNER = re.compile(r"^(?:make|just|task|bazel|bats|prove)\b.*\b(?:tests?\b|check(?![\w-]))")
# In a project whose runner we do not know: `busted`, `./run-tests.sh`, `zig build test`, `lua tests/all.lua`.
_MAY_BE_A_TEST = re.compile(
    r"(?!(?:test|sudo|docker|curl|wget|\S*(?:db|sql)) )(?:\S+ ){0,3}?\S*?"
    r"(?<![a-z])(?:(?:run|unit|self)?tests?|specs?|busted|prove|bats|shellspec)(?![a-z])"
)
_NOT_A_RUN = re.compile(r"lint|format|fmt|shellcheck|luacheck|install|setup|prepare|upload|report|skip|-x ", re.I)
_SELECTS = in_any_language(lambda language: language.widening_option)


@dataclass(frozen=True)
class TestCall:
    line: str
    language: Language | None
    folder: str | None  # empty for the root; None if only CI can tell
    paths: tuple[str, ...]  # the repository's files and folders among its arguments
    needs: str = ""  # what it needs beyond a plain run: a browser, or an option that selects more tests
    start: str | None = None  # the folder that the workflow's own command tests, which may hold several packages

    @property
    def has_no_installer(self) -> bool:
        language = self.language
        return not (language and language.ecosystem and re.search(language.test_commands, self.line))


@dataclass(frozen=True)
class TestJob:
    job: Job
    calls: tuple[TestCall, ...]


def test_jobs_of(source: Source) -> list[TestJob]:
    reader = TestCalls(source)
    found = (
        TestJob(job, tuple(dict.fromkeys(call for step in job.steps for call in reader.of_step(step))))
        for job in all_jobs(source)
    )
    return [job for job in found if job.calls]


class TestCalls:
    def __init__(self, source: Source, *, may_guess: bool = True) -> None:
        self._source, self._may_guess = source, may_guess
        self._calls = Calls(source)
        self._holds = cache(source.holds)
        self._known = cache(lambda script, folder, variables: list(self._of_script(script, folder, dict(variables))))

    def of_step(self, step: Step) -> list[TestCall]:
        return self.of(step.run, step.folder, step.variables, step.foreign_folders)

    def of(self, script: str, folder: str, variables: Mapping[str, str], foreign: Sequence[str]) -> list[TestCall]:
        """Returns the script's test calls, except in the `foreign` folders, which are other repositories' checkouts.

        `variables` may choose the task, as TOXENV does.
        """
        calls = self._known(script, folder, tuple(variables.items()))
        return [call for call in calls if not any(is_under(call.folder or "", each) for each in foreign)]

    @cached_property
    def _should_guess(self) -> bool:
        """Whether to guess test commands from their names. We do so only if no job runs a known test command."""
        if not self._may_guess:
            return False
        strict = TestCalls(self._source, may_guess=False)
        return not any(strict.of_step(step) for job in all_jobs(self._source) for step in job.steps)

    def _of_script(self, script: str, folder: str, variables: Mapping[str, str]) -> Iterator[TestCall]:
        for command in commands_in(script, folder):
            line = " ".join(command.words)
            inner = list(self._calls.of(line, ProgramCall(folder=command.folder, variables=variables)))
            # A general task runner such as tox counts as a test only if it runs one. Other test commands always count.
            callers = " ".join(each.words[0] for call in inner for each in call.via[:-1])
            is_explained = _TASK_RUNNERS.search(line) and _TASK_RUNNERS.search(callers)
            testing = [(call, test) for call in inner if (test := self.as_test(call))]
            # `npm test -w shop` is typed at the root, and tests only one package.
            folders = {call.folder for call, _ in testing} or {call.folder for call in inner}
            start = folders.pop() if len(folders) == 1 else command.folder
            tests = [test for _, test in testing]
            if not is_explained and (typed := self.as_test(ProgramCall(words=command.words, folder=start))):
                is_all_in_a_browser = {each.needs for each in tests} == {BROWSER}
                tests.insert(0, replace(typed, needs=BROWSER) if is_all_in_a_browser else typed)
            yield from (replace(each, start=None if UNKNOWN in start else start.removesuffix(".")) for each in tests)

    def as_test(self, call: ProgramCall) -> TestCall | None:
        line, words = " ".join(call.words), [plain(word) for word in call.words]
        in_a_browser = next((each for each in LANGUAGES if re.search(each.browser_test_commands, line)), None)
        testing = (each for each in LANGUAGES if re.search(f"{each.test_commands}|{each.other_test_commands}", line))
        language = in_a_browser or next(testing, None)
        script = script_of(call, self._source)
        is_a_test_script = script and paths.is_test(script) and "bench" not in script
        is_known = language or is_a_test_script or _ANY_RUNNER.search(line)
        may_be = _MAY_BE_A_TEST.match(line[:300]) and not (_NOT_A_RUN.search(line) or INSTALLS.match(line))
        if _NO_TEST.search(line) or not (is_known or (may_be and self._should_guess)):
            return None
        command = re.search(language.test_commands, line) if language else _ANY_RUNNER.search(line)
        if command and (subcommand := command[0].split()[-1]) in words:  # `npm test` does not name the folder test/
            words.remove(subcommand)
        given = (posixpath.normpath(f"{call.folder}/{word.rpartition('=')[2].partition('::')[0]}") for word in words)
        named = tuple(path for path in given if path not in (".", call.folder) and self._holds(path))
        option = selects[selects.lastindex or 0] if (selects := _SELECTS.search(line)) else ""
        folder = None if UNKNOWN in call.folder else call.folder.removesuffix(".")
        is_code = [path for path in named if path not in self._source.files or paths.is_test(path)]
        return TestCall(line, language, folder, tuple(is_code), BROWSER if in_a_browser else option)
