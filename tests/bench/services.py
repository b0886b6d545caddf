"""What services cost. Usage: python tests/bench/services.py [clean] [unmendable]

It uses the PostgreSQL that .ci/install put in .tools, and no network.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "skills/prj-orchestrator/scripts")]

from prj_core.model.recipes import Recipe, Runner, Service  # noqa: E402
from prj_core.testing.requests import Attempt, RunRequest  # noqa: E402
from support.bench import open_bench  # noqa: E402
from support.environments import pyproject, python_project, with_helper  # noqa: E402
from support.registry import serve_registry  # noqa: E402
from support.tools import TOOLS  # noqa: E402

SERVERS = (TOOLS / "servers").resolve()
QUERY = "psql -h 127.0.0.1 -U postgres -c 'select 1'"
BY_HAND = f"""initdb -N -U postgres -D data && pg_ctl -D data -o '-F -k ""' -l log -w start && {QUERY} && pg_ctl -D data -w stop"""


def median_seconds(work):
    """The first time is left out, since it fills the caches."""
    times = []
    for number in range(8):
        started = time.perf_counter()
        work(number)
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def by_hand(_):
    """It gets a loopback of its own, and a user who is not root."""
    apart = ["bwrap", "--dev-bind", "/", "/", "--unshare-all", "--die-with-parent", "--uid", "65534"]
    with tempfile.TemporaryDirectory() as folder:
        env = {"PATH": f"{SERVERS}/bin:{os.environ['PATH']}"}
        subprocess.run([*apart, "sh", "-c", BY_HAND], cwd=folder, env=env, check=True, capture_output=True)


def clean():
    with (
        tempfile.TemporaryDirectory() as folder,
        open_bench(Path(folder), sandbox_paths=[str(SERVERS)]) as bench,
        bench.context() as ctx,
    ):
        ctx.mirror.fetch(["refs/heads/main"])
        base = ctx.mirror.git("rev-parse", "main")

        def seconds(*steps, services=()):
            recipe = Recipe(
                "make", "custom", " && ".join(steps), steps=steps, services=services, needs_no_environment=True
            )
            request = RunRequest.of_base(Runner("custom", recipe.command, base, recipe))

            def run(number):
                result = ctx.suites.run(replace(request, attempt=Attempt(repeat=number)))
                assert not result.failed, result.output

            return median_seconds(run)

        for count in (1, 2):
            added = seconds(*[QUERY] * count, services=(Service("postgres", "16"),)) - seconds(*["true"] * count)
            print(f"A clean PostgreSQL adds {added:.2f} s to a run of {count} step(s)")
    print(f"By hand, with initdb, pg_ctl start and stop: {median_seconds(by_hand):.2f} s")


def unmendable():
    """The project has several recipes, and its tests need a server that we never start."""
    extras = '[project.optional-dependencies]\ntest = ["pytest"]\ndev = ["ruff"]\nmore = ["django"]\n'
    tests = "import socket\ndef test_it():\n    socket.create_connection(('localhost', 9200))\n"
    files = python_project() | {"pyproject.toml": pyproject("helper", more=extras), "tests/test_calc.py": tests}
    with (
        tempfile.TemporaryDirectory() as folder,
        serve_registry() as registry,
        open_bench(Path(folder), project=files) as bench,
    ):
        with_helper(registry)
        registry.attach(bench)
        started = time.perf_counter()
        bench.prj("doctor")
        builds = [each for each in bench.log("environment") if each["key"].startswith("base")]
        print(
            f"A missing server is reported after {len(builds)} build(s), in {time.perf_counter() - started:.1f} s; by hand it takes 1"
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("clean", "unmendable"):
        {"clean": clean, "unmendable": unmendable}[part]()
