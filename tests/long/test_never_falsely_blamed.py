"""PRs that did nothing wrong, while something else did."""

import json

import pytest

from support.claims import claims_of
from support.modes import require_checks
from support.projects import PROJECT, UNITTEST, feature, guide
from support.reviews import FAILS, PASSES, WITHHELD, fields_of, review_changes
from support.shop import SHOP, SHOP_PROJECT, TEST, findings, innocent, outcome

pytestmark = pytest.mark.every_rerun
READY = ("ready-to-merge", "pass")
RED = "\n\ndef test_red():\n    assert total([]) == 1\n"


def fails_while(flag):
    return {
        "tests/test_calc.py": UNITTEST
        + f"\n    def test_certificate(self):\n        assert not __import__('os').path.exists({str(flag)!r})\n"
    }


def alerts(bench):
    return bench.prj("status", "--json")["alerts"]


@pytest.mark.parametrize("complaint", ["HTTP error 503: Service Unavailable", "it went wrong"])
def test_an_outage_during_the_retests_defers_alerts_and_heals(make_bench, tmp_path, complaint):
    down = tmp_path / "down"
    bench = make_bench(sandbox="env", setup_command=f"[ ! -e '{down}' ] || {{ echo '{complaint}'; exit 1; }}")
    github = bench.github
    pulls = [innocent(github, f"part_{index}") for index in range(3)]
    bench.drain()
    base, writes = github.commit(feature("elsewhere")), len(bench.api.writes)
    # One PR is retested first, so that the base's good run is on record when the outage begins.
    bench.run("discover")
    bench.run("review", "--pr", 1, "--mode", "retest")
    down.touch()
    late = innocent(github, "late")
    assert bench.drain(troubled=True)["deferred"] >= 2
    assert len(bench.api.writes) == writes and "tried again" in alerts(bench)[0]

    down.unlink()
    github.advance(minutes=10)
    bench.drain()
    assert [bench.verdict(pull) for pull in (*pulls, late)] == ["ready-to-merge"] * 4
    assert {bench.entry(pull)["tested_base"] for pull in pulls} == {base} and not alerts(bench)


def test_a_base_that_never_ran_heals_with_no_commit_and_no_operator(make_bench, tmp_path):
    (down := tmp_path / "down").touch()
    bench = make_bench(sandbox="env", setup_command=f"[ ! -e '{down}' ]")
    pull = innocent(bench.github)
    bench.drain()
    assert bench.verdict(pull) is None and alerts(bench)
    down.unlink()
    bench.github.advance(minutes=61)
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge" and not alerts(bench)


def test_a_test_that_turns_red_on_the_base_with_no_commit_is_not_the_prs(make_bench, tmp_path):
    bench = make_bench(project=PROJECT | fails_while(expired := tmp_path / "expired"), sandbox="env")
    innocent(bench.github, "first")
    bench.drain()
    expired.touch()
    pull = guide(bench.github, "usage")
    bench.drain()
    assert outcome(bench, pull) == READY and "Failing on the base too" in bench.verdict_comment(pull)


@pytest.mark.real_processes
def test_overlapping_drains_run_one_suite_at_a_time(make_bench, tmp_path):
    busy = tmp_path / "busy"
    suite = f"mkdir '{busy}' || {{ touch '{busy}-crowded'; exit 1; }}\nsleep 0.4\nrmdir '{busy}'\necho '✓ alone'\n"
    bench = make_bench(project={"t.sh": suite}, test_runner="sh t.sh", sandbox="env")
    pulls = [innocent(bench.github, f"part_{index}") for index in range(6)]
    for drain in [bench.start("--drain") for _ in range(3)]:
        assert json.loads(drain.communicate(timeout=300)[0])["failed"] == 0
    bench.drain()
    assert [bench.verdict(pull) for pull in pulls] == ["ready-to-merge"] * 6
    assert not (tmp_path / "busy-crowded").exists()


@pytest.mark.parametrize("remedy", ["label", "retry-now", "review", "new base"])
def test_a_failure_that_has_passed_is_run_again(make_bench, tmp_path, remedy):
    (trouble := tmp_path / "trouble").touch()
    bench = make_bench(sandbox="env")
    github = bench.github
    pull = github.open_pull("Add a test", fails_while(trouble))
    bench.drain()
    assert bench.verdict(pull) == "request-changes"
    trouble.unlink()
    if remedy == "label":
        github.label(pull, "prj/needs-retriage")
    elif remedy == "review":
        bench.prj("review", 1)
    elif remedy == "new base":
        github.commit(feature("elsewhere"))
    bench.drain(*["--retry-now"] * (remedy == "retry-now"))
    assert bench.verdict(pull) == "ready-to-merge"
    github.check(pull, "lint", "SUCCESS")
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge", "the old failure does not come back out of the cache"


def test_a_blamed_pr_that_still_fails_on_a_new_base_is_not_told_again(make_bench, tmp_path):
    bench = make_bench(sandbox="env")
    pull = bench.github.open_pull("Add a test", fails_while(tmp_path))
    bench.drain()
    base, writes = bench.github.commit(feature("elsewhere")), len(bench.api.writes)
    bench.drain()
    assert (bench.entry(pull)["tested_base"], len(bench.api.writes)) == (base, writes)


def test_a_red_test_may_be_renamed_or_moved_under_any_flags(make_bench):
    bench = make_bench(project=SHOP_PROJECT | {"tests/test_shop.py": TEST + RED}, test_runner="pytest -ra")
    for files in (
        {"tests/test_shop.py": TEST + RED.replace("test_red", "test_empty")},
        {"tests/test_shop.py": None, "tests/unit/test_totals.py": TEST + RED},
        {"README.md": "Words.\n"},
    ):
        pull = bench.github.open_pull("Tidy", files)
        bench.drain()
        assert outcome(bench, pull) == READY, bench.verdict_comment(pull)
        bench.github.close(pull)


def test_a_rewritten_red_test_is_blamed_only_if_its_old_version_fails_differently_too(make_bench):
    bench = make_bench(project=SHOP_PROJECT | {"tests/test_shop.py": TEST + RED})
    rewritten = {"tests/test_shop.py": TEST + RED.replace("total([]) == 1", "1 == total([])")}
    harmless = {"shop.py": SHOP.replace("sum(prices)", "sum(list(prices))")}
    crashes = {"shop.py": SHOP.replace("sum(prices)", "prices[0] + sum(prices[1:])")}
    assert review_changes(bench, rewritten, rewritten | harmless, rewritten | crashes) == [WITHHELD, WITHHELD, FAILS]


def test_a_failing_doctest_is_located_in_its_document_and_not_in_the_prs_first_file(make_bench):
    guide = {"docs/use.rst": ">>> from shop import total\n>>> total([])\n0\n"}
    bench = make_bench(project=SHOP_PROJECT | guide | {"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.rst\n"})
    assert review_changes(bench, {"shop.py": SHOP.replace("sum(prices)", "sum(prices) or None")}) == [FAILS]
    assert [each["file"] for each in fields_of(bench, 1)["findings"]] == ["docs/use.rst"]


def test_a_new_test_for_another_platform_is_no_finding(make_bench):
    bench = make_bench(project=SHOP_PROJECT)
    new = '\n\n@pytest.mark.skipif(\n    sys.platform != "win32", reason="Windows"\n)\ndef test_windows():\n    assert total([]) == 0\n'
    pull = bench.github.open_pull("Test more", {"tests/test_shop.py": "import sys\n\nimport pytest\n\n" + TEST + new})
    bench.drain()
    assert (outcome(bench, pull), findings(bench, pull)) == (READY, [])


def test_a_guess_that_blocks_can_be_dismissed_by_a_trusted_person(bench, github):
    placeholders = {
        ".env.example": "SLACK=xoxb-" + "your-token-here-0000000000\n",
        "firebase.js": 'export const config = { apiKey: "AIza' + "SyB4kq9Zx7Lm2Pw8Rt5Vn3Hc6Jd1Fg0Ye-U" + '" };\n',
    }
    harmless = github.open_pull("Add settings", placeholders)
    guessed = github.open_pull("Add a key", {"key.py": 'KEY = "ghp_' + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oRx" + '"\n'})
    bench.drain()
    assert [bench.verdict(harmless), bench.verdict(guessed)] == ["ready-to-merge", "request-changes"]
    command = f"/prj dismiss {bench.artifact(guessed, 'review.md')['findings'][0]['id']}"
    assert command in bench.verdict_comment(guessed)
    for author, words, verdict in (
        ("contributor", command, "request-changes"),
        ("maintainer", f"> {command}\n\nWho said that?", "request-changes"),
        ("maintainer", f"It is revoked.\n{command}", "ready-to-merge"),
    ):
        github.comment(guessed, words, author=author)
        bench.drain()
        assert bench.verdict(guessed) == verdict
    assert bench.prj("watch", guessed.number, "--json")["result"]["classification"] == "mergeable"


def test_approvals_and_outdated_threads_make_no_claim_and_park_nothing(bench, github):
    approved, outdated, parked = (innocent(github, name) for name in ("approved", "outdated", "parked"))
    github.review(approved, "APPROVED", "Thanks. Without it the parser crashes on empty input.")
    github.inline(outdated, "outdated.py", 2, "This crashes on empty input.")
    github.push(outdated, {"outdated.py": "def outdated(text=''):\n    return text\n"})
    github.comment(parked, "This crashes on empty input.")
    bench.drain()
    assert [bench.verdict(pull) for pull in (approved, outdated, parked)] == ["ready-to-merge"] * 2 + ["please-advise"]
    assert not claims_of(bench, approved) and not claims_of(bench, outdated)
    github.review(parked, "APPROVED")
    bench.drain()
    assert bench.verdict(parked) == "ready-to-merge"


def test_a_cancelled_check_is_called_cancelled(bench, github):
    require_checks(github, "tests")
    github.check(pull := innocent(github), "tests", "CANCELLED")
    bench.drain()
    comment = bench.verdict_comment(pull)
    assert bench.verdict(pull) == "request-changes" and "was cancelled" in comment and "no fault of the PR" in comment
    assert "fails" not in comment


def test_two_bumps_on_neighbouring_lines_get_a_note_on_order(make_bench):
    pins = "alpha==1.0\nbeta==1.0\n"
    bench = make_bench(project=PROJECT | {"requirements.txt": pins, "shop.py": SHOP}, environment="off")
    pulls = [
        bench.github.open_pull(f"Bump {name}", {"requirements.txt": pins.replace(f"{name}==1", f"{name}==2")})
        for name in ("alpha", "beta")
    ]
    bench.drain()
    assert [bench.verdict(pull) for pull in pulls] == ["ready-to-merge"] * 2
    assert "merged second" in bench.verdict_comment(pulls[1])


def test_moving_the_tests_and_the_script_that_runs_them_is_not_called_a_failure(make_bench):
    script = "python3 -m pytest {}\n"
    project = SHOP_PROJECT | {"run-tests.sh": script.format("tests")}
    bench = make_bench(project=project, test_runner="sh run-tests.sh")
    moved = {"tests/test_shop.py": None, "test/test_shop.py": TEST, "run-tests.sh": script.format("test")}
    pull = bench.github.open_pull("Move the tests", moved)
    bench.drain()
    assert outcome(bench, pull)[1] == "unknown" and "its author need not do" in bench.verdict_comment(pull)


def test_an_outage_that_ends_between_two_runs_blames_nobody(make_bench, tmp_path):
    (runs := tmp_path / "runs").touch()
    down_for_two_runs = f"echo >> '{runs}'; case $(wc -l < '{runs}') in 2|3) exit 1;; esac"
    bench = make_bench(sandbox="env", setup_command=down_for_two_runs)
    pull = innocent(bench.github)
    bench.drain(troubled=True)
    assert bench.verdict(pull) is None
    bench.github.advance(minutes=10)
    bench.drain()
    assert outcome(bench, pull) == READY


def test_a_red_case_is_known_by_its_failure_when_its_number_shifts(make_bench):
    table = "\n\n@pytest.mark.parametrize('case', [([1], 1), ([2], 3), ([4], 5)])\ndef test_rows(case):\n    assert total(case[0]) == case[1]\n"
    tests = f"import pytest\n{TEST}{table}"
    bench = make_bench(project=SHOP_PROJECT | {"tests/test_shop.py": tests})
    tables = [("[([1], 1),", "[([], 0), ([1], 1),"), ("([1], 1), ", ""), ("([1], 1), ([2], 3)", "([2], 3), ([1], 1)")]
    assert review_changes(bench, *({"tests/test_shop.py": tests.replace(*each)} for each in tables)) == [PASSES] * 3


@pytest.mark.parametrize("throws", ["pfpfpfpp", "fpfpfpfpfpfpp", "pffffff"])
def test_tests_that_share_a_flaky_fixture_blame_nobody(make_bench, tmp_path, throws):
    """Each run takes one throw: the base first, and then the PR and the base by turns."""
    (dice := tmp_path / "dice").write_text(throws + "p" * 20)
    fixture = f"""def setUpModule():
    throws = open({str(dice)!r}).read()
    open({str(dice)!r}, "w").write(throws[1:])
    assert throws[0] == "p"
"""
    files = {"tests/test_calc.py": f"{UNITTEST}\n\n{fixture}", "tests/test_other.py": UNITTEST}
    bench = make_bench(project=PROJECT | files, sandbox="env")
    assert review_changes(bench, {"README.md": "Words.\n"}) == [PASSES]


def test_the_time_limit_follows_the_base_and_a_test_that_it_cuts_short_has_not_failed(make_bench):
    def sleeping(name, seconds):
        return {
            f"tests/test_{name}.py": UNITTEST
            + f"\n    def test_slow(self):\n        __import__('time').sleep({seconds})\n"
        }

    bench = make_bench(project=PROJECT | sleeping("old", 2.6), test_timeout_seconds=5)
    assert review_changes(bench, sleeping("new", 2.6), sleeping("endless", 600)) == [PASSES, WITHHELD]
    assert "test_endless" in fields_of(bench, 2)["tests"]["why_not_here"]


def test_a_test_that_fails_before_another_hangs_is_still_held_against_the_pr(make_bench):
    tests = "from steps import size\ndef test_size():\n    assert size() == 1\n"
    tests += "def test_walks():\n    __import__('time').sleep(600 * (1 - size()))\n"
    files = {"steps.py": "def size():\n    return 1\n", "test_steps.py": tests}
    bench = make_bench(project=files, test_timeout_seconds=5)
    assert review_changes(bench, {"steps.py": "def size():\n    return 0\n"}) == [FAILS]
    assert [each["claim"].partition(" fails")[0] for each in fields_of(bench, 1)["findings"]] == [
        "test_steps.py::test_size"
    ]


@pytest.mark.parametrize(
    ("fault", "rerun", "broken"),
    [("def value():\n    return 2\n", 5, 120), ("raise RuntimeError\n", 1, 1)],
    ids=["many fail", "none loads"],
)
def test_blame_for_many_failures_reruns_only_a_few(make_bench, fault, rerun, broken):
    cases = "import pytest\nfrom many import value\n\n\n@pytest.mark.parametrize('n', range(120))\ndef test_it(n):\n    assert value() == 1\n"
    files = {
        "many.py": "def value():\n    return 1\n",
        "test_many.py": cases,
        "test_other.py": "def test_it():\n    pass\n",
    }
    bench = make_bench(project=files)
    pull = bench.github.open_pull("Change", {"many.py": fault})
    bench.drain()
    review = bench.artifact(pull, "review.md")
    assert (review["tests_status"], review["tests"]["broken"]) == ("fail", broken)
    reruns = [each["command"] for each in bench.log("suite") if each["scope"] != "garbled"][2:]
    assert {each.count("test_many.py") for each in reruns} == {rerun}
