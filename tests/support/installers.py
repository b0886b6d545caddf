"""Real installers, each with a home folder of its own, and a copy of this repository for them to install from."""

import os
import shutil
import subprocess
from pathlib import Path

from . import tools

TOOLS = Path(os.environ.get("PRJ_TEST_TOOLS", tools.ROOT / ".tools"))
_QUIET = {"DO_NOT_TRACK": "1", "DISABLE_TELEMETRY": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CI": "1"}
_QUIET["PIP_COMPILE"] = "0"  # it would compile every package, and few are imported
_REACH_THE_REGISTRY = ("PIP_", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_NATIVE_TLS", "SSL_CERT", "HTTPS_PROXY", "NO_PROXY")


def installed(program):
    """An agent is never taken from PATH, where it would be somebody's own."""
    folders = [TOOLS / "npm/node_modules/.bin", TOOLS / "conda/bin"]
    path = [*map(str, folders), *([] if program == "claude" else [os.environ["PATH"]])]
    return shutil.which(program, path=os.pathsep.join(path)) or tools.missing(program)


def registry_env():
    """What pip and uv need to fetch our dependencies here."""
    return {name: value for name, value in os.environ.items() if name.upper().startswith(_REACH_THE_REGISTRY)}


def install(bench, *argv, online=False, cwd=None):
    """Returns what it printed."""
    if not online:
        tools.need_bubblewrap()
        argv = ("bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", *argv)
    env = bench.env | _QUIET | (registry_env() if online else {})
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 600}
    done = subprocess.run(list(map(str, argv)), cwd=cwd or bench.root, env=env, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def copy_of_repository(bench):
    """The working tree as one commit, so that a test can delete it once it has installed from it."""
    folder = bench.folder / "pr-jangler"
    listing = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=tools.ROOT, text=True)
    for name in filter(lambda name: (tools.ROOT / name).is_file(), listing.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tools.ROOT / name, folder / name)
    commit_all(bench, folder)
    return folder


def commit_all(bench, folder):
    identity = ["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.org"]
    for words in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "All"]):
        subprocess.run(["git", *words], cwd=folder, env=bench.env, check=True)


def files_under(folder):
    paths = (Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names)
    return {str(path.relative_to(folder)) for path in paths if "__pycache__" not in path.parts}


def assert_holds_the_pack(folder):
    assert len(list(tools.SKILLS.glob("*/SKILL.md"))) == 13
    assert files_under(tools.SKILLS) - files_under(folder) <= {"prj-setup/assets/pr_jangler.pth"}  # a wheel moves that
