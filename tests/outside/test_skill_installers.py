"""BMad's installer, Claude Code's plugins and `skills add`, all with no network."""

import shutil
import sys

import pytest

from prj_core.config import load_config
from prj_setup.skill_copies import EVERY_SKILL
from support import installs, tools
from support.installers import assert_holds_the_pack, copy_of_repository, install, installed
from support.installs import assert_gives_a_verdict, run_in


def run_skill(bench, skills, name, *args):
    return run_in(bench, sys.executable, skills / f"prj-{name}/scripts/run.py", *args)


@pytest.mark.parametrize("name", EVERY_SKILL)
def test_every_skill_passes_the_agent_skills_validator(bench, name):
    assert "Valid skill" in install(bench, installed("agentskills"), "validate", tools.SKILLS / name)


def test_bmad_installs_the_module_and_an_update_keeps_our_settings(bench):
    flags, source, skills = installs.unconfigure(bench), copy_of_repository(bench), bench.root / ".claude/skills"
    bmad = (installed("bmad-method"), "install", "--directory", bench.root, "--tools", "claude-code", "--yes")
    install(bench, *bmad, "--custom-source", source, "--set", "prj.prj_repo=example/project")
    assert_holds_the_pack(skills)
    catalogue = (bench.root / "_bmad/_config/bmad-help.csv").read_text()
    assert all(f"PR Jangler,{name}," in catalogue for name in EVERY_SKILL)
    config, warnings = load_config(bench.root)
    assert (config.repo.slug, config.publish, warnings) == ("example/project", False, [])

    assert run_skill(bench, skills, "setup", "--publish", "--set", "report_hour_local=6", *flags)["status"] == "ok"
    before = load_config(bench.root)
    (skills / "prj-review/SKILL.md").unlink()
    install(bench, *bmad, "--custom-source", source, "--action", "update")
    assert_holds_the_pack(skills)
    assert load_config(bench.root) == before
    shutil.rmtree(source)
    assert_gives_a_verdict(bench, lambda: run_skill(bench, skills, "orchestrator", "--drain"))


def test_the_plugin_validates_and_installs_and_its_cron_line_outlives_the_cache(bench):
    source, claude = copy_of_repository(bench), installed("claude")
    for manifest in ("", ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json"):
        assert "Validation passed" in install(bench, claude, "plugin", "validate", source / manifest, "--strict")
    install(bench, claude, "plugin", "marketplace", "add", source)
    install(bench, claude, "plugin", "install", "pr-jangler@pr-jangler")
    assert '"errors"' not in install(bench, claude, "plugin", "list", "--json")
    (skills,) = bench.folder.glob("home/.claude/plugins/cache/*/*/*/skills")
    assert_holds_the_pack(skills)

    line = run_skill(bench, skills, "setup", "--publish")["cron_line"]
    shutil.rmtree(source)
    shutil.rmtree(skills.parent)
    installs.give_cron_the_token(bench)
    assert_gives_a_verdict(bench, lambda: installs.run_as_cron_would(line))


@pytest.mark.parametrize("agents", [["claude-code"], ["claude-code", "codex"]], ids=["copied", "linked"])
def test_skills_add(bench, agents):
    source, skills = copy_of_repository(bench), bench.root / ".claude/skills"
    install(bench, installed("skills"), "add", source, "--skill", "*", "-a", *agents, "-y")
    shutil.rmtree(source)
    assert (skills / "prj-review").is_symlink() == (len(agents) > 1)
    assert_holds_the_pack(skills)
    assert_gives_a_verdict(bench, lambda: run_skill(bench, skills, "orchestrator", "--drain"))


def test_one_skill_added_alone_names_the_command_that_gives_it_a_core(bench):
    skills = bench.root / ".claude/skills"
    source = copy_of_repository(bench)
    install(bench, installed("skills"), "add", source, "--skill", "prj-discover", "-a", "claude-code", "-y")
    bare = (sys.executable, "-S", skills / "prj-discover/scripts/run.py")  # -S hides a core that pip installed
    refused = run_in(bench, *bare)
    assert refused.code == 2 and "prj_core is missing" in refused["reason"]
    assert bench.prj(*refused["reason"].rpartition(": prj ")[2].split()).code == 0
    assert (skills / "prj-discover/scripts/prj_core/state_io.py").is_file()
    assert run_skill(bench, skills, "discover")["status"] == "ok"
