"""Templates are compiled once, and never outlive their source."""

import os
import subprocess
import sys
from pathlib import Path

import prj_core

RENDER = (
    "import sys, pathlib, prj_core.text.templates as t; print(t.render(pathlib.Path(sys.argv[1]), 'note.txt', n=2))"
)


def test_a_compiled_template_is_reused_until_it_is_edited_or_damaged(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env |= {"PYTHONPYCACHEPREFIX": str(tmp_path / "cache"), "PYTHONPATH": str(Path(prj_core.__file__).parents[1])}

    def render():
        return subprocess.check_output([sys.executable, "-c", RENDER, tmp_path], env=env, text=True).strip()

    (source := tmp_path / "note.txt").write_text("{{ n }} old")
    assert render() == "2 old"
    (compiled,) = tmp_path.glob("cache/**/template-*")
    written = compiled.stat().st_ino
    assert (render(), compiled.stat().st_ino) == ("2 old", written)
    source.write_text("{{ n }} new")
    assert render() == "2 new"
    compiled.write_bytes(b"")
    assert render() == "2 new"
