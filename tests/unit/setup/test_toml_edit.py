import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prj_setup.toml_edit import with_settings

OURS = {"prj_repo": "o/n", "prj_publish": False}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '[modules.prj]\nprj_repo = "o/n"\nprj_publish = false\n'),
        ("# mine\na = 1", '# mine\na = 1\n\n[modules.prj]\nprj_repo = "o/n"\nprj_publish = false\n'),
        (
            "[modules.prj] # ours\n  prj_repo   = 'a/#b'  # why\n\n# theirs\n[other]\nprj_publish = 1\n",
            '[modules.prj] # ours\n  prj_repo   = "o/n"  # why\nprj_publish = false\n\n# theirs\n[other]\nprj_publish = 1\n',
        ),
        (
            "[ modules . 'prj' ]\r\nPRJ-Repo = [\r\n 1, # one\r\n]\r\n",
            "[ modules . 'prj' ]\r\nPRJ-Repo = \"o/n\"\r\nprj_publish = false\r\n",
        ),
        ("[modules]\nprj.prj_repo = 'o/n'\n", "[modules]\nprj.prj_repo = 'o/n'\nprj.prj_publish = false\n"),
        (
            "[modules]\nprj = {prj_repo = 'a/b', x = [1]} # inline\n",
            '[modules]\nprj = { "prj_repo" = "o/n", "x" = [1], "prj_publish" = false } # inline\n',
        ),
        (
            '"a=b" = """\n[modules.prj]\nprj_repo = 1\n"""\n[[list]]\n',
            '"a=b" = """\n[modules.prj]\nprj_repo = 1\n"""\n[[list]]\n\n[modules.prj]\nprj_repo = "o/n"\nprj_publish = false\n',
        ),
        (
            "[modules.prj.extra]\nx = 1\n",
            '[modules.prj.extra]\nx = 1\n\n[modules.prj]\nprj_repo = "o/n"\nprj_publish = false\n',
        ),
    ],
)
def test_only_our_values_change(before, after):
    assert with_settings(before, OURS) == after
    assert with_settings(after, OURS) == after


def test_a_modules_key_that_is_no_table_is_refused():
    with pytest.raises(ValueError, match="not a table"):
        with_settings("modules = 3\n", OURS)


@settings(max_examples=40, deadline=None, database=None)
@given(st.text(), st.lists(st.text(), max_size=3))
def test_any_value_reads_back_and_can_be_replaced(first, second):
    text = with_settings("[modules.prj]\nkey = 0 # note\n[z]\n", {"key": first})
    assert tomllib.loads(text)["modules"]["prj"] == {"key": first}
    text = with_settings(text, {"key": second})
    assert tomllib.loads(text) == {"modules": {"prj": {"key": second}}, "z": {}}
    assert text.endswith(" # note\n[z]\n")
