"""pip and uv, from a source that is gone by the time that the product runs. They fetch our dependencies."""

import shutil
import sys

import pytest

from support import installs
from support.installers import assert_holds_the_pack, copy_of_repository, install, installed, registry_env
from support.installs import assert_gives_a_verdict, run_in


def new_venv(bench, *flags):
    install(bench, sys.executable, "-m", "venv", *flags, bench.folder / "venv")
    return bench.folder / "venv/bin"


def assert_prj_works(bench, prj):
    setup = run_in(bench, prj, "setup", "--json", "--publish", *installs.unconfigure(bench))
    assert (setup["status"], installs.levels(setup)["skills"]) == ("ok", "ok")
    installs.give_cron_the_token(bench)
    assert_gives_a_verdict(bench, lambda: installs.run_as_cron_would(setup["cron_line"]))
    assert "request-changes" in run_in(bench, prj, "status", is_json=False).stdout

    assert run_in(bench, prj, "setup", "--json", "--copy-skill", "all")["status"] == "ok"
    assert_holds_the_pack(bench.root / ".claude/skills")


@pytest.mark.parametrize("route", ["wheel", "git", "editable"])
def test_pip(bench, route):
    source, programs = copy_of_repository(bench), new_venv(bench)
    if route == "wheel":  # by way of the source distribution, as a release is built
        install(bench, installed("uv"), "build", "--python", sys.executable, "-o", bench.folder, source, online=True)
    what = {"wheel": [*bench.folder.glob("*.whl")], "git": [f"git+{source.as_uri()}"], "editable": ["-e", source]}
    install(bench, programs / "pip", "install", *what[route], online=True)
    if route != "editable":
        shutil.rmtree(source)
    where = install(bench, programs / "python", "-c", "import prj_core.state_io as it, prj_orchestrator; print(it)")
    assert str(source if route == "editable" else programs.parent) in where
    assert_prj_works(bench, programs / "prj")


def test_uv_tool_from_a_git_url(bench):
    source = copy_of_repository(bench)
    install(
        bench, installed("uv"), "tool", "install", "--python", sys.executable, f"git+{source.as_uri()}", online=True
    )
    shutil.rmtree(source)
    shutil.rmtree(bench.folder / "home/.cache/uv")
    assert_prj_works(bench, bench.folder / "home/.local/bin/prj")


def test_uv_run_brings_the_packages_and_the_cron_line_outlives_its_environment(bench):
    bench.run("setup", "--copy-skill", "all")
    env = registry_env() | {"UV_PYTHON": sys.executable}
    script = bench.root / ".claude/skills/prj-setup/scripts/run.py"
    setup = run_in(bench, installed("uv"), "run", script, "--publish", env=env)
    (environments,) = bench.folder.glob("home/.cache/uv/environments-*")
    shutil.rmtree(environments)
    with installs.give_cron_the_token(bench).open("a") as file:
        file.writelines(f"{name}='{value}'\n" for name, value in env.items())
    assert_gives_a_verdict(bench, lambda: installs.run_as_cron_would(setup["cron_line"]))


@pytest.mark.parametrize("python", ["empty", "without pip", "with an old filelock"])
def test_under_a_bare_python_the_printed_command_mends_it(bench, python):
    bench.run("setup", "--copy-skill", "all")
    programs = new_venv(bench, *["--without-pip"] * (python == "without pip"))
    if python == "with an old filelock":
        install(bench, programs / "pip", "install", "filelock==3.9.0", online=True)
    heartbeat = (programs / "python", bench.root / ".claude/skills/prj-orchestrator/scripts/run.py")
    refused = run_in(bench, *heartbeat)
    assert refused.code == 2 and refused.stderr.endswith(f"{refused['remedy']}\n")
    install(bench, "sh", "-c", refused["remedy"], online=True)
    assert_gives_a_verdict(bench, lambda: run_in(bench, *heartbeat, "--drain"))
