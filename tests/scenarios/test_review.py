"""What a review finds, and what it counts as evidence."""

from prj_core.config import limits
from prj_core.model import artifacts
from support.projects import BREAKS_ADD, CALC, DOCS_ONLY, PROJECT, UNITTEST, feature

TESTS = "tests/test_calc.py"


def extra_test(name, line):
    return f"\n    def test_{name}(self):\n        {line}\n"


def found(bench, pull):
    return [
        (each["category"], each["severity"], each["file"], each["line"])
        for each in bench.artifact(pull, "review.md")["findings"]
    ]


def review_alone(bench, *pulls):
    bench.run("discover")
    for pull in pulls:
        assert bench.run("review", "--pr", pull.number)["status"] == "ok"


def test_each_finding_of_a_run_has_its_file_and_line_even_on_a_red_base(make_bench):
    other = UNITTEST.replace("import calc", "import calc\nimport helper").replace("calc.add(2, 3)", "helper.five")
    red = other + extra_test("known_bug", "self.fail()")
    bench = make_bench(project=PROJECT | {"helper.py": "five = 5\n", "tests/test_a.py": red})
    new_test = extra_test("clamp", "self.assertEqual(calc.clamp(9, 0, 5), 5)")
    cases = [
        (BREAKS_ADD, [("test-failure", "blocker", TESTS, 7)]),
        (
            {"helper.py": "import missing\n"},
            [("test-failure", "blocker", "helper.py", 1), ("api-break", "minor", "helper.py", 1)],
        ),
        (
            {"calc.py": f"import os\nos._exit(0)\n{CALC}"},
            [("does-not-load", "blocker", "calc.py", 1), ("lost-tests", "major", "tests/test_a.py", 8)],
        ),
        ({TESTS: UNITTEST.partition("\n    def test_mean")[0]}, [("lost-tests", "major", TESTS, 10)]),
        ({TESTS: UNITTEST.replace("\n    def test_mean(self):\n", "").replace("test_add", "test_both")}, []),
        ({"calc.py": CALC + "\nTWO = 2\n", TESTS: UNITTEST + new_test}, [("vacuous-test", "minor", TESTS, 13)]),
        ({"README.md": "# ours\n"}, [("conflict", "blocker", "README.md", 1)]),
        ({"calc.py": CALC.replace("a + b", "b + a")}, []),
    ]
    pulls = [bench.github.open_pull(f"Change {index}", files) for index, (files, _) in enumerate(cases)]
    bench.github.commit({"README.md": "# theirs\n"})

    review_alone(bench, *pulls)

    assert [found(bench, pull) for pull in pulls] == [expected for _, expected in cases]
    evidence = bench.artifact(pulls[-1], "review.md")["tests"]
    assert (evidence["status"], evidence["already_failing"]) == ("pass", ["tests.test_a.CalcTest.test_known_bug"])


def test_a_hang_blames_nobody_and_is_the_operators_to_mend_when_the_base_hangs_too(make_bench):
    quick, slow = "echo '✓ first'\n", "echo '✓ first'\nsleep 60\n"
    bench = make_bench(project={"t.sh": quick}, test_runner="sh t.sh", test_timeout_seconds=2)
    github = bench.github
    github.commit({"t.sh": slow}, "slow", parent=github.repo.tip("main"))
    hangs, innocent = github.open_pull("Hang", {"t.sh": slow}), github.open_pull("Add", feature("one"), base="slow")

    review_alone(bench, hangs, innocent)

    assert "time limit" in bench.artifact(hangs, "review.md")["tests"]["why_not_here"] and not found(bench, hangs)
    assert (bench.artifact(innocent, "review.md")["tests_status"], found(bench, innocent)) == ("unknown", [])
    assert "prj_test_timeout_seconds" in bench.state()["alerts"]["tests"]["message"]


def test_without_a_sandbox_a_strangers_code_is_not_run_and_ci_is_the_evidence(make_bench, tmp_path):
    bench = make_bench(sandbox="none")
    github, trace = bench.github, tmp_path / "ran"

    def stranger(name, **checks):
        pull = github.open_pull(name, {f"tests/test_{name}.py": f"open({str(trace)!r}, 'w')  # {name}\n"})
        for check, conclusion in checks.items():
            github.check(pull, check, conclusion)
        return pull

    green, red = stranger("green", tests="SUCCESS"), stranger("red", tests="FAILURE")
    linted, running = stranger("linted", lint="SUCCESS", tests="SKIPPED"), stranger("running", tests=None)
    trusted = github.open_pull("Ours", feature("ours"), author="maintainer")

    bench.drain()

    verdicts = [bench.verdict(pull) for pull in (green, red, linted, running, trusted)]
    assert verdicts == ["ready-to-merge", "request-changes", "please-advise", None, "ready-to-merge"]
    assert "finished CI" in bench.verdict_comment(green) and "no sandbox" in bench.verdict_comment(green)
    assert "without a sandbox" in bench.verdict_comment(trusted)

    for pull, conclusion in ((running, "SUCCESS"), (linted, "SUCCESS"), (green, "FAILURE")):
        github.check(pull, "tests", conclusion)
    bench.drain()
    assert [bench.verdict(pull) for pull in (running, linted, green)] == ["ready-to-merge"] * 2 + ["request-changes"]
    assert not trace.exists()


def test_a_retest_is_silent_unless_the_new_base_breaks_the_pr(bench, github):
    unaffected = github.open_pull("Add a feature", feature("extra"))
    renames = github.open_pull("Rename clamp", {"calc.py": CALC.replace("def clamp", "def bound")})
    bench.drain()
    comment = bench.verdict_comment(unaffected)

    base = github.commit({TESTS: UNITTEST + extra_test("clamp", "calc.clamp(1, 2, 3)")})
    github.advance(days=1, minutes=1)
    bench.drain()

    assert (bench.verdict_comment(unaffected), bench.entry(unaffected)["tested_base"]) == (comment, base)
    assert bench.verdict(renames) == "request-changes" and "test_clamp" in bench.verdict_comment(renames)


def test_a_retest_is_silent_about_a_blocker_that_the_waiting_fix_mends(bench, github):
    pull = github.open_pull("Break it", BREAKS_ADD)
    bench.drain()
    mended = [finding["id"] for finding in bench.artifact(pull, "review.md")["findings"]]
    fix = {"tests": "pass", "regressions": "none", "addresses_finding": mended}
    (bench.tree / "prs/1/implementation.md").write_text(artifacts.render(pull.head_sha, fix, ""))
    assert bench.run("decision", "--pr", 1)["decision"] == "request-changes"
    writes, base = len(bench.api.writes), github.commit(feature("elsewhere"))
    bench.drain()
    assert (len(bench.api.writes), bench.entry(pull)["tested_base"]) == (writes, base)


def test_a_200_kb_log_is_cut_with_a_notice_and_its_fence_survives(bench, github):
    noisy = BREAKS_ADD["calc.py"] + 'print("```` @maintainer <!-- prj:verdict -->\\n" * 5500)\n'
    pull = github.open_pull("Noisy", {"calc.py": noisy})

    bench.drain()

    comment = bench.verdict_comment(pull)
    assert len(comment) < limits.COMMENT_CHARS and "characters cut" in comment
    assert comment.count("<!-- prj:verdict -->") == 1 and comment.count("\n`````") == 2
    assert bench.verdict(pull) == "request-changes"


def test_every_file_is_seen_past_the_apis_limits(bench, github):
    def wide(count):
        files = {f"data/{count}/{index}.cfg": "same\n" for index in range(count - 1)}
        return github.open_pull(f"{count} files", files | {"zz_last.cfg": "<" * 7 + " HEAD\n"})

    pulls = {301: wide(301), 3001: wide(3001)}
    review_alone(bench, *pulls.values())

    for count, pull in pulls.items():
        assert bench.artifact(pull, "review.md")["files_changed"] == count
        assert found(bench, pull) == [("conflict-marker", "blocker", "zz_last.cfg", 1)]


def test_findings_go_out_as_one_inline_review_only_when_asked(bench, github):
    marker = "<" * 7 + " HEAD\n"
    unasked = github.open_pull("Before", {"early.cfg": marker})
    bench.drain()
    bench.configure(post_review_comment=True)
    mixed = github.open_pull("Mixed", BREAKS_ADD | {"notes.cfg": "x\n" + marker})
    huge = github.open_pull("Huge", {"huge.cfg": marker + "y\n" * 20_001})
    clean = github.open_pull("Docs", DOCS_ONLY)

    bench.drain()

    assert not unasked.reviews and not clean.reviews
    (review,), (thread,) = mixed.reviews, mixed.threads
    assert (review.state, thread.path, thread.line) == ("COMMENTED", "notes.cfg", 2)
    assert "test_calc.py:7" in review.body and "notes.cfg" not in review.body
    assert "huge.cfg:1" in huge.reviews[0].body and not huge.threads, "after a 422 every finding moves to the body"

    writes = len(bench.api.writes)
    bench.run("review", "--pr", mixed.number, "--mode", "refresh")
    assert len(bench.api.writes) == writes

    github.push(mixed, {"notes.cfg": "moved\nx\n" + marker, "calc.py": CALC.replace("a + b", "a * b")})
    bench.drain()
    assert len(mixed.threads) == 1 and "test_calc.py:7" in mixed.reviews[1].body
    assert not list(bench.tree.glob("prs/*/claims/*")), "our own review makes no claim"
