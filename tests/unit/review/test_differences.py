import pytest

from prj_core.languages.behaviour import CallOutcome, Probe
from prj_core.languages.python.changed_code import changed_code
from prj_core.model.edits import Edit
from prj_core.review.differences import VARIES, difference, steady
from prj_core.text import html_with_code, markdown_with_code

ONE, TWO = CallOutcome("returns", "1"), CallOutcome("returns", "2")
CRASH, REFUSAL = CallOutcome("raises", "IndexError", is_accident=True), CallOutcome("raises", "ValueError")
UNUSABLE = CallOutcome("raises", "KeyError", is_misuse=True)  # the call itself cannot use the new result
USUAL = Probe("f(1)", "a.py", 1, has_usual_types=True)


@pytest.mark.parametrize(
    ("probe", "base", "head", "meaning"),
    [
        (USUAL, ONE, ONE, None),
        (USUAL, ONE, TWO, "behaviour-change major"),
        (USUAL, ONE, CRASH, "new-crash blocker"),
        (USUAL, ONE, REFUSAL, "behaviour-change major"),
        (USUAL, REFUSAL, CRASH, "behaviour-change major"),
        (USUAL, REFUSAL, ONE, "behaviour-change minor"),
        (USUAL, CallOutcome("returns", "None"), ONE, "behaviour-change minor"),
        (USUAL, CallOutcome("returns", "None"), CRASH, "new-crash blocker"),
        (USUAL, ONE, CallOutcome("returns", "None"), "behaviour-change major"),
        (USUAL, CRASH, ONE, "behaviour-change nit"),
        (USUAL, CRASH, REFUSAL, None),
        (USUAL, CallOutcome("returns", "[<object>]"), CallOutcome("returns", "[Cart(1)]"), "behaviour-change nit"),
        (USUAL, CallOutcome("returns", "[<object>]"), CallOutcome("returns", "[None]"), "behaviour-change major"),
        (USUAL, CallOutcome("raises", "ImportError", is_misuse=True), ONE, None),
        (USUAL, ONE, CallOutcome("lost"), None),
        (Probe("f(None)", "a.py", 1, False), ONE, CRASH, "new-crash major"),
        (USUAL, VARIES, CRASH, "new-crash blocker"),
        (USUAL, VARIES, ONE, None),
        (USUAL, VARIES, REFUSAL, None),
        (Probe("f(None)", "a.py", 1, False), ONE, TWO, "behaviour-change minor"),
        (Probe("f(1)", "a.py", 1, True, is_asked_for=True), ONE, CRASH, "behaviour-change minor"),
    ],
)
def test_only_an_accident_on_usual_input_that_the_base_handled_blocks(probe, base, head, meaning):
    found = difference(probe, base, head)
    assert (found and f"{found.category} {found.severity}") == meaning


def test_an_outcome_counts_only_when_every_run_has_it():
    assert [steady(runs) for runs in ([ONE], [ONE, ONE], [ONE, ONE, TWO])] == [None, ONE, None]


@pytest.mark.parametrize(
    ("has_proof", "head", "severity"),
    [
        (True, TWO, "minor"),
        (False, TWO, "major"),
        (True, REFUSAL, "major"),
        (True, UNUSABLE, "minor"),
        (True, CRASH, "blocker"),
    ],
)
def test_a_new_result_is_meant_if_a_test_needs_the_change_and_none_could_be_replayed(has_proof, head, severity):
    assert difference(Probe("f(1)", "a.py", 1, True, None), ONE, head, has_proof=has_proof).severity == severity


def test_long_values_are_shown_where_they_differ():
    base, head = (CallOutcome("returns", repr("a" * 300 + end)) for end in ("old", "new"))
    assert "aanew'`; it returned `…aa" in difference(USUAL, base, head).claim


def test_a_value_stays_text_in_a_comment():
    found = difference(USUAL, ONE, CallOutcome("returns", "'` @all <b> `'"))
    assert "`` '` @all <b> `' ``" in markdown_with_code(found.claim)
    assert "@all" not in markdown_with_code("It returns `'@all and so on'`.", limit=22)


OLD = "LIMIT = 3\n\n\ndef f(a):\n    if a > LIMIT:\n        return 1\n    return 2\n\n\nclass C:\n    def m(self):\n        return 0\n"


@pytest.mark.parametrize(
    ("old", "new", "lines", "names"),
    [
        ("return 1", "return 5", [4, 6], {"f"}),
        ("def f(a):", "def f(a: int) -> int:  # noqa", [], set()),
        ("return 1", "return 5  # pragma: no cover", [4], {"f"}),
        ("LIMIT = 3", "LIMIT = 4", [1], {"LIMIT"}),
        ("return 0\n", "return 0\n\n    def n(self):\n        return 1\n", [14, 15], set()),
        ("return 0\n", "return 0\n\n    def __len__(self):\n        return 1\n", [14, 15], {"C.__len__"}),
        ("def m(self):\n        return 0", "pass", [], {"C.m"}),
    ],
)
def test_what_an_edit_changes(old, new, lines, names):
    text = OLD.replace(old, new)
    before = OLD.split("\n")
    added = {number for number, line in enumerate(text.split("\n"), 1) if before[number - 1 : number] != [line]}
    code = changed_code(Edit("a.py", "a.py", OLD, text, frozenset(added), frozenset()))
    assert ([spot.line for spot in code.spots], code.names) == (lines, names)


def test_code_keeps_its_formatting_on_a_page_and_stays_text():
    assert (
        html_with_code("`<b>` is <i>, and `` a`b `` `") == "<code>&lt;b&gt;</code> is &lt;i&gt;, and <code>a`b</code> `"
    )


@pytest.mark.parametrize(("guard", "runs"), [("not TYPE_CHECKING", True), ("typing.TYPE_CHECKING", False)])
def test_code_under_a_guard_counts_as_changed_if_it_can_run(guard, runs):
    old = f"if {guard}:\n    def one():\n        return 1\n"
    edit = Edit("a.py", "a.py", old, old.replace("1", "2"), frozenset([3]), frozenset([3]))
    assert bool(changed_code(edit).spots) is runs
