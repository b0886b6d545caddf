import pytest

from prj_core.git.diffs import FileDiff, Hunk
from prj_core.model.artifacts import Finding, Severity
from prj_review.diff_budget import listing, pack, widen
from prj_review.model_calls import judged
from prj_review.model_review import MOST_FINDINGS, findings_of
from prj_review.own_claims import claims_of


def added(path, count, **fields):
    return FileDiff(path, path, hunks=[Hunk(0, 0, 1, count, "", [f"+line {n}" for n in range(count)])], **fields)


def raw(**fields):
    return {
        "file": "a.py",
        "line": 1,
        "severity": "major",
        "category": "correctness",
        "claim": "Wrong.",
        "suggested_fix": None,
    } | fields


def test_lines_carry_their_number_on_the_head_and_no_secret():
    file = FileDiff("a.py", "a.py", hunks=[Hunk(7, 2, 9, 2, "", [" same", "-old", "+ghp_" + "aB3dE6gH9" * 4])])
    assert listing(file).split("\n")[1:] == ["    9   same", "      - old", "   10 + [redacted]"]


@pytest.mark.parametrize("budget", [100, 700, 2000, 5000, 50_000])
def test_every_file_is_shown_or_named_and_the_budget_holds(budget):
    files = [added("README.md", 40), added("tests/test_a.py", 40), added("big.py", 400), added("a.py", 2)]
    packed = pack(files, budget)

    assert sum(map(len, packed.shown.values())) <= budget
    assert sorted([*packed.shown, *packed.left_out]) == sorted(file.path for file in files)
    assert {file.path for file in files if packed.shown.get(file.path, listing(file)) != listing(file)} == set(
        packed.in_part
    )
    assert next(iter(packed.shown)) == "a.py"


def test_generated_and_binary_files_are_left_out_however_much_room_there_is():
    files = [added("poetry.lock", 1), added("web/app.min.js", 1), added("logo.png", 0, binary=True)]
    assert pack(files, 10_000).left_out == ("poetry.lock", "web/app.min.js", "logo.png")


def test_surroundings_are_added_only_where_they_fit():
    packed = widen(pack([added("a.py", 2), added("b.py", 3)], 1000), [added("a.py", 500), added("b.py", 20)])
    assert packed.shown == {"a.py": listing(added("a.py", 2)), "b.py": listing(added("b.py", 20))}


def test_a_model_can_make_no_blocker_and_borrow_no_category():
    found = findings_of(
        {"findings": [raw(severity="blocker", category="verified-claim"), raw(category="test-failure")]}
    )
    assert [(each.severity, each.category, each.source) for each in found] == [("major", "other", "model")]


def test_only_serious_correctness_findings_become_claims():
    answer = [
        raw(line=1, severity="minor"),
        raw(line=2, category="design"),
        raw(line=3, severity="blocker", category="Correctness"),
    ]
    found = findings_of({"findings": answer})

    (claim,) = claims_of(found, "a" * 40, trusted=False)
    assert (claim.id, claim.report.line, claim.report.comment) == (found[0].id, 3, None)


def test_a_flood_of_findings_keeps_the_worst():
    found = findings_of({"findings": [*(raw(line=line, severity="nit") for line in range(1, 50)), raw(line=99)]})
    assert (len(found), found[0].line) == (MOST_FINDINGS, 99)


@pytest.mark.parametrize(
    ("category", "before", "is_intended", "after"),
    [
        ("behaviour-change", "major", True, "nit"),
        ("behaviour-change", "major", False, "major"),
        ("new-crash", "blocker", True, "blocker"),
        ("api-break", "major", True, "major"),
    ],
)
def test_a_models_word_lowers_only_a_major_difference(category, before, is_intended, after):
    assert judged(Finding("x", Severity(before), category=category), is_intended).severity == after
