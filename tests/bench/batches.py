"""What batches save. Usage: python tests/bench/batches.py slow | map | real CLONE FILES COMMAND... | memory [MINUTES]

`slow` has default settings. `real` edits the functions in FILES, a glob, of a clone, whose own COMMAND must already work in it.
That command is run by hand for each PR, with no network. The backlog is drained with the searches off, and then on.
"""

import ast
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "skills/prj-orchestrator/scripts")]

from prj_core.model.edits import Touch  # noqa: E402
from prj_core.policy.selection import ReachMap, Slice  # noqa: E402
from support.bench import open_bench  # noqa: E402
from support.installers import registry_env  # noqa: E402
from support.tools import newest_gh  # noqa: E402


def by_hand(project, change, command):
    """Returns the seconds, and whether it passed. `project` is a folder."""
    with tempfile.TemporaryDirectory() as name:
        folder = shutil.copytree(project, f"{name}/project", symlinks=True)
        for path, text in change.items():
            Path(folder, path).write_text(text)
        started = time.perf_counter()
        done = subprocess.run(
            ["bwrap", "--dev-bind", "/", "/", "--unshare-net", *command], cwd=folder, capture_output=True
        )
        return time.perf_counter() - started, done.returncode == 0


def drained(files, changes, **settings):
    """Returns the seconds and the verdicts."""
    with (
        tempfile.TemporaryDirectory() as name,
        open_bench(Path(name), project=files, gh=newest_gh(), max_writes_per_hour=10**6) as bench,
    ):
        del bench.settings["prj_probe_seconds"], bench.settings["prj_batch_seconds"]
        bench.configure(**settings)
        bench.api.check_query, bench.timeout = (lambda document: []), None
        bench.env |= registry_env()
        pulls = [bench.github.open_pull(f"Tidy {min(each)} ({at})", each) for at, each in enumerate(changes)]
        started = time.perf_counter()
        bench.drain()
        took, runs, spent = time.perf_counter() - started, Counter(), Counter()
        for line in (
            line for event in ("environment", "suite", "probe", "mutants", "check") for line in bench.log(event)
        ):
            runs[line.get("scope", line["event"])] += 1
            spent[line.get("scope", line["event"])] += line["seconds"]
        print(f"{took:.0f} s:", ", ".join(f"{runs[kind]} {kind} in {spent[kind]:.0f} s" for kind in runs), flush=True)
        return took, [(bench.artifact(pull, "review.md")["tests_status"], bench.verdict(pull)) for pull in pulls]


def compare(files, changes, command, *, at_once=1, variants=({},)):
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(at_once) as pool:
        for path, content in files.items():
            (file := Path(name, path)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        seconds, passes = zip(*pool.map(lambda change: by_hand(name, change, command), changes), strict=True)
    for settings in variants:
        took, verdicts = drained(files, changes, **settings)
        print(f"{len(changes)} PRs with {settings} against {sum(seconds):.0f} s by hand: {took / sum(seconds):.2f}x")
        print("(passes by hand, (tests, verdict)):", dict(Counter(zip(passes, verdicts, strict=True))), flush=True)


def slow():
    """30 one-line PRs, two of them broken. The suite's 30 s are sleep, so its runs by hand can overlap."""
    names, code = [f"part_{index}" for index in range(30)], "def double(n):\n    return n * 2\n"
    test = "import time\n\nfrom {} import double\n\n\ndef test_it():\n    time.sleep(1)\n    assert double(3) == 6\n"
    files = {"pytest.ini": "[pytest]\n"} | {f"{name}.py": code for name in names}
    files |= {f"tests/test_{name}.py": test.format(name) for name in names}
    changes = [
        {f"{name}.py": code.replace("n * 2", "n * 3" if name.endswith(("_7", "22")) else "n + n")} for name in names
    ]
    compare(files, changes, [sys.executable, "-m", "pytest"], at_once=10)


def real(clone, pattern, *command):
    compare(*edits_to(clone, pattern), command, variants=({"probe_seconds": 0}, {}))


def edits_to(clone, pattern):
    """100 PRs, each to another function. Every tenth makes it raise, and the others give its result a name."""
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=clone, text=True).split("\0")
    files = {path: Path(clone, path).read_bytes() for path in listing if Path(clone, path).is_file()}
    places = [
        (path, last)
        for path in sorted(str(each.relative_to(clone)) for each in Path(clone).glob(pattern))
        for node in ast.walk(ast.parse(files[path]))
        if isinstance(node, ast.FunctionDef) and isinstance(last := node.body[-1], ast.Return) and last.value
        if last.lineno == last.end_lineno != node.lineno
    ]
    changes = []
    for index, (path, last) in enumerate(random.Random(0).sample(places, 100)):
        lines, indent = files[path].decode().split("\n"), " " * last.col_offset
        named = f"{lines[last.lineno - 1].replace('return', 'found =', 1)}\n{indent}return found"
        lines[last.lineno - 1] = named if index % 10 else named.replace("return found", "raise RuntimeError(found)")
        changes.append({path: "\n".join(lines)})
    return files, changes


def memory(minutes="600"):
    """1,000 one-line PRs on 200 modules with 100 tests each. The peak is that of the drain's own process."""
    code = "".join(f"def double_{index}(n):\n    return n * 2\n\n\n" for index in range(5))
    cases = "".join(
        f"    def test_{n}(self):\n        assert part.double_{n % 5}({n}) == {2 * n}\n\n" for n in range(100)
    )
    test = "import time\nimport unittest\n\nimport part_{} as part\n\n\ndef setUpModule():\n    time.sleep(0.15)\n\n\n"
    files = {"tests/__init__.py": ""} | {f"part_{index}.py": code for index in range(200)}
    files |= {f"tests/test_{at}.py": f"{test.format(at)}class Test(unittest.TestCase):\n{cases}" for at in range(200)}
    with (
        tempfile.TemporaryDirectory() as name,
        open_bench(Path(name), project=files, max_writes_per_hour=10**6, batch_seconds=3) as bench,
    ):
        bench.api.check_query, bench.github.quota = (lambda document: []), {"core": 10**6, "graphql": 10**6}
        for at in range(1000):
            edited = code.replace(f"_{at // 200}(n):\n    return n * 2", f"_{at // 200}(n):\n    return n + n")
            bench.github.open_pull(f"Tidy double_{at // 200} in part_{at % 200}", {f"part_{at % 200}.py": edited})
        started, drain = time.perf_counter(), bench.start("--drain", "--max-minutes", minutes)
        while drain.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{drain.pid}/status").read_text()):
                peak = int(found[1]) >> 10
            time.sleep(0.2)
        verdicts = Counter(map(bench.verdict, bench.github.pulls.values()))
        runs = Counter(each["scope"] for each in bench.log("suite"))
        print(f"{peak} MB at the most, in {time.perf_counter() - started:.0f} s: {dict(verdicts)}, {dict(runs)}")


def map_():
    """Each of 64 slices calls a twentieth of the functions, of which there are half as many as tests."""
    for tests in (20_000, 200_000):
        dice, functions = random.Random(0), [f"calls part_{index // 50}.py:{index}" for index in range(tests // 2)]
        traces = [dice.sample(functions, len(functions) // 20) for _ in range(64)]
        tracemalloc.start()
        started, reach = time.process_time(), ReachMap()
        for index, facts in enumerate(traces):
            reach.add(Slice([f"{index}"], [f"test_{index}.py::test_{n}" for n in range(tests // 64)], 1), facts)
        for fact in dice.sample(functions, 1000):
            reach.select([Touch({fact})])
        took, size = time.process_time() - started, tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        print(f"{tests:,} tests: {size / 1e6:.1f} MB, and {took:.2f} s to build it and select for 1,000 PRs")


if __name__ == "__main__":
    {"slow": slow, "map": map_, "real": real, "memory": memory}[sys.argv[1]](*sys.argv[2:])
