"""The README, the manual and each SKILL.md stay in step with the code."""

import os
import re
import shlex
from functools import cache
from itertools import takewhile

import pytest

from prj_core.config import KEYS, Config
from prj_core.pack import HUB, SKILLS
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import Phase
from prj_core.records import to_json
from prj_core.runtime import cli
from prj_orchestrator.prj import USAGE, VERBS, route_verb
from support.tools import ROOT

MANUAL = ROOT / "skills/pr-jangler/references"
PAGES = [ROOT / "README.md", *sorted(MANUAL.glob("*.md")), *sorted(ROOT.glob("skills/*/SKILL.md"))]


@cache
def flags_of(verb):
    command, _ = route_verb([verb])
    parser = cli.Parser(command.name, "")
    if command.add_arguments:
        command.add_arguments(parser)
    return {flag for flag in parser._option_string_actions if flag.startswith("--")}


def name(page):
    return f"{page.parent.name}/{page.name}"


def test_the_pack_has_exactly_its_thirteen_skills():
    assert sorted(path.parent.name for path in ROOT.glob("skills/*/SKILL.md")) == sorted([HUB, *SKILLS])
    assert len(SKILLS) == 12 and all(f"`{skill}`" in (MANUAL.parent / "SKILL.md").read_text() for skill in SKILLS)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_documented_command_key_and_link_exists(page):
    text = page.read_text()
    for line in re.findall(r"(?:`|^|bin/)prj ([a-z][^`\n|]*)", text, re.MULTILINE):
        verb, *words = shlex.split(line.rstrip("\\"), comments=True)
        assert verb in VERBS, line
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags_of(verb), line
    packages = {path.name for path in ROOT.glob("skills/*/scripts/prj_*")} | {"prj_pack"}
    assert set(re.findall(r"\bprj_[a-z_]*[a-z]\b", text)) <= {*KEYS, *packages}
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_and_flag_is_documented(verb):
    commands, own_page = (MANUAL / "commands.md").read_text(), MANUAL / f"{verb}.md"
    assert f"`prj {verb}" in commands and verb in USAGE
    documented = re.findall(r"--[a-z-]+", commands + (own_page.read_text() if own_page.exists() else ""))
    assert flags_of(verb) <= set(documented)


def documented(default):
    by_cores = re.fullmatch(r"(\d+), or (\d+) a core if that is more", default)
    return str(max(int(by_cores[1]), int(by_cores[2]) * os.cpu_count())) if by_cores else default


def test_every_key_is_documented_with_its_default():
    rows = dict(re.findall(r"^\| `(\w+)` \| ([^|]*) \|", (MANUAL / "configuration.md").read_text(), re.MULTILINE))
    assert rows.keys() == KEYS.keys()
    for key, field in KEYS.items():
        if (default := Config._field_defaults.get(field, "")) not in ("", (), None):
            assert documented(rows[key]) == (
                ", ".join(default) if isinstance(default, tuple) else str(default).lower()
            ), key


def test_every_phase_and_promised_entry_key_is_documented():
    assert all(f"`{phase}`" in (MANUAL / "pipeline.md").read_text() for phase in Phase)
    promised = list(takewhile("title".__ne__, to_json(PrEntry(1))))
    assert all(f"`{key}`" in (MANUAL / "stored-formats.md").read_text() for key in promised)
