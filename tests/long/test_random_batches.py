"""Random backlogs in which faults hide each other in one tree. Each verdict is compared with a whole run of the PR alone.

PRJ_TEST_PROJECTS=N runs N seeds from PRJ_TEST_FIRST_SEED. -rP prints each result.
"""

import os
import random
import re
import subprocess
import sys
from typing import NamedTuple

import pytest

from support.backlogs import batching, checks, modules

pytestmark = pytest.mark.usefixtures(batching.__name__)
FIRST_SEED = int(os.environ.get("PRJ_TEST_FIRST_SEED", 0))
PLAIN = "def value():\n    return 1\n"
IMPORTS = "import functools, importlib, os, subprocess, sys\n"


class Route(NamedTuple):
    """How a late test comes to depend on modules A and B, which an early test uses without checking them."""

    shared: str  # a module whose `total()` the late test expects to be 2
    early: str = "A.value() + B.value() + shared.total() < 99"
    faults: tuple[str, str] = ("return 2", "return 0")  # the new bodies of A and B, which cancel out


SUM = "import A, B\n\n\n{}def total():\n    return A.value() + B.value()\n"
ROUTES = {
    "direct": Route(SUM.format("")),
    "cache": Route(SUM.format("@functools.cache\n")),
    "import": Route("import A, B\n\nTOTAL = A.value() + B.value()\n\n\ndef total():\n    return TOTAL\n"),
    "late import": Route("def total():\n    return sum(importlib.import_module(x).value() for x in ('A', 'B'))\n"),
    "child": Route(
        "def total():\n    return subprocess.call([sys.executable, '-c', 'import A, B; exit(A.value() + B.value())'])\n"
    ),
    "shell": Route(
        "def total():\n    return sum(map(int, subprocess.getoutput('grep -oh [0-9] A.py B.py').split()))\n"
    ),
    "source": Route("def total():\n    return sum(int(open(x + '.py').read().split()[-1]) for x in ('A', 'B'))\n"),
    "global": Route(
        "SEEN = {'count': 2}\n\n\ndef total():\n    return SEEN['count']\n",
        faults=tuple(f"import shared; shared.SEEN['count'] += {step}; return 1" for step in (1, -1)),
    ),
    "attribute": Route(
        "class Box:\n    count = 2\n\n\ndef total():\n    return Box.count\n",
        faults=tuple(f"import shared; shared.Box.count += {step}; return 1" for step in (1, -1)),
    ),
    "environment": Route(
        "def total():\n    return 2 + ('MODE' in os.environ)\n",
        faults=("import os; os.environ['MODE'] = 'x'; return 1", "import os; os.environ.pop('MODE', 0); return 1"),
    ),
}


def make_pair(rng, index, route):
    """Returns the project's files, a breaking PR, and a PR that hides its fault."""

    def named(text):
        for old in ("A", "B", "shared", "MODE"):
            text = re.sub(rf"\b{old}\b", f"{old.lower()}{index}", text)
        return text

    late = f"tests/test_z{index}.py"
    files = {"A.py": PLAIN, "B.py": PLAIN, "shared.py": IMPORTS + route.shared}
    files |= {f"tests/test_a{index}.py": checks("shared", route.early, "import A, B\n")}
    files |= {late: checks("shared", "shared.total() == 2")}
    breaking, cancelling = (
        {path: PLAIN.replace("return 1", body)} for path, body in zip(("A.py", "B.py"), route.faults, strict=True)
    )
    weakening = {late: files[late].replace("== 2", "> 0")}
    hiding = rng.choice([cancelling] * 4 + [weakening, {late: None}])
    return [{named(path): text and named(text) for path, text in each.items()} for each in (files, breaking, hiding)]


def passes_whole(folder, files, command):
    for path, text in files.items():
        if text is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
    return subprocess.run([sys.executable, "-m", command], cwd=folder, capture_output=True).returncode == 0


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + int(os.environ.get("PRJ_TEST_PROJECTS", 1))))
def test_a_batch_calls_no_pr_ready_that_a_whole_run_of_its_own_would_not(make_bench, tmp_path, seed):
    rng = random.Random(seed)
    # Successive seeds go through every route.
    routes = [list(ROUTES)[(seed * 2 + step) % len(ROUTES)] for step in (1, 8)]
    command = "pytest" if seed % 3 == 2 else "unittest"
    project = modules(4) | ({"pytest.ini": "[pytest]\n"} if command == "pytest" else {})
    changes = [{f"p{index}.py": PLAIN.replace("1", f"1 + {index} * 0")} for index in range(2)]
    for index, route in enumerate(routes):
        files, *pair = make_pair(rng, index, ROUTES[route])
        project |= files
        assert passes_whole(tmp_path / f"both{index}", project | pair[0] | pair[1], command)
        changes += pair
    changes.insert(0, changes.pop(rng.randrange(len(changes))))
    bench = make_bench(project=project, batch_seconds=0, sandbox="env")
    pulls = [bench.github.open_pull(f"Change {index}", files) for index, files in enumerate(changes)]
    bench.drain()
    sizes = []
    for pull, files in zip(pulls, changes, strict=True):
        tests, is_sound = (
            bench.artifact(pull, "review.md")["tests"],
            passes_whole(tmp_path / f"pr{pull.number}", project | files, command),
        )
        print("COUNT", command, routes, *files, is_sound, bench.verdict(pull), tests["selected"], tests["batch"])
        assert (bench.verdict(pull) == "ready-to-merge") == is_sound, (routes, files, tests)
        sizes.append(tests["batch"])
    assert max(sizes) >= 2
