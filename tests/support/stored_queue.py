"""The backlog behind tests/fixtures/state-*/. Its texts and its clock are fixed, since the queues name its commits."""

import shutil
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from prj_core.queue.state import VERSION

from .bench import open_bench
from .tools import ROOT

FIXTURES = ROOT / "tests/fixtures"
_THEN = datetime(2026, 1, 5, 7, tzinfo=UTC)
_GUARDED = '    if not text:\n        return ""\n    return text[0]\n'
_WORDS = f"def initial(text):\n{_GUARDED}\n\ndef shout(text):\n    return text.upper()\n"
_TESTS = """\
import unittest

import words


class WordsTest(unittest.TestCase):
    def test_initial(self):
        self.assertEqual(words.initial("ab"), "a")

    def test_shout(self):
        self.assertEqual(words.shout("ab"), "AB")
"""
_CLAIM = 'This breaks on empty input.\n\n```python\nfrom words import initial\nassert initial("") == ""\n```\n'


@contextmanager
def open_backlog(folder):
    with open_bench(folder, project=None, publish=False, report_hour_local=23) as bench:
        github = bench.github
        github.advance(seconds=(_THEN - github.now()).total_seconds())
        github.now = lambda: _THEN
        github.commit({"words.py": _WORDS, "test_words.py": _TESTS}, message="Start")
        fixed = github.open_pull("Shorten initial", {"words.py": _WORDS.replace(_GUARDED, "    return text[0]\n")})
        github.inline(fixed, "words.py", 2, f"{_CLAIM}\n```suggestion\n{_GUARDED}```")
        github.comment(github.open_pull("Add a version", {"version.py": "VERSION = 1\n"}), _CLAIM)
        github.open_pull("Whisper", {"words.py": _WORDS.replace("upper", "lower")}, fork=True)
        github.open_pull("Start a guide", {"guide.md": "To do.\n"}, draft=True)
        yield bench


def record():
    (target := FIXTURES / f"state-{VERSION}").mkdir()
    with tempfile.TemporaryDirectory() as folder, open_backlog(Path(folder)) as bench:
        bench.drain()
        shutil.copy(bench.tree / "state.json", target)
        shutil.copytree(bench.tree / "prs", target / "prs")


if __name__ == "__main__":
    record()
