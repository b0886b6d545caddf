"""PRs that do more than one thing, and PRs that only look needless."""

from support.projects import CALC, PROJECT
from support.shop import findings

CLAMP = "    return max(low, min(value, high))\n"
ADD = "    return a + b\n"
SORTS = (CLAMP, "    low, high = sorted((low, high))\n" + CLAMP)
SWAPS = (CLAMP, "    if low > high:\n        low, high = high, low\n" + CLAMP)
MEDIAN = (CLAMP, "    return sorted((low, value, high))[1]\n")
ALLOWS_NONE = ("def clamp(value, low, high):\n", "def clamp(value, low, high):\n    value = value or 0\n")
GUARDS = (ADD, "    if a is None:\n        return b\n" + ADD)
OR_ZERO = (ADD, "    return (a or 0) + b\n")
SWAPPED, NOTHING = "clamp(5, 9, 0) == 5", "add(None, 1) == 1"
ISSUE = "```python\nimport calc\nprint(calc.clamp(5, 9, 0))  # prints 9, should be 5\n```\n"


def calc(*edits, **claims):
    """calc.py with these edits, and a test file for each claim."""
    code = CALC
    for old, new in edits:
        assert old in code
        code = code.replace(old, new)
    head = "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n"
    tests = {name: f"{head}    def test_{name}(self):\n        assert calc.{claim}\n" for name, claim in claims.items()}
    return {"calc.py": code} | {f"tests/test_{name}.py": text for name, text in tests.items()}


def groups(bench, pull):
    return [(each["group"], each.get("recommended")) for each in bench.artifact(pull, "overlap.md").get("groups", ())]


def duplicates(bench, *pulls):
    return [bench.entry(pull).get("duplicate_of") for pull in pulls]


def pull_from(github, branch, base):
    options = {"body": "", "author": "maintainer", "draft": False}
    return github.create_pull(github.repo, github.repo, branch, base, title=f"Merge {branch}", **options)


def test_a_pr_that_does_anything_more_is_no_duplicate(bench, github):
    best = github.open_pull("Sort the limits", calc(SORTS, a=SWAPPED))
    pulls = [
        github.open_pull("Also add", calc(SWAPS, GUARDS, b=SWAPPED)),
        github.open_pull("Also None, on the next line", calc(SWAPS, ALLOWS_NONE, c=SWAPPED)),
        github.open_pull("Also a guide", calc(SORTS) | {"README.md": "# calc\n\nHow to clamp.\n"}),
        github.open_pull("Nothing more", calc((CLAMP, "    # In either order.\n" + SWAPS[1]))),
    ]
    bench.drain()
    assert duplicates(bench, best, *pulls) == [None, None, None, None, 1]
    assert groups(bench, pulls[0]) == [([1, 2, 3, 4, 5], 1)]
    assert bench.artifact(pulls[2], "overlap.md")["unaccounted"].startswith("README.md:")
    assert bench.prj("today", "--json")["items"][0]["settles"] == [5]


def test_a_pr_with_two_fixes_is_in_two_groups_and_wins_neither_for_the_others_sake(bench, github):
    github.open_issue(90, "Swapped limits", ISSUE)
    both = github.open_pull("Two fixes", calc(SORTS, OR_ZERO, a=SWAPPED, b=NOTHING), body="Fixes #90")
    clamp = github.open_pull("Swap the limits", calc(SWAPS, c=SWAPPED), body="Fixes #90")
    median = github.open_pull("Take the median", calc(MEDIAN))
    add = github.open_pull("Add to nothing", calc(GUARDS, d=NOTHING))
    bench.drain()
    for_clamp, for_add = ([1, 2, 3], 2), ([1, 4], 4)
    assert [groups(bench, pull) for pull in (both, clamp, median, add)] == [
        [for_clamp, for_add],
        [for_clamp],
        [for_clamp],
        [for_add],
    ]
    assert duplicates(bench, both, clamp, median, add) == [None, None, 2, None]
    assert [each.get("issue") for each in bench.artifact(both, "overlap.md")["groups"]] == [90, None]
    comment = bench.verdict_comment(both)
    assert comment.count("Take PR 2.") == comment.count("Take PR 4.") == 1
    assert {item["pr"]: item["settles"] for item in bench.prj("today", "--json")["items"]} == {2: [3], 4: []}

    github.close(add)
    bench.drain()
    assert groups(bench, both) == [for_clamp]


def test_a_test_of_another_fix_wins_nothing_though_that_fix_has_no_rival(bench, github):
    both = github.open_pull("Two fixes", calc(SORTS, OR_ZERO, a=SWAPPED, b=NOTHING))
    one = github.open_pull("Swap the limits", calc(SWAPS, c=SWAPPED))
    bench.drain()
    assert (groups(bench, both), duplicates(bench, both, one)) == ([([1, 2], 2)], [None, None])


def test_the_fix_that_passes_more_is_taken_despite_a_conflict_in_the_changelog(make_bench):
    bench = make_bench(project=PROJECT | {"CHANGES.md": "# Changes\n"})
    github = bench.github
    partial = github.open_pull(
        "Allow 9 and 0", calc((CLAMP, "    low = low % 9\n    high = high or 9\n" + CLAMP), a=SWAPPED)
    )
    files = calc(SWAPS, b=SWAPPED, c="clamp(3, 7, 1) == 3") | {"CHANGES.md": "# Changes\nOurs\n"}
    tested = github.open_pull("Swap the limits", files)
    github.commit({"CHANGES.md": "# Changes\nTheirs\n"})
    bench.drain()
    assert groups(bench, partial) == groups(bench, tested) == [([1, 2], 2)]
    assert duplicates(bench, partial, tested) == [2, None]
    assert bench.verdict(tested) == "request-changes"


def test_a_revert_is_neither_needless_nor_taken_over_a_better_fix(bench, github):
    github.open_issue(90, "Swapped limits", ISSUE)
    github.commit(calc((CLAMP, "    return value if value < 9 else 9\n"), a=SWAPPED))
    revert = github.open_pull('Revert "Fix #90: swapped limits"', calc() | {"tests/test_a.py": None})
    better = github.open_pull("Swap the limits", calc(SWAPS, b="clamp(20, 0, 30) == 20"), body="Fixes #90")
    bench.drain()
    assert (groups(bench, revert), duplicates(bench, revert, better)) == ([([1, 2], 2)], [None, None])
    assert "already-on-base" not in dict([*findings(bench, revert), *findings(bench, better)])
    assert bench.verdict(better) == "ready-to-merge"


def test_a_pr_that_only_joins_two_branches_is_not_told_to_close(bench, github):
    repo, start = github.repo, github.repo.tip("main")
    develop = github.commit(calc(SORTS), "develop", parent=start, message="The fix")
    squashed = github.commit(calc(SORTS), message="The release, squashed")

    def merged(branch, *parents):
        options = [word for parent in parents for word in ("-p", parent)]
        commit = repo.git("commit-tree", f"{develop}^{{tree}}", *options, "-m", branch).stdout.decode().strip()
        repo.set_ref(f"refs/heads/{branch}", commit)
        return pull_from(github, branch, "develop")

    copy = github.commit(calc(SORTS), "copy", parent=start, message="The same fix")
    released = github.commit(calc(SORTS), "production", parent=start, message="Released, squashed")
    joining = [pull_from(github, "main", "develop"), merged("back", develop, squashed), merged("up", released, develop)]
    needless = [merged("updated", copy, develop), github.open_pull("Nothing", {}, base="develop")]
    github.commit({"README.md": "The branch moves on.\n"}, "production")
    bench.drain()
    assert [bench.verdict(pull) for pull in joining] == ["ready-to-merge"] * 3
    assert all(("history-only", "minor") in findings(bench, pull) for pull in joining)
    assert [bench.verdict(pull) for pull in needless] == ["close-as-not-now"] * 2


def test_a_pr_is_still_needed_for_what_the_base_lacks(bench, github):
    github.open_issue(90, "Swapped limits", ISSUE)
    pulls = [
        github.open_pull("By its test", calc(SORTS, GUARDS, a=SWAPPED)),
        github.open_pull("By its issue", calc(SORTS, ALLOWS_NONE), body="Fixes #90"),
        github.open_pull("With another test", calc(SWAPS, b=SWAPPED, c="add(2, 2) == 4")),
    ]
    github.commit(calc(MEDIAN))
    bench.drain()
    assert [dict(findings(bench, pull)).get("already-on-base") for pull in pulls] == ["major"] * 3
