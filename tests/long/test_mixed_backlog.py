"""A backlog with every ordinary kind of PR, drained whole."""

from support.projects import BREAKS_ADD, CALC, DOCS_ONLY, UNITTEST, feature

ALREADY_RED = UNITTEST + "\n    def test_known_bug(self):\n        self.assertEqual(calc.clamp(1, 5, 0), 1)\n"


def test_thirty_prs_each_reach_the_right_verdict_with_one_comment(bench, github):
    github.commit({"tests/test_calc.py": ALREADY_RED}, "red", parent=github.repo.tip("main"))
    expected = {}

    def expect(verdict, title, files, **options):
        pull = github.open_pull(title, files, **options)
        expected[pull.number] = verdict
        return pull

    for index in range(12):
        expect("ready-to-merge", f"Add feature {index}", feature(f"feature_{index}"))
    for index in range(3):
        expect("ready-to-merge", f"Write guide {index}", {f"docs/guide{index}.md": f"Guide {index}\n"})
        expect(
            "ready-to-merge", f"From fork {index}", feature(f"forked_{index}"), fork=True, author=f"stranger-{index}"
        )
    expect("request-changes", "Subtract", BREAKS_ADD)
    expect(
        "request-changes", "Halve the mean", {"calc.py": CALC.replace("/ len(values)", "/ len(values) / 2")}, fork=True
    )
    expect("request-changes", "Syntax error", {"calc.py": CALC + "def (\n"})
    expect("request-changes", "Conflict", DOCS_ONLY)
    expect("request-changes", "Markers", {"notes.py": "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> other\n"})
    expect("ready-to-merge", "Author is gone", feature("orphan"), author=None)
    on_red = expect("ready-to-merge", "On a red base", {"docs/red.md": "Words\n"}, base="red")
    expect("request-changes", "Worse on a red base", {"calc.py": CALC.replace("a + b", "a * b")}, base="red")
    expect("close-as-not-now", "Nothing", {})
    expect(None, "Draft", feature("unfinished"), draft=True)
    expect(None, "Another draft", {"calc.py": ""}, draft=True)
    doomed = expect("please-advise", "Its commits cannot be fetched", feature("doomed"))
    (github.repo.path / f"refs/pull/{doomed.number}/head").unlink()
    github.commit({"README.md": "# calc\n\nSomething else.\n"})
    assert len(expected) == 30

    assert bench.drain("--jobs", 2, troubled=True)["failed"] == 1
    assert bench.verdict(doomed) is None and not doomed.comments
    for _ in range(2):
        bench.drain("--retry-now", troubled=True)

    assert {number: bench.verdict(github.pull(number)) for number in expected} == expected
    assert {number: len(github.pull(number).comments) for number in expected} == {
        number: int(bool(verdict)) for number, verdict in expected.items()
    }
    assert "Failing on the base too" in bench.verdict_comment(on_red)
    writes = len(bench.api.writes)
    bench.drain()
    assert len(bench.api.writes) == writes
