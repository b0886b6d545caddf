"""We read tox's settings and uv's lock ourselves. These hold our readings to the tools' own."""

import json
import re
import shlex
import subprocess
import sys

import pytest
from packaging.requirements import Requirement

from prj_core.formats.source import Source
from prj_core.languages.python.install.locks import pins
from prj_core.languages.python.tasks import tox
from prj_core.languages.python.tasks.session import TAKES_A_VALUE
from support import tools
from support.registry import zipped

TOX_INI = """\
[tox]
envlist = db{10-11}-fw{1,2}, pinned, lint
[common]
deps =
    helper
    other>=1
[testenv]
extras = fast, plain
dependency_groups = tests
deps =
    {[common]deps}
    fw1: fw<2
    !fw1: fw>=2
    db10-fw2: backport
commands =
    {envpython} -m pytest \\
        --junitxml=out{/}{envname}.xml {posargs:tests}
    fw{1,3}: python {toxinidir}/old.py {env:PRJ_NOT_SET:usual}
[testenv:pinned]
setenv =
    RELEASE = 2.7.1
deps = helper=={env:RELEASE}
commands = pytest --release {env:RELEASE:none}
[testenv:lint]
deps = ruff
commands = "{envbindir}"/ruff check .
"""
TOX_TOML = """\
env_list = ["usual", "pinned"]
[env_run_base]
deps = ["helper", "other>=1"]
extras = ["fast"]
commands = [["pytest", "--junitxml={env_name}.xml", {replace = "posargs", default = ["tests"], extend = true}]]
[env.pinned]
set_env = {RELEASE = "2.7.1"}
deps = ["helper=={env:RELEASE}"]
dependency_groups = ["tests"]
"""


def said_by(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(("file", "text"), [("tox.ini", TOX_INI), ("tox.toml", TOX_TOML)], ids=["ini", "toml"])
def test_tox_reads_each_environment_as_we_do(tmp_path, file, text):
    (tmp_path / file).write_text(text)
    keys = ("commands", "deps", "extras", "dependency_groups")
    said = said_by(tmp_path, tools.need("tox"), "config", "--format", "json", "-k", *keys)
    theirs = json.loads(said.replace(str(tmp_path), "."))["env"]
    ours, listed = tox.environments(Source.of_texts([file], {file: text}.get))

    def words(command):
        program, *rest = shlex.split(command)
        return [program.rpartition("/")[2] if program.startswith("./.tox/") else program, *rest]

    assert listed == list(theirs)
    assert {
        name: [list(map(words, each.commands)), each.lines, each.extras, each.groups] for name, each in ours.items()
    } == {name: [list(map(words, each["commands"])), *(each[key] for key in keys[1:])] for name, each in theirs.items()}


def test_uv_exports_the_versions_that_we_pin(tmp_path):
    def publish(name, version, *needs):
        metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}", *(f"Requires-Dist: {n}" for n in needs)]
        wheel = zipped({f"{name}-{version}.dist-info/METADATA": "\n".join(metadata)})
        (tmp_path / f"{name}-{version}-py3-none-any.whl").write_bytes(wheel)

    publish("Split_One", "1.0")
    publish("Split_One", "2.0", "inner")
    publish("inner", "3.0")
    publish("helper", "0.5")
    (tmp_path / "pyproject.toml").write_text(
        '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'
        "dependencies = [\"split-one<2; python_version < '3.11'\", \"split-one>=2; python_version >= '3.11'\"]\n"
        '[dependency-groups]\ndev = ["helper"]\n'
    )
    uv = (tools.need("uv"), "--no-config", "--offline", "--no-cache")
    said_by(tmp_path, *uv, "lock", "--no-index", "--find-links", ".", "--python", sys.executable)
    theirs = said_by(tmp_path, *uv, "export", "--frozen", "--no-hashes", "--no-annotate", "--no-header").splitlines()
    ours = pins(Source(["uv.lock"], lambda path: (tmp_path / path).read_bytes()), "uv.lock")

    def for_python(lines, version):
        python = {"python_version": version, "python_full_version": f"{version}.1"}
        wanted = (each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate(python))
        return {f"{each.name}{each.specifier}" for each in wanted}

    assert for_python(ours, "3.12") == for_python(theirs, "3.12") == {"split-one==2.0", "inner==3.0", "helper==0.5"}
    # A pin installs nothing, so ours may also name a package that this Python does not need.
    assert for_python(ours, "3.10") - {"inner==3.0"} == for_python(theirs, "3.10")


def test_we_know_which_options_of_uv_run_take_a_value(tmp_path):
    usage = said_by(tmp_path, tools.need("uv"), "run", "--help")
    options = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)( <)?", usage, re.M)
    theirs = {name: bool(value) for *names, value in options for name in names if name}
    assert len(theirs) > 50
    # pip's --no-binary takes a value, and a call for help runs nothing.
    unlike = {name for name, has_one in theirs.items() if bool(TAKES_A_VALUE.fullmatch(name)) != has_one}
    assert unlike == {"--no-binary", "-h", "--help"}
