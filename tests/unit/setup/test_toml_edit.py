import re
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
            "[modules.prj] # ours\n  prj_repo   = 'o/n'  # why\nprj_publish = false\n\n# theirs\n[other]\nprj_publish = 1\n",
        ),
        (
            "[ modules . 'prj' ]\r\nPRJ-Repo = [\r\n 1, # one\r\n]\r\n",
            "[ modules . 'prj' ]\r\nPRJ-Repo = \"o/n\"\r\nprj_publish = false\r\n",
        ),
        ("[modules]\nprj.prj_repo = 'o/n'\n", "[modules]\nprj.prj_repo = 'o/n'\nprj.prj_publish = false\n"),
        (
            "[modules]\nprj = {prj_repo = 'a/b', x = [1]} # inline\n",
            "[modules]\nprj = {prj_repo = 'o/n', x = [1], prj_publish = false} # inline\n",
        ),
        (
            '"a=b" = """\n[modules.prj]\nprj_repo = 1\n"""\n[[list]]\n',
            '"a=b" = """\n[modules.prj]\nprj_repo = 1\n"""\n[[list]]\n\n[modules.prj]\nprj_repo = "o/n"\nprj_publish = false\n',
        ),
        (
            "[modules.prj.extra]\nx = 1\n",
            '[modules.prj]\nprj_repo = "o/n"\nprj_publish = false\n\n[modules.prj.extra]\nx = 1\n',
        ),
    ],
)
def test_only_our_values_change(before, after):
    assert with_settings(before, OURS) == after
    assert with_settings(after, OURS) == after


LIST = """[modules.prj]
prj_maintainer_logins = [ # who may command
  # the core team
  "ann", # owner
  "bob", # releases
  # others
  "cy",
] # end
"""


@pytest.mark.parametrize(
    ("logins", "lost"),
    [
        (["ann", "bob", "cy", "di"], []),
        (["di", "ann", "bob", "cy"], []),
        (["ann", "cy"], ["# releases"]),
        (["bob", "ed"], ["# owner"]),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_list_keeps_its_comments_but_for_those_beside_removed_entries(logins, lost, newline):
    text = with_settings(LIST.replace("\n", newline), {"prj_maintainer_logins": logins})
    assert tomllib.loads(text)["modules"]["prj"] == {"prj_maintainer_logins": logins}
    assert [comment for comment in re.findall("#.*", LIST) if comment + newline not in text] == lost


@pytest.mark.parametrize(
    "before",
    [
        "modules = { other = { a = 1 } }\n",
        "modules.other.a = 1\nz = 1\n",
        "modules.prj.prj_publish = 0\nz = 1\nmodules.prj.x = 1\n",
        "[modules.other]\na = 1\n[z]\n[modules.third]\n",
        "[modules.prj]\nprj_repo = 'a/b'\n[z]\n[modules.prj.extra]\n[modules.third]\n",
        "[modules]\nother.a = 1\nb = 2\n",
    ],
)
def test_any_way_of_writing_the_tables_keeps_its_meaning(before):
    wanted = tomllib.loads(before)
    wanted["modules"].setdefault("prj", {}).update(OURS)
    found = tomllib.loads(with_settings(before, OURS))
    assert found == wanted and found["modules"]["prj"]["prj_publish"] is False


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
