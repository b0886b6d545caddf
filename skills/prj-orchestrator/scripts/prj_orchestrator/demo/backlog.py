"""The demo's project and its pull requests. Only the inputs are here; every verdict comes from running them."""

from __future__ import annotations

from .standin.world import MAINTAINER, World

PRICES = """\
def total(prices):
    return sum(prices)


def average(prices):
    if not prices:
        return 0
    return total(prices) / len(prices)


def discounted(price, percent):
    return price - price * percent / 100
"""
NAMES = """\
def initials(name):
    return "".join(word[0] for word in name.split(" ")).upper()


def slug(name):
    return "-".join(name.lower().split())
"""
STOCK = """\
def take(stock, count):
    if count > stock:
        raise ValueError("not enough in stock")
    return stock - count
"""


LABELS = """\
def badge(name):
    return name[:1].upper() or "?"
"""
MONEY = """\
def money(cents):
    return f"${cents / 100:.2f}"
"""
RECEIPTS = """\
from shop.money import money


def line(name, cents):
    return f"{name}: {money(cents)}"
"""


def _tests(**checks: str) -> str:
    methods = "".join(f"\n    def test_{name}(self):\n        {check}\n" for name, check in checks.items())
    return f"import unittest\n\nfrom shop import labels, names, prices, stock\n\n\nclass ShopTest(unittest.TestCase):{methods}"


PROJECT = {
    "README.md": "# shop\n\nSums and names for a small shop.\n",
    "style.css": "body {\n  margin: 0;\n}\n",
    "shop/__init__.py": "",
    "shop/prices.py": PRICES,
    "shop/names.py": NAMES,
    "shop/stock.py": STOCK,
    "shop/labels.py": LABELS,
    "shop/money.py": MONEY,
    "tests/__init__.py": "",
    "tests/test_shop.py": _tests(
        total="self.assertEqual(prices.total([1, 2]), 3)",
        average="self.assertEqual(prices.average([2, 4]), 3)",
        discounted="self.assertEqual(prices.discounted(200, 10), 180)",
        initials='self.assertEqual(names.initials("green tea"), "GT")',
        badge='self.assertEqual(labels.badge("tea"), "T")',
        take="self.assertEqual(stock.take(5, 2), 3)",
    ),
}

EMPTY_BASKET = """\
This breaks on an empty basket:

```python
from shop.prices import average

assert average([]) == 0
```

```suggestion
    return total(prices) / len(prices) if prices else 0
```
"""
DOUBLE_SPACE = """\
I think this fails on double spaces:

```python
from shop.names import slug

assert slug("green  tea") == "green-tea"
```
"""
LAST_ITEM = """\
This raises when you take the last item:

```python
from shop.stock import take

assert take(2, 2) == 0
```

```suggestion
    return 0
```
"""
EXTRA_SPACE = """\
```python
>>> from shop.names import initials
>>> initials("green  tea")
Traceback (most recent call last):
IndexError: string index out of range
```

It should return 'GT'.
"""


def build(github: World) -> None:
    github.commit(PROJECT, message="Start the shop")
    _plain_changes(github)
    _claims(github)
    _duplicates(github)
    _uncaught_crash(github)
    _false_fix(github)
    _clash(github)
    _added_code(github)


def _plain_changes(github: World) -> None:
    restock = {
        "shop/restock.py": "def shortfall(stock, wanted):\n    return max(0, wanted - stock)\n",
        "tests/test_restock.py": _tests(
            shortfall="from shop.restock import shortfall\n\n        self.assertEqual(shortfall(2, 5), 3)"
        ),
    }
    github.open_pull("Work out how much to restock", restock, fork=True, author="newcomer")
    github.open_pull("Simplify discounts", {"shop/prices.py": PRICES.replace("price * percent / 100", "percent")})
    github.open_pull("Explain how to run the tests", {"CONTRIBUTING.md": "Run `python3 -m unittest`.\n"})
    github.open_pull("Reword the README", {"README.md": "# shop\n\nArithmetic for shopkeepers.\n"})
    github.commit({"README.md": "# shop\n\nSums, names and stock for a small shop.\n"}, message="Mention stock")
    github.open_pull(
        "Reindent the stylesheet", {"style.css": "body {\n\tmargin: 0;\n}\n"}, fork=True, author="passer-by"
    )
    github.open_pull("Sketch gift cards", {"shop/gifts.py": "CARDS = {}\n"}, draft=True)


def _claims(github: World) -> None:
    pull = github.open_pull(
        "Shorten average", {"shop/prices.py": PRICES.replace("    if not prices:\n        return 0\n", "")}
    )
    github.inline(pull, "shop/prices.py", 6, EMPTY_BASKET, author=MAINTAINER)

    with_regex = NAMES.replace('"-".join(name.lower().split())', 're.sub(r"\\W+", "-", name.lower()).strip("-")')
    pull = github.open_pull("Drop punctuation from slugs", {"shop/names.py": f"import re\n\n\n{with_regex}"})
    github.comment(pull, DOUBLE_SPACE, author="reviewer")

    pull = github.open_pull(
        "Tighten the stock check", {"shop/stock.py": STOCK.replace("count > stock", "count >= stock")}
    )
    github.inline(pull, "shop/stock.py", 4, LAST_ITEM, author=MAINTAINER, start_line=2)


def _duplicates(github: World) -> None:
    github.open_issue(40, "initials() crashes on a double space", EXTRA_SPACE)
    fixes = {
        "Fix initials of names with extra spaces": ('name.split(" ")', "name.split()", "green  tea"),
        "Stop initials crashing on empty words": ("word[0]", "word[:1]", " green tea"),
    }
    for index, (title, (old, new, name)) in enumerate(fixes.items(), start=1):
        test = _tests(**{f"spaces_{index}": f'self.assertEqual(names.initials("{name}"), "GT")'})
        files = {"shop/names.py": NAMES.replace(old, new), f"tests/test_initials_{index}.py": test}
        github.open_pull(title, files, body="Fixes #40", fork=True, author=f"contributor-{index}")


def _uncaught_crash(github: World) -> None:
    """A PR that adds a crash which no test catches and no comment reports."""
    github.open_pull("Tidy badge", {"shop/labels.py": LABELS.replace('name[:1].upper() or "?"', "name[0].upper()")})


def _false_fix(github: World) -> None:
    files = {"shop/names.py": NAMES.replace('name.split(" ")', 'name.strip().split(" ")')}
    github.open_pull("Strip names first", files, body="Fixes #40", fork=True, author="contributor-3")


def _clash(github: World) -> None:
    """Two PRs that pass alone and merge without a conflict, but fail together."""
    github.open_pull("Rename money to dollars", {"shop/money.py": MONEY.replace("money", "dollars")})
    test = _tests(line='from shop.receipts import line\n\n        self.assertEqual(line("tea", 250), "tea: $2.50")')
    github.open_pull("Print receipt lines", {"shop/receipts.py": RECEIPTS, "tests/test_receipts.py": test})


def _added_code(github: World) -> None:
    """A PR that adds a function whose test passes, but covers only the ordinary case."""
    code = "def saving(old, new):\n    return round(100 * (old - new) / old)\n"
    test = _tests(saving="from shop.offers import saving\n\n        self.assertEqual(saving(80, 60), 25)")
    github.open_pull("Show the saving as a percentage", {"shop/offers.py": code, "tests/test_offers.py": test})
