"""Each installer reads a manifest of its own. These keep them in step with the code."""

import csv
import json
import re
import tomllib

from prj_core import __version__, pack
from prj_core.config import KEYS
from support.tools import ROOT, SKILLS

ASSETS = SKILLS / "prj-setup/assets"
FOLDERS = sorted(path.name for path in SKILLS.iterdir() if path.is_dir())
PLUGIN = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
(LISTING,) = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())["plugins"]
MODULE = dict(re.findall(r"^(\w+): ?(.*)", (ASSETS / "module.yaml").read_text(), re.M))


def test_one_version():
    assert {PLUGIN["version"], LISTING["version"], MODULE["module_version"]} == {__version__}


def test_every_list_names_every_skill():
    rows = csv.DictReader((ASSETS / "module-help.csv").read_text().splitlines())
    assert sorted(row["skill"] for row in rows) == FOLDERS
    assert sorted(LISTING["skills"]) == [f"./skills/{name}" for name in FOLDERS]
    assert sorted([pack.HUB, *pack.SKILLS]) == FOLDERS


def test_bmad_asks_only_for_real_settings():
    assert set(MODULE) - set(KEYS) == {"code", "name", "description", "module_version"}


def test_every_run_py_is_one_script_for_the_projects_python():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (script,) = {
        (SKILLS / name / "scripts/run.py")
        .read_text()
        .replace(f'"{name.replace("-", "_")}"', "PACKAGE")
        .replace(f"Starts {name}", "")
        .replace(f"--copy-skill {name}", "")
        for name in pack.SKILLS
    }
    inline = tomllib.loads(script.split("# ///")[1].removeprefix(" script").replace("\n# ", "\n"))
    assert inline == {"requires-python": project["requires-python"], "dependencies": []}
