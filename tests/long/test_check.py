"""`prj check`, in a clone with no set-up."""

import json
import os
import pty
import signal
import subprocess

import jsonschema
import pytest

from support import tools
from support.clones import Clone
from support.processes import mentioning, running_with, wait_until
from support.projects import BREAKS_ADD, CALC, DOCS_ONLY, DROPS_GUARD, UNITTEST, feature

READY, NOT_READY = "ready-to-merge", "request-changes"


def judged(run):
    return run.code, run["decision"], [each["category"] for each in run["findings"]]


def test_the_working_tree_is_judged_from_any_folder_and_left_as_it_was(bench):
    clone = Clone(bench)
    clone.commit(DOCS_ONLY)
    clone.write({"tests/test_new.py": UNITTEST.replace("add(2, 3), 5", "add(2, 3), 6"), "ignored.py": "("})
    (clone.top / ".git/info/exclude").write_text("ignored.py\n")
    before, bench.root = clone.contents(), clone.top / "tests"
    run = clone.check("--json")
    assert judged(run) == (3, NOT_READY, ["test-failure"]) and run["tests_status"] == "fail"
    assert judged(clone.check("HEAD", "--json")) == (0, READY, [])
    assert clone.contents() == before and bench.api.calls == []


@pytest.mark.parametrize(
    ("setting", "reason"),
    [({"setup_command": "false"}, "cannot be installed here"), ({"test_runner": "false"}, "no test passes here")],
)
def test_a_base_that_cannot_be_installed_is_told_from_one_whose_tests_fail(make_bench, setting, reason):
    bench = make_bench(**setting)
    configured, clone = bench.root, Clone(bench)
    clone.commit(feature("more"))
    assert reason in clone.check("--json", "--project-root", configured)["tests"]["why_not_here"]


def test_a_rule_that_a_label_may_waive_blocks_only_where_the_labels_are_known(bench, github):
    step = "uses: dangoslen/changelog-enforcer@v3\n      with: {skipLabels: trivial}"
    github.commit({".github/workflows/log.yml": f"on: pull_request\njobs:\n  log:\n    steps:\n    - {step}\n"})
    pull = github.open_pull("Add more", feature("more"))
    bench.drain()
    clone = Clone(bench)
    clone.commit(feature("more"), "Add more")
    assert (bench.verdict(pull), judged(clone.check("--json"))) == (NOT_READY, (0, READY, ["project-check"]))


def test_a_finding_has_its_place_and_call_in_every_format_and_is_the_pipelines_own(bench, github):
    pull = github.open_pull("Shorten mean", DROPS_GUARD)
    bench.configure(probe_seconds=30)
    shown = bench.prj("review", pull.number).stdout  # it is not in the queue yet
    theirs = bench.artifact(pull, "review.md")["findings"]
    clone = Clone(bench)
    clone.commit(DROPS_GUARD, "Shorten mean")
    run = clone.check("--json")
    assert judged(run) == (3, NOT_READY, ["new-crash"])
    assert [each["id"] for each in run["findings"]] == [each["id"] for each in theirs]
    (found,) = run["findings"]
    place, logged = f"calc.py:{found['line']}", len(list(clone.cache.rglob("cache/**/*")))

    text = clone.check().stdout
    assert text.startswith("request-changes: ") and "\x1b" not in text
    assert all(f"{place}: blocker (new-crash)" in each and f"\n{found['call']}\n" in each for each in (text, shown))
    assert clone.check("--format", "markdown").stdout.startswith("**Changes requested**")
    summary = bench.folder / "summary.md"
    annotations = clone.check("--format", "github", env={"GITHUB_STEP_SUMMARY": str(summary)}).stdout.splitlines()
    assert annotations[0].startswith(f"::error file=calc.py,line={found['line']},") and len(annotations) == 2
    assert found["call"] in summary.read_text()
    assert len(list(clone.cache.rglob("cache/**/*"))) == logged > 0  # nothing was run again

    sarif, schema = json.loads(clone.check("--format", "sarif").stdout), tools.TOOLS / "sarif-schema.json"
    (result,) = sarif["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("new-crash", "error")
    jsonschema.validate(sarif, json.loads(schema.read_text()) if schema.exists() else tools.missing("SARIF's schema"))


def test_a_pr_is_read_with_a_login_or_as_anyone_can_or_from_its_commits_alone(bench, github):
    example = "```python\n>>> import calc\n>>> calc.add(1, 1)\n3\n```"
    pull = github.open_pull("Add a word", feature("word"), body=example, fork=True, author="stranger")
    clone = Clone(bench, is_logged_in=True)
    assert judged(clone.check(f"{clone.url}/pull/1", "--json")) == (3, NOT_READY, ["example-fails"])
    assert bench.api.writes == []

    bench.in_process = False
    (bench.folder / "home/tools/gh").unlink()
    bench.env |= {"GH_TOKEN": "", "GH_ENTERPRISE_TOKEN": ""}
    run = clone.check(1, "--json")
    assert judged(run) == (0, READY, []) and "Only its commits" in run["notes"][0]
    (public := bench.folder / f"public-api/repos/{github.repo.slug}/pulls/1").parent.mkdir(parents=True)
    words = {"title": pull.title, "body": example, "html_url": "", "user": None, "author_association": "NONE"}
    public.write_text(json.dumps(words | {"head": {"sha": pull.head_sha}, "base": {"ref": "main"}}))
    assert judged(clone.check("#1", "--json")) == (3, NOT_READY, ["example-fails"])


def test_merged_changes_get_a_line_each(bench, github):
    github.merge(github.open_pull("Explain it", DOCS_ONLY))
    github.commit(BREAKS_ADD, message="Subtract\x1b[2J")
    run = Clone(bench).check("--merged", 20)
    first, second, _, total = run.stdout.splitlines()
    assert READY in first and "Explain it" in first and NOT_READY in second and "test_add" in second
    assert run.code == 3 and total.startswith("1 of 2 changes") and "\x1b" not in run.stdout


def unfinished_merge(clone):
    clone.git("switch", "-qc", "other")
    clone.commit({"README.md": "One\n"})
    clone.git("switch", "-q", "main")
    clone.commit({"README.md": "Two\n"})
    clone.git("merge", "other", check=False)


def no_base(clone):
    clone.git("remote", "remove", "origin")
    clone.git("branch", "-m", "work")


@pytest.mark.parametrize(
    ("options", "prepare", "words", "remedy"),
    [
        ((), Clone.forget_git, (), "Go to a clone"),
        ((), no_base, (), "--base"),
        ((), None, (), "There is no change"),
        ((), None, ("no-such-ref",), "Check its spelling"),
        (("--depth", 1), None, (), "git fetch --unshallow"),
        ((), unfinished_merge, (), "git merge --abort"),
    ],
)
def test_what_cannot_be_judged_is_refused_with_its_remedy(bench, github, options, prepare, words, remedy):
    github.commit(DOCS_ONLY)
    clone = Clone(bench, *options)
    if prepare:
        prepare(clone)
    before, run = clone.contents(), clone.check(*words)
    assert (run.code, run.stdout) == (2, "") and remedy in run.stderr
    assert clone.contents() == before


def test_without_a_sandbox_only_code_that_is_checked_out_runs(bench, github):
    github.commit(BREAKS_ADD, "theirs", parent=github.repo.tip("main"))
    clone = Clone(bench)
    (bench.folder / "home/tools/bwrap").unlink()
    (bench.folder / "home/tools/bwrap").symlink_to("/bin/false")
    bench.in_process = False
    assert clone.check("origin/theirs", "--json")["tests_status"] == "unknown"
    clone.write(BREAKS_ADD)
    run = clone.check("--json")
    assert run["tests_status"] == "fail" and "runs without one" in run.stderr


def test_two_checks_share_an_empty_cache_and_ctrl_c_leaves_nothing_behind(bench):
    clone = Clone(bench)
    clone.commit(DOCS_ONLY)
    clone.write(BREAKS_ADD)
    both = [bench.start("--check", *words) for words in ((), ("HEAD",))]
    assert [json.loads(each.communicate()[0])["decision"] for each in both] == [NOT_READY, READY]

    clone.write({"calc.py": f"import os\n\nos.system('exec sleep 86.026')\n{CALC}"})
    before = clone.contents()
    # A shell's background job ignores Ctrl-C, and so would its children.
    process = bench.start("--check", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: running_with("sleep", "86.026"))
    process.send_signal(signal.SIGINT)
    said = process.communicate()[1]
    assert process.returncode == 1 and "Interrupted" in said and "Traceback" not in said
    wait_until(lambda: not running_with("sleep", "86.026") and not mentioning(clone.cache))
    assert clone.contents() == before


@pytest.mark.parametrize(("variables", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_declines(bench, variables, is_coloured):
    clone = Clone(bench)
    clone.write(DOCS_ONLY)
    ours, theirs = pty.openpty()
    env = bench.env | variables | {"PYTHONPATH": str(tools.SKILLS / "prj-orchestrator/scripts")}
    argv = [bench.argv("orchestrator")[0], "-m", "prj_orchestrator", "check"]
    subprocess.run(argv, cwd=clone.top, env=env, stdout=theirs, check=True)
    screen = os.read(ours, 10_000)
    assert READY.encode() in screen and (b"\x1b[" in screen) == is_coloured


def test_where_no_test_passes_on_the_base_it_says_why(make_bench):
    clone = Clone(make_bench(project={"calc.py": CALC, "tests/test_calc.py": f"import absent_helper\n{UNITTEST}"}))
    clone.write({"calc.py": f"{CALC}\nMORE = 1\n"})
    assert "No module named 'absent_helper'" in " ".join(clone.check().stdout.split())
