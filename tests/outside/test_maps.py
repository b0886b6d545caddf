"""With each language's real runner, a PR gets the tests that reach its change, by any route, and no others."""

import pytest

from prj_core.testing.selection import run_selected
from support import tools
from support.backlogs import batching
from support.environments import package
from support.reviews import fields_of, review_changes

pytestmark = pytest.mark.usefixtures(batching.__name__)
RUNNERS = tools.TOOLS / "runners/node_modules"
NAMES = ("one", "two", "three", "four")


def selection(bench, files):
    """The tests that a PR's selected run fails, and how many it ran. None if it must run whole."""
    pull = bench.github.open_pull("Change", files)
    bench.run("discover")
    with bench.context() as ctx:
        selected = run_selected(ctx.case(ctx.store.read().entry(pull.number)).tests)
    return selected and (len(selected.result.failed), selected.ran)


def test_pytest_follows_a_session_fixture_and_keeps_its_options(make_bench, tmp_path):
    project = {f"{name}.py": "def value():\n    return 1\n" for name in NAMES} | {
        f"tests/test_{name}.py": f"import {name}\n\n\ndef test_it():\n    assert {name}.value() == 1\n"
        for name in NAMES
    }
    project |= {
        "conftest.py": "import pytest, one\n\n\n@pytest.fixture(scope='session')\ndef kept():\n    return one.value()\n",
        "tests/test_early.py": "def test_it(kept):\n    pass\n",
        "tests/test_late.py": "def test_it(kept):\n    assert kept == 1\n    assert __import__('pathlib').Path('README.md').read_text() == 'Hi'\n",
        "README.md": "Hi",
    }
    bench = make_bench(project=project, batch_seconds=0, test_runner="python3 -m pytest -Werror -q tests")
    (plugins := tmp_path / "plugins").mkdir()  # a program that only a plug-in starts hides nothing from the map
    (plugins / "reporter.py").write_text("def pytest_sessionfinish():\n    __import__('os').system('true')\n")
    bench.configure(sandbox_paths=[str(plugins)], test_env=["PYTEST_PLUGINS=reporter", f"PYTHONPATH={plugins}"])
    assert selection(bench, {"one.py": "def value():\n    return 2\n"}) == (2, 3)
    assert selection(bench, {"two.py": "def value():\n    __import__('warnings').warn('old')\n    return 1\n"}) == (
        1,
        1,
    )
    assert selection(bench, {"README.md": "Bye"}) == (1, 1)
    assert selection(bench, {"data.json": "{}"}) is None


def test_a_project_that_is_a_pytest_plug_in_is_mapped_by_function_too(make_bench):
    code = "".join(f"def {name}():\n    return 1\n\n\n" for name in NAMES)
    project = {
        f"tests/test_{name}.py": f"import shop\n\n\ndef test_it():\n    assert shop.{name}() == 1\n" for name in NAMES
    }
    project |= {"shop.py": code, "pytest.ini": "[pytest]\naddopts = -p shop\n"}
    bench = make_bench(project=project, batch_seconds=0)
    assert selection(bench, {"shop.py": code.replace("1", "2", 1)}) == (1, 1)


@pytest.mark.parametrize(
    ("runner", "head"),
    [
        ("node --test", 'import { it } from "node:test";\n'),
        ("vitest run --globals=true", "export {};\n"),
        ("jest", ""),
        ("mocha --exit test/*.js", ""),
    ],
)
def test_javascript(make_project, runner, head):
    def code(body, needs=""):
        taken = (
            f'import {{ value as other }} from "./{needs}.js";\n'
            if head
            else f'const other = require("./{needs}.js").value;\n'
        )
        return (
            taken * bool(needs)
            + ("export function value() " if head else "exports.value = () => ")
            + f"{{ return {body}; }}\n"
        )

    project = package(test=f"PATH=$PATH:{RUNNERS}/.bin {runner}", type="module" if head else "commonjs")
    for name in NAMES:
        taken = f'import {{ value }} from "../{name}.js";' if head else f'const {{ value }} = require("../{name}.js");'
        check = 'it("is one", () => { if (value() !== 1) throw new Error("no"); });'
        project |= {f"{name}.js": code(1), f"test/{name}.test.js": f"{head}{taken}\n{check}\n"}
    project["two.js"] = code("other()", "one")
    shown = [str(RUNNERS)] if RUNNERS.exists() else tools.missing("the JavaScript runners")
    bench = make_project(project, batch_seconds=0, sandbox_paths=shown)
    assert selection(bench, {"one.js": code(2)}) == (2, 2)
    assert selection(bench, {"three.js": code(1) + "globalThis.mode = 1;\n"}) is None


def test_go(make_bench):
    tools.need("go")

    def code(name, body, head=""):
        return f"package {name}\n\n{head}\nfunc Value() int {{ return {body} }}\n"

    project = {"go.mod": "module example.test/shop\n\ngo 1.20\n"}
    for name in NAMES:
        test = f'package {name}\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {{\n\tif Value() != 1 {{\n\t\tt.Fail()\n\t}}\n}}\n'
        project |= {f"{name}/a.go": code(name, 1), f"{name}/a_test.go": test}
    project["two/a.go"] = code("two", "one.Value()", 'import "example.test/shop/one"\n')
    bench = make_bench(project=project, batch_seconds=0)
    assert selection(bench, {"one/a.go": code("one", 2)}) == (2, 2)
    assert selection(bench, {"five/a.go": code("five", 1)}) is None


def test_a_file_that_leans_on_another_proves_nothing_by_failing_alone(make_project):
    check = 'it("%s", () => same(require("../calc.js")(1, 1), 2));\n'
    project = package(test=f"PATH=$PATH:{RUNNERS}/.bin mocha test/*.js") | {
        "calc.js": "module.exports = (a, b) => a + b;\n",
        "test/a-setup.js": 'global.same = require("assert").equal;\n',
        "test/calc.js": check % "adds",
    }
    shown = [str(RUNNERS)] if RUNNERS.exists() else tools.missing("the JavaScript runners")
    bench = make_project(project, sandbox_paths=shown)
    review_changes(bench, {"calc.js": "module.exports = (a, b) => b + a;\n", "test/more.js": check % "adds again"})
    assert fields_of(bench, 1)["proof"] == "exercised"
