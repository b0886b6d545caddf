"""A repository's suites, whether or not we can run them: each manifest with tests beneath it, and each test job in CI."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..formats.shell import words
from ..formats.source import Source
from ..formats.workflows import Job
from ..model.recipes import Runner
from . import paths
from .ci_tests import BROWSER, TestCall, TestJob, test_jobs_of
from .language import Language
from .places import is_under
from .registry import LANGUAGES, language_of, language_of_source, language_run_by

# Tests in these folders are third-party code, or data for the project's own tests.
_NOT_THE_PROJECTS = re.compile(
    r"(?:^|/)_*(?:fixtures?|testdata|test[-_]data|mocks?|snapshots|vendor(?:ed)?|deps|extern(?:al)?|third[-_]?party|node_modules|templates?)_*/|\{\{",
    re.I,
)
_FOLDER_OF_TESTS = re.compile(r"(?:.*[-_.])?(?:tests?|testing|specs?|e2e|integration)", re.I)


@dataclass(frozen=True)
class Suite:
    name: str
    language: Language | None  # None for one that may test anything
    folder: str = ""  # empty for the root
    tests: tuple[str, ...] = ()  # its files
    scope: tuple[str, ...] = ("",)  # the folders whose files can affect it
    has_manifest: bool = True
    is_in_workspace: bool = False  # the root has a manifest of the same language, but no suite
    jobs: tuple[TestJob, ...] = ()  # the CI jobs that run it
    own_job: Job | None = None  # set if only a CI job defines the suite
    needs: str = ""  # what `own_job` needs beyond a plain run: a browser, services, or an option


_UNLISTED = Suite("the tests", None)


def is_run_by(suite: Suite, runner: Runner) -> bool:
    """Whether the runner covers a CI job's suite: it passes that job's extra option, or else replays the job."""
    if suite.needs.startswith("-"):
        return " ".join(words(suite.needs)) in " ".join(words(runner.command))
    job, recipe = suite.own_job, runner.recipe
    return bool(job and recipe and recipe.follows_ci and job.label in recipe.origin) and suite.needs != BROWSER


def find_suites(source: Source) -> list[Suite]:
    """Returns the suites, shallowest folder first, then those that only a CI job defines."""
    jobs = test_jobs_of(source)
    suites = list(_of_manifests(source))
    suites = sorted(
        [*suites, *_known_only_to_ci(jobs, suites)], key=lambda suite: (bool(suite.folder), suite.folder.count("/"))
    )
    suites = [replace(suite, scope=_scope(suite, suites, source)) for suite in suites]
    suites = [replace(suite, jobs=tuple(job for job in jobs if _runs(job, suite, suites, source))) for suite in suites]
    return [*map(_with_plain_jobs, suites), *_of_jobs(jobs, suites, source)]


def main_suite(suites: Sequence[Suite], runner: Runner | None) -> Suite:
    """Returns the suite that our command runs. It also takes the tests and files that no other suite claims."""
    regular = [suite for suite in suites if not suite.own_job]
    candidates = [*(suite for suite in regular if not suite.folder), *(regular if len(regular) == 1 else ())]
    if runner and (language := language_run_by(runner)).suffixes:
        candidates = [suite for suite in candidates if suite.language is language]
    return candidates[0] if candidates else _UNLISTED


def _with_plain_jobs(suite: Suite) -> Suite:
    """Drops the jobs that run only special tests, as in a browser, unless the suite has no other job."""
    plain = tuple(job for job in suite.jobs if not all(call.needs for call in job.calls))
    return replace(suite, jobs=plain or suite.jobs)


def can_see(suite: Suite, path: str, suites: Sequence[Suite]) -> bool:
    """Whether a change to this file could change what the suite's tests do."""
    language = language_of(path)
    is_shared = suite.is_in_workspace and not any(each.folder and is_under(path, each.folder) for each in suites)
    is_in_scope = is_shared or any(is_under(path, folder) for folder in suite.scope)
    owners = [each for each in suites if language and each.language is language and is_under(path, each.folder)]
    if suite.language is None or _tests_parent_folder(suite):
        return is_in_scope
    if language is not suite.language:
        return is_in_scope and suite.has_manifest and (language is None or language.is_linked or not owners)
    # A file outside every suite of its language, such as a workspace's lock file, may affect any of them.
    return is_in_scope or not (owners or paths.is_example(f"{suite.folder}/"))


def _tests_parent_folder(suite: Suite) -> bool:
    return bool(_FOLDER_OF_TESTS.fullmatch(posixpath.basename(suite.folder)))


def _of_manifests(source: Source) -> Iterator[Suite]:
    project_files = [path for path in source.files if not _NOT_THE_PROJECTS.search(path)]
    sources = defaultdict[Language | None, list[str]](list)
    for path in project_files:
        sources[language_of_source(path)].append(path)
    for language in filter(sources.__contains__, LANGUAGES):
        is_manifest = re.compile(rf"(?:.*/)?(?:{language.manifests})").fullmatch
        folders = {posixpath.dirname(path) for path in project_files if is_manifest(path)}
        tests = defaultdict[str | None, list[str]](list)
        for path in sources[language]:
            if paths.is_test(path) or language.has_inline_tests:
                tests[_nearest(path, folders, is_outermost=language.includes_nested)].append(path)
        scripted: dict[str | None, list[str]] = {
            folder: files for folder in folders if (files := language.tests.layout.named_tests(source, folder))
        }
        for folder, files in (scripted | tests).items():
            if (kept := _tests_among(files, language, folder, source) or scripted.get(folder)) and not paths.is_test(
                folder or ""
            ):
                is_member = "" in folders and "" not in {*tests, *scripted} and not paths.is_example(f"{folder}/")
                name = _name(language, folder)
                yield Suite(
                    name,
                    language,
                    folder or "",
                    tuple(kept),
                    has_manifest=folder is not None,
                    is_in_workspace=is_member,
                )


def _known_only_to_ci(jobs: Sequence[TestJob], suites: Sequence[Suite]) -> list[Suite]:
    """Returns suites for languages that CI tests, but in which no file looks like a test to us."""
    known = {suite.language for suite in suites}
    calls = (call for job in jobs if "pull_request" in job.job.events or not job.job.events for call in job.calls)
    places = {(call.language, call.folder or "") for call in calls if call.language not in known and not call.needs}
    found = (
        Suite(_name(language, folder), language, folder, has_manifest=False) for language, folder in places if language
    )
    return sorted(found, key=lambda suite: suite.name)


def _name(language: Language, folder: str | None) -> str:
    return f"{language.name} in {folder}" if folder else language.name


def _nearest(path: str, folders: set[str], *, is_outermost: bool) -> str | None:
    parts = path.split("/")[:-1]
    above = [folder for depth in range(len(parts) + 1) if (folder := "/".join(parts[:depth])) in folders]
    return above[0 if is_outermost else -1] if above else None


def _tests_among(files: list[str], language: Language, folder: str | None, source: Source) -> list[str]:
    """Returns the real tests among `files`. One not named as a test counts only if the manifest's runner may run it."""
    has_runner = folder is not None and language.tests.layout.runs_any_name(source, folder, files)
    inside = (posixpath.dirname(path.removeprefix(folder or "")) + "/" for path in files)
    is_aside = [paths.is_example(each) or paths.is_benchmark(each) for each in inside]
    return [
        path
        for path, aside in zip(files, is_aside, strict=True)
        if not aside and (has_runner or paths.is_test_file(path))
    ]


def _scope(suite: Suite, suites: Sequence[Suite], source: Source) -> tuple[str, ...]:
    """Returns the suite's folder, and those that its manifest may refer to by path or by package name."""
    if _tests_parent_folder(suite):
        return (posixpath.dirname(suite.folder),)
    if not (suite.folder and suite.language) or paths.is_example(f"{suite.folder}/"):
        return (suite.folder,)
    text = _manifest_text(suite, source)
    relative = (posixpath.normpath(f"{suite.folder}/{each}") for each in re.findall(r"\.\.(?:/[\w.-]+)*", text))
    mentioned = set(re.findall(r"[\w@/.-]+", text))
    named = (
        each.folder
        for each in suites
        if each.language is suite.language and _package_name(_manifest_text(each, source)) in mentioned
    )
    return tuple(dict.fromkeys([suite.folder, *(each.removesuffix(".") for each in relative), *named]))


def _manifest_text(suite: Suite, source: Source) -> str:
    names = suite.language.names.package_files if suite.language else ()
    return "\n".join(map(source.text, source.present(*(posixpath.join(suite.folder, name) for name in names))))


def _package_name(manifest: str) -> str:
    match = re.search(r"""^module +(\S+)|\bname["']? *[:=] *["']([^"']+)""", manifest, re.M)
    return match[1] or match[2] if match else ""


def _runs(job: TestJob, suite: Suite, suites: Sequence[Suite], source: Source) -> bool:
    alike = [each for each in suites if each.language is suite.language]
    calls = (call for call in job.calls if call.language is suite.language)
    return any(suite in _reached(call, alike, source) for call in calls)


def _reached(call: TestCall, suites: Sequence[Suite], source: Source) -> Sequence[Suite]:
    """Returns the suites that a call runs: the ones that contain its path arguments, or else its working folder."""
    if call.folder is None:
        return suites
    holders = [[each for each in suites if is_under(path, each.folder)][-1:] for path in call.paths or [call.folder]]
    reached = [suite for each in holders for suite in each]
    below = [suite for suite in suites if any(is_under(suite.folder, path) for path in call.paths or [call.folder])]
    if call.language and re.search(r"workspace|turbo|lerna|\bnx\b| -r\b", call.line):
        members = call.language.install.members(source)
        reached += [suite for suite in below if suite.folder in members]
    return reached or below


def _of_jobs(jobs: Sequence[TestJob], suites: Sequence[Suite], source: Source) -> Iterator[Suite]:
    """Yields a suite for each job that runs tests which the manifest's usual command may not."""
    for job in (each for each in jobs if not re.search(r"bench|codspeed", each.job.label, re.I)):
        shared = [suite for suite in suites if job in suite.jobs]
        named = [path for call in job.calls for path in call.paths if paths.is_test(path) or paths.is_test(f"{path}/")]
        tests = tuple(path for path in source.files if any(is_under(path, each) for each in named)) if named else ()
        covers_a_whole_suite = any(set(suite.tests) <= set(tests) for suite in shared)
        also_runs_without_services = any(not _has_services(other) for suite in shared for other in suite.jobs)
        needs = next((call.needs for call in job.calls if call.needs), "")
        needs = needs or ("services" if _has_services(job) and also_runs_without_services else "")
        if needs or (tests and not covers_a_whole_suite):
            template = shared[0] if len(shared) == 1 and needs != BROWSER else Suite("", None)
            name = f"{posixpath.basename(job.job.file)}'s job {job.job.name}"
            yield replace(template, name=name, tests=tests, jobs=(job,), own_job=job.job, needs=needs)


def _has_services(job: TestJob) -> bool:
    return any(leg.services for leg in job.job.legs)
