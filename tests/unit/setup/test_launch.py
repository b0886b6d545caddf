import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from prj_core import launch
from support.projects import feature

FORMAT_LIBRARIES = ("griffe", "markdown_it", "packaging", "tomlkit", "tree_sitter", "yaml")


def test_uv_and_pip_are_given_the_same_list():
    header = Path(launch.__file__).read_text().split("# ///")[1].removeprefix(" script").replace("\n# ", "\n")
    printed = subprocess.check_output([sys.executable, launch.__file__], text=True)
    assert tomllib.loads(header)["dependencies"] == printed.split() != []


@pytest.mark.parametrize(
    ("folder", "name", "is_missing"),
    [
        ("filelock-3.9.0.dist-info", "filelock", True),
        ("filelock-3.12.0.dist-info", "filelock", False),
        ("Jinja2-3.1.2-py3.11.egg-info", "jinja2", False),
        ("PyYAML.egg-info", "pyyaml", False),
        ("tree_sitter-0.20.4.dist-info", "tree-sitter", True),
        ("tree_sitter_go-0.25.0.dist-info", "tree-sitter", True),
        ("tree_sitter_go-0.25.0.dist-info", "tree-sitter-go", False),
    ],
)
def test_a_package_that_is_absent_or_too_old_is_missing(tmp_path, folder, name, is_missing):
    (tmp_path / folder).mkdir()
    assert (name in launch.missing_packages([str(tmp_path), "no-such-folder"])) == is_missing


@pytest.mark.real_processes
def test_an_idle_heartbeat_imports_no_format_library(bench, github):
    github.open_pull("Not yet", feature("unfinished"), draft=True)
    bench.configure(discover_every_n=100)
    bench.drain()

    run = bench.run("orchestrator", env={"PYTHONPROFILEIMPORTTIME": "1"})

    loaded = set(re.findall(r"\| +(\w+)", run.stderr))
    assert run["status"] == "idle" and "prj_core" in loaded
    assert [name for name in loaded if name.startswith(FORMAT_LIBRARIES)] == []
