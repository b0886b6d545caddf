"""The cost figures of the manual. Usage: python tests/bench/run.py [requests] [overhead] [idle] [overlap] [together] [scaling]

Everything runs through run.py, the real gh and the real sandbox, against the stand-in GitHub.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "skills/prj-orchestrator/scripts")]

from support.bench import open_bench  # noqa: E402
from support.projects import PROJECT, PYTEST_PROJECT, UNITTEST, feature  # noqa: E402
from support.tools import newest_gh  # noqa: E402

SLOW_PROJECT = PYTEST_PROJECT | {"tests/test_slow.py": "import time\n\n\ndef test_slow():\n    time.sleep(2)\n"}
REWRITE = (
    "import json, sys; state = json.load(open(sys.argv[1])); open(sys.argv[1] + '.copy', 'w').write(json.dumps(state))"
)


@contextmanager
def backlog(count, project=PROJECT, **settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        open_bench(Path(folder), project=project, max_writes_per_hour=10**6, **settings) as bench,
    ):
        bench.api.check_query = lambda document: []
        bench.timeout = None
        bench.github.quota = {"core": 10**6, "graphql": 10**6}
        for index in range(count):
            bench.github.open_pull(f"Add feature {index}", feature(f"feature_{index}")).mergeable = "MERGEABLE"
        yield bench


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def drain_seconds(bench, *arguments):
    took = seconds(bench.drain, *arguments)
    assert {bench.verdict(pull) for pull in bench.github.pulls.values()} == {"ready-to-merge"}
    return took


def requests():
    with backlog(1000) as bench:

        def sweep():
            bench.api.calls.clear()
            bench.run("discover")
            return len(bench.api.calls)

        first, unchanged = sweep(), sweep()
        bench.github.advance(seconds=5)
        for number in range(1, 1001, 100):
            bench.github.comment(bench.github.pull(number), "A thought.")
        print(f"Sweeps of 1,000 PRs: first {first} requests, nothing changed {unchanged}, ten changed {sweep()}")
    with backlog(1) as bench:
        bench.run("discover")
        bench.api.calls.clear()
        for step in ("triage", "review", "decision"):
            bench.run(step, "--pr", 1)
        runs = len(bench.log("suite"))
        print(
            f"A clean PR: {len(bench.api.calls)} requests, {len(bench.api.writes)} writes, {runs} suite runs with the base's"
        )


def module_and_test(name):
    return feature(name) | {
        f"tests/test_{name}.py": f"from {name} import {name}\n\n\ndef test_it():\n    assert {name}() == {name!r}\n"
    }


def overhead():
    """40 PRs that each add a module and its test, with default settings. By hand is one run for each, and the base's."""
    changes = [module_and_test(f"feature_{index}") for index in range(40)]
    by_hand = 0
    for change in ({}, *changes):
        with tempfile.TemporaryDirectory() as folder:
            for name, content in (SLOW_PROJECT | change).items():
                (path := Path(folder, name)).parent.mkdir(exist_ok=True)
                path.write_text(content)
            by_hand += seconds(
                subprocess.run, [sys.executable, "-m", "pytest"], cwd=folder, capture_output=True, check=True
            )
    for jobs, target in ((1, 1.25), (2, 0.7)):
        with backlog(0, SLOW_PROJECT, gh=newest_gh()) as bench:
            del bench.settings["prj_probe_seconds"], bench.settings["prj_batch_seconds"]
            bench.configure()
            for index, change in enumerate(changes):
                bench.github.open_pull(f"Add feature {index}", change).mergeable = "MERGEABLE"
            took = drain_seconds(bench, "--jobs", jobs)
            runs = len(bench.log("suite"))
        print(
            f"40 PRs, {jobs} at a time: {runs} runs, {took:.1f} s against {by_hand:.1f} s by hand, "
            f"{took / by_hand:.2f}x (target {target}x)"
        )


@contextmanager
def resting(count):
    """The entries are copies of one that a real drain brought to rest. It takes two PRs to make a batch."""
    with backlog(2, discover_every_n=10**6, report_hour_local=0) as bench:
        bench.drain()
        state = bench.state()
        entries = {str(number): state["prs"]["1"] | {"pr_number": number} for number in range(1, count + 1)}
        (bench.tree / "state.json").write_text(json.dumps(state | {"prs": entries}))
        assert bench.heartbeat()["status"] == "idle"
        yield bench


def idle():
    for count in (1000, 10_000):
        with resting(count) as bench:
            path = bench.tree / "state.json"
            commands = (bench.argv("orchestrator"), [sys.executable, "-c", REWRITE, str(path)])
            options = {"cwd": bench.root, "env": bench.env, "stdout": subprocess.DEVNULL, "check": True}
            pairs = [[seconds(subprocess.run, argv, **options) for argv in commands] for _ in range(21)]
            ours, bare = map(statistics.median, zip(*pairs, strict=True))
            print(
                f"Idle at {count:,} PRs: {ours * 1000:.0f} ms against {bare * 1000:.0f} ms, {ours / bare:.1f}x; {peak_mb(bench)} MB"
            )


def overlap():
    """Each PR rewrites one of 1,000 functions in 40 files, chosen at random, so most have a rival for their lines."""
    dice = random.Random(0)
    words = ["".join(dice.choices("abcdefghijklmnop", k=6)) for _ in range(5000)]

    def prose(count):
        return [words[int(len(words) ** dice.random()) - 1] for _ in range(count)]  # a few common, and most rare

    def function(index, lines):
        return (
            f"def step_{index}():\n" + "".join("    {} = {}({}, {})\n".format(*prose(4)) for _ in range(lines)) + "\n\n"
        )

    modules = {f"part_{part}.py": [function(index, 8) for index in range(25)] for part in range(40)}
    with backlog(0, {name: "".join(parts) for name, parts in modules.items()}, discover_every_n=10**6) as bench:
        for _ in range(1001):
            name, at = dice.choice(list(modules)), dice.randrange(25)
            source = "".join([*modules[name][:at], function(at, 12), *modules[name][at + 1 :]])
            bench.github.open_pull(" ".join(prose(7)), {name: source}, body=" ".join(prose(80)))
        bench.run("discover")
        first = seconds(bench.run, "detect-overlap", "--pr", 1)
        with resting(1000) as other:
            times = [
                (seconds(bench.run, "detect-overlap", "--pr", number), seconds(other.heartbeat))
                for number in range(981, 1002)
            ]
    ours, idling = map(statistics.median, zip(*times, strict=True))
    print(
        f"One PR against 1,000: {ours * 1000:.0f} ms against {idling * 1000:.0f} ms idle, {ours / idling:.1f}x; "
        f"{first:.1f} s with nothing fetched or cached"
    )


def together():
    """The base then gains a test that one PR in the middle fails, or a line that harms none."""
    forbids = UNITTEST + "\n    def test_it(self):\n        assert not __import__('os').path.exists('feature_77.py')\n"
    for count, change in ((24, {"README.md": "Moved\n"}), (200, {"tests/test_calc.py": forbids})):
        with backlog(count) as bench:
            drain_seconds(bench)
            before = len(bench.log("suite"))
            bench.github.commit(change)
            bench.drain()
            blamed = [pull.number for pull in bench.github.pulls.values() if bench.verdict(pull) != "ready-to-merge"]
            print(
                f"{count} ready PRs, after a commit on the base: {len(bench.log('suite')) - before} runs; no longer ready: {blamed}"
            )


def peak_mb(bench):
    """Through a small parent, since a child's peak starts at the size of the process that forked it."""
    measure = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    output = subprocess.check_output(
        [sys.executable, "-c", measure, *bench.argv("orchestrator")], cwd=bench.root, env=bench.env
    )
    return int(output.split()[-1]) >> (20 if sys.platform == "darwin" else 10)


def scaling():
    took = {}
    for count in (100, 1000):
        with backlog(count) as bench:
            took[count] = drain_seconds(bench)
    print(f"Draining 100 PRs: {took[100]:.0f} s; 1,000 PRs: {took[1000]:.0f} s, {took[1000] / took[100]:.1f}x")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (requests, overhead, idle, overlap, together, scaling)}
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    for name in sys.argv[1:] or parts:
        parts[name]()
