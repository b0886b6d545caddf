import pytest

from prj_core.git.diffs import FileDiff, Hunk
from prj_core.review.steps import conflict_finding, inspect_diff

TOKEN = "ghp_" + "aB3dE6gH9" * 4
KEY_HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"
OURS, THEIRS = "<" * 7 + " HEAD", ">" * 7 + " topic"


def edit(path, *lines):
    return FileDiff(path, path, hunks=[Hunk(10, 1, 10, 1, "", list(lines))])


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (edit("a.py", " x", f"+{OURS}", "+=======", f"+{THEIRS}"), [("conflict-marker", "blocker", 11)]),
        (edit("CHANGES.md", f"+{THEIRS}\r"), [("conflict-marker", "blocker", 10)]),
        (edit("tests/test_a.py", f"+{OURS}"), [("conflict-marker", "blocker", 10)]),
        (edit("tests/data/merge.txt", f"+{OURS}"), [("conflict-marker", "major", 10)]),
        (edit("docs/git.md", "+```", f"+{OURS}", f"+{THEIRS}", "+```"), [("conflict-marker", "major", 11)]),
        (edit("a.rst", "+Heading", "+=======", f"-{OURS}"), []),
        (edit("a.py", f'+KEY = "{TOKEN}"'), [("secret", "blocker", 10)]),
        (edit("tests/test_a.py", f'+KEY = "{TOKEN}"'), [("secret", "major", 10)]),
        (edit("a.py", f'+KEYS = "ghp_{"x" * 36}", "{TOKEN}"'), [("secret", "blocker", 10)]),
        (edit("a.py", '+KEY = "AKIA' + 'IOSFODNN7EXAMPLE"', f"-{TOKEN}"), []),
        (edit("id_rsa", f"+{KEY_HEADER}", "+" + "MIIEow" * 10), [("secret", "blocker", 10)]),
        (edit("key.json", f'+"{KEY_HEADER}\\n{"MIIEow" * 10}"'), [("secret", "blocker", 10)]),
        (edit("docs/usage.rst", f'+key = "{KEY_HEADER}\\n{"MIIEow" * 10}"'), [("secret", "major", 10)]),
        (edit("README.md", f"+{TOKEN}"), [("secret", "blocker", 10)]),
        (edit("testing/resources/keys.ini", f"+{TOKEN}"), [("secret", "major", 10)]),
        (edit("a.py", "+sk-" + "ant-api03-put-your-key-in-this-place-0123", "+xoxp-" + "28192348123947234198234"), []),
        (edit("a.py", "+xoxb-" + "2819234812-3947234198-k3Jd8Lq0Zx7Vb2Nm5Ws9Rt4Y"), [("secret", "blocker", 10)]),
        (edit("merge.py", '+SAMPLE = """', "+<<<<<<< ours", '+"""'), [("conflict-marker", "major", 11)]),
        (edit("pem.py", f'+if text.startswith("{KEY_HEADER}"):', "+    return True"), []),
        (edit("tests/test_a.py", "-def test_one():", "-    pass"), [("deleted-test", "major", 10)]),
        (edit("tests/test_a.py", "-def test_one():", "+def test_one(tmp_path):"), []),
        (edit("a.test.js", '-it("adds", () => {', '+it.skip("adds", () => {'), [("skipped-test", "major", 10)]),
        (edit("tests/test_a.py", "+@pytest.mark.xfail"), [("skipped-test", "major", 10)]),
        (edit("a_test.go", '+\tt.Skip("later")'), [("skipped-test", "major", 10)]),
        (edit("src/lib.rs", "+#[ignore]"), [("skipped-test", "major", 10)]),
        (edit(".github/workflows/ci.yml", "+on: push"), [("ci-config", "major", 10)]),
        (edit("conftest.py", "+collect_ignore = ['tests']"), [("test-config", "major", 10)]),
        (edit("pyproject.toml", " [tool.pytest.ini_options]", "+markers = []"), [("test-config", "major", 11)]),
        (edit("pyproject.toml", " [project]", '+version = "2"'), []),
        (edit("package.json", '-  "test": "jest",', '+  "test": "true",'), [("test-config", "major", 10)]),
    ],
)
def test_findings_of_the_diff_alone(file, expected):
    found = list(inspect_diff([file]))

    assert [(each.category, each.severity, each.line) for each in found] == expected
    assert all(
        each.file == file.path and each.id.startswith(each.category) and TOKEN not in each.claim for each in found
    )


def test_a_test_that_moves_to_another_file_is_not_deleted():
    assert not list(
        inspect_diff([edit("tests/test_a.py", "-def test_one():"), edit("tests/test_b.py", "+def test_one():")])
    )


def test_a_conflict_points_at_its_first_marker():
    assert conflict_finding("a.py", f"x\ny\n{OURS}\n", "main").line == 3


def test_a_skip_that_is_only_reworded_is_not_called_new():
    (found,) = inspect_diff(
        [edit("tests/test_a.py", "-@pytest.mark.skipif(on_windows())", "+@pytest.mark.skipif(WIN)")]
    )
    assert found.claim.startswith("A test's skip is changed")
