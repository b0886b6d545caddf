"""Finding the other skills of the pack, wherever an installer put them."""

from __future__ import annotations

import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from .errors import Misconfigured

HUB = "pr-jangler"
ORCHESTRATOR = "prj-orchestrator"  # holds the core
SKILLS = (
    *(ORCHESTRATOR, "prj-setup", "prj-discover", "prj-triage", "prj-detect-overlap", "prj-review", "prj-verify-claim"),
    *("prj-plan-fix", "prj-validate-adversarial", "prj-implement-fix", "prj-decision", "prj-report-daily"),
)
CORE = Path(__file__).resolve().parent
PAYLOADS = CORE / "payloads"
PROJECT_SKILLS = ".claude/skills"


@cache
def find_skill(name: str, root: Path) -> Path | None:
    """Returns the skill's folder. Looks beside the skill that contains this core, and then in the project."""
    places = (CORE.parent.parent.parent, root / PROJECT_SKILLS, root / ".agents/skills")
    return next((place / name for place in places if _is_installed(place / name)), None)


def _is_installed(folder: Path) -> bool:
    """Whether the folder has the skill's SKILL.md and its code. A copy without its scripts counts as missing."""
    has_code = folder.name == HUB or (folder / "scripts" / _package(folder.name) / "skill.py").is_file()
    return has_code and (folder / "SKILL.md").is_file()


def _package(name: str) -> str:
    return name.replace("-", "_")


def how_to_install(name: str) -> str:
    return f"{name} is not installed. Install it with `prj setup --copy-skill {name}`."


def load_skill(name: str, root: Path) -> Any:
    """Returns the skill's `SKILL`: a `Skill`, or a `Command` if it is not a phase of the pipeline."""
    if (folder := find_skill(name, root)) is None:
        raise Misconfigured(how_to_install(name))
    if (scripts := str(folder / "scripts")) not in sys.path:
        sys.path.append(scripts)
    return import_module(f"{_package(name)}.skill").SKILL
