"""What a PR does on purpose is listed and is no finding. What comes with it unasked is shown."""

import pytest

LIB = """\
import os


def words(value, form="%d"):
    try:
        value = int(value)
    except ValueError:
        return value
    return form % value


def home(name):
    return name + "/"


def size(text):
    return len(text)


class Box:
    def __init__(self, width):
        self.width = width

    def area(self):
        return self.width**2
"""
TESTS = """\
import pytest

from lib import *


@pytest.mark.parametrize("value", [7, 5_000_000])
def test_words(value):
    assert words(value, "%d") == str(value)


def test_other_text():
    assert words("x") == "x" and words("2.0") in ("2", "2.0")


def test_home():
    assert home("a") == "a/"


def test_size():
    assert size("ab") == 2


def test_box():
    box = Box(2)
    assert box.area() == 4
"""


@pytest.fixture
def review(make_bench):
    def reviewed(title, old, new, tests=TESTS):
        assert old in LIB
        bench = make_bench(project={"lib.py": LIB, "pytest.ini": "", "test_lib.py": TESTS}, probe_seconds=30)
        pull = bench.github.open_pull(title, {"lib.py": LIB.replace(old, new), "test_lib.py": tests})
        bench.drain()
        fields = bench.artifact(pull, "review.md")
        assert bench.verdict(pull) == "ready-to-merge"
        found = [each for each in fields["findings"] if each["category"] != "weak-test"]
        return found, fields.get("changes", []), bench.verdict_comment(pull)

    return reviewed


def test_a_fix_that_its_own_test_asks_for_is_only_listed_and_its_control_is_not_faulted(review):
    more = "\n\ndef test_padded():\n    assert size(' a') == 1\n\n\ndef test_control():\n    assert size('a') == 1\n"
    found, changes, comment = review("Ignore padding", "len(text)", "len(text.strip())", TESTS + more)
    above, _, folded = comment.partition("<details>")
    assert found == [] and changes and "size(" not in above and len(above.split()) < 50
    assert folded.startswith("<summary>What it changes") and "size(" in folded and "prs/" not in comment


def test_a_new_result_that_a_test_asks_for_is_meant_on_its_other_paths_too(review):
    counts = "    text = text.strip()\n    if not text:\n        return -1\n    return len(text)"
    more = "\n\ndef test_padded():\n    assert size(' a') == 1\n"
    found, changes, _ = review("Ignore padding", "    return len(text)", counts, TESTS + more)
    assert found == [] and changes


def test_an_attribute_that_the_prs_tests_leave_as_it_was_is_not_meant_to_change(make_bench):
    lib = "class Box:\n    def __init__(self, width, unit='cm'):\n        self.width, self.unit = width, unit\n"
    tests = "from lib import Box\n\n\ndef test_box():\n    assert Box({}).width == 2\n"
    bench = make_bench(project={"lib.py": lib, "pytest.ini": "", "test_lib.py": tests.format(2)}, probe_seconds=30)
    change = {"lib.py": lib.replace("= width, unit", "= abs(width), 'cm'"), "test_lib.py": tests.format(-2)}
    pull = bench.github.open_pull("Ignore the sign", change)
    bench.drain()
    (found,) = [each for each in bench.artifact(pull, "review.md")["findings"] if each["call"]]
    assert ".unit` now returns `'cm'`" in found["claim"]


def test_a_row_in_a_table_of_cases_asks_for_a_change_as_a_new_test_does(make_bench):
    tests = (
        'import pytest\nfrom lib import size\n\nCASES = [(f" {word}", 2) for word in "ab"]\n\n\n'
        '@pytest.mark.parametrize(("text", "length"), CASES)\ndef test_size(text, length):\n    assert size(text) == length\n'
    )
    bench = make_bench(project={"lib.py": LIB, "pytest.ini": "", "test_lib.py": tests}, probe_seconds=30)
    files = {"lib.py": LIB.replace("len(text)", "len(text.strip())"), "test_lib.py": tests.replace("2)", "1)")}
    pull = bench.github.open_pull("Ignore padding", files)
    bench.drain()
    fields = bench.artifact(pull, "review.md")
    assert fields["findings"] == [] and any(each["call"] for each in fields["changes"])


def test_a_fix_for_text_that_changes_huge_numbers_shows_that_and_no_crash_that_the_base_shares(review):
    found, changes, _ = review("fix: accept a decimal string in words()", "int(value)", "int(float(value))")
    assert {each["category"] for each in found} == {"behaviour-change"}
    assert "words(1000000000000000000000" in found[0]["call"] and any("words('" in each["call"] for each in changes)


def test_a_text_that_a_test_passes_in_a_variable_does_not_hide_a_change_to_numbers(make_bench):
    lib = "def words(value):\n    try:\n        return str(int(value))\n    except ValueError:\n        return value\n"
    tests = "import pytest\nfrom lib import words\n\n\n@pytest.mark.parametrize('n', [5_000_000, *'123456789'])\n"
    tests += "def test_words(n):\n    assert words(n) == str(n)\n"
    bench = make_bench(project={"lib.py": lib, "pytest.ini": "", "test_lib.py": tests}, probe_seconds=30)
    change = {"lib.py": lib.replace("int(value)", "int(float(value))")}
    pull = bench.github.open_pull("fix: accept a decimal string in words()", change)
    bench.drain()
    assert "words(1000000000000000000000" in bench.artifact(pull, "review.md")["findings"][0]["call"]


def test_a_call_is_replayed_with_the_variables_that_its_test_sets(review):
    tests = TESTS.replace("def test_home():", "def test_home(monkeypatch):\n    monkeypatch.setenv('SEPARATOR', '/')")
    found, _, _ = review("Read the separator", 'name + "/"', 'name + os.environ["SEPARATOR"]', tests)
    assert found == []


def test_the_statement_that_raises_is_the_one_named(review):
    guard = "        if width < 0:\n            raise ValueError(width)\n        self.width = width"
    more = "\n\ndef test_negative():\n    with pytest.raises(ValueError):\n        box = Box(-1)\n        box.area()\n"
    found, changes, _ = review("Refuse a negative width", "        self.width = width", guard, TESTS + more)
    assert found == [] and changes and all(each["claim"].startswith("`Box(") for each in changes)


def test_a_refusal_that_a_test_expects_is_meant_whatever_ran_before_it(review):
    guard = "    for part in text:\n        if part == '-':\n            raise ValueError(part)\n        _ = part\n"
    more = "\n\ndef test_hyphen():\n    with pytest.raises(ValueError):\n        size('-')\n"
    found, changes, _ = review("Validate it", "    return len(text)", f"{guard}    return len(text)", TESTS + more)
    assert found == [] and changes


@pytest.mark.parametrize(("listed", "count"), [("'size'", 1), ("'words'", 0)])
def test_a_function_that_all_leaves_out_is_free_to_change(make_bench, listed, count):
    lib, tests = f"__all__ = [{listed}]\n{LIB}", "from lib import size\ndef test_size():\n    assert size('ab') == 2\n"
    bench = make_bench(project={"lib.py": lib, "pytest.ini": "", "test_lib.py": tests}, probe_seconds=30)
    pull = bench.github.open_pull("Update", {"lib.py": lib.replace("len(text)", "len(text.strip())")})
    bench.drain()
    assert [each["category"] for each in bench.artifact(pull, "review.md")["findings"]].count(
        "behaviour-change"
    ) == count


def test_a_test_that_is_renamed_for_its_new_result_is_rewritten_and_not_removed(review):
    tests = TESTS.replace("test_box():", "test_box_doubles():").replace("== 4", "== 8")
    found, changes, _ = review("Count both faces", "self.width**2", "2 * self.width**2", tests)
    assert found == [] and any(each["claim"].startswith("It rewrites") for each in changes)
