"""The digest and the page at 1,000 open PRs. Usage: python tests/bench/digest.py

The PRs are copies of two that a real drain brought to rest, each with a day's worth of run log.
"""

import json
import resource
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "skills/prj-orchestrator/scripts")]

from support.bench import open_bench  # noqa: E402
from support.projects import BREAKS_ADD, feature  # noqa: E402
from support.smtp import serve_smtp  # noqa: E402

COUNT = 1000


def cpu_seconds(bench, *arguments):
    def once():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert bench.run("report-daily", *arguments)["status"] == "ok"
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return statistics.median(once() for _ in range(3))


def multiply(bench):
    state = bench.state()
    for number in range(3, COUNT + 1):
        original = str(2 - number % 2)
        state["prs"][str(number)] = state["prs"][original] | {"pr_number": number}
        shutil.copytree(bench.tree / "prs" / original, bench.tree / f"prs/{number}")
    (bench.tree / "state.json").write_text(json.dumps(state))
    for log in bench.tree.glob("logs/*.jsonl"):
        log.write_text(log.read_text() * (COUNT // 2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, open_bench(Path(name)) as bench, serve_smtp(Path(name)) as smtp:
        smtp.attach(bench)
        bench.github.open_pull("Add a feature", feature("extra"))
        bench.github.open_pull("Subtract", BREAKS_ADD)
        bench.drain()
        multiply(bench)
        print(f"Digest: {cpu_seconds(bench, '--force'):.2f} s of CPU, a mail of {len(smtp.mails[-1].raw) // 1000} KB")
        took, page = cpu_seconds(bench, "--mode", "html"), bench.tree / "reports/status.html"
        print(f"Page: {took:.2f} s of CPU, {page.stat().st_size // 1000} KB")
