from prj_core.git.diffs import FileDiff, Hunk
from prj_core.testing.weakened_suite import find_weakenings


def deleted(path, *lines):
    hunk = Hunk(1, len(lines), 0, 0, "", [f"-{line}" for line in lines])
    return [each.detail for each in find_weakenings([FileDiff(path, path, hunks=[hunk])])]


def test_a_rust_function_is_a_test_only_beside_its_attribute():
    assert deleted("src/lib.rs", "fn helper() {}") == []
    assert deleted("src/lib.rs", "#[test]", "fn adds() {}") == ["adds"]


def test_a_deleted_javascript_test_counts_whatever_its_title_says():
    assert deleted("a.test.js", "it('calls fn once', () => {})") == ["calls fn once"]
