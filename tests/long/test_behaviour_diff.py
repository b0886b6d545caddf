"""Bugs behind a green suite, in Python projects, with no model."""

import subprocess
import sys

import pytest

from support import tools
from support.backlogs import checks
from support.checks import stocked, workflow
from support.claims import claims_of

TEXT = """\
import random
import time


def _first(word):
    return word[:1] or "?"


def initial(name):
    return _first(name.strip()).upper()


def chunks(items, size=2):
    items = list(items)
    return [items[start : start + size] for start in range(0, len(items), size)]


def tags(words):
    return list(set(words)), random.random(), time.time(), object()


def countdown(start):
    while start > 0:
        start -= 2
    return start


class Basket:
    def __init__(self, owner):
        self.owner = owner
        self._items = []

    def add(self, item):
        self._items.append(item)

    def __iter__(self):
        return iter(self._items)

    def __copy__(self):
        other = Basket(self.owner)
        other._items = list(self._items)
        return other
"""
TESTS = """\
import pytest

from shop import Basket, chunks, countdown, initial, tags


@pytest.fixture
def basket():
    return Basket("ann")


@pytest.mark.parametrize("name", ["ann", "Ada"])
def test_initial(name):
    assert initial(name) == "A"


def test_the_rest():
    assert chunks([1, 2, 3]) == [[1, 2], [3]]
    assert len(tags(["a", "b", "c"])[0]) == 3
    assert countdown(4) == 0


def test_basket(basket):
    basket.add("tea")
    assert list(basket) == ["tea"]
"""
PROJECT = {
    "shop/__init__.py": "from .text import Basket, chunks, countdown, initial, tags\n",
    "shop/text.py": TEXT,
    "pytest.ini": "[pytest]\n",
    "tests/test_shop.py": TESTS,
}
CRASHES = ('word[:1] or "?"', "word[0]")


@pytest.fixture
def bench(make_bench):
    return make_bench(project=PROJECT, probe_seconds=30)


def reviewed(bench, old, new, more=()):
    assert old in TEXT
    pull = bench.github.open_pull("Tidy", {"shop/text.py": TEXT.replace(old, new), **dict(more)})
    bench.drain()
    return pull, [each for each in bench.artifact(pull, "review.md")["findings"] if each["call"]]


def first_line(bench, pull):
    return bench.verdict_comment(pull).split("\n")[1]


def test_a_crash_in_a_private_helper_is_reached_through_its_caller_and_becomes_a_claim(bench):
    pull, (found,) = reviewed(bench, *CRASHES)
    assert (found["category"], found["severity"], found["file"], found["line"]) == (
        "new-crash",
        "blocker",
        "shop/text.py",
        6,
    )
    assert (found["call"], found["on_base"]) == ("from shop import initial\ninitial('')", "'?'")
    assert "`initial('')` now raises IndexError; it returned `'?'`" in first_line(bench, pull)
    (claim,) = claims_of(bench, pull)
    assert (claim.verdict, bench.verdict(pull)) == ("verified", "request-changes") and "== '?'" in claim.test.source


def test_a_project_on_the_oldest_python_is_probed_and_one_key_is_tried_twice(make_bench):
    if not (folder := tools.TOOLS / "python38/bin").is_dir():
        tools.missing(folder)
    code = "def pairs(first, second):\n    found = {first: 1}\n    found[second] = 2\n    return found\n"
    condition = "store.pairs('north', 'east') and sys.version_info[:2] == (3, 8)"
    files = {".python-version": "3.8\n", "store.py": code, "test_store.py": checks("store", condition, "import sys\n")}
    bench = make_bench(project=files, probe_seconds=30)
    bench.env["PATH"] = f"{bench.env['PATH']}:{folder}"
    change = {
        "store.py": code.replace(
            "found[second] = 2", "found.setdefault(second, 2) if len(first) > 1 else found.update({second: 2})"
        )
    }
    pull = bench.github.open_pull("Tidy", change)
    bench.drain()
    (found,) = [each for each in bench.artifact(pull, "review.md")["findings"] if each["call"]]
    assert found["claim"] == "`store.pairs('east', 'east')` now returns `{'east': 1}`; it returned `{'east': 2}`."

    crashing = bench.github.open_pull("Tidy", {"store.py": code.replace("{first: 1}", "{first: len(first[0])}")})
    bench.drain()
    (found,) = [each for each in bench.artifact(crashing, "review.md")["findings"] if each["call"]]
    assert found["category"] == "new-crash" and "now raises IndexError" in found["claim"]


def test_the_call_can_be_pasted_and_shows_what_a_copy_loses(bench, tmp_path):
    pull, (found,) = reviewed(bench, "        other._items = list(self._items)\n", "")
    assert (found["category"], found["severity"], bench.verdict(pull)) == (
        "behaviour-change",
        "major",
        "ready-to-merge",
    )
    assert "No blocker, but `list(copy.copy(basket))` now returns `[]`" in first_line(bench, pull)
    (tmp_path / "shop.py").write_text(TEXT)
    setup, _, last = found["call"].rpartition("\n")
    pasted = subprocess.run(
        [sys.executable, "-c", f"{setup}\nprint({last})"], cwd=tmp_path, capture_output=True, text=True
    )
    assert pasted.stdout.strip() == found["on_base"] != found["on_head"]


def test_a_crash_in_repr_is_shown_once_as_a_call_of_repr_with_a_test_that_tells_the_sides_apart(bench, tmp_path):
    edit = (
        "    def add(",
        '    def __repr__(self):\n        return f"<{self.owner}: {self._items[0]}>"\n\n    def add(',
    )
    _, found = reviewed(bench, *edit)
    (crash,) = [each for each in found if each["on_head"].startswith("IndexError")]
    assert crash["call"].split("\n")[-1].startswith(("repr(", "str(", "f'{"))
    (tmp_path / "test_it.py").write_text(crash["detail"].removeprefix("```python").removesuffix("```"))

    def exit_code_with(text):
        (tmp_path / "shop.py").write_text(text)
        return subprocess.run([sys.executable, "-B", "-m", "pytest"], cwd=tmp_path, capture_output=True).returncode

    assert (exit_code_with(TEXT), exit_code_with(TEXT.replace(*edit))) == (0, 1)


def test_an_iterator_is_tried_for_a_list_and_blocks_nothing(bench):
    pull, (found,) = reviewed(bench, "    items = list(items)\n", "")
    assert "chunks(iter(" in found["call"] and found["on_head"].startswith("TypeError")
    assert (found["severity"], bench.verdict(pull)) == ("major", "ready-to-merge")


def test_an_exception_that_is_raised_on_purpose_is_no_crash(bench):
    guard = '    if not word:\n        raise ValueError("no name")\n    return word[0]'
    pull, (found,) = reviewed(bench, '    return word[:1] or "?"', guard)
    assert (found["category"], found["severity"], bench.verdict(pull)) == (
        "behaviour-change",
        "major",
        "ready-to-merge",
    )


def test_a_difference_in_spaces_can_be_seen(bench):
    pull, found = reviewed(bench, '"?"', '"?   !"')
    assert "`'?   !'`" in found[0]["claim"] and "`'?   !'`" in first_line(bench, pull)


def test_set_order_chance_time_and_addresses_are_no_difference(bench):
    old = "list(set(words)), random.random(), time.time()"
    _, found = reviewed(bench, old, "list({*words})[::-1], 1 - random.random(), time.time() + 1")
    assert found == [] and bench.log("probe")


def test_an_endless_loop_is_stopped_and_named(bench):
    pull, found = reviewed(bench, "start > 0", "start != 0")
    assert found[0]["on_head"] == "does not finish" and bench.verdict(pull) == "ready-to-merge"


def test_a_probe_cannot_change_the_tree(make_bench):
    writes = "import os\n\n\ndef tidy(name):\n    return os.path.exists(name) and os.remove(name + '{}')\n"
    test = "from files import tidy\n\n\ndef test_tidy():\n    assert not tidy('files.p')\n"
    bench = make_bench(
        project={"files.py": writes.format(""), "test_files.py": test, "pytest.ini": ""}, probe_seconds=30
    )
    pull = bench.github.open_pull("Tidy", {"files.py": writes.format("").replace("+ ''", "or 'y'")})
    bench.drain()
    assert bench.log("probe") and not [each for each in bench.artifact(pull, "review.md")["findings"] if each["call"]]


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"shop/text.py": TEXT.replace("def initial(name)", "# A remark.\ndef initial(name: str)")}, {}),
        ({"shop/text.py": TEXT.replace(".upper()", "")}, {}),
        ({"shop/text.py": TEXT.replace(*CRASHES)}, {"probe_seconds": 0}),
        ({"shop/text.py": TEXT.replace(*CRASHES)}, {"sandbox": "none"}),
    ],
    ids=["only types", "blocked", "off", "no sandbox"],
)
def test_no_probes_are_spent_where_they_are_of_no_use_or_unsafe(bench, files, settings):
    bench.configure(**settings)
    pull = bench.github.open_pull("Tidy", files, author="maintainer")
    bench.drain()
    assert bench.artifact(pull, "review.md")["tests"]["source"] == "local" and not bench.log("probe")


def test_a_retest_probes_nothing_again(bench):
    pull, _ = reviewed(bench, *CRASHES)
    probes, writes = len(bench.log("probe")), len(bench.api.writes)
    base = bench.github.commit({"README.md": "More\n"})
    bench.drain()
    assert (bench.entry(pull)["tested_base"], len(bench.log("probe")), len(bench.api.writes)) == (base, probes, writes)


def test_a_linters_complaint_does_not_hide_a_crash(make_project):
    checks = workflow(f"pip install ruff=={stocked('wheels/ruff-*')}", "ruff check --select F .")
    bench = make_project(PROJECT | checks, probe_seconds=30)
    pull, found = reviewed(bench, *CRASHES, {"shop/extra.py": "import os\n"})
    assert "F401" in bench.verdict_comment(pull) and found[0]["category"] == "new-crash"


def changed(make_bench, code, condition, old, new):
    files = {"store.py": code, "test_store.py": checks("store", condition)}
    bench = make_bench(project=files, probe_seconds=30)
    pull = bench.github.open_pull("Tidy", {"store.py": code.replace(old, new)})
    bench.drain()
    return [each for each in bench.artifact(pull, "review.md")["findings"] if each["call"]]


def test_a_crash_is_shown_where_the_base_gives_a_random_result(make_bench):
    code = "import random\n\n\ndef draw(names):\n    return random.random() / max(1, len(names))\n"
    (found,) = changed(make_bench, code, "store.draw(['a']) < 1", "max(1, len(names))", "len(names)")
    assert found["claim"] == "`store.draw([])` now raises ZeroDivisionError; it returned `<a value that varies>`."


def test_a_field_that_differs_on_every_run_does_not_hide_one_that_the_pr_changes(make_bench):
    code = (
        "import uuid\n\n\nclass Order:\n    def __init__(self, note):\n"
        "        self.a = self.b = self.c = uuid.uuid4()\n        self.note = note or 'none'\n"
    )
    (found,) = changed(make_bench, code, "store.Order('tea')", "note or 'none'", "note")
    assert found["claim"].endswith("('').note` now returns `''`; it returned `'none'`.")


def test_the_marks_of_a_changed_pattern_are_tried_in_the_text(make_bench):
    code = "import re\n\n\ndef words(text):\n    return re.findall(r'(?:[^ ~]|abcdefghijklmnopqrstuvwxyz)+', text)\n"
    (found,) = changed(make_bench, code, "store.words('an old hat')", "[^ ~]", "[^ ]")
    assert "~" in found["call"]


def test_an_iterators_end_that_escapes_a_parser_is_a_crash(make_bench):
    code = (
        "class Lines:\n    def __next__(self):\n        raise StopIteration\n\n\n"
        "def title(text):\n    return text or next(Lines(), '')\n"
    )
    (found,) = changed(make_bench, code, "store.title('a')", "Lines(), ''", "Lines()")
    assert found["category"] == "new-crash"


def test_an_error_that_names_a_text_which_the_base_rejects_too_is_no_finding(make_bench):
    code = "def read(data, encoding):\n    return data and _text(data, encoding)\n\n\ndef _text(data, encoding):\n"
    code += "    return data.decode(encoding)\n"
    new = "__import__('codecs').lookup(encoding) and data and _text"
    assert (
        changed(make_bench, code, "store.read(b'a', 'utf-8') and not store.read(b'', 'utf-8')", "data and _text", new)
        == []
    )


def test_a_crash_on_a_text_that_we_made_up_does_not_block(make_bench):
    code = "def width(text):\n    return len(text)\n"
    (found,) = changed(make_bench, code, "store.width('tea')", "len(text)", "len(text.encode('ascii'))")
    assert (found["category"], found["severity"]) == ("new-crash", "major")
