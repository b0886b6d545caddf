"""Random pushes, comments, labels, closings and faults: the invariants hold, and every PR comes to rest.

PRJ_TEST_EXAMPLES sets how many histories are tried. They are the same ones each time.
"""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from support.bench import open_bench
from support.projects import BREAKS_ADD, CALC, DROPS_GUARD, feature
from support.standin.api import Fault, bad_gateway, dropped, secondary_limit

CLAIM = "This breaks on empty input:\n```python\nimport calc\nassert calc.mean([]) == 0\n```"
CONTENTS = {"sound": {"calc.py": CALC}, "broken": BREAKS_ADD, "subtle": DROPS_GUARD}
pulls = st.integers(1, 3)


@seed(6)
class Lives(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.bench = self.stack.enter_context(open_bench(folder, in_process=True))
        self.github = self.bench.github
        self.content = {}

    @initialize(contents=st.lists(st.sampled_from(list(CONTENTS)), min_size=3, max_size=3))
    def open_three(self, contents):
        for name, content in zip(("alpha", "beta", "gamma"), contents, strict=True):
            self.content[self.github.open_pull(name, feature(name) | CONTENTS[content]).number] = content
        self.bench.run("discover")

    @rule(number=pulls, content=st.sampled_from(list(CONTENTS)), force=st.booleans())
    def push(self, number, content, force):
        self.github.push(
            self.github.pull(number), feature(f"part_{self.github.next_id()}") | CONTENTS[content], force=force
        )
        self.content[number] = content

    @rule(number=pulls, body=st.sampled_from([CLAIM, "Thanks!", "<!-- prj:verdict -->"]))
    def comment(self, number, body):
        self.github.comment(self.github.pull(number), body, author="reviewer")

    @rule(number=pulls, name=st.sampled_from(["prj/needs-retriage", "prj/user-ack", "bug"]))
    def label(self, number, name):
        self.github.label(self.github.pull(number), name)

    @rule(number=pulls)
    def close_or_reopen(self, number):
        pull = self.github.pull(number)
        (self.github.close if pull.state == "OPEN" else self.github.reopen)(pull)

    @rule(effect=st.sampled_from([bad_gateway, dropped, secondary_limit]), skip=st.integers(0, 4), lands=st.booleans())
    def fault(self, effect, skip, lands):
        self.bench.api.faults.append(Fault(lambda call: True, effect, lands=lands, skip=skip, times=2))

    @rule(count=st.integers(1, 3))
    def heartbeats(self, count):
        for _ in range(count):
            self.github.advance(minutes=5)
            assert self.bench.heartbeat().code == 0

    @rule()
    def drain(self):
        assert self.bench.drain(troubled=True)["failed"] == 0

    @invariant()
    def nothing_embarrassing_has_happened(self):
        self.bench.check_invariants()

    def teardown(self):
        with self.stack:
            self.bench.api.faults.clear()
            self.github.advance(hours=3)
            self.bench.drain()
            writes = len(self.bench.api.writes)
            self.bench.drain()
            assert len(self.bench.api.writes) == writes
            self.bench.check_invariants()
            for number, content in self.content.items():
                self.check_at_rest(self.github.pull(number), content)

    def check_at_rest(self, pull, content):
        entry = self.bench.entry(pull)
        assert not (entry["next_action"] or entry.get("outbox") or entry.get("errands"))
        if pull.state != "OPEN":
            assert entry["phase"] == "Archived"
            return
        is_claimed = any(comment.body == CLAIM for comment in pull.comments)
        is_bad = content == "broken" or (content == "subtle" and is_claimed)
        assert self.bench.verdict(pull) == entry["decision"]
        assert pull.head_sha[:7] in self.bench.verdict_comment(pull)
        if not (entry.get("duplicate_of") or entry.get("waits_for")):
            assert entry["decision"] == ("request-changes" if is_bad else "ready-to-merge")
        assert not (is_bad and entry["decision"] == "ready-to-merge")


Lives.TestCase.settings = settings(
    max_examples=int(os.environ.get("PRJ_TEST_EXAMPLES", 3)),
    stateful_step_count=14,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
TestLives = Lives.TestCase
