"""Small real projects with one dependency, `helper`, whose release N.0.0 answers N."""

import json
import os
import shlex
import sys
from pathlib import Path

PYTHON_TESTS = """\
import helper

import calc


def test_adds():
    assert calc.add(2, 3) == 5


def test_helper():
    assert helper.ANSWER == 1
"""
PYTHON_CODE = {"src/calc/__init__.py": "def add(a, b):\n    return a + b\n", "tests/test_calc.py": PYTHON_TESTS}
NODE_TESTS = """\
const { test } = require("node:test");
const assert = require("node:assert");
test("adds", () => assert.equal(require("../calc.js")(2, 3), 5));
test("helper", () => assert.equal(require("helper"), 1));
"""
NODE_CODE = {"calc.js": "module.exports = (a, b) => a + b;\n", "test/calc.test.js": NODE_TESTS}


def with_red_and_skipped(files):
    """Adds a test that fails and one that is skipped, so that the suite is not whole."""
    python = "\n\ndef test_red():\n    assert False\n\n\ndef test_later():\n    __import__('pytest').skip()\n"
    node = 'test("red", () => assert.fail());\ntest("later", { skip: true }, () => {});\n'
    return {path: text + {PYTHON_TESTS: python, NODE_TESTS: node}.get(text, "") for path, text in files.items()}


def pyproject(*dependencies, backend="flit_core", more=""):
    module = {"flit_core": "flit_core.buildapi", "hatchling": "hatchling.build", "pdm-backend": "pdm.backend"}
    return (
        f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{module.get(backend, "setuptools.build_meta")}"\n'
        f'[project]\nname = "calc"\nversion = "1"\ndescription = "Adds"\ndependencies = {json.dumps(dependencies)}\n{more}'
    )


def python_project(*dependencies, **options):
    return PYTHON_CODE | {"pyproject.toml": pyproject(*(dependencies or ["helper==1.0.0"]), **options)}


def package(dependencies=None, test="node --test", scripts=None, **fields):
    manifest = {"name": "calc", "scripts": {"test": test} | (scripts or {})} | fields
    return {
        "package.json": json.dumps(
            manifest | {"dependencies": {"helper": "1.0.0"} if dependencies is None else dependencies}
        )
    }


def with_helper(registry):
    registry.add_real_packages()
    for number in (1, 2):
        registry.add_wheel("helper", f"{number}.0.0", f"ANSWER = {number}\n")
        registry.add_npm_package("helper", f"{number}.0.0", f"module.exports = {number};\n")
        registry.add_crate("helper", f"{number}.0.0", f"pub const ANSWER: i32 = {number};\n")


def put_on_path(bench, program):
    bench.env["PATH"] = os.pathsep.join([str(Path(program).parent), bench.env["PATH"]])


def use_container(bench, *installed):
    """Bubblewrap as a command prefix, which mounts the folders under other names and runs as another user."""
    folders = ("/usr", "/bin", "/lib", "/lib64", "/etc", sys.prefix, sys.base_prefix, *map(str, installed))
    shown = shlex.join(word for path in folders for word in ("--ro-bind-try", path, path))
    (bench.root / "box.sh").write_text(
        '[ "$1" = none ] && net=--unshare-net; shift\n'
        f'exec bwrap $net --unshare-user --uid 65534 --tmpfs /tmp {shown} --proc /proc --dev /dev "$@"\n'
    )
    bench.configure(
        sandbox="sh {project-root}/box.sh {network} --bind {worktree} /work --bind {cache} /cache --chdir /work"
    )


def strangers_pull(bench, files, **options):
    return bench.github.open_pull("Change", files, fork=True, author="stranger", **options)


def review(bench, pull, status="ok"):
    """Its review.md's fields."""
    bench.run("discover")
    run = bench.run("review", "--pr", pull.number)
    assert run["status"] == status, (run, bench.log("crash"))
    return bench.artifact(pull, "review.md") if status == "ok" else run


def review_of(bench, files, **options):
    return review(bench, strangers_pull(bench, files, **options))


def outcome(bench, fields):
    """The status, with the blockers or the reason: what a failed assertion needs to show."""
    blockers = [finding["claim"] for finding in fields["findings"] if finding["severity"] == "blocker"]
    alert = bench.state().get("alerts", {}).get("tests", {}).get("message", "")
    return fields["tests_status"], " | ".join(filter(None, [*blockers, fields["tests"]["why_not_here"], alert]))
