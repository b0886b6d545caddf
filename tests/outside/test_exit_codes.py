"""Our settings and hooks leave the exit code of a project's command as it is."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from prj_core.languages.capture import capturing
from prj_core.languages.node.install import managers
from prj_core.languages.node.scripts import run_script, steps_of
from support import tools
from support.installers import installed


def run(folder, files, command, program, activate=":"):
    """The command as a test run has it: after our settings, and with our hooks."""
    for name, text in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text))
    line, _ = capturing(command, "test", may_be_anything=False)
    path = os.pathsep.join([str(Path(program).parent), os.environ["PATH"]])
    env = {"PATH": path, "HOME": str(folder), "TMPDIR": str(folder), "PRJ_CACHE": str(folder), "CI": "true"}
    return subprocess.run(["sh", "-c", f"{activate}\n{line}"], cwd=folder, env=env, capture_output=True, text=True)


def pnpm_10(folder):
    """A script for node, where later releases are programs of their own."""
    with tarfile.open(next(tools.TOOLS.glob("tarballs/pnpm-10*"), None) or tools.missing("pnpm 10")) as archive:
        archive.extractall(folder / ".manager", filter="data")
    (program := folder / ".manager/pnpm").symlink_to("package/bin/pnpm.cjs")
    program.chmod(0o755)
    return program


def program_of(manager, folder):
    return pnpm_10(folder) if manager == "pnpm 10" else tools.need("npm") if manager == "npm" else installed(manager)


@pytest.mark.parametrize("manager", ["npm", "pnpm", "pnpm 10", "yarn", "bun"])
def test_a_failing_script_fails_under_each_manager(tmp_path, manager):
    program, manager = program_of(manager, tmp_path), manager.split()[0]
    files = {
        "package.json": {"name": "a", "scripts": {"test": "node test.js"}},
        "test.js": "require('assert').equal(1, 2);",
    }
    done = run(tmp_path, files, run_script(manager, "test"), program, managers.activate(manager, ""))
    assert done.returncode and "AssertionError" in done.stderr


@pytest.mark.parametrize(
    ("command", "ran"),
    [
        ("pnpm test", ["a", "b"]),
        ("pnpm run -r --workspace-concurrency=1 test", ["a", "b"]),
        ("pnpm --filter a run test", ["a"]),
    ],
)
@pytest.mark.parametrize("manager", ["pnpm", "pnpm 10"])
def test_a_red_package_of_a_pnpm_workspace_fails_the_run_and_hides_no_other(tmp_path, manager, command, ran):
    files = {
        "package.json": {"name": "root", "scripts": {"test": "pnpm -r --workspace-concurrency=1 test"}},
        "pnpm-workspace.yaml": "packages: [a, b]\n",
        "a/package.json": {"name": "a", "scripts": {"test": "touch ran && exit 3"}},
        "b/package.json": {"name": "b", "scripts": {"test": "touch ran"}},
    }
    done = run(tmp_path, files, command, program_of(manager, tmp_path), managers.activate("pnpm", ""))
    assert done.returncode
    assert sorted(path.parent.name for path in tmp_path.glob("*/ran")) == ran


def test_ending_a_runner_that_stays_alive_keeps_the_exit_code_that_was_set(tmp_path):
    script = "require(process.env.HOOKS + '/prj-preload.cjs').exitSoon(true); process.exitCode = 7; setInterval(() => {}, 99);"
    assert run(tmp_path, {"a.js": script}, 'HOOKS="$PRJ_HOOKS" node a.js', tools.need("node")).returncode == 7


def test_a_script_with_too_many_steps_is_run_whole():
    scripts = {"test": " && ".join(f"node {number}.js" for number in range(60))}
    assert steps_of("npm", "test", scripts) == ["npm test"]
