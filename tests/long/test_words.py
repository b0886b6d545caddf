"""What contributors read."""

from support.projects import BREAKS_ADD, CALC, DOCS_ONLY, DROPS_GUARD

REPORT = """`mean([])` crashes now:

```python
from calc import mean

assert mean([]) == 0
```

```suggestion
    if not values:
        return 0
    return sum(values) / len(values)
```
"""


def test_a_fix_says_what_it_is_and_puts_its_test_with_the_others(bench, github):
    pull = github.open_pull("Shorten mean", DROPS_GUARD)
    github.inline(pull, "calc.py", 6, REPORT)
    bench.drain()
    fix = github.pull(2)
    assert fix.title == "Undo the change to mean, which raises ZeroDivisionError"
    assert "simply undoes" in fix.body and "> `mean([])` crashes now" in fix.body
    changed = github.repo.git("diff", "--name-only", pull.head_sha, fix.head_sha).stdout.split()
    assert changed == [b"calc.py", b"tests/test_calc.py"]
    assert b"def test_mean_regression(self):" in github.repo.read(fix.head_sha, "tests/test_calc.py")
    comment = bench.verdict_comment(pull)
    assert "**Take the fix first**" in comment and "Ready to merge" not in comment
    assert "prs/1" not in comment


def test_with_findings_only_a_clean_pr_gets_its_label_alone(make_bench):
    bench = make_bench(comment="findings")
    clean, broken = bench.github.open_pull("Words", DOCS_ONLY), bench.github.open_pull("Break", BREAKS_ADD)
    bench.drain()
    bench.run("discover", "--full")
    assert (bench.verdict(clean), bench.our_comments(clean)) == ("ready-to-merge", [])
    assert "removed" not in bench.prj("status").stdout
    assert "`tests.test_calc.CalcTest.test_add` fails" in bench.verdict_comment(broken)

    bench.github.push(broken, {"calc.py": CALC.replace("a + b", "b + a")})
    bench.drain()
    assert "**No blocker found**" in bench.verdict_comment(broken)


def test_what_is_plainly_unfinished_is_marked(bench, github):
    github.open_pull("Please enter the commit message for your changes.", DOCS_ONLY)
    github.open_pull("Tidy", {"calc.py": CALC.replace("\n", "\r\n")})
    bench.drain()
    items = bench.prj("today", "--json")["items"]
    assert [item["action"] for item in items] == ["send-back"] * 2
    assert "title is still a template" in items[0]["reason"] and "line endings of 12 lines" in items[1]["reason"]
