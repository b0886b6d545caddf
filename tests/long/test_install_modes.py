"""The whole pack, the hub alone and single skills, each as `prj setup --copy-skill` leaves it."""

import re
import shutil
import sys
import sysconfig

from prj_core import pack
from support.claims import EMPTY_MEAN, GUARD, fix_pulls, report
from support.installers import files_under
from support.installs import assert_gives_a_verdict, run_in
from support.projects import DROPS_GUARD, feature
from support.tools import SKILLS


def run_copy(bench, folder, *args):
    """-S leaves .pth files unread, so an installed PR Jangler cannot make up for what the copy lacks."""
    env = {"PYTHONPATH": sysconfig.get_path("purelib")}
    return run_in(bench, sys.executable, "-S", folder / "scripts/run.py", *args, env=env)


def test_twelve_skills_with_no_sibling_take_a_claim_to_a_fix_and_a_verdict(bench, github):
    bench.run("setup", *(f"--copy-skill={name}" for name in pack.SKILLS), "--into", bench.folder / "copies")
    for name in pack.SKILLS:
        (bench.folder / name).mkdir()
        (bench.folder / "copies" / name).rename(bench.folder / name / name)
    ran = set()

    def alone(name, *args):
        run = run_copy(bench, bench.folder / name / name, *args)
        assert run["status"] in ("ok", "idle"), run
        ran.add(name)
        return run

    pull = github.open_pull("Simplify mean", DROPS_GUARD)
    github.inline(pull, "calc.py", 6, report(EMPTY_MEAN, suggestion=GUARD))
    github.open_pull("Simplify mean", DROPS_GUARD, author="another-contributor")
    alone("prj-setup", "--publish")
    alone("prj-discover")
    assert "prj setup --copy-skill prj-triage" in " ".join(alone("prj-orchestrator")["not_installed"])
    for _ in range(12):
        entry = bench.entry(pull)
        if action := next(iter(entry.get("errands", ())), entry["next_action"]):
            alone(action["skill"], "--pr", pull.number, *(["--mode", action["mode"]] if action["mode"] else []))
    alone("prj-report-daily")

    assert ran == set(pack.SKILLS)
    (fix,) = fix_pulls(github)
    assert bench.verdict(pull) == "request-changes" and fix.url in bench.verdict_comment(pull)
    assert list(bench.tree.glob("reports/*.md"))


def test_a_missing_skill_is_named_and_holds_up_nothing_else(bench, github):
    skills = bench.root / ".claude/skills"
    assert len(bench.run("setup", "--copy-skill", "all")["copied"]) == 13
    assert len(list(skills.glob("*/scripts/prj_core"))) == 1
    shutil.rmtree(skills / "prj-verify-claim")
    shutil.rmtree(skills / "prj-report-daily/scripts")  # a copy that was cut short
    bench.configure(report_hour_local=0)
    waiting = github.open_pull("Add a feature", feature("extra"))
    github.inline(waiting, "calc.py", 8, report(EMPTY_MEAN))
    drains = []

    def drain():
        drains.append(run_copy(bench, skills / "prj-orchestrator", "--drain"))

    assert_gives_a_verdict(bench, drain)
    assert bench.verdict(waiting) is None
    commands = re.findall("`prj (.*?)`", " ".join(drains[0]["not_installed"]))
    assert commands == ["setup --copy-skill prj-report-daily", "setup --copy-skill prj-verify-claim"]
    for command in commands:
        assert bench.prj(*command.split()).code == 0
    drain()
    assert bench.verdict(waiting) == "ready-to-merge" and "not_installed" not in drains[1]


def test_the_hub_alone_has_its_whole_manual_and_no_scripts(bench):
    bench.run("setup", "--copy-skill", pack.HUB)
    (hub,) = (bench.root / ".claude/skills").iterdir()
    assert not list(hub.rglob("*.py"))
    assert files_under(hub) == files_under(SKILLS / pack.HUB)
    links = [link for page in hub.rglob("*.md") for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links and [link for link in links if link.startswith("../../")] == []  # none leads out of it


def test_copying_again_changes_nothing_and_keeps_an_edited_copy(bench):
    def copy(*flags):
        return bench.run("setup", "--copy-skill", "decision", *flags)["copied"][0]

    assert copy("--dry-run")["change"] == "copied" and not (bench.root / ".claude").exists()
    assert [copy()["change"], copy()["change"]] == ["copied", "none"]
    template = bench.root / ".claude/skills/prj-decision/assets/summary.txt"
    template.write_text("Our own words.")
    assert (bench.root / copy()["kept"] / "assets/summary.txt").read_text() == "Our own words."
    assert template.read_text() != "Our own words."
