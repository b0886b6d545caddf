"""Every crash and every failed request converges on the GitHub, state and mail of an undisturbed run.

A seeded sample runs by default, one case of each kind. The whole matrix:

    PRJ_TEST_CRASHES=all pytest -n 2 -s tests/faults/test_crash_matrix.py
"""

import os
import random
import re
import signal
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import pytest

from prj_core.files import read_lines
from support.bench import open_bench
from support.processes import mentioning, wait_until
from support.projects import DROPS_GUARD
from support.smtp import serve_smtp
from support.standin.api import Fault, bad_gateway, dropped, secondary_limit

SHARDS = 2
REQUEST_FAULTS = {"502": bad_gateway, "dropped": dropped, "secondary limit": secondary_limit}
TRUE_CLAIM = """This breaks on empty input:
```python
import calc
assert calc.mean([]) == 0
```
```suggestion
    return sum(values) / len(values) if values else 0
```"""


class Story:
    """An old verdict is withdrawn, a claim becomes a fix PR and a reply, another PR gets a verdict, the digest goes out."""

    def __init__(self, bench, smtp):
        self.bench, self.smtp, self.github = bench, smtp, bench.github
        smtp.attach(bench)
        self.count_file = bench.folder / "commits"
        smtp.on_mail = lambda: setattr(self, "commits_before_mail", self.commits())
        bench.api.before = self.note_commits_before_push
        bench.env |= {"PYTHONPATH": str(Path(__file__).with_name("killer")), "COMMIT_COUNT_FILE": str(self.count_file)}
        claimed = self.github.open_pull("Shorten mean", DROPS_GUARD)
        self.github.inline(claimed, "calc.py", 6, TRUE_CLAIM)
        pushed = self.github.open_pull("Write a guide", {"guide.md": "Guide\n"})
        self.github.comment(pushed, "<!-- prj:verdict -->\nChanges requested on 0000000.", author=self.github.viewer)
        self.github.label(pushed, "prj/decision:request-changes", actor=self.github.viewer)

    def commits(self):
        return int(self.count_file.read_text()) if self.count_file.exists() else 0

    def note_commits_before_push(self, call):
        if not (self.github.folder / "pushes.log").exists():
            self.commits_before_push = self.commits()

    def kill(self):
        os.kill(self.process.pid, signal.SIGKILL)

    def run_with(self, kind, index):
        """The first drain meets the fault. Later ones, as cron would start them, must put everything right."""
        faults, is_write = self.bench.api.faults, lambda call: call.is_write
        if kind in REQUEST_FAULTS:
            faults.append(Fault(lambda call: True, REQUEST_FAULTS[kind], skip=index))
        elif kind == "write lands and fails":
            faults.append(Fault(is_write, bad_gateway, lands=True, skip=index))
        elif kind.endswith("write"):
            faults.append(Fault(is_write, self.kill, lands="after" in kind, skip=index))
        elif kind.endswith("commit"):
            self.bench.env["DIE_AT"] = f"{kind.split()[1]} {index + 1}"
        elif kind.endswith("mail"):
            setattr(self.smtp, "on_mail" if "during" in kind else "on_quit", self.kill)
        self.process = self.bench.start("--drain")
        if kind.endswith("push"):
            script = f'rm "$0"; kill -9 {self.process.pid}; exit {int("before" in kind)}\n'
            (self.github.folder / f"{kind.split()[1]}-push").write_text(script)
        self.process.communicate()
        assert (self.process.returncode == -signal.SIGKILL) == kind.startswith("kill")
        assert all(fault.fired for fault in faults)
        if kind != "nothing":
            self.bench.env.pop("DIE_AT", None)
            self.smtp.on_mail = self.smtp.on_quit = None
            self.github.advance(minutes=20)
            self.bench.drain()
        wait_until(lambda: not mentioning(self.bench.folder), seconds=10)
        self.bench.check_invariants()

    def cases(self):
        requests, writes, commits = len(self.bench.api.calls), len(self.bench.api.writes), self.commits()
        counts = dict.fromkeys(REQUEST_FAULTS, requests) | {
            "write lands and fails": writes,
            "kill during mail": 1,
            "kill after mail": 1,
        }
        for subject, count in (("write", writes), ("push", len(self.github.pushes)), ("commit", commits)):
            counts |= {f"kill before {subject}": count, f"kill after {subject}": count}
        return [(kind, index) for kind, count in counts.items() for index in range(count)]

    def outcome(self):
        """Hashes, run ids, our own comments' ids and timings differ between worlds."""

        def plain(text):
            return re.sub(r"\b[0-9a-f]{7,40}\b|\d+\.\d+s|(?<=comment-)\d+", "_", str(text))

        entries = self.bench.state()["prs"]
        kept = (
            "phase",
            "decision",
            "reason",
            "next_action",
            "errands",
            "outbox",
            "failures",
            "new_comments_since_triage",
            "fix_prs",
        )
        return {
            "pulls": [
                (
                    pull.state,
                    plain(pull.body),
                    sorted(pull.labels),
                    sorted(plain(comment.body) for comment in pull.all_comments),
                )
                for pull in self.github.pulls.values()
            ],
            "branches": [
                (plain(name), self.github.repo.git("rev-parse", f"{name}^{{tree}}").stdout)
                for name in self.github.repo.branches()
            ],
            "entries": {number: [plain(entry.get(key)) for key in kept] for number, entry in entries.items()},
            "verdicts logged": {
                number: read_lines(self.bench.tree / f"prs/{number}/decisions.log")[-1]["decision"]
                for number in entries
            },
            "digests": len({mail.id for mail in self.smtp.mails}),
        }


@contextmanager
def played(folder, kind, index=0):
    with open_bench(folder) as bench, serve_smtp(folder) as smtp:
        story = Story(bench, smtp)
        story.run_with(kind, index)
        yield story


@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_fault_converges(tmp_path, shard):
    with played(tmp_path / "undisturbed", "nothing") as story:
        expected, cases = story.outcome(), story.cases()
        # The server has the mail and we have not recorded so: only then may it go twice, under one Message-ID.
        unknowable = [("kill during mail", 0), ("kill before commit", story.commits_before_mail)]
        assert (len(story.github.pulls), len(story.github.pushes), len(story.smtp.mails)) == (3, 1, 1)
    if os.environ.get("PRJ_TEST_CRASHES") != "all":
        seeded = random.Random(6)
        cases = [seeded.choice(list(same_kind)) for _, same_kind in groupby(cases, key=lambda case: case[0])]
        cases.append(("kill before commit", story.commits_before_push - 1))  # the claim's files are ahead of its entry
    for number, (kind, index) in enumerate(cases[shard::SHARDS]):
        print(f"{kind}, at {index} ({len(cases)} cases in all)")
        with played(tmp_path / str(number), kind, index) as story:
            assert story.outcome() == expected, (kind, index)
            assert len(story.smtp.mails) <= (2 if (kind, index) in unknowable else 1), (kind, index)
