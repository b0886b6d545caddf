"""What preparing a run costs. Usage: python tests/bench/environments.py [warm] [large]

`warm` fetches from the real registries. Preparing is all that a run spends outside its test command.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "skills/prj-orchestrator/scripts")]

from prj_core.config import load_config  # noqa: E402
from prj_core.context import Context  # noqa: E402
from prj_core.runlog import RunLog  # noqa: E402
from prj_core.testing.requests import Origin, RunRequest  # noqa: E402
from prj_core.workspace import Workspace  # noqa: E402
from support.bench import open_bench  # noqa: E402
from support.environments import package, pyproject  # noqa: E402
from support.projects import PROJECT  # noqa: E402

PYTHON = {
    "src/calc/__init__.py": "FIVE = 5\n",
    "tests/test_calc.py": "import calc, flask, requests\ndef test_it():\n    assert calc.FIVE == 5\n",
    "pyproject.toml": pyproject("flask", "requests", "rich", "pytest", "pytest-cov", "hypothesis", backend="hatchling"),
}
NODE = {
    "calc.js": "module.exports = 5;\n",
    "test/calc.js": 'it("is five", () => require("assert").equal(require("../calc.js"), 5));\n',
} | package({"express": "5", "eslint": "9", "mocha": "11", "nyc": "17", "supertest": "7"}, test="mocha")
BY_HAND = {
    "Python": (
        PYTHON,
        {"pip": "python3 -m venv .venv && .venv/bin/pip install -e .", "uv": "uv venv && uv pip install -e ."},
    ),
    "JavaScript": (NODE, {"npm": "npm install"}),
}


@contextmanager
def project(files):
    with tempfile.TemporaryDirectory() as folder, open_bench(Path(folder), project=files) as bench:
        bench.env |= {name: value for name, value in os.environ.items() if "CERT" in name}
        bench.prj("doctor")
        yield bench


def cold_seconds(bench, install):
    """A fresh checkout and an install, with empty caches."""
    with tempfile.TemporaryDirectory() as folder:
        line = f"git clone -q --no-local -b main '{bench.github.repo.path}' code && cd code && {install}"
        env = os.environ | {"HOME": folder, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        started = time.perf_counter()
        subprocess.run(line, shell=True, cwd=folder, env=env, check=True, capture_output=True)
        return time.perf_counter() - started


def prepare(root, path, number):
    """In a process of its own, as a heartbeat is: one run of the base with one file edited."""
    workspace = Workspace.at(Path(root))
    ctx = Context(workspace, load_config(workspace.root)[0], RunLog(workspace))
    base = ctx.mirror.git("rev-parse", "main")
    tree = ctx.mirror.with_files(base, {path: ctx.mirror.read_file(base, path) + b"\n" * int(number)})
    suites, started = ctx.suites, time.perf_counter()
    result = suites.run(RunRequest(tree, suites.runner_of(base), Origin(is_trusted=True)))
    seconds = time.perf_counter() - started - result.seconds
    assert result.passed and not result.failed, result.output
    counters = dict(
        line.split(":") for name in ("io", "status") for line in Path("/proc/self", name).read_text().splitlines()
    )
    print(json.dumps([seconds, int(counters["wchar"]) / 2**20, int(counters["VmHWM"].split()[0]) / 1024]))


def warm_runs(bench, path):
    """Medians of seconds, MB written and peak MB, with no network."""
    offline = ["unshare", "--net", "--map-root-user"] if shutil.which("unshare") else []
    runs = (
        subprocess.check_output(
            [*offline, sys.executable, __file__, "--prepare", bench.root, path, str(number)], env=bench.env
        )
        for number in range(1, 8)
    )
    return map(statistics.median, zip(*map(json.loads, runs), strict=True))


def warm():
    for name, (files, installs) in BY_HAND.items():
        with project(files) as bench:
            seconds, _, _ = warm_runs(bench, next(iter(files)))
            cold = {tool: cold_seconds(bench, line) for tool, line in installs.items()}
        against = ", ".join(f"{seconds / took:.3f} of {tool}'s {took:.1f} s" for tool, took in cold.items())
        print(f"{name}, warm: {seconds:.2f} s, {against}")


def large():
    files = {f"data/{index // 100}/{index}.txt": f"{index:08}\n" * 900 for index in range(40_000)}
    with project(PROJECT | files) as bench:
        seconds, written, peak = warm_runs(bench, "calc.py")
        print(
            f"40,000 files: {seconds:.2f} s against {cold_seconds(bench, 'true'):.1f} s to clone, {written:.0f} MB written, {peak:.0f} MB of memory"
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--prepare"]:
        prepare(*sys.argv[2:])
    else:
        for part in sys.argv[1:] or ("warm", "large"):
            {"warm": warm, "large": large}[part]()
