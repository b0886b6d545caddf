import pytest

from prj_core.claims import Claim, ClaimTest
from prj_core.claims.checklist import MACHINE_ITEMS, Item, ItemResult, doubt_about_test, gate, unjudged
from prj_core.claims.objections import objections
from prj_core.claims.scope import only_explains, without_hunk
from prj_core.claims.steps.adversary import findings_of, incomplete
from prj_core.git.diffs import FileDiff, Hunk

MACHINE = [ItemResult(item, True, "Fine.") for item in MACHINE_ITEMS]


def answer(verdict="pass", failing=None):
    return {
        "verdict": verdict,
        "findings": [{"item": item, "passes": item != failing, "finding": "Seen."} for item in Item],
        "concerns": [],
    }


def test_the_machines_pass_lists_what_only_a_person_can_judge():
    assert (gate(MACHINE, 0), unjudged(MACHINE)) == ("pass", ("side_effects", "ac_alignment", "worst_case_probe"))


@pytest.mark.parametrize(
    "findings",
    [
        [],
        findings_of(answer()),
        [*MACHINE[:2], ItemResult("regressions", False, "It breaks one."), *findings_of(answer())],
        MACHINE + findings_of(answer(failing="side_effects")),
        MACHINE + findings_of(answer("reject")),
    ],
    ids=[
        "nothing-checked",
        "a-model-alone",
        "a-model-against-the-machine",
        "a-pass-with-a-failing-item",
        "a-reject-with-no-reason",
    ],
)
def test_anything_short_of_a_whole_pass_rejects_and_the_second_time_escalates(findings):
    assert (gate(findings, 0), gate(findings, 1)) == ("reject", "escalate")


def test_a_pass_must_speak_to_every_item():
    assert incomplete(answer()) is None
    assert "test_validity" in incomplete(answer() | {"findings": answer()["findings"][1:]})


@pytest.mark.parametrize(
    ("by_model", "passes_on_base", "doubted"), [(True, False, True), (True, True, False), (False, False, False)]
)
def test_only_a_models_test_with_no_base_to_vouch_for_it_falls_to_a_second_reading(by_model, passes_on_base, doubted):
    claim = Claim("c", "head", test=ClaimTest(by_model=by_model, passes_on_base=passes_on_base))
    assert bool(doubt_about_test(claim, findings_of(answer("reject", "test_validity")))) is doubted


@pytest.mark.parametrize(
    ("path", "line", "item"),
    [
        ("calc.py", "return 0", None),
        ("calc.py", "if 'pytest' in sys.modules:", "test_validity"),
        ("tests/test_calc.py", "return", "test_validity"),
        ("conftest.py", "collect_ignore = []", "test_validity"),
        ("pyproject.toml", "addopts = '-k other'", "test_validity"),
        (".github/workflows/ci.yml", "on: push", "scope"),
    ],
)
def test_what_the_diff_alone_rules_out(path, line, item):
    found = objections([FileDiff(path, path, hunks=[Hunk(1, 0, 2, 1, "", [f"+{line}"])])])
    assert [finding.item for finding in found] == ([item] if item else [])


@pytest.mark.parametrize(
    ("hunk", "expected"),
    [((0, 0, 1, 1), b"a\r\nc\nD"), ((2, 1, 2, 0), b"new\na\r\nb\nc\nD"), ((4, 1, 4, 1), b"new\na\r\nc\nd")],
    ids=["insertion", "deletion", "replacement"],
)
def test_one_hunk_is_reverted_and_the_others_stay(hunk, expected):
    assert without_hunk(b"a\r\nb\nc\nd", b"new\na\r\nc\nD", Hunk(*hunk, "")) == expected


def test_a_docstring_only_explains_and_a_string_does_not():
    hunk = Hunk(1, 1, 1, 1, "")
    assert only_explains("a.py", hunk, b'"New."\nx = 1  # why\n', b'"Old."\nx = 1\n')
    assert not only_explains("a.py", hunk, b'x = """\n# new\n"""\n', b'x = """\n"""\n')
