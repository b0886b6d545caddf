"""What doctor says of the project's tests: the recipe, the run, and how it compares with the project's CI."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from prj_core.config import Config
from prj_core.ecosystems.known import ECOSYSTEMS, owner_of
from prj_core.ecosystems.protocol import Runner
from prj_core.ecosystems.results import SETUP, WHOLE_SUITE, SuiteResult
from prj_core.ecosystems.source import Source
from prj_core.ecosystems.workflows import Job, jobs, words
from prj_core.evidence.build_logs import cause_of
from prj_core.evidence.environment_store import BuildFailed
from prj_core.evidence.suites import Suites
from prj_core.git.paths import is_test
from prj_core.sandbox.running import Sandbox
from prj_core.text import one_line

from .levels import FAIL, NOTE, OK, WARN, Finding

_INSTALL_IT = "If the dependencies need other steps, give those as prj_setup_command"


def describe_recipe(suites: Suites, runner: Runner | None, config: Config, sandbox: Sandbox) -> Finding:
    recipe = runner.recipe if runner else None
    if runner and runner.note:
        return WARN, f"none works ({runner.note}), so the tests run with what this machine has. {_INSTALL_IT}."
    if not runner or not recipe or (recipe.is_idle and not recipe.origin):
        reasons = {
            "prj_setup_command installs the dependencies before each run": config.setup_command,
            "prj_environment is off": config.environment == "off",
            "the command in prj_sandbox has no {cache} to build in": not sandbox.has_cache,
            "the virtual environment in the project root is used": sandbox.has_project_venv,
            "the project declares nothing to install": True,
        }
        return NOTE, f"none: {next(reason for reason, holds in reasons.items() if holds)}"
    steps = f", as {' then '.join(f'`{step}`' for step in recipe.steps)}" if recipe.steps else ""
    needs = f" with {', '.join(recipe.needs)}" if recipe.needs else ""
    message = f"{recipe.ecosystem}{needs}; `{recipe.command}`{steps}; from {', '.join(recipe.origin)}"
    if mismatch := suites.environments.mismatch(recipe, runner.base):
        return WARN, f"{message}. But {mismatch}"
    with suppress(BuildFailed):  # the next check tells of that
        if not recipe.is_idle and (trouble := suites.environments.of_base(recipe, runner.base).environment.trouble):
            return WARN, f"{message}. But {trouble}"
    return OK, message


def judge_suite(result: SuiteResult, branch: str) -> Finding:
    if result.stopped == "timeout":
        return FAIL, f"`{result.command}` ran out of time on {branch}. Raise prj_test_timeout_seconds."
    if SETUP in result.tests:
        cause = result.messages.get(SETUP) or f"prj_setup_command fails: {cause_of(result.output)}"
        what, _, why = cause.partition(": ")
        remedy = "Correct it" if "prj_setup_command" in what else _INSTALL_IT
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


def compare_with_ci(source: Source, runner: Runner, result: SuiteResult) -> Finding:
    found = jobs(source)
    if more := list(dict.fromkeys(each for job in found for each in _more_in(job, source, runner, result))):
        listed = "; ".join(more[:4]) + (f"; and {len(more) - 4} more" if len(more) > 4 else "")
        return (
            WARN,
            f"CI runs more than we do: {listed}. A verdict says nothing of those, unless prj_test_runner runs them.",
        )
    return (
        (OK, "no test command was found there that we leave out")
        if found
        else (NOTE, "there is no workflow to compare with")
    )


def _more_in(job: Job, source: Source, runner: Runner, result: SuiteResult) -> Iterator[str]:
    ours = ECOSYSTEMS[runner.recipe.ecosystem] if runner.recipe else owner_of(runner.kind)
    place = job.file.rpartition("/")[2]
    for command in (
        each for each in job.commands if not re.search(r"\b(?:install|add)\b", each) and each not in runner.command
    ):
        if not (theirs := next((each for each in ECOSYSTEMS.values() if re.search(each.test_commands, command)), None)):
            continue
        if job.has_services:
            yield f"tests with services such as a database, in {place}"
        paths = [word.removeprefix("./").rstrip("/") for word in words(command)[1:]]
        paths = [path for path in paths if "/" in path and is_test(f"{path}/") and source.holds(path)]
        skips_a_path = any(
            not any(path in name or path.replace("/", ".") in name for name in result.tests) for path in paths
        )
        is_other_language = theirs is not ours and runner.kind not in ("make", "custom")
        if skips_a_path or is_other_language or theirs.leaves_out(runner, command, source):
            yield f"`{one_line(command, 100)}` in {place}"
