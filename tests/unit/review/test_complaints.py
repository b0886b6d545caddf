"""What each tool said, and which of it is a PR's doing."""

import json

import pytest

from prj_core.git.diffs import FileDiff, Hunk
from prj_core.languages.checks import Complaint
from prj_core.review.complaints import new_complaints
from prj_core.review.project_checks import CHECKERS

HUNK = "@@ -3,2 +3,2 @@\n a\n-b\n+c\n"
ESLINT = json.dumps(
    [{"filePath": "a", "messages": [{"ruleId": "r", "severity": level, "line": 6 - level} for level in (2, 1)]}]
)
PYRIGHT = {"file": "a", "severity": "error", "rule": "r", "message": "m", "range": {"start": {"line": 3}}}
VET = json.dumps({"p": {"r": [{"posn": "a:4:2", "message": "m"}]}}, indent=1)


@pytest.mark.parametrize(
    ("name", "output", "rule"),
    [
        ("black", f"--- a\t2020-01-01\n+++ a\t2020-01-02\n{HUNK}", ""),
        ("isort", f"--- a:before\t2020\n+++ a:after\t2020\n{HUNK}\nERROR: a Imports are incorrectly sorted", ""),
        ("flake8", "a:4:1: F401 'os' imported but unused\n1\n", "F401"),
        ("mypy", "a:4: error: Bad [x]  [arg-type]\na:4: note: See\nFound 1 error", "arg-type"),
        ("pyright", json.dumps({"generalDiagnostics": [PYRIGHT, PYRIGHT | {"severity": "warning"}]}), "r"),
        ("eslint", f"[a plug-in's greeting]\n{ESLINT}\n(node:1) Warning", "r"),
        ("standard", "standard: Use it\n  a:4:1: Extra (one) semicolon. (semi)\n", "semi"),
        (
            "biome lint",
            "::error title=lint/r,file=a,line=4,endLine=4,col=1::m\n::warning title=s,file=a,line=5::m",
            "lint/r",
        ),
        ("tsc", "a(4,7): error TS2322: Type 'x'.\n  More.\n", "TS2322"),
        ("go vet", f"# p\n{VET}\n# [p]\n{VET}\n", "r"),
        ("cargo fmt", "Diff in a at line 3:\n a\n-b\n+c\nDiff in a at line 9:\n-d\n", ""),
    ],
)
def test_reading(name, output, rule):
    checker = next(each for each in CHECKERS if each.name == name)
    assert [(each.file, each.line, each.rule) for each in checker.read(output, ())] == [("a", 4, rule)]


def said(line, file="a", message="too long (90 > 88)", **more):
    return Complaint(file, line, "r", message, **more)


# Each edit adds line 5.
FILES = [FileDiff(new, old, hunks=[Hunk(4, 0, 5, 1, "", ["+x"])]) for new, old in (("a", "a"), ("new", "old"))]
SPANS, SETTINGS = {"spans_files": True}, {"changes_settings": True}
CASES = {
    "new": ([], [said(5)], {}, [said(5)]),
    "caused further down": ([], [said(9)], {}, [said(9)]),
    "moved down": ([said(8)], [said(9)], {}, []),
    "another number": ([said(5)], [said(5, message="too long (91 > 88)")], {}, []),
    "one more of a kind": ([said(8)], [said(5), said(9)], {}, [said(5)]),
    "renamed": ([Complaint("old", 1)], [Complaint("new", 5)], {}, []),
    "moved to another file": ([said(1, "old")], [said(5)], {}, []),
    "formats one file and not another": ([Complaint("old", 1)], [Complaint("a", 5)], {}, [Complaint("a", 5)]),
    "an untouched file": ([], [said(1, "b")], {}, []),
    "a caller": ([], [said(1, "b")], SPANS, [said(1, "b")]),
    "hidden until now": ([said(1, message="syntax")], [said(1, "b"), said(5)], SPANS, [said(5)]),
    "a stricter setting": ([], [said(1), said(5)], SETTINGS, [said(5)]),
    "a missing package": ([], [said(5, is_about_setup=True)], {}, []),
}


@pytest.mark.parametrize(("base", "head", "options", "wanted"), CASES.values(), ids=CASES)
def test_what_is_new(base, head, options, wanted):
    assert new_complaints(base, head, FILES, **options) == wanted
