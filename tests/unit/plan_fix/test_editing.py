import pytest
from hypothesis import given
from hypothesis import strategies as st

from prj_core.claims.edits import Draft, UnusableEdit, replace_text
from prj_core.claims.typed_diffs import apply_diff
from prj_core.text.source import SourceText


@given(st.binary(max_size=60) | st.lists(st.sampled_from([b"a", b"\r", b"\n", b"\xe9", b"\xef\xbb\xbf"])).map(b"".join))
def test_any_bytes_come_back_as_they_were(content):
    assert SourceText.of(content).to_bytes() == content


@given(
    st.text("ab\n", max_size=12), st.text("ab\n", max_size=4), st.text("ab\n", max_size=4), st.text("ab\n", max_size=6)
)
def test_a_models_edit_is_a_plain_replacement(before, old, after, new):
    text, old = f"{before}X{old}{after}z\n", f"X{old}"
    replace_text(draft := Draft({"f": text.encode()}.get), "f", old, new)
    assert draft.files() == {"f": text.replace(old, new).encode()}


@pytest.mark.parametrize(
    "template",
    [b"one\r\n%s\r\nthree\r\n", b"\xef\xbb\xbf%s\ntwo\n", b"caf\xe9\n%s", b"one\n%s\r\nthree\n", b"a\x0cb\r\n%s"],
    ids=["crlf", "bom", "latin-1-and-no-final-newline", "mixed", "form-feed"],
)
def test_a_one_line_fix_changes_no_other_byte(template):
    for fix in (
        lambda draft: replace_text(draft, "f", "old", "new"),
        lambda draft: apply_diff(draft, ["-old", "+new"], ["f"]),
    ):
        fix(draft := Draft({"f": template % b"old"}.get))
        assert draft.files() == {"f": template % b"new"}


def test_lines_that_a_suggestion_repeats_keep_their_bytes_and_an_empty_one_deletes():
    source = SourceText.of(b"caf\xe9\r\nold\nlast\n")
    assert source.splice(0, 2, ["caf\ufffd", "new"]).to_bytes().startswith(b"caf\xe9\r\nnew")
    assert source.splice(1, 2, []).to_bytes() == b"caf\xe9\r\nlast\n"


FILES = {"a.py": b"x = 1\ny = 2 \n\nx = 1\n", "b.py": b"z = 3\n", "old.txt": b"caf\xe9\n"}


@pytest.mark.parametrize(
    ("diff", "expected"),
    [
        ("-z = 3\n+z = 4", {"b.py": b"z = 4\n"}),
        (" y = 2\n\n-x = 1\n+x = 5", {"a.py": b"x = 1\ny = 2 \n\nx = 5\n"}),
        ("--- a/a.py\n+++ b/a.py\n@@ -4 +4 @@\n-x = 1\n+x = 5", {"a.py": b"x = 1\ny = 2 \n\nx = 5\n"}),
        (
            "diff --git a/b.py b/b.py\nindex 1..2\n--- a/b.py\n+++ b/b.py\n@@ -90,7 +90,7 @@\n-z = 3\n+z = 4",
            {"b.py": b"z = 4\n"},
        ),
        (
            "--- a/b.py\n+++ b/b.py\n-z = 3\n+z = 4\n--- /dev/null\n+++ b/tests/test_b.py\n@@ -0,0 +1 @@\n+assert z",
            {"b.py": b"z = 4\n"},
        ),
        ("--- /dev/null\n+++ b/c.py\n@@ -0,0 +1 @@\n+w = 0", {"c.py": b"w = 0\n"}),
    ],
    ids=["bare", "lost-spaces", "told-apart-by-line", "wrong-numbers", "with-its-test", "new-file"],
)
def test_diffs_as_people_write_them(diff, expected):
    apply_diff(draft := Draft(FILES.get), diff.split("\n"), list(FILES))
    assert draft.files() == expected


@pytest.mark.parametrize(
    ("diff", "why"),
    [
        ("-x = 1\n+x = 5", "more than once"),
        ("-q = 1\n+q = 5", "names no file"),
        ("+x = 5", "where its lines go"),
        ("-z = 3\n+z = 3", "changes nothing"),
        ("--- a/b.py\n+++ /dev/null\n-z = 3", "deletes a file"),
        ("--- /dev/null\n+++ b/../x\n+z", "not a path inside"),
        ("--- /dev/null\n+++ b/.git/config\n+z", "not a path inside"),
        ("--- /dev/null\n+++ b/.github/workflows/x.yml\n+z", "never edit CI"),
        ("-café\n+€", "encoding"),
    ],
)
def test_what_does_not_fit_is_refused_with_a_reason(diff, why):
    with pytest.raises(UnusableEdit, match=why):
        apply_diff(draft := Draft(FILES.get), diff.split("\n"), list(FILES))
        draft.files()


NESTED = b"def f(x):\n    y = x\n    return y\n"
GUARDED = b"def f(x):\n    y = x\n    if y:\n        y = 0\n    return y\n"


@pytest.mark.parametrize(
    "diff",
    [
        "- return y\n+ if y:\n+     y = 0\n+ return y",
        "-return y\n+if y:\n+    y = 0\n+return y",
        "def f(x):\n    y = x\n+    if y:\n+        y = 0\n    return y",
        "    y = x\n+   if y:\n+       y = 0\n    return y",
        "+    if y:\n+        y = 0\n    return y",
        "  y = x\n+ if y:\n+     y = 0",
    ],
    ids=["space-after-sign", "dedented", "bare-context", "sign-over-space", "bare-context-after", "only-adds"],
)
def test_a_diff_typed_by_hand_takes_the_files_indentation(diff):
    apply_diff(draft := Draft({"f.py": NESTED}.get), diff.split("\n"), ["f.py"])
    assert draft.files() == {"f.py": GUARDED}


def test_the_line_that_was_commented_on_settles_between_places():
    apply_diff(draft := Draft(FILES.get), ["-x = 1", "+x = 5"], ["a.py"], commented_line=4)
    assert draft.files() == {"a.py": b"x = 1\ny = 2 \n\nx = 5\n"}
