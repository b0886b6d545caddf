import os
import shutil


def test_the_demo_tells_the_whole_story_with_neither_gh_nor_bubblewrap(bench):
    (bare := bench.folder / "only-git").mkdir()
    os.symlink(shutil.which("git"), bare / "git")
    run = bench.prj("demo", "--dir", bench.folder / "demo", "--json", env={"PATH": str(bare)})

    assert run["stood_in"] == ["github", "gh", "sandbox"]
    rows = {row["pr"]: row for row in run["prs"]}
    assert [number for number in sorted(rows) if rows[number]["decision"] == "ready-to-merge"] == [
        1,
        3,
        8,
        10,
        14,
        15,
        16,
    ]
    assert [number for number in sorted(rows) if rows[number]["decision"] == "request-changes"] == [2, 4, 7, 9, 12, 13]
    assert (rows[5]["decision"], rows[6]["standing"]) == ("close-as-not-now", "Draft")
    assert "fix must go in first" in rows[7]["why"] and len(run["fix_prs"]) == 1
    assert [reply["pr"] for reply in run["replies"]] == [8]
    assert "rejected" in rows[9]["why"]
    assert "`badge('')` now raises IndexError" in rows[12]["why"]
    found = {(each["pr"], each["category"]): each["claim"] for each in run["in_added_code"]}
    assert "`max(0, wanted - stock)`" in found[1, "weak-test"] and "ZeroDivisionError" in found[16, "crash-in-new-code"]
    assert "PR 10 does all" in rows[11]["why"]
    assert "does not fix issue 40" in rows[13]["why"] and run["today"]["clashes"] == [[14, 15]]
    assert [run["today"]["items"][0][key] for key in ("pr", "action", "settles")] == [10, "merge", [11, 13]]
    with open(run["digest"]) as digest:
        assert "Stop initials crashing" in digest.read()
    assert bench.api.calls == []


def test_the_demo_never_writes_into_a_folder_that_is_in_use(bench):
    run = bench.prj("demo", "--dir", bench.root)
    assert run.code == 2 and "not an empty folder" in run.stderr
