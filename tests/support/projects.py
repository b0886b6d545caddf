"""A tiny real project, and changes to it."""

CALC = """\
def add(a, b):
    return a + b


def mean(values):
    if not values:
        return 0
    return sum(values) / len(values)


def clamp(value, low, high):
    return max(low, min(value, high))
"""

UNITTEST = """\
import unittest

import calc


class CalcTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_mean(self):
        self.assertEqual(calc.mean([1, 3]), 2)
"""

PYTEST = """\
import calc


def test_add():
    assert calc.add(2, 3) == 5


def test_mean():
    assert calc.mean([1, 3]) == 2
"""

# unittest starts five times faster than pytest, so it is the default.
PROJECT = {"README.md": "# calc\n", "calc.py": CALC, "tests/__init__.py": "", "tests/test_calc.py": UNITTEST}
PYTEST_PROJECT = {"README.md": "# calc\n", "calc.py": CALC, "pytest.ini": "[pytest]\n", "tests/test_calc.py": PYTEST}

BREAKS_ADD = {"calc.py": CALC.replace("a + b", "a - b")}
# A bug that the suite does not see: mean([]) now divides by zero.
DROPS_GUARD = {"calc.py": CALC.replace("    if not values:\n        return 0\n", "")}
DOCS_ONLY = {"README.md": "# calc\n\nAdds and averages.\n"}


def feature(name):
    """A harmless change that overlaps with no other."""
    return {f"{name}.py": f"def {name}():\n    return {name!r}\n"}
