"""Where CI and our own run disagree."""

from support.reviews import FAILS, PASSES, WITHHELD, Reviewed, fields_of, review, workflow
from support.shop import BREAKS_IT, SHOP, SHOP_PROJECT, TEST, innocent

CI = workflow(test="pytest", docs="mkdocs build")
NEEDS_A_PROGRAM = {
    "tests/test_pdf.py": "import subprocess\n\n\ndef test_pdf():\n    subprocess.run(['no-such-program'])\n"
}


def with_check(bench, files, conclusion="SUCCESS", name="test"):
    pull = bench.github.open_pull("Change it", files)
    bench.github.check(pull, name, conclusion)
    return pull


def test_a_red_test_job_bars_ready_unless_it_is_red_on_the_base_or_may_fail(make_bench):
    optional = "  next:\n    continue-on-error: true\n    steps:\n      - run: pytest\n"
    bench = make_bench(project=SHOP_PROJECT | {path: text + optional for path, text in CI.items()})
    pulls = [with_check(bench, {f"{name}.txt": "a"}, "FAILURE", name) for name in ("test", "next", "docs")]
    assert review(bench, *pulls) == [Reviewed("fail", ["ci-failure"]), PASSES, PASSES]
    pulls[0].checks[bench.github.repo.tip("main")] = pulls[0].checks[pulls[0].head_sha]
    assert review(bench, with_check(bench, {"later.txt": "a"}, "FAILURE")) == [PASSES]


def test_a_job_that_turns_red_takes_the_ready_label_away(make_bench):
    bench = make_bench(project=SHOP_PROJECT | CI)
    pull = innocent(bench.github)
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"
    bench.github.check(pull, "test", "FAILURE")
    bench.github.advance(hours=2)
    bench.drain()
    assert bench.verdict(pull) == "request-changes"


def test_a_test_that_only_our_machine_fails_is_ready_on_cis_word(make_bench):
    bench = make_bench(project=SHOP_PROJECT | CI)
    installs_it = NEEDS_A_PROGRAM | workflow(test="apt-get install a-program && pytest")
    pulls = [
        with_check(bench, NEEDS_A_PROGRAM),
        with_check(bench, installs_it),
        with_check(bench, NEEDS_A_PROGRAM, name="docs"),
    ]
    assert review(bench, *pulls) == [PASSES, WITHHELD, FAILS]
    assert [each["source"] for each in fields_of(bench, 1)["suites"]] == ["ci"]


def test_a_blocker_is_lifted_when_ci_then_passes(make_bench):
    bench = make_bench(project=SHOP_PROJECT | CI)
    pull = bench.github.open_pull("Test the PDF", NEEDS_A_PROGRAM)
    bench.drain()
    assert bench.verdict(pull) == "request-changes"
    bench.github.check(pull, "test", "SUCCESS")
    bench.github.advance(hours=2)
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"


def test_cis_pass_excuses_no_clash_with_a_newer_base_and_nothing_that_the_pr_keeps_from_it(make_bench):
    bench = make_bench(project=SHOP_PROJECT | CI)
    older = with_check(bench, {"shop.py": SHOP.replace("sum(prices)", "sum(prices) or None")})
    bench.github.commit({"tests/test_empty.py": TEST.replace("[1, 2]) == 3", "[]) == 0")})
    silenced, unread = (
        with_check(bench, BREAKS_IT | workflow(test="pytest || true")),
        with_check(bench, BREAKS_IT, name="unit"),
    )
    assert review(bench, older, silenced, unread) == [FAILS] * 3
