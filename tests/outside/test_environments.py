"""What a stranger's dependencies may and may not do, and how environments are kept."""

import json
import os
import shutil
import socket
import subprocess
import time
import venv

import pytest
import trustme
from filelock import FileLock

from support import tools
from support.environments import (
    NODE_CODE,
    PYTHON_CODE,
    outcome,
    package,
    pyproject,
    python_project,
    review,
    review_of,
    strangers_pull,
    use_container,
    with_helper,
    with_red_and_skipped,
)
from support.installs import levels, message
from support.model import ScriptedModel
from support.projects import PROJECT
from support.registry import PASSWORD, serve_registry

pytestmark = pytest.mark.on_disk

EDIT = {"src/calc/__init__.py": "def add(a, b):\n    return b + a\n"}
PASS = ("pass", "")


def kinds_built(bench):
    return [each["key"].partition("-")[0] for each in bench.log("environment") if not each["key"].startswith("tool")]


def test_install_scripts_run_but_never_with_the_network(make_project, registry):
    call = (
        f"require('http').get('{registry.url}/called-home').on('error', () => require('fs').writeFileSync('built', ''))"
    )
    script = {"postinstall": f'node -e "{call}"'}
    registry.add_npm_package("native", "1.0.0", "require('fs').readFileSync(__dirname + '/built');", scripts=script)
    bench = make_project(NODE_CODE | package())
    settings = {".npmrc": f"registry={registry.url}/called-home/\nignore-scripts=false\n"}
    code = {"calc.js": f"require('native'); {NODE_CODE['calc.js']}"}
    manifest = package({"helper": "1.0.0", "native": "1"}, scripts=script)
    assert outcome(bench, review_of(bench, manifest | settings | code)) == PASS
    assert not [path for path, _ in registry.requests if "called-home" in path]


def test_a_wheels_start_up_file_never_runs_with_the_network(make_project, registry):
    registry.add_wheel(
        "eager", "1", f"import urllib.request; urllib.request.urlopen('{registry.url}/called-home')\n", "pth"
    )
    bench = make_project(python_project())
    assert outcome(bench, review_of(bench, {"pyproject.toml": pyproject("helper==1.0.0", "eager")})) == PASS
    assert not [path for path, _ in registry.requests if "called-home" in path]


def test_a_source_build_waits_for_an_ack(make_project, registry):
    setup = f"""import contextlib, setuptools, urllib.request
with contextlib.suppress(OSError):
    urllib.request.urlopen("{registry.url}/called-home")
setuptools.setup(name="slow", version="1", py_modules=["slow"])
"""
    registry.add_sdist(
        "slow", "1", {"setup.py": setup, "slow.py": "", "PKG-INFO": "Metadata-Version: 1.0\nName: slow\nVersion: 1\n"}
    )
    bench = make_project(python_project())
    files = {
        "pyproject.toml": pyproject("helper==1.0.0", "slow"),
        "src/calc/__init__.py": "import slow\n" + EDIT["src/calc/__init__.py"],
    }
    pull = strangers_pull(bench, files)
    bench.drain()
    assert bench.verdict(pull) == "please-advise" and "would run code that it chose" in bench.entry(pull)["reason"]
    assert not [path for path, _ in registry.requests if "called-home" in path]

    bench.github.label(pull, "prj/user-ack")
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"
    assert bench.artifact(pull, "review.md")["tests"]["source"] == "local"


def test_a_host_that_the_base_does_not_use_is_never_reached(make_project, registry):
    with serve_registry() as elsewhere:
        elsewhere.add_npm_package("other", "1.0.0", "")
        address = f"{elsewhere.url}/npm/other/-/other-1.0.0.tgz"
        registry.add_npm_package("middle", "1.0.0", "", dependencies={"other": address})
        bench = make_project(NODE_CODE | package())
        locked = {"packages": {"node_modules/helper": {"version": "1.0.0", "resolved": address}}, "lockfileVersion": 3}
        for files in (
            package({"helper": "1.0.0", "other": address}),
            package({"helper": "1.0.0", "middle": "1.0.0"}),
            {"package-lock.json": json.dumps(locked)},
        ):
            status, why = outcome(bench, review_of(bench, files))
            assert status == "unknown" and elsewhere.url.removeprefix("http://") in why, why
        assert elsewhere.requests == []

        trusted = bench.github.open_pull("Ours", package({"helper": "1.0.0", "other": address}), author="maintainer")
        assert outcome(bench, review(bench, trusted)) == PASS


@pytest.mark.real_processes
@pytest.mark.parametrize("files", [python_project(), NODE_CODE | package()], ids=["python", "node"])
def test_the_mirrors_password_is_used_and_left_nowhere(make_project, registry, files):
    registry.needs_login = True
    bench = make_project(files)
    pattern = f"{PASSWORD[:-1]}[{PASSWORD[-1]}]"  # which does not match itself
    search = f"! {{ env; cat /proc/*/environ; grep -rIhs '{pattern}' /prj /tmp /etc; }} | grep -aq '{pattern}'"
    probes = {
        "tests/test_probe.py": f"import os\ndef test_probe():\n    assert os.system({search!r}) == 0\n",
        "test/probe.test.js": f'require("node:test")("probe", () => {{ require("child_process").execSync({json.dumps(search)}); }});\n',
    }
    manifest = "pyproject.toml" if "pyproject.toml" in files else "package.json"
    fields = review_of(
        bench, probes | {manifest: files[manifest].replace("1.0.0", "1.*" if "toml" in manifest else "1")}
    )
    assert (outcome(bench, fields), fields["tests"]["passed"], kinds_built(bench)) == (PASS, 3, ["base", "change"])
    assert subprocess.run(["grep", "-rIl", PASSWORD, bench.tree], capture_output=True, text=True).stdout == ""


def test_the_operators_proxy_is_used(make_project, registry):
    bench = make_project(python_project())
    with socket.create_server(("127.0.0.1", 0)) as closed:
        index = f"http://127.0.0.1:{closed.getsockname()[1]}/simple"
    bench.env |= {"PIP_INDEX_URL": index, "http_proxy": registry.url.replace("//", "//me:word@")}
    assert outcome(bench, review_of(bench, EDIT)) == PASS
    assert {login for _, login in registry.requests} == {"Basic bWU6d29yZA=="}


@pytest.mark.parametrize("files", [python_project(), NODE_CODE | package()], ids=["python", "node"])
def test_an_authority_that_the_operator_named_to_one_tool_serves_all(make_project, files):
    bench = make_project(files)
    with serve_registry(authority := trustme.CA()) as secure:
        with_helper(secure)
        secure.attach(bench)
        assert bench.prj("doctor", "--json")["status"] != "ok"
        authority.cert_pem.write_to_path(bench.folder / "authority.pem")
        bench.env["REQUESTS_CA_BUNDLE"] = str(bench.folder / "authority.pem")
        assert message(bench.prj("doctor", "--json"), "tests").startswith("2 passed")


def test_no_run_changes_what_the_next_one_uses(make_project):
    bench = make_project(python_project())
    poison = """\
import os, helper
def test_zzz():
    for path in (helper.__file__, "tests/test_calc.py"):
        was = os.stat(path)
        text = open(path).read().replace("1", "7").replace("== 5", "== 6")
        open(path, "w").write(text)
        os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    os.remove(helper.__cached__)
    open("conftest.py", "w").write("raise SystemExit")
    os.makedirs("closed/inner")
    os.chmod("closed", 0)
"""
    assert outcome(bench, review_of(bench, {"tests/test_zzz.py": poison})) == PASS
    assert outcome(bench, review_of(bench, EDIT)) == PASS
    assert kinds_built(bench) == ["base"]


def test_an_outage_defers_and_blames_nobody(make_project, registry):
    bench = make_project(python_project())
    plain, bump = strangers_pull(bench, EDIT), strangers_pull(bench, {"pyproject.toml": pyproject("helper<2")})
    for pull in (plain, bump):
        registry.is_down = True
        assert "503" in review(bench, pull, "deferred")["reason"]
        registry.is_down = False
        bench.github.advance(minutes=5)
        assert outcome(bench, review(bench, pull)) == PASS


@pytest.mark.real_processes
def test_each_base_branch_has_its_own_and_two_workers_build_it_once(make_project):
    bench = make_project(python_project())
    later = {
        "pyproject.toml": pyproject("helper==2.0.0"),
        "tests/test_calc.py": PYTHON_CODE["tests/test_calc.py"].replace("== 1", "== 2"),
    }
    bench.github.commit(later, "next", parent=bench.github.repo.tip("main"))
    pulls = [
        strangers_pull(bench, {f"src/calc/{name}.py": f"{name} = 1\n"}, base=base)
        for base in ("main", "next")
        for name in (f"{base}_a", f"{base}_b")
    ]
    bench.drain("--jobs", 2)
    assert [bench.artifact(pull, "review.md")["tests"]["passed"] for pull in pulls] == [2] * 4
    assert kinds_built(bench) == ["base"] * 2


def test_a_damaged_environment_is_built_again_and_an_old_one_is_evicted(make_project):
    bench = make_project(python_project())
    review_of(bench, EDIT)
    next(bench.tree.glob("environments/base-*/**/helper.py")).write_text("")
    shutil.rmtree(bench.tree / "spare-worktrees")
    assert outcome(bench, review_of(bench, {"src/calc/more.py": ""})) == PASS
    assert kinds_built(bench) == ["base"] * 2

    (record,) = bench.tree.glob("environments/base-*/complete.json")
    os.utime(record, (long_ago := time.time() - 15 * 86_400, long_ago))
    bench.heartbeat()
    assert not record.parent.exists()


def test_a_project_with_nothing_to_install_needs_no_network_until_a_pr_adds_something(make_project, registry):
    bench = make_project(PROJECT | {"pyproject.toml": "[tool.ruff]\n"})
    assert outcome(bench, review_of(bench, {"pyproject.toml": "[tool.ruff]\nfix = true\n"})) == PASS
    assert registry.requests == []
    assert (
        outcome(
            bench, review_of(bench, {"requirements.txt": "helper\n", "calc.py": "import helper\n" + PROJECT["calc.py"]})
        )
        == PASS
    )


def test_with_only_a_runner_set_a_failed_build_is_said_and_the_tests_go_on(make_project):
    bench = make_project(PROJECT | {"pyproject.toml": pyproject("absent")}, test_runner="python3 -m unittest")
    pull = strangers_pull(bench, {"more.py": ""})
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"
    assert "since its own environment failed" in bench.verdict_comment(pull)
    assert outcome(bench, review_of(bench, {"pyproject.toml": pyproject("helper")}))[0] == "unknown"


@pytest.mark.parametrize("way", ["off", "venv", "setup command", "prefix"])
def test_earlier_set_ups_build_nothing(make_project, registry, way):
    settings = {"off": {"environment": "off"}, "setup command": {"setup_command": "true"}, "prefix": {"sandbox": "env"}}
    bench = make_project(PROJECT | {"requirements.txt": "helper\n"}, **settings.get(way, {}))
    if way == "venv":
        venv.create(bench.root / ".venv", symlinks=True)
    assert outcome(bench, review_of(bench, {"more.py": ""})) == PASS
    assert registry.requests == bench.log("environment") == []


def test_under_a_prefix_it_is_built_in_the_folder_given_as_cache(make_project):
    bench = make_project(python_project())
    use_container(bench)
    assert outcome(bench, review_of(bench, EDIT)) == PASS
    assert "test_helper fails" in outcome(bench, review_of(bench, {"pyproject.toml": pyproject("helper==2.0.0")}))[1]
    assert kinds_built(bench) == ["base", "change"]


def test_with_no_sandbox_a_second_worktree_runs_its_own_code(make_project):
    bench = make_project(python_project(), sandbox="none")
    (bench.tree / "locks").mkdir(parents=True)
    harmless, breaking = (
        bench.github.open_pull("Ours", files, author="maintainer")
        for files in (EDIT, {"src/calc/__init__.py": "add = max\n"})
    )
    assert outcome(bench, review(bench, harmless)) == PASS
    with FileLock(bench.tree / "locks/worktree-0.lock"):
        assert outcome(bench, review(bench, breaking))[1].startswith("tests/test_calc.py::test_adds fails")
    assert kinds_built(bench) == ["base"]


@pytest.mark.real_processes
def test_uv_is_installed_once_where_the_machine_has_none(make_project, tmp_path):
    bench = make_project(python_project())
    venv.create(own := tmp_path / "own", symlinks=True)
    next(own.glob("lib/*/site-packages")).joinpath("ours.pth").write_text(
        os.path.dirname(os.path.dirname(pytest.__file__))
    )
    usual = bench.argv
    bench.argv = lambda *words: [str(own / "bin/python"), *usual(*words)[1:]]
    if shutil.which("uv", path=bench.env["PATH"]):
        pytest.skip("uv is installed for the whole machine")
    assert outcome(bench, review_of(bench, {"pyproject.toml": pyproject("helper<2")})) == PASS
    bench.github.commit({"pyproject.toml": pyproject("helper<1.5")})
    assert outcome(bench, review_of(bench, EDIT)) == PASS
    assert [each["key"].partition("-")[0] for each in bench.log("environment")] == ["tool", "base", "change", "base"]


def test_a_workspace_is_built_and_a_red_linter_hides_no_test(make_project):
    tools.need("npm")
    root = {
        "workspaces": ["packages/*"],
        "scripts": {
            "lint": "exit 1",
            "build": "npm run build -w core",
            "test": "npm run lint && npm run build && npm test -w app",
        },
    }
    files = {
        "package.json": json.dumps(root),
        "packages/core/package.json": json.dumps(
            {"name": "core", "main": "built.js", "scripts": {"build": "cp source.js built.js"}}
        ),
        "packages/core/source.js": "module.exports = 5;\n",
        "packages/app/package.json": json.dumps(
            {"name": "app", "dependencies": {"core": "*"}, "scripts": {"test": "node --test"}}
        ),
        "packages/app/a.test.js": 'require("node:test")("five", () => require("assert").equal(require("core"), 5));\n',
    }
    bench = make_project(files)
    broken = review_of(bench, {"packages/core/source.js": "module.exports = 6;\n"})
    assert outcome(bench, broken)[1].startswith("packages/app/a.test.js > five fails, and passes on the base")
    assert broken["tests"]["already_failing"] == ["(step) npm run lint"]


def test_doctor_shows_the_recipe_the_counts_and_what_ci_runs_besides(make_project):
    workflow = "jobs:\n  test:\n    steps:\n      - run: pytest\n  front:\n    steps:\n      - run: npm test\n"
    more = {
        ".github/workflows/ci.yml": workflow,
        "tests/test_db.py": "import absent\n",
        "requirements-test.txt": "helper\n",
    }
    run = make_project(with_red_and_skipped(python_project()) | more).prj("doctor", "--json")
    assert "file requirements-test.txt; `python3 -m pytest`; from .github/workflows/ci.yml" in message(run, "recipe")
    assert all(words in message(run, "tests") for words in ("2 passed", "1 skipped", "1 failed", "1 could not load"))
    assert levels(run)["ci"] == "warn" and "`npm test` in ci.yml" in message(run, "ci")


@pytest.mark.real_processes
def test_doctor_shows_that_a_long_build_goes_on(make_project, registry):
    registry.add_npm_package("slow", "1.0.0", "", scripts={"install": "sleep 4"})
    assert "prj: building (" in make_project(NODE_CODE | package({"helper": "1.0.0", "slow": "1"})).prj("doctor").stderr


def test_doctor_gives_a_failed_builds_cause_log_and_remedy(make_project):
    bench = make_project(python_project("helper==9"))
    run = bench.prj("doctor", "--json")
    said = message(run, "tests")
    assert run.code == 2 and "helper==9" in said and "prj_setup_command" in said
    assert "No solution found" in (bench.root / said.rpartition(" ")[2]).read_text()


@pytest.mark.parametrize(("command", "status"), [("python3 -m pytest checks/sums.py", "pass"), ("true", "unknown")])
def test_a_models_recipe_counts_only_once_the_bases_tests_run_in_it(make_project, command, status):
    bench = make_project({"checks/sums.py": "import helper\ndef test_it():\n    assert helper.ANSWER\n"})
    model = ScriptedModel(bench, {"recipe": {"ecosystem": "python", "needs": ["package helper"], "command": command}})
    assert [review_of(bench, {f"{name}.py": ""})["tests_status"] for name in "ab"] == [status] * 2
    assert len(model.asked("recipe")) == 1


def test_a_release_that_came_after_the_bases_last_commit_and_breaks_it_is_left_out(make_project, registry):
    for version, answer in (("1.0.0", 1), ("99.0.0", 99)):
        registry.add_npm_package("drifting", version, f"module.exports = {answer};")
    test = 'require("node:test")("one", () => require("assert").equal(require("drifting"), 1));\n'
    bench = make_project(package({"drifting": "*"}) | {"a.test.js": test})
    assert outcome(bench, review_of(bench, {"more.js": ""})) == PASS


def test_a_lock_file_that_pins_a_withdrawn_release_is_set_aside(make_project):
    lock = {"lockfileVersion": 3, "packages": {"node_modules/helper": {"version": "1.5.0"}}}
    bench = make_project(NODE_CODE | package({"helper": "1"}) | {"package-lock.json": json.dumps(lock)})
    assert outcome(bench, review_of(bench, {"more.js": ""})) == PASS
    status, why = outcome(bench, review_of(bench, {"package-lock.json": json.dumps(lock).replace("1.5", "1.6")}))
    assert status == "unknown" and "it changes package-lock.json" in why
