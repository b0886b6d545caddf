"""The parts of the search that no language's stories single out."""

import ast
import sys
from dataclasses import dataclass
from random import Random
from types import SimpleNamespace

import pytest

from prj_core.pack import PAYLOADS
from prj_core.payloads.probe_search.trials import LOST, Call, Distance, Gravity, Outcome, Seed, Trial, contrast_of
from prj_core.payloads.probe_search.values import Constants, Items, Shape, Slot, changes_to
from prj_core.payloads.probe_search.workers import Options, Worker, run_on
from prj_core.payloads.python_probes.from_tests import places_in, scripts_at
from prj_core.payloads.python_probes.recorder import Recorder
from prj_core.payloads.python_probes.slots import apply, samples_for, slots_in
from prj_core.payloads.python_probes.usage import Usage
from support.tools import ROOT

QUICK, SLOW, HANGS = Outcome("returns"), Outcome("returns", seconds=0.1), Outcome("hangs", seconds=0.2)
ECHO = """\
import json, socket, sys
channel = socket.socket(fileno=int(sys.argv[1])).makefile("rw")
channel.readline()
for request in channel:
    for script in json.loads(request)["scripts"]:
        print(json.dumps({"kind": "returns", "text": str(eval(script))}), file=channel, flush=True)
"""


@pytest.mark.parametrize(
    ("base", "head", "gravity"),
    [(QUICK, HANGS, Gravity.CRASH), (HANGS, QUICK, Gravity.MENDED), (SLOW, HANGS, None), (HANGS, SLOW, None)],
)
def test_a_timeout_counts_only_beside_a_quick_result(base, head, gravity):
    contrast = contrast_of(Trial(Call("f()"), base, head))
    assert (contrast and contrast.gravity) == gravity


def test_a_record_of_another_length_is_only_a_guess():
    changes = changes_to([Slot("pair", Items((1, 2), Shape.RECORD))], Constants(), Random(0))
    assert [each.value.items for each in changes if each.distance == Distance.USUAL] == [(2, 1)]


def test_a_record_whose_fields_change_places_cannot_block():
    changes = changes_to(
        [Slot("pair", Items((1, 2), Shape.RECORD)), Slot("all", Items((1, 2)))], Constants(), Random(0)
    )
    assert {(each.place, bool(each.made_up)) for each in changes} == {("pair", True), ("all", False)}


@pytest.mark.parametrize(
    ("annotation", "has_any"), [("", True), ("t.Any", True), ("_T", True), ("Path | str", True), ("Version", False)]
)
def test_no_sample_is_offered_for_a_type_that_it_is_known_not_to_have(annotation, has_any):
    assert bool(samples_for(annotation)) is has_any


def test_only_the_plainest_numbers_can_block():
    assert {each.value for each in changes_to([Slot("n", 7)], Constants(), Random(0)) if not each.made_up} == {0, 1}


def test_infinity_beside_an_integer_does_not_end_the_search():
    changes = changes_to([Slot("count", 3), Slot("limit", float("inf"))], Constants(), Random(0))
    assert {each.place for each in changes} == {"count", "limit"}


@pytest.mark.parametrize("script", ["sys.exit()", "__import__('time').sleep(60)"])
def test_a_worker_that_dies_or_falls_silent_loses_the_rest_of_its_batch_and_is_started_again(script):
    worker = Worker([sys.executable, "-c", ECHO], {}, {}, patience=60)
    assert run_on(["0"], (worker, Options())) == [[Outcome("returns", "0")]]
    worker.send({"scripts": [script]})
    assert worker.receive(patience=0.1) is None
    assert run_on(["1", "sys.exit()", "2"], (worker, Options())) == [[Outcome("returns", "1"), LOST, LOST]]


def test_what_runs_beside_javascript_keeps_to_the_syntax_of_an_old_python():
    paths = [*PAYLOADS.glob("probe_search/*.py"), PAYLOADS / "node_probes/runner.py"]
    assert all(ast.parse(path.read_text(), feature_version=(3, 8)) for path in paths)


@pytest.mark.parametrize(("names", "row"), [("'v'", "'a'"), ("('v',)", "('a',)"), ("['v']", "pytest.param('a')")])
def test_a_table_of_cases_with_one_column_is_read_as_pytest_reads_it(tmp_path, names, row):
    path = tmp_path / "test_a.py"
    path.write_text(f"@pytest.mark.parametrize({names}, [{row}])\ndef test_it(v):\n    assert f(v)\n")
    assert [values for _, values, _ in places_in(str(path), {1})] == [{"v": ["'a'", []]}]


def test_two_options_for_a_call_with_no_arguments_give_valid_code():
    slots = list(slots_in("f()", [(0, "a", "1", ""), (0, "b", "2", "")], Usage(), set()))
    changes = {each.place: each for each in changes_to(slots, Constants(), Random(0))}
    assert len(ast.parse(apply("f()", changes.values())).body[0].value.keywords) == 1


def test_a_text_that_the_tests_pass_to_a_namesake_is_tried_whole():
    (usage := Usage()).note(Seed(Call("strict.parse(':param')")))
    changes = changes_to(list(slots_in("parse('words')", [], usage, set())), Constants(), Random(0))
    assert "parse(':param')" in {apply("parse('words')", [each]) for each in changes}


def test_two_texts_are_joined_at_a_mark_that_both_have():
    (usage := Usage()).note(Seed(Call("parse('left = 1')")))
    changes = changes_to(list(slots_in("parse('right = 2')", [], usage, set())), Constants(), Random(0))
    assert {"left = 2", "right = 1"} <= {each.value for each in changes}


def test_marks_that_the_code_names_are_tried_side_by_side():
    changes = changes_to([Slot("text", "say 'a'")], Constants(texts=["'", "\\"]), Random(0))
    assert {"say 'a\\'", "say 'a\\\\'"} <= {each.value for each in changes}


def test_a_slot_with_many_values_leaves_the_others_their_turn():
    changes = changes_to([Slot("text", "a b", samples=["c d"]), Slot("flag", True, rank=2)], Constants(), Random(0))
    assert "flag" in [each.place for each in changes[:4]] and len(changes) > 40


def test_a_value_that_other_calls_have_often_had_comes_last():
    assert changes_to([Slot("count", 7)], Constants(), Random(0), {("", 0): 1000})[-1].value == 0


def test_a_builtin_that_one_test_passes_by_keyword_is_tried_in_another():
    (usage := Usage()).note(Seed(Call("option('a', type=bool)")))
    changes = changes_to(list(slots_in("option('b')", [], usage, set())), Constants(), Random(0))
    assert "option('b', type=bool)" in {apply("option('b')", [each]) for each in changes}


HARNESS = """\
import unittest
from shop import price


def check_price(text, wanted):
    got = price(text)
    assert got == wanted


class Case(unittest.TestCase):
    rate: int = 1

    def setUp(self):
        self.tax = 2 * self.rate

    def assertPrice(self, text, wanted):
        self.assertEqual(price(text) + self.tax, wanted)
"""


@pytest.mark.parametrize(
    ("test", "result"),
    [
        ("def test_it():\n    check_price('abc', 99)\n", 3),
        ("class TestIt(Case):\n    def test_it(self):\n        self.assertPrice('abc', 99)\n", 5),
    ],
)
def test_a_helper_from_another_test_file_gives_what_it_would_have_checked(tmp_path, monkeypatch, test, result):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "shop", SimpleNamespace(price=len))
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/harness.py").write_text(HARNESS)
    (tmp_path / (path := f"tests/test_{result}.py")).write_text(f"from .harness import Case, check_price\n{test}")
    (place,) = places_in(path, range(9))
    setup, _, last = next(scripts_at(path, *place))[0].rpartition("\n")
    exec(setup, scope := {})
    assert eval(last, scope) == result


def test_a_case_that_a_test_file_defines_is_written_by_its_fields(monkeypatch):
    monkeypatch.chdir(ROOT)
    recorder = Recorder(print)
    assert recorder._source(Case("a", [1])) == "SimpleNamespace(text='a', wanted=[1])"


@dataclass
class Case:
    text: str
    wanted: list
