"""A PR that fills a real, small file system."""

import json
import subprocess

from support import tools
from support.projects import feature

# It stops by itself at twice the size of the file system.
FILLS = """import unittest
class Filler(unittest.TestCase):
    def test_fill(self):
        for number in range(96):
            with open(f"part-{number}", "wb") as file:
                file.write(bytes(1 << 20))
"""


def test_a_pr_that_fills_the_disk_is_stopped_and_shown_and_the_rest_go_on(bench, github):
    tools.need_bubblewrap()
    filler = github.open_pull("Fill the disk", {"tests/test_fill.py": FILLS})
    huge = github.open_pull("Add data", {"data.bin": "\0x" * (30 << 20)})
    fine = github.open_pull("Fine", feature("fine"))
    bench.tree.mkdir(parents=True)
    script = '"$@" --drain; du -sk "$0/spare-worktrees"; cp -a "$0" "$0.outside"'
    mounted = ["bwrap", "--dev-bind", "/", "/", "--size", str(48 << 20), "--tmpfs", str(bench.tree)]
    argv = [*mounted, "sh", "-c", script, str(bench.tree), *bench.argv("orchestrator")]
    done = subprocess.run(argv, cwd=bench.root, env=bench.env, capture_output=True, text=True)
    bench.tree.rmdir()
    bench.tree.with_name(f"{bench.tree.name}.outside").rename(bench.tree)

    printed, spare = done.stdout.splitlines()
    assert (json.loads(printed)["status"], json.loads(printed).get("deferred")) == ("ok", 0), done
    assert bench.verdict(fine) == "ready-to-merge" and int(spare.split()[0]) < 1024
    for pull, words in ((huge, "adds 60 MB"), (filler, "prj_test_disk_mb")):
        assert bench.verdict(pull) in ("request-changes", "please-advise")
        assert words in "".join(comment.body for comment in bench.our_comments(pull)).replace("\\", "")
