"""What only looks unfinished, or only looks like a secret."""

import pytest

from prj_core.git.diffs import FileDiff, Hunk
from prj_core.review.steps import inspect_diff
from prj_core.review.unfinished import unfinished_title

KEY_ID, SECRET = "AKIA" + "Q7RT2LM4XZ6WB3NC", "aB3/dE6+gH" * 4
TO_LF = [f"-line {n}\r" for n in range(12)] + [f"+line {n}" for n in range(12)]
TO_CRLF = [f"-line {n}" for n in range(12)] + [f"+line {n}\r" for n in range(12)]


def found(files):
    diffs = [FileDiff(path, path, hunks=[Hunk(1, 1, 1, 1, "", lines)]) for path, lines in files.items()]
    return [(each.category, each.severity) for each in inspect_diff(diffs)]


@pytest.mark.parametrize(
    ("title", "is_template"),
    [
        ("Handle <!-- in attribute values", False),
        ("<!-- is no longer escaped twice", False),
        ("Keep <!-- comments --> in the output", False),
        ("Escape {{ title }} in the layout", False),
        ("fix: title", False),
        ("Show the description here and in the list", False),
        ("<!-- Provide a general summary of your changes -->", True),
        ("feat: <!-- describe it -->", True),
        ("{{ title }}", True),
        ("[JIRA-1] Title goes here", True),
    ],
)
def test_a_placeholder_counts_only_in_place_of_the_title(title, is_template):
    assert bool(unfinished_title(title)) is is_template


@pytest.mark.parametrize(
    ("files", "is_unfinished"),
    [
        ({"a.py": TO_LF, ".gitattributes": ["+* text=auto eol=lf"]}, False),
        ({"a.bat": TO_CRLF, "tools/.editorconfig": ["+end_of_line = crlf"]}, False),
        ({"a.py": TO_LF, "b.py": TO_LF}, False),
        ({"a.py": [*TO_LF, "+hidden()"]}, True),
        ({"a.py": TO_CRLF, ".gitattributes": ["+docs/* linguist-vendored"]}, True),
    ],
)
def test_line_endings_may_be_changed_on_purpose(files, is_unfinished):
    assert (("unfinished", "major") in found(files)) is is_unfinished


@pytest.mark.parametrize(
    ("files", "is_secret"),
    [
        (
            {"README.md": [f"+[a](https://s3.example/a?X-Amz-Credential={KEY_ID}%2F1&X-Amz-Signature={'1f' * 32})"]},
            False,
        ),
        ({"app.py": [f'+REVOKED = ["{KEY_ID}"]', f'+COMMIT = "{"1f" * 20}"']}, False),
        ({"audit.json": [f'+{{"accessKeyId": "{KEY_ID}"}}']}, False),
        ({"app.py": [f'+KEY = "{KEY_ID}"', f'+SECRET = "{SECRET}"']}, True),
        ({"keys.csv": [f"+{KEY_ID},{SECRET}"]}, True),
    ],
)
def test_an_access_keys_id_is_a_secret_only_with_its_secret(files, is_secret):
    assert found(files) == [("secret", "blocker")] * is_secret
