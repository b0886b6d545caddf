"""Repairs that no test of their own proves: a failing linter, a plain request, and a conflict."""

from support import modes, tools
from support.agent import answer, answer_all, edits, run_next
from support.checks import stocked, workflow
from support.model import ScriptedModel
from support.modes import CRASH, GUARD, buggy_pull, effects, head_file
from support.projects import CALC, PROJECT, UNITTEST

NIT = {"intent": "nitpick", "explanation": "A name.", "readings": [], "contrary_decisions": []}
ADVISORY = {"classification": "advisory", "rationale": "A name."}


def with_ruff(make_project):
    install = f"pip install ruff=={stocked('wheels/ruff-*')}"
    return make_project(PROJECT | workflow(install, "ruff check --select F .", "ruff format --check ."))


def failing_lint(bench, files):
    pull = bench.github.open_pull("Change", files)
    bench.may_push_to.add(pull.head_ref)
    bench.github.check(pull, "lint", "FAILURE")
    return pull


def test_a_linter_is_satisfied_by_its_own_fixer_with_no_model(make_project):
    bench = with_ruff(make_project)
    tests = UNITTEST.replace("add(2, 3)", "add(2,3)")
    pull = failing_lint(bench, {"calc.py": f"import os\n{CALC}x  = 1\n", "tests/test_calc.py": tests})
    first = pull.head_sha
    modes.before_request(bench, lambda: bench.github.check(pull, "lint", "SUCCESS"), lambda _: pull.head_sha != first)
    run = modes.confirmed(bench, "resolve", pull)
    (commit,) = run["result"]["pushed"]
    assert run["merged"] and not commit["by_model"] and "ruff format" in commit["command"]
    assert commit["subject"] in run["summary"]
    assert (head_file(pull, "calc.py"), head_file(pull, "tests/test_calc.py")) == (f"{CALC}\n\nx = 1\n", UNITTEST)


def test_what_no_fixer_mends_goes_to_the_model_which_may_not_silence_it(make_project):
    bench = with_ruff(make_project)
    pull = failing_lint(bench, {"extra.py": "def half(x):\n    return y / 2\n"})
    (finding, *_) = modes.start(bench, "watch", pull, "--address", "ci")["result"]["findings"]
    assert "F821" in finding["detail"] and "prj_agent" in finding["detail"]

    task = modes.start(bench, "watch", pull, "--address", "ci", "--emit-task")
    assert "extra.py:2: ruff check: F821" in task["prompt"]
    for bad, why in [
        (edits(("extra.py", "/ 2", "/ 2  # noqa")), "silences"),
        (edits(("ruff.toml", "", 'exclude = ["extra.py"]')), "ruff.toml"),
        (edits(("extra.py", "y /", "z /")), "Undefined name `z`"),
        (edits(("extra.py", "y /", "x /"), ("calc.py", "a + b", "a - b")), "test_add"),
    ]:
        assert why in answer(bench, task, bad)["reason"]
    shown = answer(bench, task, edits(("extra.py", "y / 2", "x/2")))
    assert (shown["status"], effects(bench)) == ("needs-confirmation", 0)
    assert run_next(bench, shown)["result"]["pushed"][0]["by_model"]
    assert head_file(pull, "extra.py") == "def half(x):\n    return x / 2\n"


def test_a_request_is_carried_out_above_the_fix_that_shares_its_lines(make_bench):
    tools.need_bubblewrap()
    bench = make_bench(probe_seconds=10)
    pull, _ = buggy_pull(bench, comment=CRASH + GUARD)
    nit = bench.github.inline(pull, "calc.py", 5, "nit: please give the sum a name.")
    answers = {"feedback": NIT, "triage-comment": ADVISORY, "adversarial": modes.ADVERSARY_PASSES}
    task = answer_all(bench, modes.start(bench, "feedback", pull, "--fix", "--emit-task"), answers, until="fix")
    old = "def mean(values):\n    if not values:\n        return 0\n    return sum(values) / len(values)\n"
    assert old in task["prompt"]
    local = old.replace("    return sum(values) /", "    total = sum(values)\n    return total /")
    assert "changes behaviour" in answer(bench, task, edits(("calc.py", old, local.replace("/", "//"))))["reason"]
    assert "API" in answer(bench, task, edits(("calc.py", old, old.replace("values", "numbers"))))["reason"]

    shown = answer(bench, task, edits(("calc.py", old, local)))
    assert (shown["status"], effects(bench)) == ("needs-confirmation", 0)
    done = answer_all(bench, run_next(bench, shown), answers)
    assert done["result"]["status"] == "DONE" and local in head_file(pull, "calc.py")
    assert "no call that was tried behaves differently" in nit.comments[-1].body


def test_a_rename_reaches_into_tests_and_code_that_no_test_runs_is_left_alone(make_bench):
    tools.need_bubblewrap()
    bench = make_bench(probe_seconds=10)
    code, test = "def dbl(x):\n    return 2 * x\n", "\n    def test_it(self):\n        assert calc.dbl(2) == 4\n"
    files = {"calc.py": CALC + code, "tests/test_calc.py": UNITTEST + test, "idle.py": "def f(x):\n    return x\n"}
    pull = bench.github.open_pull("Double", files)
    bench.github.inline(pull, "calc.py", 13, "nit: call it `double`.")
    bench.github.inline(pull, "idle.py", 1, "nit: call it `y`.")
    renames = [
        edits(("calc.py", "dbl", "double"), ("tests/test_calc.py", "dbl", "double")),
        edits(("idle.py", "x):\n    return x", "y):\n    return y")),
    ]
    ScriptedModel(bench, {"feedback": NIT, "triage-comment": ADVISORY, "fix": renames})
    renamed, idle = modes.start(bench, "feedback", pull)["comments"]
    assert renamed["verdict"] == "valid", renamed["evidence"]
    assert idle["verdict"] == "unverified" and "no test runs that code" in idle["evidence"]


def test_a_request_that_cannot_be_compared_is_left_to_a_person(bench):
    pull, _ = buggy_pull(bench, comment="nit: please rename `values` to `numbers`.")
    model = ScriptedModel(bench, {"feedback": NIT, "triage-comment": ADVISORY})
    (comment,) = modes.start(bench, "feedback", pull)["comments"]
    assert comment["verdict"] == "unverified" and "prj_probe_seconds" in comment["evidence"] and not model.asked("fix")


def test_a_resolution_must_keep_both_sides_and_is_shown_before_it_is_pushed(make_bench):
    tools.need_bubblewrap()
    padding = "".join(f"\n# filler {number}" for number in range(3000))
    bench = make_bench(project=PROJECT | {"calc.py": CALC + padding}, probe_seconds=10, agent_context_chars=40_000)
    old = "    if not values:\n        return 0\n    return sum(values) / len(values)\n"
    ours = "    if not values:\n        return 0\n    return round(sum(values) / len(values), 2)\n"
    theirs, both = (each.replace("return 0", "return None") for each in (old, ours))
    pull = bench.github.open_pull("Round the mean", {"calc.py": CALC.replace(old, ours) + padding}, body="For display.")
    bench.may_push_to.add(pull.head_ref)
    bench.github.commit({"calc.py": CALC.replace(old, theirs) + padding}, message="Nothing has no mean")

    task = run_next(bench, modes.start(bench, "resolve", pull, "--emit-task"))
    prompt = task["prompt"]
    assert all(part in prompt for part in ("For display.", "Nothing has no mean", old)) and "filler 2999" not in prompt
    conflict = prompt[prompt.index("<<<<<<<") : prompt.index("\n", prompt.index(">>>>>>>")) + 1]

    def resolved(body):
        return answer(bench, task, edits(("calc.py", conflict, body.partition("\n")[2])))

    assert "drops the base's change" in resolved(ours)["reason"]
    assert "drops the PR's change" in resolved(theirs)["reason"]
    shown = resolved(both)
    assert (shown["status"], effects(bench)) == ("needs-confirmation", 0)
    assert "-=======" in shown["preview"] and "keeps both sides' changes" in shown["preview"]
    assert run_next(bench, shown)["merged"] and both in bench.github.repo.read("main", "calc.py").decode()


def test_where_no_call_can_be_compared_the_question_names_what_is_lost(bench, github):
    pull = github.open_pull("Swap", {"calc.py": CALC.replace("a + b", "b + a")})
    github.commit({"calc.py": CALC.replace("a + b", "float(a + b)")})
    ScriptedModel(bench, {"fix": edits(("calc.py", "", CALC.replace("a + b", "b + a")))})
    shown = run_next(bench, modes.start(bench, "resolve", pull))
    assert (shown["status"], effects(bench)) == ("needs-confirmation", 0)
    assert "No call could be compared" in shown["preview"] and "base's change, which added `float`" in shown["preview"]


def test_a_resolution_is_told_how_a_test_fails_and_is_not_blamed_for_what_the_pr_breaks_alone(bench, github):
    sound, broken = (github.open_pull(each, {"calc.py": CALC.replace("a + b", each)}) for each in ("b + a", "a - b"))
    github.commit({"calc.py": CALC.replace("a + b", "float(a + b)")})
    github.check(sound, "lint", "FAILURE")
    subtracts = edits(("calc.py", "", CALC.replace("a + b", "float(a - b)")))

    shown = modes.start(bench, "resolve", sound, "--emit-task")
    assert "It conflicts" in shown["preview"] and "lint" in shown["preview"].partition("On the way")[0]
    assert "-1.0 != 5" in answer(bench, run_next(bench, shown), subtracts)["reason"]

    ended = answer(bench, run_next(bench, modes.start(bench, "resolve", broken, "--emit-task")), subtracts)
    assert (ended["status"], effects(bench)) == ("blocked", 0)
    assert "test_add" in ended["summary"] and "by itself" in ended["summary"]


def test_one_sides_guard_may_narrow_the_others_change_once_a_person_has_seen_it(make_bench):
    code = "def bare(text):\n    if {}:\n        return text[1:-1]\n    return text\n"
    test = "from marks import bare\n\n\ndef test_{}():\n    assert bare({!r}) == 'a'\n"
    quotes, tildes = "text[0] == '*' and text[0] == text[-1]", "text[0] + text[-1] in ('**', '~~')"
    files = {"marks.py": code.format(quotes), "pytest.ini": "", "test_marks.py": test.format("stars", "*a*")}
    bench = make_bench(project=files, probe_seconds=10)
    added = {"marks.py": code.format(tildes), "test_tildes.py": test.format("tildes", "~a~")}
    pull = bench.github.open_pull("Strip tildes", added)
    bench.may_push_to.add(pull.head_ref)
    bench.github.commit({"marks.py": code.format(f"len(text) > 1 and {quotes}")})
    ScriptedModel(bench, {"fix": edits(("marks.py", "", code.format(f"len(text) > 1 and {tildes}")))})

    shown = modes.confirmed(bench, "resolve", pull, "--allow-model-commits")

    assert (shown["status"], effects(bench)) == ("needs-confirmation", 0), shown["summary"]
    assert "Yours to judge: `bare('~')`" in shown["preview"] and "keeps both sides' changes" not in shown["preview"]
    assert "may drop" not in shown["preview"]
    assert run_next(bench, shown)["merged"]
