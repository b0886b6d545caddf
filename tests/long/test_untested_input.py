"""Regressions on input that no test passes, but that is close to what the tests do pass."""

import pytest

from support.backlogs import checks


@pytest.fixture
def differences(make_bench):
    def found(code, holding, old, new, added=()):
        def suite(conditions):
            tests = (f"\n\ndef test_{at}():\n    assert {each}\n" for at, each in enumerate(conditions))
            return f"from decimal import Decimal\n\nfrom lib import *\n{''.join(tests)}"

        assert old in code
        bench = make_bench(project={"lib.py": code, "pytest.ini": "", "test_lib.py": suite(holding)}, probe_seconds=30)
        change = {"lib.py": code.replace(old, new), "test_lib.py": suite([*holding, *added])}
        pull = bench.github.open_pull("Fix it", change)
        bench.drain()
        assert bench.verdict(pull) == "ready-to-merge"
        return [each for each in bench.artifact(pull, "review.md")["findings"] if each["call"]]

    return found


def test_an_argument_from_one_test_is_tried_in_another(differences):
    code = "def is_dear(price, halved):\n    return (price / 2 if halved is not None else price) > 4\n"
    (found,) = differences(code, ["is_dear(Decimal(9), None)", "is_dear(9, ...)"], "price / 2", "price * 0.5")
    assert found["category"] == "new-crash" and "from decimal import Decimal" in found["call"]


def test_a_number_is_tried_as_text(differences):
    code = "def age(record):\n    int(record['born'])\n    return True\n"
    (found,) = differences(code, ["age({'born': 1990})"], "return True", "return record['born'] < 10**99")
    assert "'born': '1990'" in found["call"] and found["severity"] == "major"


def test_a_fix_that_rejects_what_a_test_would_accept_is_not_meant(differences):
    code = "import re\n\n\ndef is_name(text):\n    return bool(re.fullmatch('[a-z]+', text.lower()))\n"
    (found,) = differences(code, ["is_name('ann')"], "'[a-z]+', text.lower()", "'[a-z-]+', text", ["is_name('a-b')"])
    assert found["claim"].endswith("now returns `False`; it returned `True`.")


def test_a_malformed_record_is_no_finding_where_the_base_crashes_on_others(differences):
    code = "def owner(order):\n    order['buyer']['name'].strip()\n    return True\n"
    orders = [f"owner({{'buyer': {{'name': 'a'}}, 'seller': {{'title': '{each}'}}}})" for each in "bc"]
    assert differences(code, orders, "return True", "return order['seller']['title'].strip() is not None") == []


def test_an_added_parser_that_refuses_bad_text_is_searched_for_text_that_crashes_it(differences):
    parser = (
        "def share(text):\n    top, _, bottom = text.partition('/')\n"
        "    if not (top.isdigit() and bottom.isdigit()):\n        raise ValueError(text)\n"
        "    return int(top) / int(bottom)\n\n\ndef old"
    )
    (found,) = differences("def old():\n    return 1\n", ["old()"], "def old", parser, ["share('1/2') == 0.5"])
    assert found["category"] == "crash-in-new-code" and "/0')` raises ZeroDivisionError" in found["claim"]


def test_a_call_may_take_its_data_from_the_tests_helpers_whose_own_errors_are_no_crash(make_bench):
    files = {
        "lib.py": "def names(user):\n    return user.name.split(' ')\n",
        "pytest.ini": "",
        "tests/__init__.py": "",
        "tests/base.py": "class User:\n    def __init__(self, name):\n        self.name = name\n\n\ndef first(items):\n    return items[0]\n",
        "tests/test_lib.py": "from lib import names\nfrom tests.base import User, first\n\n\n"
        "def test_it():\n    assert first(names(User('a b'))) == 'a'\n",
    }
    bench = make_bench(project=files, probe_seconds=30)
    pull = bench.github.open_pull("Update", {"lib.py": files["lib.py"].replace("' '", "")})
    bench.drain()
    found = [each for each in bench.artifact(pull, "review.md")["findings"] if each["call"]]
    assert {(each["category"], each["severity"]) for each in found} == {("behaviour-change", "major")}


def test_a_function_that_takes_any_number_of_arguments_is_called_with_none(make_bench):
    code = "def row(mark, *cells):\n    return mark.join(cells)\n"
    bench = make_bench(
        project={"lib.py": code, "test_lib.py": checks("lib", "lib.row(',', 'a', 'b')")}, probe_seconds=30
    )
    pull = bench.github.open_pull(
        "Take a list", {"lib.py": code.replace("(cells)", "(cells[0] if type(cells[0]) is list else cells)")}
    )
    bench.drain()
    assert "`row(',')` now raises IndexError" in bench.verdict_comment(pull).replace("lib.", "")
