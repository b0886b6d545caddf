"""A PR's own test asks for one change. Others that come with it, through the same lines, still get a person's eye."""

import pytest

KEPT = "from lib import *\n\n\ndef test_kept():\n    assert {}\n"


@pytest.fixture
def review(make_bench):
    def reviewed(old, new, kept, added):
        tests = KEPT.format(kept)
        bench = make_bench(project={"lib.py": old, "pytest.ini": "", "test_lib.py": tests}, probe_seconds=10)
        pull = bench.github.open_pull("Change", {"lib.py": new, "test_lib.py": f"{tests}\n\n{added}"})
        bench.drain()
        found = [each for each in bench.artifact(pull, "review.md")["findings"] if each["call"]]
        assert found
        (item,) = bench.prj("today", "--json")["items"]
        return item["action"], [each for each in found if each["severity"] == "major"]

    return reviewed


def test_an_option_that_is_now_ignored_is_shown_by_the_call_that_passes_it(review):
    code = "def parse(text, unit='m'):\n    if text.endswith(unit):\n        return int(text[:-1])\n"
    bare, refusal = "    if text.isdigit():\n        return int(text)\n", "    raise ValueError(f'not in {unit}')\n"
    added = "def test_bare():\n    text = '4'\n    length = parse(text)\n    assert length.real == 4\n"
    action, majors = review(code + refusal, code + bare + refusal, "parse('3m') == 3", added)
    assert action == "review" and all("unit=" in each["claim"] for each in majors)
    assert "raised ValueError" in majors[0]["claim"]


SETTING = """\
def setting(default, quick=False):
    if callable(default){}:
        return default()
    return default
"""
NOT_CALLED = """\
def test_quick():
    calls = []

    def slow():
        calls.append(1)
        return "red"

    {}
    assert calls == []
"""


@pytest.mark.parametrize(
    ("line", "is_asked"), [("setting(slow, True)", False), ("assert setting(slow, True) is slow", True)]
)
def test_a_result_of_another_type_is_asked_for_only_by_a_test_that_looks_at_it(review, line, is_asked):
    old, new = SETTING.format(""), SETTING.format(" and not quick")
    action, majors = review(old, new, "setting(lambda: 'a') == 'a'", NOT_CALLED.format(line))
    shown = {each["on_head"] for each in majors}
    assert (action, shown) == (("merge", set()) if is_asked else ("review", {"<function>"}))


LINK = """\
def link(name, **traits):
    text = name + "/" * (traits.get("kind") == "folder")
    return text{}
"""
SLASHES = """\
def test_listing():
    assert link("docs", listing=True) == "docs/"


def test_folder():
    assert link("src", kind="folder") == "src/"
"""


@pytest.mark.parametrize("is_guarded", [False, True])
def test_what_is_added_where_it_already_stood_is_found_by_crossing_the_tests_options(review, is_guarded):
    suffix = '.removesuffix("/")' * is_guarded + ' + "/" if traits.get("listing") else text'
    action, majors = review(LINK.format(""), LINK.format(suffix), "link('a') == 'a'", SLASHES)
    assert action == ("merge" if is_guarded else "review")
    assert [each["on_head"][-3:] for each in majors] == ["//'"] * (not is_guarded)


def test_an_option_that_only_words_the_refusal_is_not_taken_as_ignored(review):
    code = (
        "def check(text, error='bad'):\n    if not {}:\n        raise ValueError(error.format(text))\n    return text\n"
    )
    added = "def test_digits():\n    assert check('a1') == 'a1'\n"
    old, new = code.format("text.isalpha()"), code.format("text.isalnum()")
    assert review(old, new, "check('a') == 'a'", added) == ("merge", [])


CACHED = """\
import functools
import re


@functools.cache
def _pattern():
    return re.compile({!r})


def is_name(text):
    return bool(_pattern().fullmatch(text))
"""


def test_lines_that_run_only_once_in_a_process_count_for_every_test_that_would_run_them(review):
    old, new = (CACHED.format(each) + "\n\ndef name(text):\n    assert is_name(text)\n" for each in ("(?s).*", "a"))
    added = "def test_a():\n    assert not is_name('A')\n\n\ndef test_b():\n    with raises(AssertionError):\n        name('B')\n"
    assert review(old, new, "is_name('a')", f"from pytest import raises\n\n\n{added}") == ("merge", [])


def test_a_quote_that_the_caller_passes_is_not_taken_as_doubled(review):
    code = "def quoted(text, mark=''):\n    return '\"' + text + \"'\"{}\n"
    added = "def test_mark():\n    assert quoted('a', mark='!') == '\"a\\'!'\n\n\ndef test_none():\n    assert quoted(\"'\")\n"
    assert review(code.format(""), code.format(" + mark"), "quoted('a')", added) == ("merge", [])
