"""Running a copy of the product that is not this checkout, and the line that its setup prints."""

import shutil
import subprocess

from .bench import Run
from .projects import BREAKS_ADD

LOGGED_OUT = {"GH_TOKEN": "", "GH_ENTERPRISE_TOKEN": ""}


def run_in(bench, *argv, env=None, is_json=True, **options):
    options = {"cwd": bench.root, "stdin": subprocess.DEVNULL, "timeout": 600} | options
    done = subprocess.run(list(map(str, argv)), env=bench.env | (env or {}), capture_output=True, text=True, **options)
    return Run(done, is_json)


def unconfigure(bench):
    """Leaves an empty folder, and returns the flags with which setup restores the bench's settings, but for publishing."""
    shutil.rmtree(bench.root / "_bmad")
    kept = (f"{key}={value}" for key, value in bench.settings.items() if key != "prj_publish")
    return [word for setting in kept for word in ("--set", setting)]


def give_cron_the_token(bench):
    """In the file that setup names. The stand-in's clock and git's confinement to files travel with it."""
    path = bench.folder / "home/.config/pr-jangler/env"
    path.parent.mkdir()
    names = ("GH_TOKEN", "PRJ_CLOCK_FILE", "GIT_ALLOW_PROTOCOL", "GIT_CONFIG_NOSYSTEM", "PYTHONPYCACHEPREFIX")
    path.write_text("".join(f"{name}='{bench.env[name]}'\n" for name in names))
    path.chmod(0o600)
    return path


def run_as_cron_would(line):
    command = line.split(maxsplit=5)[5].replace(r"\%", "%")
    done = subprocess.run(["/bin/sh", "-c", command], env={"PATH": "/usr/bin:/bin"}, cwd="/", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def assert_gives_a_verdict(bench, drain):
    """The verdict names the broken test, so the suite really ran, and the comment's template was found."""
    pull = bench.github.open_pull("Subtract", BREAKS_ADD)
    drain()
    assert bench.verdict(pull) == "request-changes", bench.log("failure")
    assert "test_add" in bench.verdict_comment(pull)


def levels(run):
    return {check["name"]: check["level"] for check in run["checks"]}


def message(run, name):
    return next(check["message"] for check in run["checks"] if check["name"] == name)


def put_on_path(bench, name, script):
    path = bench.folder / "home/tools" / name
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
