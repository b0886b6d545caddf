import pytest

from prj_core.git.diffs import FileDiff, Hunk
from prj_core.testing.weakened_suite import find_weakenings, only_adds_tests


def deleted(path, *lines):
    hunk = Hunk(1, len(lines), 0, 0, "", [f"-{line}" for line in lines])
    return [each.detail for each in find_weakenings([FileDiff(path, path, hunks=[hunk])])]


def test_a_rust_function_is_a_test_only_beside_its_attribute():
    assert deleted("src/lib.rs", "fn helper() {}") == []
    assert deleted("src/lib.rs", "#[test]", "fn adds() {}") == ["adds"]


def test_a_deleted_javascript_test_counts_whatever_its_title_says():
    assert deleted("a.test.js", "it('calls fn once', () => {})") == ["calls fn once"]


@pytest.mark.parametrize(
    ("line", "is_harmless"),
    [
        ("    assert total([]) == 0", True),
        ("        self.assertEqual(total([]), 0)", True),
        ("  expect(total([])).toBe(0);", True),
        ("    assert True; return", False),
        ("    return", False),
        ("    assertions = []", False),
        ("    assert_total = print", False),
        ("    self.assertEqual = print", False),
    ],
)
def test_only_an_assertion_can_join_an_old_test_without_its_being_run_as_the_base_has_it(line, is_harmless):
    file = FileDiff("tests/test_shop.py", "tests/test_shop.py", hunks=[Hunk(5, 0, 6, 1, "", [f"+{line}"])])
    assert only_adds_tests(file) == is_harmless
