"""Static checks on a test: whether it cannot pass, ignores the project, or contradicts the PR's tests."""

from __future__ import annotations

import re

from ...languages.open_project import package_of
from ...languages.project import Project, Reproduction
from ...languages.registry import snippets_for

_READS_SOURCE = re.compile(r"\bgetsource\w{0,5}\(|\.__code__\b|(?:open|Path|readFileSync)\(\w{1,80}\.__file__")


def flaw(test: Reproduction, project: Project) -> str | None:
    """Returns why this test could show nothing about the PR whatever its result, or None."""
    if test.form == "named":
        return None
    if test.form == "model" and _READS_SOURCE.search(test.source):
        return "it reads the code's text and does not run it"
    snippets = snippets_for(test.path)
    return snippets.flaw(test, package_of(project, snippets, test.path)) if snippets else None


def contradiction(test: Reproduction, project: Project) -> str | None:
    """Describes a call for which the claim and one of the PR's test files expect different results, if any."""
    if not (snippets := snippets_for(test.path)):
        return None
    checks = [] if test.form == "named" else [test.source]
    checks += [snippets.equality.format(each.code, each.wanted) for each in test.watched if each.wanted]
    wanted = {call: value for check in checks for call, value in snippets.expectations(check)}
    changed = set(project.changed) - {test.path} if wanted else set()
    for path in [path for path in project.tests(snippets.suffixes) if path in changed][:30]:
        asserted: dict[str, list[object]] = {}
        for call, value in snippets.expectations(project.read(path) or ""):
            asserted.setdefault(call, []).append(value)
        for call, value in wanted.items():
            if call in asserted and value not in asserted[call]:
                return f"the claim expects {value} from {call}, and {path} expects {asserted[call][0]}"
    return None
