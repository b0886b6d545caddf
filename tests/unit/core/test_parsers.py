"""Properties of the parsers of foreign text. Their running time is measured by tests/bench/parsers.py."""

import difflib
import re
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from prj_core import text
from prj_core.config.limits import COMMENT_CHARS
from prj_core.git.diffs import parse_diff
from prj_core.github.writes import fit_comment
from prj_core.model import artifacts
from prj_core.text.comments import parse_comment

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)
PIECES = [
    "```",
    "~~~",
    "suggestion",
    "\n",
    "\r\n",
    "> ",
    "<details>",
    "</details>",
    "<!--",
    "-->",
    "---",
    ": ",
    "@@ -1 +1 @@",
    "diff --git ",
    '"',
    "\\",
]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=30).map("".join)
lines = st.lists(
    st.sampled_from(["a", "b", "", "-- x", "++ y", "@@ -1 +1 @@", "diff --git a/x b/x", "  é", "\\ z"]), max_size=12
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | noise, lambda inner: st.lists(inner, max_size=3), max_leaves=5
)


@quick
@given(
    st.dictionaries(st.sampled_from(["verdict", "findings", "url"]), values), st.text("0123456789e", min_size=1), noise
)
def test_front_matter_round_trips(fields, head, body):
    assert artifacts.parse(artifacts.render(head, fields, body)).fields == {"head_sha": head, **fields}


@quick
@given(noise)
def test_noise_is_parsed_or_refused_but_never_crashes(junk):
    with suppress(ValueError):
        assert isinstance(artifacts.parse(f"---\n{junk}").fields, dict)
    assert len(parse_diff(junk)) == len(re.findall(r"(?:^|\n)diff --git ", junk))
    assert parse_comment(junk.replace("\r", "")) == parse_comment(junk.replace("\r", "").replace("\n", "\r\n"))


@quick
@given(lines, lines)
def test_a_parsed_diff_turns_the_old_file_into_the_new(old, new):
    body = "\n".join(difflib.unified_diff(old, new, "a/my file", "b/my file", lineterm=""))
    (file,) = parse_diff(f"diff --git a/my file b/my file\n{body}\n")
    result = [line for number, line in enumerate(old, 1) if (number, line) not in file.removed]
    for number, line in file.added:
        result.insert(number - 1, line)
    assert (file.path, result) == ("my file", new)


@quick
@given(lines, st.sampled_from(["\n", "\r\n"]))
def test_a_suggestion_keeps_its_lines_exactly(code, newline):
    (block,) = parse_comment(
        newline.join(["Try:", "```suggestion", *code, "```", "> ```suggestion", "> quoted", "> ```"])
    ).blocks
    assert (block.language, list(block.lines)) == ("suggestion", code)


@quick
@given(noise)
def test_echoed_text_cannot_leave_its_fence_or_ping_anyone(junk):
    echoed = parse_comment(f"{text.fenced(junk)}\nafter")
    assert (len(echoed.blocks), echoed.prose) == (1, "after")
    assert not re.search(r"[@#]\w|[<\n\x1b]", text.markdown(f"@all {junk} #1"))


def test_quoted_and_renamed_paths():
    diff = 'diff --git "a/t\\tab\\303\\251" "b/t\\tab\\303\\251"\nnew file mode 100644\ndiff --git a/x b/y z\nrename from x\nrename to y z\n'
    assert [(file.old_path, file.path, file.status) for file in parse_diff(diff)] == [
        ("t\tabé", "t\tabé", "added"),
        ("x", "y z", "renamed"),
    ]


def test_an_oversized_comment_is_cut_with_a_notice_and_its_fence_closed():
    fitted = fit_comment("**Verdict**\n````text\n" + "a log line with ``` in it\n" * 10_000 + "````")
    assert len(fitted) < COMMENT_CHARS - 200
    assert parse_comment(fitted).prose.endswith("cut to fit GitHub's limit._")
