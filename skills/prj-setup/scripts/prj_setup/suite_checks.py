"""What doctor says of the project's tests: the recipe, the run, and how it compares with the project's CI."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from prj_core.config import Config
from prj_core.environments.build_logs import cause_of
from prj_core.environments.store import BuildFailed
from prj_core.languages.places import ROOT
from prj_core.languages.services import as_configured
from prj_core.languages.suite_list import is_run_by
from prj_core.model.recipes import Runner
from prj_core.model.results import SETUP, WHOLE_SUITE, SuiteResult
from prj_core.policy.readiness import WHOLE
from prj_core.sandbox.caps import why_stopped
from prj_core.sandbox.sandbox import Sandbox
from prj_core.testing.suites import Suites
from prj_core.text import one_line, some_of

from .levels import FAIL, NOTE, OK, WARN, Diagnosis

_INSTALL_IT = "If the dependencies need other steps, give those as prj_setup_command"


def likely_commands(suites: Suites, base: str) -> list[str]:
    known, source, commands = suites.map_of(base), suites.revisions.source(base), []
    places = [[ROOT]] if suites.choice.runs_one_command else [known.places_of(each, source) for each in known.usual]
    for own in places:
        found = (suites.choice.candidates(base, place) for place in own)
        firsts = (
            plain if plain and all(each.needs_no_environment for each in recipes[:1]) else next(iter(recipes), None)
            for recipes, plain in found
        )
        commands += [first.command for first in islice(filter(None, firsts), 1)]
    return list(dict.fromkeys(commands))


def of_each(runners: Sequence[Runner], diagnose: Callable[[Runner], Diagnosis]) -> Diagnosis:
    """Combines the runners' diagnoses, one line each. A failure is only a warning if another runner does not fail."""
    found = list(map(diagnose, runners))
    if len(found) == 1:
        return found[0]
    levels = {level for level, _ in found}
    level = levels.pop() if len(levels) == 1 else WARN if levels & {WARN, FAIL} else OK
    return level, "\n".join(
        f"{some_of(runner.suites)}: {message}" for runner, (_, message) in zip(runners, found, strict=True)
    )


def describe_recipe(suites: Suites, runner: Runner | None, config: Config, sandbox: Sandbox) -> Diagnosis:
    recipe = runner.recipe if runner else None
    if runner and runner.note:
        return WARN, f"none works ({runner.note}), so the tests run with what this machine has. {_INSTALL_IT}."
    if not runner or not recipe or (recipe.needs_no_environment and not recipe.origin):
        reasons = {
            "prj_setup_command installs the dependencies before each run": config.setup_command,
            "prj_environment is off": config.environment == "off",
            "the command in prj_sandbox has no {cache} to build in": not sandbox.has_cache,
            "the virtual environment in the project root is used": sandbox.has_project_venv,
            "the project declares nothing to install": True,
        }
        named = ", ".join(map(str, as_configured((), config)))
        why = next(reason for reason, applies in reasons.items() if applies)
        return NOTE, f"none: {why}{named and '; services: '}{named}"
    steps = f", as {' then '.join(f'`{step}`' for step in recipe.steps)}" if recipe.steps else ""
    needs = f" with {', '.join(recipe.needs)}" if recipe.needs else ""
    first = "".join(f"`{one_line(step, 100)}`, " for step in (*recipe.generate, *recipe.prepare))
    message = f"{recipe.ecosystem}{needs}; {first}`{recipe.command}`{steps}; from {', '.join(recipe.origin)}"
    message += f"; services: {', '.join(map(str, recipe.services))}" if recipe.services else ""
    message += f"; left out: {', '.join(recipe.left_out)}" if recipe.left_out else ""
    with suppress(BuildFailed):  # the next check reports it
        prefixes = suites.environments.prefixes(runner, runner.base)
        sources = {True: "conda-forge's", False: "this machine's"}
        message += "".join(f"; {sources[each.is_downloaded]} {each.name} {each.version}" for each in prefixes)
        if unmet := [each.instead_of for each in prefixes if each.instead_of]:
            return WARN, f"{message}. But {' and '.join(unmet)}, and none can be downloaded. Install it"
        if not recipe.needs_no_environment and (
            trouble := suites.environments.of_base(recipe, runner.base).environment.trouble
        ):
            return WARN, f"{message}. But {trouble}"
    return OK, message


def judge_suite(result: SuiteResult, branch: str, config: Config) -> Diagnosis:
    if result.stopped:
        why = why_stopped(result.stopped, config)
        return (
            FAIL,
            f"`{result.command}` was stopped on {branch}: {why}. Raise that limit, or run less with prj_test_runner.",
        )
    if SETUP in result.tests:
        cause = result.messages.get(SETUP) or f"prj_setup_command fails: {cause_of(result.output)}"
        what, _, why = cause.partition(": ")
        remedy = "Correct it" if config.setup_command else _INSTALL_IT
        return FAIL, f"{what} on {branch} ({why}). {remedy}." if why else f"On {branch}, {cause}."
    gaps = "".join(f" It ran without {gap}." for gap in result.missing)
    if not result.passed:
        cause = next((result.messages[name] for name in result.unloadable if name in result.messages), "")
        return FAIL, (
            f"No test passes on {branch} with `{result.command}` ({one_line(cause or cause_of(result.output), 300)}).{gaps} "
            "Correct prj_test_runner, or install what is missing with prj_setup_command."
        )
    if result.passed == [WHOLE_SUITE]:
        return (
            WARN,
            f"`{result.command}` succeeds on {branch}, and names no test. Have prj_test_runner write JUnit XML.{gaps}",
        )
    failed = [name for name in result.failed if name not in result.unloadable]
    counts = [f"{len(result.passed)} passed on {branch} in {result.seconds:.1f} s", f"{len(result.skipped)} skipped"]
    for names, what in ((failed, "failed"), (result.unloadable, "could not load")):
        why = f" ({one_line(result.messages[names[0]], 200)})" if names and names[0] in result.messages else ""
        counts.append(f"{len(names)} {what}" + (f", such as {one_line(names[0])}{why}" if names else ""))
    blame = " No PR is blamed for those." if result.failed else ""
    return WARN if blame or gaps else OK, f"{'; '.join(counts)}.{blame}{gaps}"


def compare_with_ci(suites: Suites, results: Mapping[Runner, SuiteResult]) -> Diagnosis:
    """Lists the repository's suites that we do not run, or run only in part."""
    base, lacking = next(iter(results)).base, []
    known = suites.map_of(base)
    runs = [(suites.attribution(base, known, runner), result) for runner, result in results.items()]
    splits = [attribution.split(result) for attribution, result in runs]
    passing_files = {attribution.file_of(test) for attribution, result in runs for test in result.passed}
    for suite in known.listed:
        ran = zip(runs, splits, strict=True)
        if tallies := [
            attribution.tally(suite, split[suite.name], result)
            for (attribution, result), split in ran
            if suite.name in split
        ]:
            if (tally := max(tallies)).passed < WHOLE * tally.total:
                lacking.append(f"{suite.name}, of which {tally.passed} of {tally.total} pass ({tally.shortfall})")
        elif passing_files.isdisjoint(suite.tests) and not any(is_run_by(suite, runner) for runner in results):
            calls = (
                f" (`{one_line(job.calls[0].line, 100)}` in {job.job.file.rpartition('/')[2]})" for job in suite.jobs
            )
            lacking.append(suite.name + next(calls, ""))
    if not lacking:
        return OK, "no suite was found that we leave out"
    return (
        WARN,
        f"Not seen to run whole here: {some_of(lacking, 4)}. A PR that these can see may need CI's result to be ready.",
    )
