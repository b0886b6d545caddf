"""Several PRs for one issue, and PRs whose work the base has done."""

import pytest

from support.projects import CALC, PROJECT
from support.shop import findings

ISSUE = "`clamp` ignores swapped limits:\n\n```python\nimport calc\nprint(calc.clamp(5, 9, 0))  # prints 9, should be 5\n```\n"
LAST_LINE = "    return max(low, min(value, high))\n"
SORTS = CALC.replace(LAST_LINE, "    low, high = sorted((low, high))\n" + LAST_LINE)
MEDIAN = CALC.replace(LAST_LINE, "    return sorted((low, value, high))[1]\n")
NO_HELP = CALC.replace(LAST_LINE, "    return max(min(value, high), low)\n")


def a_test(name, check="self.assertEqual(calc.clamp(5, 9, 0), 5)"):
    text = f"import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n    def test_{name}(self):\n        {check}\n"
    return {f"tests/test_{name}.py": text}


def answer(github, code, more=None, title="Swapped limits", body="Fixes #90"):
    return github.open_pull(title, {"calc.py": code} | (more or {}), body=body)


def test_of_four_answers_the_tested_one_is_taken_and_the_empty_one_is_told(make_bench):
    bench = make_bench(project=PROJECT | {"CHANGES.md": "# Changes\n"})
    github = bench.github
    github.open_issue(90, "Swapped limits", ISSUE)
    untested = answer(github, MEDIAN)
    useless = answer(github, NO_HELP, title="Fix issue #90", body="")
    logged = answer(github, SORTS + "\n", a_test("logged") | {"CHANGES.md": "# Changes\nOurs\n"}, body="")
    tested = answer(github, SORTS, a_test("swapped"))
    github.commit({"CHANGES.md": "# Changes\nTheirs\n"})
    bench.drain()

    pulls = (untested, useless, logged, tested)
    overlaps = [bench.artifact(pull, "overlap.md") for pull in pulls]
    assert [(each["group"], each["recommended"]) for each in overlaps] == [([1, 2, 3, 4], 4)] * 4
    assert [each.get("duplicate_of") for each in overlaps] == [4, None, 4, None]
    assert [bench.verdict(pull) == "ready-to-merge" for pull in pulls] == [False, False, False, True]
    assert ("issue-not-fixed", "blocker") in findings(bench, useless)
    comment = bench.verdict_comment(untested)
    assert "| **4** (take) | fixed | 1/1 | 1/1 | 1 |" in comment and "| 2 | not fixed | 0/1 | 0/1 | 2 |" in comment
    (item,) = bench.prj("today", "--json")["items"]
    assert (item["pr"], item["action"], item["settles"]) == (4, "merge", [1, 2, 3]) and "issue 90" in item["reason"]

    github.comment(untested, "/prj prefer")
    bench.drain()
    assert [bench.artifact(pull, "overlap.md")["recommended"] for pull in pulls] == [1] * 4
    assert (bench.verdict(untested), bench.entry(tested)["duplicate_of"]) == ("ready-to-merge", 1)


def test_a_better_answer_that_comes_later_does_not_wait_behind_the_first(bench, github):
    github.open_issue(90, "Swapped limits", "No code here.")
    first = answer(github, MEDIAN)
    bench.drain()
    assert bench.verdict(first) == "ready-to-merge"
    later = answer(github, SORTS, a_test("swapped"))
    bench.drain()
    assert (bench.verdict(later), bench.entry(first)["duplicate_of"]) == ("ready-to-merge", later.number)
    github.close(later)
    bench.drain()
    assert bench.verdict(first) == "ready-to-merge" and "group" not in bench.artifact(first, "overlap.md")


def test_a_report_about_where_lines_break_tells_a_fix_from_none(make_bench):
    wrap = "def wrap(text):\n    return text.replace('-', '-\\n')\n"
    bench = make_bench(project=PROJECT | {"lines.py": wrap})
    report = "```python\nimport lines\nprint(lines.wrap('a b-c'))\n```\n\nExpected output:\n```\na\nb-c\n```\n\nActual output:\n```\na b-\nc\n```\n"
    bench.github.open_issue(90, "It breaks at a hyphen", report)
    codes = (wrap.replace("'-', '-", "' ', '"), wrap.replace("text.", "str(text)."))
    pulls = [bench.github.open_pull("Wrap", {"lines.py": code}, body="Closes #90") for code in codes]
    bench.drain()
    assert [bench.artifact(pull, "review.md")["issues"][0]["result"] for pull in pulls] == ["fixed", "not-fixed"]


def test_a_strangers_issue_is_not_run_without_a_sandbox(make_bench):
    bench = make_bench(sandbox="none")
    marker = bench.folder / "was-run"
    bench.github.open_issue(90, "Swapped", ISSUE.replace("import calc", f"import calc\nopen({str(marker)!r}, 'w')"))
    pull = bench.github.open_pull("Swap", {"calc.py": NO_HELP}, body="Fixes #90", author="maintainer")
    bench.drain()
    assert (bench.verdict(pull), marker.exists()) == ("ready-to-merge", False)


@pytest.mark.parametrize(
    ("files", "body", "on_base", "severity"),
    [
        ({"calc.py": SORTS}, "", {"calc.py": SORTS}, "blocker"),
        ({"calc.py": SORTS}, "Fixes #90", {"calc.py": MEDIAN}, "blocker"),
        ({"calc.py": SORTS} | a_test("ours"), "", {"calc.py": MEDIAN}, "blocker"),
        ({"calc.py": SORTS}, "", {"calc.py": MEDIAN} | a_test("theirs"), "blocker"),
        ({"calc.py": SORTS.replace("a + b", "b + a")}, "", {"calc.py": MEDIAN} | a_test("theirs"), "major"),
        ({"calc.py": SORTS} | a_test("ours"), "", {"calc.py": NO_HELP} | a_test("theirs", "calc.clamp(1, 2, 3)"), None),
    ],
    ids=["the same lines", "by its issue", "by its test", "by the base's test", "it does more", "another change"],
)
def test_a_pr_is_told_when_the_base_has_since_done_its_work(bench, github, files, body, on_base, severity):
    github.open_issue(90, "Swapped limits", ISSUE)
    pull = github.open_pull("Swapped limits", files, body=body)
    github.commit(on_base)
    bench.drain()
    assert dict(findings(bench, pull)).get("already-on-base") == severity
    assert (bench.verdict(pull) == "close-as-not-now") == (severity == "blocker")
    assert ("**No longer needed**" in bench.verdict_comment(pull)) == (severity == "blocker")


@pytest.mark.parametrize("is_fixed", [False, True])
@pytest.mark.every_rerun
def test_a_flaky_test_that_the_base_has_steadied_has_no_say_in_whether_a_pr_is_needed(make_bench, tmp_path, is_fixed):
    bench = make_bench(sandbox="env")
    pull = bench.github.open_pull("Swapped limits", {"calc.py": SORTS})
    runs = f"open({str(tmp_path / 'runs')!r}, 'a')"
    every_other_run = f"assert hasattr(calc, 'STEADY') or ((runs := {runs}).write('x') and runs.tell() % 2)"
    code, fix_test = (MEDIAN, a_test("theirs")) if is_fixed else (NO_HELP, {})
    bench.github.commit({"calc.py": code + "STEADY = True\n"} | a_test("flaky", every_other_run) | fix_test)
    bench.drain()
    assert dict(findings(bench, pull)).get("already-on-base") == ("blocker" if is_fixed else None)


def test_a_conflicting_pr_whose_work_is_partly_done_is_not_simply_told_to_push_again(bench, github):
    pull = github.open_pull("Swapped limits", {"calc.py": SORTS.replace("a + b", "b + a")})
    github.commit({"calc.py": MEDIAN} | a_test("theirs"))
    bench.drain()
    assert "Some of this has since been fixed on main" in bench.entry(pull)["reason"]
    assert "see whether it is still needed" in bench.verdict_comment(pull)
    (item,) = bench.prj("today", "--json")["items"]
    assert item["action"] == "review" and "has since been fixed" in item["reason"]


def test_a_ready_pr_learns_of_it_when_the_base_moves(bench, github):
    pull = github.open_pull("Swapped limits", {"calc.py": SORTS})
    other = github.open_pull("Words", {"README.md": "Words\n"})
    bench.drain()
    github.commit({"calc.py": SORTS})
    bench.drain()
    assert (bench.verdict(pull), bench.verdict(other)) == ("close-as-not-now", "ready-to-merge")
