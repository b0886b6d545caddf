"""A PR that needs a newer toolchain than the machine's is not tested, and never blamed."""

import pytest

from support import tools
from support.environments import NODE_CODE, outcome, package, pyproject, python_project, review_of
from support.projects import PROJECT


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
    is_not_tested(bench, {"go.mod": module.replace("1.21", "1.99")}, "asks for Go 1.99")
    is_not_tested(bench, {"go.mod": f"{module}toolchain go1.99.1\n"} | uses_it, "asks for Go 1.99")
    is_not_tested(bench, {"go.mod": module.replace("v1.0.0", "v1.1.0")}, "requires go >= 1.99")


def test_rust(make_project, registry):
    tools.need("cargo")
    registry.add_crate("helper", "3.0.0", "", 'rust-version = "1.999"\n')
    head = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    tail = '[dependencies]\nhelper = "1"\n'
    bench = make_project({"Cargo.toml": head + tail, "src/lib.rs": "#[test]\nfn it() {}\n"})
    is_not_tested(bench, {"Cargo.toml": f'{head}rust-version = "1.999"\n{tail}'}, "requires rustc 1.999")
    is_not_tested(bench, {"Cargo.toml": head.replace("2021", "2030") + tail}, "`2030` edition")
    is_not_tested(bench, {"Cargo.toml": head + tail.replace("1", "3")}, "requires rustc 1.999")
    pinned = {"rust-toolchain.toml": '[toolchain]\nchannel = "1.999.0"\n', "src/lib.rs": "from the future"}
    is_not_tested(bench, pinned, "asks for Rust 1.999")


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
    is_not_tested(bench, package(used, engines={"node": ">=99"}) | {"calc.js": "from the future"}, "asks for Node 99")
    is_not_tested(bench, package(used | {"helper": "3.0.0"}), "helper asks for Node 99")
    assert outcome(bench, review_of(bench, package(used | {"eager": "1.1.0"}))) == ("pass", "")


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
    is_not_tested(bench, {"CMakeLists.txt": lists.replace("3.10", "99.0")}, "CMake 99.0 or higher is required")
    assert outcome(bench, review_of(bench, {"CMakeLists.txt": f"{lists}nonsense(\n"}))[0] == "fail"
    (shown / "broken").touch()
    is_not_tested(bench, {"CMakeLists.txt": f"{lists}# A remark\n"}, "The base fails here too")
