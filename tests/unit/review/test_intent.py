import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from prj_core.git.diffs import FileDiff
from prj_core.model.artifacts import Severity, finding
from prj_core.model.pulls import Issue, PullRequest
from prj_core.model.reviews import SuiteStatus
from prj_core.payloads.python_probes import views
from prj_core.review.aims import Aims, aims_of
from prj_core.review.intent import without_the_intended
from prj_core.review.proof import Proof
from prj_core.review.result import Review
from prj_core.review.weakened_tests import find_weakened_tests
from prj_core.text import markdown_with_code, one_line


def differs(call, severity=Severity.MAJOR, on_head="2"):
    return replace(finding("behaviour-change", severity, "a.py", 1, call), call=call, on_head=on_head)


def kept(found, title, body="", *, has_proof=False, issues=()):
    aims = aims_of(PullRequest(1, "a", title, body), [], issues)
    review = without_the_intended(Review(found, None, Proof(is_needed=has_proof)), aims)
    assert len(review.findings) + len(review.changes) == len(found)
    return [each.claim for each in review.findings]


@pytest.mark.parametrize(
    ("title", "intends_none"),
    [
        ("Refactor the parser", True),
        ("perf: cache the pattern", True),
        ("Make parse() 3x faster", True),
        ("Improve performance, with no functional change", True),
        ("Fix rounding, and simplify it", False),
        ("Round half up", False),
        ("Inline the helper", True),
        ("Turn a break in inline text into a space", False),
    ],
)
def test_a_refactoring_or_speed_up_intends_no_change(title, intends_none):
    assert Aims(title, title).intends_no_change is intends_none


@pytest.mark.parametrize(
    ("found", "title", "body", "has_proof", "is_a_finding"),
    [
        (differs("parse(1)"), "Update the module", "", False, True),
        (differs("parse('x.1')", on_head="TypeError: bad"), "Reject a digit after a wildcard", "", True, False),
        (differs("parse('x.1')", on_head="TypeError: bad"), "Reject a digit after a wildcard", "", False, True),
        (differs("parse('x.1')", on_head="TypeError: bad"), "Accept a digit after a wildcard", "", True, True),
        (differs("parse('x.1')"), "Reject a digit after a wildcard", "", True, True),
        (differs("parse(1)"), "Update the module", "`parse` rounds up.", False, False),
        (differs("parse(1)"), "Update the module", "> `parse` rounds up.", False, True),
        (differs("parse(1)"), "Fix a typo", "", False, True),
        (differs("parse(-1)"), "Fix negative input", "", False, False),
        (differs("parse(1)"), "Fix parse", "", True, True),
        (differs("parse(1, strict=True)"), "Fix strict", "", True, False),
        (differs("parse(1)", on_head="KeyError: 1"), "Raise KeyError", "", True, False),
        (differs("parse(1)", on_head="Url(absolute=True)"), "Add absolute", "", True, False),
        (
            replace(differs("parse(1)", on_head="Url(absolute=1)"), on_base="Url(absolute=0)"),
            "Add absolute",
            "",
            True,
            True,
        ),
        (differs("parse(1)"), "Simplify parse", "", False, True),
        (differs("parse(1, limit=2)"), "Fix a typo", "Improve parsing speed when a limit is set.", False, True),
        (differs("parse(1)"), "Remove the unnecessary copy in parse", "", False, True),
        (replace(differs("parse(iter([]))"), category="new-crash"), "Update parse", "", False, True),
        (differs("parse(1)", Severity.MINOR), "Simplify parse", "", True, True),
        (differs("parse(1)", Severity.MINOR), "Update the module", "", True, False),
        (differs("parse(1)", Severity.NIT), "Simplify parse", "", False, False),
    ],
)
def test_a_difference_is_a_finding_unless_it_is_asked_for(found, title, body, has_proof, is_a_finding):
    assert bool(kept([found], title, body, has_proof=has_proof)) is is_a_finding


def test_a_call_that_fails_for_a_removed_parameter_does_not_repeat_the_api_break():
    gone = finding("api-break", Severity.MAJOR, "a.py", 1, "`a.parse()` no longer takes `base`.")
    refused = differs("parse(1, base=2)", on_head="TypeError: parse() got an unexpected keyword argument 'base'")
    review = without_the_intended(Review([gone, refused, differs("parse(2)")], None, Proof()), Aims("Update", "Update"))
    assert {each.claim for each in review.findings} == {gone.claim, "parse(2)"}


def test_many_deleted_tests_are_one_finding():
    deleted = [finding("deleted-test", Severity.MAJOR, "t.py", line, f"t{line}") for line in (1, 2, 3)]
    assert kept(deleted, "Round up") == ["t1"]


def test_edits_to_several_test_settings_are_one_finding():
    edits = [finding("test-config", Severity.MAJOR, name, 1, name) for name in ("conftest.py", "Makefile")]
    assert kept([*edits, finding("deleted-test", Severity.MAJOR, "t.py", 1, "t")], "Round up") == ["conftest.py", "t"]


@pytest.mark.parametrize("category", ["deleted-test", "skipped-test", "test-config"])
@pytest.mark.parametrize(("status", "severity"), [(SuiteStatus.PASS, "major"), (SuiteStatus.UNKNOWN, "minor")])
def test_a_weakening_that_was_not_run_is_a_major_only_if_the_verdict_rests_on_ci(category, status, severity):
    not_run_here = SimpleNamespace(runs=(), evidence=SimpleNamespace(status=status, broken=()))
    review = Review([finding(category, Severity.MAJOR, "t.py", 1, "t")], not_run_here, Proof())
    assert [each.severity for each in without_the_intended(review, Aims("Round up", "Round up")).findings] == [severity]


def test_one_cause_is_one_finding():
    removed = [finding("rewritten-test", Severity.MAJOR, "t.py", line, f"It removes `t{line}`") for line in (1, 2)]
    assert kept([*removed, finding("lost-tests", Severity.MAJOR, "t.py", 1, "2 tests")], "Round up") == [
        "It removes `t1`"
    ]
    found = [differs("parse(1)"), differs("parse(2)"), replace(differs("parse(3)"), line=2)]
    review = without_the_intended(Review(found, None, Proof()), Aims("Update", "Update"))
    assert [each.claim for each in review.findings] == ["parse(1)", "parse(3)"]


@pytest.mark.parametrize(
    ("category", "severity", "claim", "title", "is_a_finding"),
    [
        ("project-check", Severity.MINOR, "It has no changelog entry", "Tidy", False),
        ("project-check", Severity.MINOR, "It has no changelog entry", "Round up", True),
        ("project-check", Severity.BLOCKER, "It has no changelog entry", "Tidy", True),
        ("project-check", Severity.MINOR, "ruff reports", "Tidy", True),
        ("vacuous-test", Severity.MINOR, "It passes", "Remove the old names", False),
        ("vacuous-test", Severity.MINOR, "It passes", "Round up", True),
    ],
)
def test_nobody_is_asked_for_what_their_change_cannot_have(category, severity, claim, title, is_a_finding):
    assert bool(kept([finding(category, severity, "a.py", 1, claim)], title)) is is_a_finding


@pytest.mark.parametrize(("note", "count"), [("", 0), ("No test runs the changed lines.", 1)])
def test_a_change_to_comments_alone_is_not_asked_for_a_changelog_entry(note, count):
    found = [finding("project-check", Severity.MINOR, "a.py", 1, "It has no changelog entry")]
    review = Review(found, SimpleNamespace(runs=[object()]), Proof(note=note))
    assert len(without_the_intended(review, Aims("Explain it", "Explain it")).findings) == count


def test_an_issue_can_ask_for_it():
    assert kept([differs("parse(1)")], "Update the module", issues=[Issue(3, "parse() rounds down")]) == []


def test_words_about_one_kind_of_input_do_not_ask_for_another():
    assert kept([differs("parse(-1)"), differs("parse(5)")], "Fix parse for negative values") == ["parse(5)"]


@pytest.mark.parametrize(
    ("claim", "title", "is_a_finding"),
    [
        ("It rewrites `t`", "Round up", False),
        ("It rewrites `t`", "Tidy", True),
        ("It removes `t`", "Round up", True),
        ("It removes `t`", "Drop the old option", False),
    ],
)
def test_a_test_may_be_rewritten_with_the_behaviour_but_not_quietly_removed(claim, title, is_a_finding):
    assert bool(kept([finding("rewritten-test", Severity.MAJOR, "t.py", 1, claim)], title)) is is_a_finding


def test_deleted_workflows_and_policies_are_one_finding_unless_they_are_replaced():
    gone = [*(f".github/workflows/{name}.yml" for name in "abc"), "SECURITY.md"]
    files = [FileDiff(path, path, "deleted") for path in gone]
    assert kept(list(find_weakened_tests(files)), "Update") == [
        "It deletes 3 files of CI configuration and `SECURITY.md`."
    ]
    assert kept(list(find_weakened_tests(files[:1])), "Remove a") == []
    for count, title in ((1, "Remove b"), (1, "Mend a"), (2, "Remove a"), (3, "Remove a"), (4, "Remove a")):
        assert kept(list(find_weakened_tests(files[:count])), title)
    added = FileDiff(".github/workflows/all.yml", ".github/workflows/all.yml", "added")
    assert kept(list(find_weakened_tests([*files[:3], added])), "Update") == []


def test_the_projects_own_version_is_masked_and_no_other(monkeypatch):
    monkeypatch.setattr(views, "__version__", "2.1.dev3+g1234abc.d20260101", raising=False)
    monkeypatch.setattr(views, "_ROOT", views.__file__.rpartition("/")[0])
    views._own_versions.cache_clear()
    assert views.scrubbed("tool 2.1.dev3+g1234abc.d20260101 on 10.0.0.1") == "tool … on 10.0.0.1"


def test_spaces_in_a_call_survive():
    assert markdown_with_code(one_line("It   gives\n `f('a  b')`  now.")) == "It gives `f('a  b')` now."


def test_the_spelling_of_a_pattern_and_a_list_of_functions_are_no_behaviour(monkeypatch):
    assert views.show([re.compile(r"'[^\s\S]", re.S), 1]) == views.show([re.compile("(?!)", re.S), 1])
    monkeypatch.setattr(views, "is_the_projects", lambda kind: kind is SimpleNamespace)
    assert list(views.views(SimpleNamespace(steps=[len], size=1))) == ["_", "_.size"]
