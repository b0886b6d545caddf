import json

import pytest

from prj_core.formats.source import Source
from prj_core.languages.registry import command_for_tests, owner_of
from prj_core.languages.runners import Runner, configured_runner, plain_runner

PLAIN = "import unittest\nclass T(unittest.TestCase): ...\n"


def pinned_files(runner, read_base, read_ours):
    return owner_of(runner.kind).tests.pinned_files(
        Source.of_texts((), read_base), Source.of_texts((), read_ours), runner.command
    )


def package(script):
    return {"package.json": json.dumps({"scripts": {"test": script}})}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests/test_a.py": "def test_a(): ..."}, "python3 -m pytest"),
        ({"tests/test_a.py": PLAIN, "tox.ini": "deps = pytest"}, "python3 -m pytest"),
        ({"tests/test_a.py": PLAIN, "tests/__init__.py": ""}, "python3 -m unittest discover -v"),
        ({"my tests/test_a.py": PLAIN}, "python3 -m unittest discover -v -s 'my tests'"),
        ({"src/a/tests/test_a.py": PLAIN, "src/a/tests/__init__.py": "", "src/a/__init__.py": ""}, "python3 -m pytest"),
        ({"pyproject.toml": "", "test_a.py": ""} | package("jest"), "python3 -m pytest"),
        ({"tools/test_a.py": ""} | package("node --test"), "npm test"),
        (package("mocha") | {"pnpm-lock.yaml": ""}, "pnpm test"),
        (package("mocha") | {"yarn.lock": ""}, "yarn test"),
        (package("bun test") | {"bun.lock": ""}, "bun run test"),
        (package("bun test"), "bun run test"),
        ({"package.json": "{}", "bun.lock": "", "a.test.ts": ""}, "bun test"),
        ({"package.json": "{}", "a_spec.js": 'import { test } from "bun:test";'}, "bun test"),
        ({"package.json": "{}", "test/a.js": "require('node:test');"}, "node --test"),
        ({"package.json": '{"devDependencies": {"vitest": "3"}}', "bun.lock": "", "a.test.ts": ""}, "npx vitest run"),
        ({"package.json": "{}", "bun.lock": "", "a.ts": ""}, None),
        (package("tsc && jest --coverage"), "npm test -- --verbose"),
        (package("jest && eslint ."), "npm test"),
        (package("vitest run") | {"pnpm-lock.yaml": ""}, "pnpm test --reporter=verbose"),
        ({"Cargo.toml": ""}, "cargo test --no-fail-fast"),
        ({"go.mod": "", "Makefile": "test:\n\tgo test"}, "go test -v ./..."),
        ({"Makefile": "all:\ncheck: all\n\t./t"}, "make check"),
        ({"Makefile": "test := 1\n"}, None),
        (package('echo "Error: no test specified" && exit 1'), None),
        ({"package.json": "[broken"}, None),
        ({"README.md": ""}, None),
    ],
)
def test_detection(files, command):
    runner = plain_runner(Source.of_texts(files, files.get), "")
    assert (runner and runner.command) == command


@pytest.mark.parametrize(
    ("configured", "run"),
    [
        ("python3 -m unittest", "python3 -m unittest -v"),
        ("python3 -m unittest discover -v", "python3 -m unittest discover -v"),
        ("python3 -m unittest && ./lint", "python3 -m unittest && ./lint"),
        ("make unittest", "make unittest"),
        ("./run unittest", "./run unittest"),
    ],
)
def test_a_configured_unittest_is_asked_to_name_each_test(configured, run):
    assert configured_runner(configured, "").command == run


def test_a_target_named_after_a_runner_is_not_that_runner():
    assert [configured_runner(line, "").kind for line in ("make pytest", "uv run pytest", "./t")] == [
        "make",
        "pytest",
        "custom",
    ]


def test_go_selects_a_subtest_by_its_parent():
    command = command_for_tests(
        Runner("go", "go test -v ./..."), ["example.org/m.TestA/v1.2", "example.org/m.TestA", "m.TestB"]
    )
    assert command == "go test -v -run '^TestA$|^TestB$' ./..."


@pytest.mark.parametrize(
    ("command", "selects"),
    [
        ("python3 -m unittest -v", True),
        ("DB=lite python3 manage.py test shop", True),
        ("python3 -m django test --settings=s", True),
        ("python3 runtests.py", False),
        ("python3 -m unittest a && python3 -m unittest b", False),
    ],
)
def test_unittest_and_django_select_by_pattern(command, selects):
    expected = f"{command} -k shop.tests.T.test_a" if selects else None
    assert command_for_tests(Runner("unittest", command), ["shop.tests.T.test_a"]) == expected


def test_a_pr_cannot_change_what_the_test_command_means():
    pinned = pinned_files(Runner("npm", "npm test"), package("jest").get, package("true").get)
    assert json.loads(pinned["package.json"])["scripts"] == {"test": "jest"}

    base, make = {"Makefile": "test:\n\t./t\n"}, Runner("make", "make test")
    assert pinned_files(make, base.get, {"Makefile": "test:\n\ttrue\n"}.get) == base
    assert pinned_files(make, base.get, {"Makefile": "docs:\n\tx\ntest:\n\t./t\n"}.get) == {}


def test_a_pr_cannot_shadow_the_makefile_or_drop_every_script():
    base = {"Makefile": "test:\n\t./t\n"}
    shadowed = base | {"GNUmakefile": "test:\n\ttrue\n"}
    assert pinned_files(Runner("make", "make test"), base.get, shadowed.get) == {"GNUmakefile": base["Makefile"]}
    assert (
        "jest"
        in pinned_files(Runner("npm", "npm test"), package("jest").get, {"package.json": "{}"}.get)["package.json"]
    )
