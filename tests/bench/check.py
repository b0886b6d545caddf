"""What `prj check` costs. Usage: python tests/bench/check.py CLONE FILE

It adds a function to FILE, a Python module, in a copy of the clone, and checks that with an empty cache. It then checks another.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "skills/prj-orchestrator/scripts")]

from prj_core.files import read_lines  # noqa: E402

RUNS = ("suite", "probe", "mutants", "check")

if __name__ == "__main__":
    clone, file = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "-q", clone, f"{folder}/clone"], check=True)
        path, before = Path(folder, "clone", file), 0
        env = os.environ | {"XDG_CACHE_HOME": f"{folder}/cache", "PYTHONPATH": sys.path[0]}
        original = path.read_text()
        for name in ("first", "second"):
            path.write_text(f"{original}\n\ndef {name}(number: int) -> int:\n    return number + 1\n")
            started = time.perf_counter()
            argv = [sys.executable, "-m", "prj_orchestrator", "check"]
            said = subprocess.run(argv, cwd=path.parent, env=env, capture_output=True, text=True).stdout
            took = time.perf_counter() - started
            lines = [line for log in Path(folder).glob("cache/*/*/*/*/logs/*.jsonl") for line in read_lines(log)]
            total = sum(line["seconds"] for line in lines if line["event"] in RUNS)
            print(
                f"The {name} check: {took:.1f} s, {took - total + before:.1f} s more than its runs. {said.split(':')[0]}"
            )
            before = total
