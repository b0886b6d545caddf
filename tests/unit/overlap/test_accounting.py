"""Whether every part of a change is accounted for, on real git trees."""

from prj_core.claims.parts import first_unaccounted

START = """\
import os


def first(items):
    items = list(items)
    return items[0]


def last(items):
    items = list(items)
    return items[-1]
"""
FIRST, LAST = "    return items[0]\n", "    return items[-1]\n"
FIX = (FIRST, "    if not items:\n        return None\n" + FIRST)
THEIR_FIX = (FIRST, "    return next(iter(items), None)\n")
LOGS = (LAST, "    print(items)\n" + LAST)
CATCHES = (LAST, "    try:\n        return items[-1]\n    except IndexError:\n        return None\n")
IMPORTS = ("import os\n", "import os\nimport sys\n")
# What is done besides the fix, what the other revision does besides its own, and the line that is left over.
CASES = {
    "nothing": ([], [], None),
    "a comment beside it": ([("    if not", "    # It may be empty.\n    if not")], [], None),
    "an edit that both make": ([LOGS], [LOGS], None),
    "an edit elsewhere": ([LOGS], [], 13),
    "an edit on the next line": ([("    if not", "    items.sort()\n    if not")], [], 6),
    "a deletion on the next line": ([("first(items):\n    items = list(items)\n", "first(items):\n")], [], 5),
    "a block of two clauses": ([CATCHES], [], 13),
    "a bracket in two hunks": (
        [("def last(items):\n", "def last(items):\n    dict(\n"), (LAST, "    )\n" + LAST)],
        [],
        14,
    ),
    "an edit that needs an import": ([IMPORTS, (LAST, "    sys.stdout.flush()\n" + LAST)], [], 14),
}


def test_what_is_left_over(make_bench):
    with make_bench(project=None).context() as ctx:
        mirror = ctx.mirror

        def tree(*edits):
            code = START
            for old, new in edits:
                assert old in code
                code = code.replace(old, new)
            return mirror.with_files(mirror.git("mktree"), {"lists.py": code.encode()})

        def fails(revision):
            """As a compiler that also refuses an unused import would have it."""
            code, names = mirror.read_text(revision, "lists.py"), {}
            try:
                exec(code, names)
                return names["first"]([]) is not None or ("import sys" in code) != ("sys." in code)
            except (SyntaxError, IndexError):
                return True

        found = {
            name: first_unaccounted(mirror, tree(), tree(FIX, *ours), tree(THEIR_FIX, *theirs), fails)
            for name, (ours, theirs, _) in CASES.items()
        }
        assert found == {name: f"lists.py:{line}" if line else "" for name, (_, _, line) in CASES.items()}
        assert first_unaccounted(mirror, tree(), tree(FIX), tree(THEIR_FIX), None) == "lists.py:6"
        assert first_unaccounted(mirror, tree(), tree(FIX), tree(FIX, LOGS), None) == ""
