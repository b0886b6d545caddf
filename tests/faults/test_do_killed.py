"""`prj do`, killed just before and just after each write and run again, does everything once."""

import json
import signal
from itertools import cycle

from support.days_list import closing_comments, days_list, merges_and_closings
from support.modes import head_file
from support.standin.api import Fault


def test_killed_at_every_write_it_merges_and_says_nothing_twice(make_bench):
    bench = make_bench(gh=None)
    pulls = days_list(bench)
    bench.in_process = True
    bench.drain()
    digest, kills = bench.prj("do", "--json")["digest"], 0

    for lands in cycle((False, True)):
        process = bench.start("--do", "--confirm", digest)
        bench.api.faults[:] = [Fault(lambda call: call.is_write, process.kill, lands=lands)]
        stdout, _ = process.communicate(timeout=600)
        if process.returncode != -signal.SIGKILL:
            break
        kills += 1
        assert kills < 30
        if lands and pulls.winner.state == "MERGED" and pulls.loser.state == "OPEN":
            # The digest is forgotten, and a sweep breaks up the group. The loser must still be closed.
            bench.run("discover")
            digest = bench.prj("do", "--json")["digest"]

    assert json.loads(stdout)["skipped"] == [] and kills == 2 * 6  # two merges, two comments and two closings
    assert [pull.state for pull in vars(pulls).values()] == ["MERGED", "CLOSED", "CLOSED", "OPEN"]
    assert "if not values:" in head_file(pulls.buggy, "calc.py")
    assert [len(closing_comments(bench, pull)) for pull in (pulls.loser, pulls.unwanted)] == [1, 1]
    assert sorted(merges_and_closings(bench)) == [1, 1, 2, 2, 3, 3, 5, 5]  # each was lost once, and landed once
