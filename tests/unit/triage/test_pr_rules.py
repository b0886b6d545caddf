import pytest

from prj_core.git.diffs import FileDiff, Hunk
from prj_core.model.pulls import Person, PullRequest
from prj_triage.pr_rules import definite_no, may_hold_multiline_string

PATTERNS = ("empty-diff", "whitespace-only")
PULL = PullRequest(1, "a" * 40, title="Bump left-pad", author=Person("Renovate[bot]"), labels=("Spam",))


def edit(path, *lines, **fields):
    return FileDiff(path, fields.pop("old_path", path), hunks=[Hunk(1, 1, 1, 1, "", list(lines))], **fields)


def reindent(path, **fields):
    return edit(path, "-  f();", "+\tf();  ", "+", **fields)


@pytest.mark.parametrize("files", [[], [reindent("a.c")], [reindent("a.js"), reindent("notes.txt")]])
def test_by_default_only_an_empty_or_meaningless_diff_is_a_no(files):
    assert definite_no(PATTERNS, PULL, files, False)
    assert not definite_no((), PULL, files, False)


@pytest.mark.parametrize(
    "file",
    [
        *map(reindent, ["a.py", "a.yml", "Makefile", "a.md", "a.sh", "tests/expected.txt", "tests/fixtures/ugly.js"]),
        reindent("a.c", mode_changed=True),
        reindent("b.c", old_path="a.c", status="renamed"),
        FileDiff("a.c", "a.c", binary=True),
        edit("a.c", '-f("a b");', '+f("a  b");'),
        edit("a.js", "-return", "-x", "+return x"),
        edit("a.js", "-a();", " b();", "+a();"),
        edit("a.js", "-\u00a0f();", "+ f();"),
        edit("a.go", "-//go:build linux", "-package a", "+//go:build linux", "+", "+package a"),
    ],
    ids=lambda file: file.path,
)
def test_whitespace_that_may_mean_something_is_reviewed(file):
    assert not definite_no(PATTERNS, PULL, [reindent("other.c"), file], False)


@pytest.mark.parametrize("source", ["x = `a\n b`", 'let x = "a\n b";', 'R"(a)"', "#define A \\\r\n b"])
def test_a_string_that_spans_lines_keeps_its_whitespace(source):
    assert not definite_no(PATTERNS, PULL, [reindent("a.js")], may_hold_multiline_string(source))


@pytest.mark.parametrize(
    ("matching", "other"),
    [
        ("title:^bump ", "title:^left"),
        ("author:@renovate[bot]", "author:renovate-fan"),
        ("label:spam", "label:spa"),
        ("only-paths:vendor/*", "only-paths:vendor/a.py"),
    ],
)
def test_configured_patterns(matching, other):
    files = [edit("vendor/a.py", "+x"), edit("vendor/deep/b.py", "+y")]
    assert definite_no([matching], PULL, files, False)
    assert not definite_no([other], PULL, files, False)


def test_a_file_moved_from_elsewhere_is_not_only_those_paths():
    moved = FileDiff("vendor/a.py", "src/a.py", "renamed")
    assert not definite_no(["only-paths:vendor/*"], PULL, [moved], False)
