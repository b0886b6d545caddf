"""Crashes in added code, slowdowns and claimed speed-ups, behind a green suite, with no model."""

import json

import pytest

from support import tools

OLD = """\
def unique(items):
    return list(dict.fromkeys(items))


def shared(first, second):
    return [each for each in first if each in second]


def label(name):
    return name.title()
"""
OLD_TESTS = """\
import pytest

import shop


def test_old():
    assert shop.unique([3, 1, 3, 2]) == [3, 1, 2]
    assert shop.shared(["a", "b", "c"], ["c", "d"]) == ["c"]
    assert shop.label("ann lee") == "Ann Lee"
"""
FAULTY = """

def mean(prices):
    return sum(prices) / len(prices)


def initials(name: str):
    for word in name.split(" "):
        yield word[0]
"""
SOUND = '''

def domain(address):
    return address.split("@")[1]


def nth(items, index):
    return items[index]


def chunks(items, size):
    return [items[at : at + size] for at in range(0, len(items), size)]


def rounded(price, step):
    return price // step * step


def cheapest(prices):
    """Raises ValueError if there are none."""
    return min(prices)


def dearest(prices):
    return sorted(prices)[-1]


def median(prices):
    if not prices:
        raise ValueError("no prices")
    return middle(prices)


def middle(prices):
    return sorted(prices)[len(prices) // 2]


def net(order):
    return order["gross"] - order["tax"]
'''
SOUND_TESTS = """
def test_new():
    assert shop.domain("ann@shop") == "shop"
    assert shop.nth([4, 5], 1) == 5
    assert shop.chunks([4, 5], 1) == [[4], [5]]
    assert shop.rounded(12, 5) == 10
    assert shop.cheapest([4, 5]) == 4
    assert shop.dearest([4, 5]) == 5
    assert shop.median([4, 5, 6]) == 5
    assert shop.net({"gross": 5, "tax": 1}) == 4
    with pytest.raises(IndexError):
        shop.dearest([])
"""
QUADRATIC = ("list(dict.fromkeys(items))", "[each for at, each in enumerate(items) if each not in items[:at]]")
LINEAR = ("[each for each in first if each in second]", "list(filter(set(second).__contains__, first))")
OPTION = ("(name):\n", "(name, short=False):\n    if short:\n        return name[0]\n")


def found(bench, pull, category):
    return [each for each in bench.artifact(pull, "review.md")["findings"] if each["category"] == category]


def crashes(bench, pull):
    return {each["call"].split("\n")[-1]: each["on_head"] for each in found(bench, pull, "crash-in-new-code")}


@pytest.fixture
def bench(make_bench):
    tools.need_bubblewrap()
    return make_bench(project={"shop.py": OLD, "test_shop.py": OLD_TESTS, "pytest.ini": ""}, probe_seconds=120)


def test_added_code_is_blamed_only_for_a_crash_on_input_that_is_plainly_valid(bench):
    tests = OLD_TESTS + SOUND_TESTS + "    assert shop.mean([1, 3]) == 2\n"
    pull = bench.github.open_pull("Add helpers", {"shop.py": OLD + SOUND + FAULTY, "test_shop.py": tests})
    sound = bench.github.open_pull("Add others", {"shop.py": OLD + SOUND, "test_shop.py": OLD_TESTS + SOUND_TESTS})
    option = bench.github.open_pull("Add an option", {"shop.py": OLD.replace(*OPTION)})
    bench.drain()
    assert crashes(bench, pull) == {
        "shop.mean([])": "ZeroDivisionError: division by zero",
        "list(initials(''))": "IndexError: string index out of range",
    }
    first = found(bench, pull, "crash-in-new-code")[0]
    assert (first["severity"], first["file"]) == ("major", "shop.py")
    assert (OLD + SOUND + FAULTY).split("\n")[first["line"] - 1].strip() in FAULTY
    assert "`shop.mean([])` raises ZeroDivisionError" in bench.verdict_comment(pull)
    assert crashes(bench, sound) == {}
    assert list(crashes(bench, option)) == ["shop.label('', short=True)"]


def test_a_slowdown_is_found_and_a_speed_up_is_measured(bench):
    slow = bench.github.open_pull("Make unique() 3x faster", {"shop.py": OLD.replace(*QUADRATIC)})
    fast = bench.github.open_pull("Speed up shared()", {"shop.py": OLD.replace(*LINEAR)})
    bench.drain()
    (slowdown,) = found(bench, slow, "slowdown")
    assert (slowdown["severity"], slowdown["line"]) == ("major", 2) and "claims to be faster" in slowdown["claim"]
    scope = {}
    exec(OLD + slowdown["call"].split("\n", 1)[1].replace("shop.", ""), scope)
    assert len(set(scope["large"])) >= 300
    (note,) = bench.artifact(fast, "review.md")["notes"]
    assert "shared(" in note and "times faster" in note and not found(bench, fast, "slowdown")


SCRIPT = "exports.unique = (items) => [...new Set(items)];\n"
SCRIPT_TESTS = """\
const assert = require("node:assert");
const shop = require("..");
require("node:test").test("all", () => {
  assert.deepEqual(shop.unique(["b", "a", "b"]), ["b", "a"]);
});
"""
ADDED = """\
exports.sum = (prices) => prices.reduce((a, b) => a + b);
exports.domain = (address) => address.split("@")[1].toLowerCase();
/** @param {string} name */
function initial(name) {
  return name[0].toUpperCase();
}
exports.initial = initial;
"""
SLOW = ("[...new Set(items)]", "items.filter((each, at) => !items.slice(0, at).includes(each))")


def test_javascript_is_examined_too(make_bench):
    tools.need_bubblewrap()
    tools.need("npm")
    manifest = json.dumps({"name": "shop", "scripts": {"test": "node --test"}})
    files = {"index.js": SCRIPT, "test/shop.test.js": SCRIPT_TESTS, "package.json": manifest}
    bench = make_bench(project=files, probe_seconds=120)
    tests = SCRIPT_TESTS.replace("\n});", '\n  assert(shop.sum([1, 2]) && shop.domain("ann@shop"));\n});')
    added = bench.github.open_pull("Add helpers", {"index.js": SCRIPT + ADDED, "test/shop.test.js": tests})
    slow = bench.github.open_pull("Tidy", {"index.js": SCRIPT.replace(*SLOW)})
    bench.drain()
    assert set(crashes(bench, added)) == {"shop.sum([])", 'shop.initial("")'}
    (slowdown,) = found(bench, slow, "slowdown")
    assert "`shop.unique(large)`" in slowdown["claim"] and "claims" not in slowdown["claim"]
