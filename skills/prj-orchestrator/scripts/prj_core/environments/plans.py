"""Adapts a language's plan, which covers only its own folder, to the repository's root and the recipe's extra steps."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace

from ..formats.shell import in_folder
from ..model.recipes import Plan, Recipe
from ..records import digest

# Each step runs in a shell of its own, so a step passes variables on through these files, as it does in CI.
_AS_ON_A_RUNNER = """export GITHUB_WORKSPACE="$PWD" RUNNER_TEMP="$TMPDIR" GITHUB_OUTPUT=/dev/null GITHUB_STEP_SUMMARY=/dev/null
export GITHUB_ENV="$TMPDIR/.github-env" GITHUB_PATH="$TMPDIR/.github-path"; : >>"$GITHUB_ENV"; : >>"$GITHUB_PATH"
while IFS= read -r line; do case ${line%%=*} in "$line"|""|*[!A-Za-z0-9_]*|PATH) ;; *) export "$line" ;; esac; done <"$GITHUB_ENV"
while IFS= read -r line; do PATH="$PATH:$line"; done <"$GITHUB_PATH" """


def for_the_recipe(plan: Plan, recipe: Recipe) -> Plan:
    plan = _run_in_folder(plan, recipe.folder) if recipe.folder else plan
    variables = [f"export {each}" for each in recipe.variables]
    uses_the_runner = re.search(
        r"GITHUB_|RUNNER_", " ".join([recipe.command, *recipe.generate, *recipe.prepare, *variables])
    )
    activate = "\n".join(filter(None, [plan.activate, _AS_ON_A_RUNNER if uses_the_runner else "", *variables]))
    if not (recipe.generate and plan.install):
        return replace(plan, activate=activate, prepare=(*plan.prepare, *recipe.generate, *recipe.prepare))
    install = " &&\n".join(f"({step})" for step in (*recipe.generate, plan.install))
    return replace(
        plan,
        activate=activate,
        warm=plan.warm and install,
        install=install,
        generates=True,
        prepare=(*plan.prepare, *recipe.prepare),
    )


def with_assets(plan: Plan, assets: Plan) -> Plan:
    """Adds the packages of `assets` to `plan`. They are already fetched, in the environment that `plan` starts from."""
    return replace(
        plan,
        key=digest(plan.key, assets.key),
        activate=f"{assets.activate}\n{plan.activate}",
        prepare=(*assets.prepare, *plan.prepare),
        keeps=f"{plan.keeps}|{assets.keeps}",
    )


def _run_in_folder(plan: Plan, folder: str) -> Plan:
    enter = f"cd {shlex.quote(f'./{folder}')} || exit"

    def there(script: str) -> str:
        return script and f"{enter}\n{script}"

    return replace(
        plan,
        key=digest(folder, plan.key),
        folder=folder,
        files={f"{folder}/{path}": content for path, content in plan.files.items()},
        fetch=there(plan.fetch),
        careful_fetch=there(plan.careful_fetch),
        public_fetch=there(plan.public_fetch),
        build=there(plan.build),
        warm=there(plan.warm),
        install=there(plan.install),
        reveal=there(plan.reveal),
        prepare=tuple(in_folder(folder, step) for step in plan.prepare),
        activate=f'prj_root=$PWD; {there(plan.activate or ":")}\ncd "$prj_root"',
        keeps=f"{re.escape(folder)}/(?:{plan.keeps})",
    )
