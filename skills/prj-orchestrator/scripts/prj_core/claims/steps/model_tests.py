"""Asks a model for a reproduction. Its test is run before the answer is accepted, so a retry gets the error."""

from __future__ import annotations

import posixpath
from collections.abc import Callable

from ...agent import schemas
from ...agent.tasks import Answer, ModelFailed, Task
from ...languages import paths
from ...languages.open_project import package_of
from ...languages.project import Project, Reproduction
from ...languages.registry import all_snippets, snippets_for
from ...review.case import Case
from ...text import one_line
from .. import Claim
from ..excerpts import excerpts
from ..model_tasks import diff_of, make_task
from ..reports.reproductions import test_name
from ..reports.trial import Shown, Trial

SCHEMA = schemas.record(path=schemas.STRING, content=schemas.STRING, expected_failure=schemas.STRING)
_LONGEST_TEST = 20_000


def ask_for_test(case: Case, claim: Claim, project: Project, attempt: Callable[[Reproduction], Trial]) -> Trial:
    def trial_of(answer: Answer) -> Trial:
        path, expected = answer["path"], answer["expected_failure"]
        content = answer["content"].encode(errors="replace").decode()
        if not content.strip():
            return Trial(Shown.UNTESTED, detail=f"the model found no way to test it ({one_line(expected, 200)})")
        if problem := answer_problem(path, content, expected, project):
            return Trial(Shown.UNUSABLE, detail=problem)
        return attempt(Reproduction(path, content, project.command_for(path, content) or "", "model", expected))

    def check(answer: Answer) -> str | None:
        trial = trial_of(answer)
        return one_line(trial.detail, 600) if trial.shown is Shown.UNUSABLE else None

    try:
        return trial_of(case.agent.ask(_task(case, claim, project), check))
    except ModelFailed:
        return Trial(Shown.UNTESTED, detail="the model gave no test that could be used")


def answer_problem(path: str, content: str, expected_failure: str, project: Project) -> str | None:
    if not paths.is_inside_tree(path) or not path.isascii() or len(path) > 200:
        return "path must be a plain relative path inside the repository"
    if any("/".join(path.split("/")[:depth]) in project.file_set for depth in range(1, path.count("/") + 2)):
        return f"{path} exists already, and the test must be a new file"
    is_special = (
        paths.is_test_config(path) or paths.is_ci_config(path) or posixpath.basename(path).startswith(("_", "."))
    )
    if not paths.is_test(path) or is_special or project.command_for(path, content) is None:
        return f"{path} is not the name of a test file that can be run here"
    if len(content) > _LONGEST_TEST:
        return f"the test is over {_LONGEST_TEST} characters"
    return None if expected_failure.strip() else "expected_failure is empty"


def _task(case: Case, claim: Claim, project: Project) -> Task:
    language = next(filter(None, map(snippets_for, project.changed)), all_snippets()[0])
    package = package_of(project, language)
    example = next(map(package.from_the_root, package.tests(language.suffixes)), "")
    path = package.from_the_root(language.new_test_path(test_name(claim), package))
    budget = case.agent.context_chars
    return make_task(
        case,
        "reproduce",
        "reproduce.md",
        SCHEMA,
        claim=claim,
        diff=diff_of(case),
        excerpts=excerpts(case.change, claim, budget // 2),
        example=example,
        example_text=(project.read(example) or "")[: min(3000, budget // 10)].rpartition("\n")[0] if example else "",
        path=path,
        command=project.command_for(path, "TestCase\nfunc TestName("),
    )
