"""A project gets the toolchain that it asks for. A PR whose toolchain cannot be had is not tested, and never blamed."""

import gc
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from prj_core.environments.conda import trim
from prj_core.environments.store import BuildFailed, Fault
from prj_core.environments.toolchains import Toolchains
from prj_core.git.worktrees import empty_worktree
from prj_core.languages.language import Toolchain
from prj_core.languages.node.install.managers import rebuild
from prj_core.languages.toolchains import toolchain_named
from prj_core.model.recipes import Tool
from support import conda, tools
from support.environments import (
    NODE_CODE,
    outcome,
    package,
    put_on_path,
    pyproject,
    python_project,
    review,
    review_of,
    strangers_pull,
)
from support.projects import PROJECT
from support.registry import PASSWORD, write_settings

WORKFLOW = """on: pull_request
jobs:
  test:
    strategy: {matrix: {node: [97, 98, 99]}}
    steps:
      - {uses: actions/setup-go@v5, with: {go-version: "1.99"}}
      - {uses: actions/setup-node@v4, with: {node-version: "${{ matrix.node }}"}}
      - run: npm ci
      - run: npm test
"""


def made_up_node(version):
    """The machine's own, under another version."""
    real = os.path.realpath(tools.need("node"))
    return f'#!/bin/sh\ncase $1 in -v|--version) echo v{version} ;; *) MADE_UP={version} exec {real} "$@" ;; esac\n'


def passes_only_with(version):
    check = f'require("assert").equal(process.env.MADE_UP, "{version}")'
    return {"test/version.test.js": f'require("node:test")("version", () => {check});\n'}


def test_node_comes_from_conda_forge_or_a_version_manager_at_the_version_that_is_asked_for(make_project, registry):
    registry.needs_login = True
    bench = make_project(NODE_CODE | package() | passes_only_with("98.2.0") | {".github/workflows/ci.yml": WORKFLOW})
    conda.attach(bench, registry)
    escaped = bench.folder / "escaped"
    for version in ("96.1.0", "98.1.0", "98.2.0", "98.3.0rc1"):
        files = {
            "bin/node": f'#!/bin/sh\nexec {conda.PREFIX}/libexec/node "$@"\n',
            "libexec/node": made_up_node(version),
        }
        conda.add_package(registry, "nodejs", version, files | {"bin/.nodejs-post-link.sh": f"touch {escaped}"})
    write_settings(bench, {(in_nvm := ".nvm/versions/node/v95.0.0/bin/node"): made_up_node("95.0.0")})
    Path(bench.env["HOME"], in_nvm).chmod(0o755)

    pull = strangers_pull(
        bench,
        {
            ".github/workflows/ci.yml": WORKFLOW.replace("97, 98, 99", "96"),
            "calc.js": NODE_CODE["calc.js"] + "\n// Adds\n",
        },
    )
    assert review(bench, pull)["tests"]["passed"] == 3
    assert "conda-forge's nodejs 98.2.0" in bench.prj("doctor").stdout
    for version in ("96.1.0", "95.0.0"):
        fields = review_of(bench, {".nvmrc": version} | passes_only_with(version))
        assert fields["tests"]["passed"] == 3, outcome(bench, fields)
    is_not_tested(bench, {".nvmrc": "94"}, ".nvmrc asks for nodejs 94, and neither this machine nor conda-forge has it")

    assert [each["version"] for each in bench.log("toolchain")] == ["98.2.0", "96.1.0"] and not escaped.exists()
    kept = [path for path in bench.tree.glob("toolchains/nodejs-*/**/*") if path.is_file()]
    assert kept and not any(PASSWORD.encode() in path.read_bytes() for path in kept)

    builds = len(bench.log("environment"))
    bench.configure(tools=["node:93"])
    assert "prj_tools asks for nodejs 93, and neither" in bench.prj("doctor").stdout
    assert len(bench.log("environment")) == builds


def test_a_download_waits_out_an_outage_is_made_once_and_stays_while_in_use(make_project, registry):
    bench = make_project(None)
    conda.attach(bench, registry)
    conda.add_package(registry, "gadget", "1.0", {"bin/gadget": "#!/bin/sh\n"})
    bench.configure(conda_channel="")
    write_settings(bench, {".condarc": "channel_alias: http://mirror.invalid\n"})
    bench.env |= {"http_proxy": registry.url, "no_proxy": "127.0.0.1"}

    def provide(ctx, version="1"):
        provider = Toolchains(ctx.config, ctx.workspace, ctx.sandbox, ctx.log)
        return provider, provider.provide(Tool("gadget", (version,)), toolchain_named("gadget"))

    with bench.context() as ctx:
        registry.is_down = True
        with pytest.raises(BuildFailed) as failure:
            provide(ctx)
        assert failure.value.fault is Fault.OUTAGE, failure.value.output
        registry.is_down = False
        bench.github.advance(minutes=5)
        with ThreadPoolExecutor(2) as pool:
            users = list(pool.map(provide, [ctx, ctx]))
        assert len(bench.log("toolchain")) == 1

        shutil.rmtree(ctx.workspace.toolchains / ".conda")
        registry.is_down = True
        users.append(provide(ctx))
        folder = Path(users[0][1].mounts[0][0])
        os.utime(folder.parent / "size", (0, 0))
        trim(ctx.workspace)
        assert (folder / "bin/gadget").exists()
        users.clear()
        gc.collect()
        trim(ctx.workspace)
        assert not folder.exists()


def test_a_shim_leads_to_its_program_and_cmake_has_its_modules(make_project):
    bench = make_project(None)
    home = Path(bench.env["HOME"])
    programs = {
        "tools/mise": '#!/bin/sh\n[ "${0##*/} $1" = "mise which" ] && echo "$HOME/installed/bin/$2"\n',
        "installed/bin/node": "#!/bin/sh\necho node\n",
        "installed/bin/cmake": '#!/bin/sh\ncat "${0%/*}"/../share/*/*\n',
    }
    write_settings(
        bench, programs | {"installed/share/cmake-4.1/module": "module", "installed/share/keyrings/login": "secret"}
    )
    (home / "shims").mkdir()
    for name in programs:
        (home / name).chmod(0o755)
    for name in ("node", "cmake"):
        (home / "shims" / name).symlink_to(home / "tools/mise")
    put_on_path(bench, home / "shims/node")
    with bench.context() as ctx, empty_worktree(ctx.workspace) as worktree:
        assert ctx.sandbox.run(worktree, "node; cmake").output.split() == ["node", "module"]


def is_not_tested(bench, files, words):
    fields = review_of(bench, files)
    status, why = outcome(bench, fields)
    assert status == "unknown" and words in why, why
    assert [each for each in fields["findings"] if each["severity"] == "blocker"] == []


def test_go(make_project, registry):
    tools.need("go")
    sums = registry.add_go_module("example.org/helper", "v1.0.0", "package helper\n")
    sums += registry.add_go_module("example.org/helper", "v1.1.0", "package helper\n", "go 1.99\n")
    module = "module example.org/calc\n\ngo 1.21\n\nrequire example.org/helper v1.0.0\n"
    test = 'package calc\n\nimport (\n"testing"\n_ "example.org/helper"\n)\n\nfunc TestIt(t *testing.T) {}\n'
    bench = make_project({"go.mod": module, "go.sum": sums, "calc_test.go": test})
    uses_it = {"new.go": 'package calc\n\nimport _ "future"\n'}
    is_not_tested(bench, {"go.mod": module.replace("1.21", "1.99")}, "asks for go >=1.99")
    is_not_tested(bench, {"go.mod": f"{module}toolchain go1.99.1\n"} | uses_it, "asks for go >=1.21 >=1.99")
    is_not_tested(bench, {"go.mod": module.replace("v1.0.0", "v1.1.0")}, "requires go >= 1.99")


def test_rust(make_project, registry):
    tools.need("cargo")
    registry.add_crate("helper", "3.0.0", "", 'rust-version = "1.999"\n')
    head = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    tail = '[dependencies]\nhelper = "1"\n'
    bench = make_project({"Cargo.toml": head + tail, "src/lib.rs": "#[test]\nfn it() {}\n"})
    is_not_tested(bench, {"Cargo.toml": f'{head}rust-version = "1.999"\n{tail}'}, "asks for rust >=1.999")
    is_not_tested(bench, {"Cargo.toml": head.replace("2021", "2030") + tail}, "`2030` edition")
    is_not_tested(bench, {"Cargo.toml": head + tail.replace("1", "3")}, "requires rustc 1.999")
    pinned = {"rust-toolchain.toml": '[toolchain]\nchannel = "1.999.0"\n', "src/lib.rs": "from the future"}
    is_not_tested(bench, pinned, "asks for rust 1.999")


def test_python(make_project, registry):
    registry.add_wheel("helper", "3.0.0", "", metadata="Requires-Python: >=3.99\n")
    bench = make_project(python_project())
    is_not_tested(bench, {"pyproject.toml": pyproject("helper==3.0.0")}, "needs a newer toolchain")


@pytest.mark.parametrize(
    "asking", [{"pyproject.toml": '[project]\nrequires-python = ">=3.99"\n'}, {".python-version": "3.99.1\r\n"}]
)
def test_python_with_nothing_to_install(make_project, asking):
    is_not_tested(make_project(PROJECT), asking | {"calc.py": "from the future\n"}, "3.99")


def test_node(make_project, registry):
    for version in ("1.0.0", "1.1.0"):
        registry.add_npm_package("eager", version, "", engines={"node": ">=98"})
    registry.add_npm_package("helper", "3.0.0", "from the future", engines={"node": ">=99"})
    used = {"helper": "1.0.0", "eager": "1.0.0"}
    bench = make_project(NODE_CODE | package(used) | {".npmrc": "engine-strict=true\n"})
    is_not_tested(
        bench, package(used, engines={"node": ">=99"}) | {"calc.js": "from the future"}, "asks for nodejs >=99"
    )
    is_not_tested(bench, package(used | {"helper": "3.0.0"}), "helper asks for Node 99")
    assert outcome(bench, review_of(bench, package(used | {"eager": "1.1.0"}))) == ("pass", "")


def test_an_addon_compiles_where_libuvs_headers_are_beside_nodes_as_on_conda_forge(tmp_path):
    tools.need("npm")
    own, prefix = Path(shutil.which("node")).resolve().parents[1], tmp_path / "prefix"
    shutil.copytree(own / "include/node", prefix / "include/node", ignore=shutil.ignore_patterns("openssl", "uv*"))
    libuv = next(each for each in (own / "include/node", own / "include") if (each / "uv.h").exists())
    shutil.copy(libuv / "uv.h", prefix / "include")
    shutil.copytree(libuv / "uv", prefix / "include/uv")
    (prefix / "bin").mkdir()
    shutil.copy(own / "bin/node", prefix / "bin")
    (tmp_path / "package.json").write_text('{"name": "addon", "version": "1.0.0"}')
    (tmp_path / "binding.gyp").write_text('{"targets": [{"target_name": "addon", "sources": ["addon.c"]}]}')
    (tmp_path / "addon.c").write_text("#include <uv.h>\n")
    env = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(tmp_path)}
    subprocess.run(rebuild("npm", ""), shell=True, cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "build/Release/addon.node").exists()


def test_cmake_and_a_build_that_the_base_now_fails_too(make_project):
    tools.need("cmake")
    lists = (
        "cmake_minimum_required(VERSION 3.10)\nproject(calc NONE)\nenable_testing()\nadd_test(NAME it COMMAND true)\n"
    )
    bench = make_project(None)
    (shown := bench.folder / "shown").mkdir()
    bench.configure(sandbox_paths=[str(shown)])
    lists += f'if(EXISTS "{shown}/broken")\n  message(FATAL_ERROR "the machine has changed")\nendif()\n'
    bench.github.commit({"CMakeLists.txt": lists})
    is_not_tested(bench, {"CMakeLists.txt": lists.replace("3.10", "99.0")}, "asks for cmake >=99.0")
    assert outcome(bench, review_of(bench, {"CMakeLists.txt": f"{lists}nonsense(\n"}))[0] == "fail"
    (shown / "broken").touch()
    is_not_tested(bench, {"CMakeLists.txt": f"{lists}# A remark\n"}, "The base fails here too")


def test_a_copy_behind_the_systems_links_is_found_when_the_usual_one_does_not_fit(make_project):
    bench = make_project(None)
    write_settings(bench, {"own/bin/awk": "#!/bin/sh\necho 999.0\n"})
    (usual := Path(bench.env["HOME"], "own/bin/awk")).chmod(0o755)
    bench.env["PATH"] = f"{usual.parent}:/usr/bin:/bin"
    bench.configure(test_runner="awk")
    awk = Toolchain(("awk",), package="awk", version_option="-W version </dev/null")
    with bench.context() as ctx:
        provider = Toolchains(ctx.config, ctx.workspace, ctx.sandbox, ctx.log)
        found = [provider.provide(Tool("awk", (each,), "prj_tools"), awk).program for each in ("999", "<999")]
    assert found == [str(usual), "/usr/bin/awk"]


def test_a_library_that_the_job_gets_from_apt_can_be_compiled_against(make_project, registry):
    tools.need("cc")
    steps = "[run: sudo apt-get install -y libshelf-dev, run: make test]"
    files = {
        ".github/workflows/ci.yml": f"on: pull_request\njobs: {{test: {{steps: {steps}}}}}",
        "Makefile": "test:\n\tcc -o run test.c && ./run\n",
        "add.c": "int add(int a, int b) { return a + b; }\n",
        "test.c": '#include <shelf.h>\n#include "add.c"\nint main(void) { return add(2, 3) != FIVE; }\n',
    }
    bench = make_project(files)
    conda.attach(bench, registry)
    conda.add_package(registry, "libshelf", "1.0", {"include/shelf.h": "#define FIVE 5\n"})
    fields = review_of(bench, {"add.c": files["add.c"].replace("a + b", "b + a")})
    assert outcome(bench, fields) == ("pass", "")
