"""The parsers of other people's text, on awkward input. Usage: python tests/bench/parsers.py

Eight times the input should take about eight times as long. A growth near 64 means that a pattern backtracks.
"""

import sys
import time
import timeit
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), *map(str, ROOT.glob("skills/*/scripts"))]

from prj_core import text  # noqa: E402
from prj_core.claims.reports.failures import read_failures  # noqa: E402
from prj_core.claims.reports.soundness import contradiction, flaw  # noqa: E402
from prj_core.git.diffs import parse_diff  # noqa: E402
from prj_core.github.writes import fit_comment  # noqa: E402
from prj_core.model import artifacts  # noqa: E402
from prj_core.model.pulls import Comment, Person, PullRequest, Source  # noqa: E402
from prj_core.model.results import SuiteResult  # noqa: E402
from prj_core.review.steps import inspect_diff  # noqa: E402
from prj_core.sandbox.process import Completed  # noqa: E402
from prj_core.testing.reports import read_run  # noqa: E402
from prj_core.text.comments import parse_comment  # noqa: E402
from prj_triage.comment_rules import classify  # noqa: E402
from support.reproductions import found_in, project_of  # noqa: E402

AWKWARD = [
    *(" ", "`", "` ``", "~", "\n", "a", "<", "[", "\\", "://a", "a:", "a.", "a/", "_ ", "=", "= ", "k: v\n", "not "),
    *("<!--", "<details>", "<details ", "<details", "<summary>", "```\n", "```suggestion\n", "> ", "> [!NOTE]\n"),
    *(
        "- ",
        "- a\n",
        "> > > a\nb\n",
        "~~a",
        "<s>",
        "<a b='",
        "<!-- a",
        "From: a\n",
        "On 2026 a wrote:\n> a\n",
        "[a]: b\n",
    ),
    *("ignore all ", "returns ", "should be ", "`f(1)` ", "`assert ", "AError ", "test ", "test_"),
    *("@@ -1 +1 @@\n", 'diff --git "', "-----BEGIN ", "sk-"),
    *("\x1b[", "✓ 1", "  ● x\n", "  1) x\n", "ok 1 - x\n", "  x\n"),
    *("(", "f(", '"', "/*", "a;", "a as ", "# a\n", ">>> f(\n", ">>> a\n", "import ", "const ", "equal(f(1"),
]
RUNNERS_HEADERS = "Test Suites: 1\n Test Files  1\n  1 failing\nRan 1 test in 1s\nTAP version 13\nFAIL x\n"
COMMENT_SIZE = 64_000  # about the most that GitHub allows
BLOCK_SIZE = 19_200  # just under that at which a pasted block is no longer read
NOISE_SECONDS = 0.01


def comment(content):
    classify(
        Comment(Source.INLINE, 1, Person("reviewer"), content, ""),
        parse_comment.__wrapped__(content),
        PullRequest(1, ""),
    )


def diff(content):
    list(inspect_diff(parse_diff(f"diff --git a/test_x.py b/test_x.py\n@@ -1 +1 @@\n+{content}")))


def front_matter(content):
    with suppress(ValueError):
        artifacts.parse(f"---\nkey: {content}\n---\n")


def runner_output(content):
    for headers in ("", RUNNERS_HEADERS):
        read_run("make test", Completed(0, headers + content, 0))
    read_failures(SuiteResult("", 1, tests={"t": "failed"}, output="\n".join([content[:1000]] * 40)), "test_x.py")


def pasted_report(language, path):
    project = project_of({path: "package c\n", "Cargo.toml": 'name = "c"\n'}, [path])

    def read(content):
        for code in (f"{content}\nf(1)", f"assert(f(1));\n{content}"):
            report = f"It crashes. {content}\n```{language}\n{code}\n```\ngives\n```\n{content}\n```"
            for test in found_in(report, project):
                flaw(test, project), contradiction(test, project)

    return read, BLOCK_SIZE


PARSERS = {
    "comment": (comment, COMMENT_SIZE),
    "diff": (diff, COMMENT_SIZE),
    "front matter": (front_matter, COMMENT_SIZE),
    "test output": (runner_output, COMMENT_SIZE),
    "paths": (lambda content: text.without_folders(content.replace("a", "/a").replace("=", "'/")), COMMENT_SIZE),
    "echo": (lambda content: (text.fenced(content), text.markdown(content), fit_comment(content * 8)), COMMENT_SIZE),
    "Python report": pasted_report("python", "c.py"),
    "TypeScript report": pasted_report("ts", "c.js"),
    "Go report": pasted_report("go", "c.go"),
    "Rust report": pasted_report("rust", "c.rs"),
}


def cpu_seconds(parse, piece, size):
    content = piece * (size // len(piece)) + "!"
    return min(timeit.repeat(lambda: parse(content), timer=time.thread_time, repeat=3, number=1))


def main():
    for name, (parse, size) in PARSERS.items():
        times = {piece: (cpu_seconds(parse, piece, size // 8), cpu_seconds(parse, piece, size)) for piece in AWKWARD}
        seconds, slowest = max((large, piece) for piece, (_, large) in times.items())
        growths = [(large / small, piece) for piece, (small, large) in times.items() if large > NOISE_SECONDS]
        growth = "; grows {:.0f}x at most, on {!r}".format(*max(growths)) if growths else ""
        print(f"{name}: {seconds:.3f} s at most, on {slowest!r}{growth}")


if __name__ == "__main__":
    main()
