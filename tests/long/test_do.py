"""`prj do`: the day's list under one confirmation."""

import os
import pty
import select
import shlex
import subprocess
import termios

from support.days_list import closing_comments, days_list, merges_and_closings, with_its_test
from support.modes import before_request, effects, head_file
from support.projects import feature, guide


def do(bench, *words):
    return bench.prj("do", *words, "--json")


def confirmed(bench, *words):
    return do(bench, *words, "--confirm", do(bench, *words)["digest"])


def details(run):
    return {each["pr"]: each["detail"] for each in run["results"]}


def test_one_confirmation_merges_takes_the_fix_and_closes(bench, github):
    pulls = days_list(bench)
    unproven = github.open_pull("Add extra", feature("extra"))
    bench.drain()
    before = effects(bench)
    assert not merges_and_closings(bench)

    assert do(bench, 99)["status"] == "bad-args"
    assert do(bench, pulls.loser.number)["status"] == "idle"
    assert do(bench, "--dry-run")["status"] == "dry-run"
    shown = do(bench)
    assert shown["status"] == "needs-confirmation" and [each["pr"] for each in shown["left"]] == [unproven.number]
    assert "+    if not values:" in shown["preview"] and "Jokes belong in the wiki" in shown["preview"]
    bench.configure(publish=False)
    assert do(bench, "--confirm", shown["digest"])["status"] == "dry-run"
    bench.configure(publish=True)
    assert do(bench, pulls.winner.number, "--confirm", shown["digest"])["status"] == "needs-confirmation"
    assert effects(bench) == before

    run = bench.run("orchestrator", *shlex.split(do(bench)["next"])[2:])

    assert (run["merged"], run["fixed"], sorted(run["closed"]), run["skipped"]) == ([1], [4], [2, 3], [])
    assert [pull.state for pull in (*vars(pulls).values(), unproven)] == ["MERGED", "CLOSED", "CLOSED", "OPEN", "OPEN"]
    assert "if not values:" in head_file(pulls.buggy, "calc.py")
    (to_loser,), (to_unwanted,) = closing_comments(bench, pulls.loser), closing_comments(bench, pulls.unwanted)
    assert "Thank you" in to_loser and pulls.winner.url in to_loser
    assert "Jokes belong in the wiki" in to_unwanted and "#issuecomment-" in to_unwanted

    github.reopen(pulls.loser)
    before = effects(bench)
    assert do(bench, "--confirm", shown["digest"])["results"] == run["results"] and effects(bench) == before
    assert confirmed(bench, unproven.number)["merged"] == [unproven.number]  # named, though its base has moved


def test_what_has_moved_or_no_longer_passes_is_skipped_and_the_rest_goes_on(bench, github):
    """The two `alone` PRs each pass only while the other's file is absent."""
    alone = [
        github.open_pull(
            f"Add {name}",
            with_its_test(name, f"import os\n\nALONE = not os.path.exists('{other}.py')\n", f"{name}.ALONE"),
        )
        for name, other in (("left", "right"), ("right", "left"))
    ]
    pushed = guide(github, "pushed")
    twin = guide(github, "pushed", author="second")
    argued, raced, plain = (guide(github, name) for name in ("argued", "raced", "plain"))
    github.comment(argued, "/prj reject")
    bench.drain()
    named = [pull.number for pull in (*alone, pushed, argued, raced, plain)]
    digest = do(bench, *named)["digest"]

    github.push(pushed, {"setup.py": "print('surprise')\n"})
    github.comment(argued, "Wait, we need this after all.")
    bench.run("discover")
    is_its_merge = lambda call: call.path.endswith(f"/{raced.number}/merge")  # noqa: E731
    before_request(bench, lambda: github.push(raced, {"late.md": "Late\n"}), is_its_merge)
    run = do(bench, *named, "--confirm", digest)

    assert sorted(run["merged"]) == [1, plain.number] and run["closed"] == []
    assert "test_it" in details(run)[2] and "pushed to" in details(run)[pushed.number]
    assert "not merged" in details(run)[twin.number] and "commented" in details(run)[argued.number]
    assert all(pull.state == "OPEN" for pull in (alone[1], pushed, twin, argued, raced))
    assert not github.pushes and not closing_comments(bench, twin) and not closing_comments(bench, argued)


def test_a_label_check_is_the_maintainers_to_mend(bench, github):
    pull = guide(github, "labels")
    github.check(pull, "Require PR label", "FAILURE")
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"
    assert not any("Require PR label" in each.body for each in pull.comments)
    (item,) = bench.prj("today", "--json")["items"]
    assert item["action"] == "review" and "a maintainer sets a label" in item["reason"]
    assert "a maintainer sets a label" in details(confirmed(bench, 1))[1] and pull.state == "OPEN"


def test_a_pr_is_not_merged_into_a_branch_that_the_plan_has_merged(bench, github):
    lower = guide(github, "lower")
    upper = guide(github, "upper", base=lower.head_ref)
    bench.drain()
    run = confirmed(bench)
    assert (run["merged"], upper.state) == ([lower.number], "OPEN")


def test_at_a_terminal_each_item_takes_one_key(bench, github):
    first, second, third = (guide(github, name) for name in ("first\x1b[2J", "second", "third"))
    bench.drain()
    ours, theirs = pty.openpty()
    modes, screen = termios.tcgetattr(theirs), b""
    argv = bench.argv("orchestrator", "--do")

    def answer(prompt, keys):
        nonlocal screen
        start = len(screen)
        while prompt not in screen[start:]:
            assert select.select([ours], [], [], 120)[0], screen
            screen += os.read(ours, 10_000)
        os.write(ours, keys)
        return screen[start:].decode()

    def start():
        return subprocess.Popen(
            argv, cwd=bench.root, env=bench.env, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE
        )

    with start() as process:
        answer(b"asking? ", b"a")
        answer(b"asking? ", b"\x04")
        assert b"Interrupted" in process.communicate()[0] and not merges_and_closings(bench)
    with start() as process:
        answer(b"(1 of 3)", b"")
        os.write(ours, b"?d")
        answer(b"+All about first", b"e")
        answer(b"== review.md", b"s")
        answer(b"(2 of 3)", b"a\n")
        answer(b"(3 of 3)", b"q")
        os.write(ours, b"\n")
        plan = answer(b"Go ahead?", b"yes\n")
        process.communicate()

    assert [pull.state for pull in (first, second, third)] == ["OPEN", "MERGED", "OPEN"]
    assert "Merge #2" in plan and "Merge #1" not in plan and b"\x1b" not in screen
    assert termios.tcgetattr(theirs) == modes
    os.close(ours)
    os.close(theirs)
