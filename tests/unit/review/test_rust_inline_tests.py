"""A Rust file's new code with its old tests."""

import pytest

from prj_core.languages.registry import with_earlier_tests
from prj_core.model.edits import Edit

CODE = "pub fn add<'a>(a: &'a i32) -> i32 { a + 1 }\n"
TESTS = """\
#[cfg(test)]
#[allow(unused)]
mod tests {
    use super::add;
    // }
    const BRACES: (&str, char, &str) = (r#"}"}"#, '}', "
}");
    #[test]
    fn adds() { assert_eq!(add(&1), 2) }
}
"""
LATER = "pub fn more() {}\n"
NEW_CODE = CODE.replace("+ 1", "+ 2")


def restored(old, new):
    lost = frozenset(number for number, line in enumerate(old.split("\n"), 1) if line not in new.split("\n"))
    return with_earlier_tests(Edit("src/lib.rs", "src/lib.rs", old, new, frozenset(), lost))


def test_an_edited_module_is_put_back_whatever_braces_its_text_holds():
    new = NEW_CODE + TESTS.replace("), 2)", "), 3)") + LATER
    assert restored(CODE + TESTS, new) == NEW_CODE + TESTS + LATER


def test_a_deleted_module_is_added_again():
    assert restored(CODE + TESTS, NEW_CODE).split() == (NEW_CODE + TESTS).split()


@pytest.mark.parametrize(
    "tests",
    [
        TESTS.replace("    #[test]", "    #[test]\n    fn other() {}\n    #[test]"),
        TESTS.replace("super::add", "super::*"),
        "#[cfg(test)]\nmod tests;\n",
    ],
    ids=["a new test", "another import", "moved to a file"],
)
def test_nothing_is_rewritten(tests):
    assert restored(CODE + TESTS, NEW_CODE + tests) is None


def test_a_module_whose_test_is_newly_ignored_is_put_back():
    old = "fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn is_one() {}\n}\n"
    new = old.replace("{ 1 }", "{ 2 }").replace("    #[test]\n", "    #[test]\n    #[ignore]\n")
    edit = Edit("lib.rs", "lib.rs", old, new, frozenset([1, 5]), frozenset([1]))
    assert with_earlier_tests(edit) == old.replace("{ 1 }", "{ 2 }")
