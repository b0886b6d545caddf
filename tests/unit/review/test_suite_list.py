import json

import pytest

from prj_core.formats.source import Source
from prj_core.languages.suite_list import can_see, find_suites
from support.reviews import workflow

PYTHON = {"pyproject.toml": '[project]\nname = "shop"\n', "shop.py": "", "tests/test_shop.py": ""}
WEB = {"web/package.json": '{"scripts": {"test": "jest"}}', "web/a.js": "", "web/a.test.js": ""}
WORKSPACE = {
    "package.json": json.dumps({"workspaces": ["packages/*"]}),
    "packages/core/package.json": '{"name": "@shop/core"}',
    "packages/core/a.test.ts": "",
    "packages/ui/package.json": '{"name": "@shop/ui", "dependencies": {"@shop/core": "*"}}',
    "packages/ui/b.test.ts": "",
}


def suites_of(files):
    return find_suites(Source.of_texts(files, files.get))


def seeing(files, path):
    suites = suites_of(files)
    return [suite.folder or suite.name for suite in suites if can_see(suite, path, suites)]


@pytest.mark.parametrize(
    ("files", "path", "suites"),
    [
        (PYTHON | WEB, "shop.py", ["Python"]),
        (PYTHON | WEB, "web/a.js", ["web"]),
        (PYTHON | WEB, "web/style.css", ["Python", "web"]),
        (PYTHON | WEB, "shared/util.js", ["Python", "web"]),
        (PYTHON | {"package.json": "{}", "js/a.test.js": ""}, "uv.lock", ["Python"]),
        (PYTHON | {"package.json": "{}", "js/a.test.js": ""}, "page.html", ["Python", "JavaScript"]),
        (PYTHON | {"e2e/package.json": "{}", "e2e/login.spec.ts": ""}, "shop.py", ["Python", "e2e"]),
        (
            PYTHON | {"examples/a/setup.py": "install_requires=['shop']", "examples/a/test_a.py": ""},
            "shop.py",
            ["Python"],
        ),
        (
            PYTHON | {"tests/fixtures/a/go.mod": "", "tests/fixtures/a/a_test.go": ""},
            "tests/fixtures/a/a.go",
            ["Python"],
        ),
        ({"go.mod": "", "a_test.go": "", "b/go.mod": "replace a => ../", "b/b_test.go": ""}, "a.go", ["Go", "b"]),
        ({"go.mod": "", "a_test.go": "", "b/go.mod": "module b", "b/b_test.go": ""}, "a.go", ["Go"]),
        (WORKSPACE, "packages/core/a.ts", ["packages/core", "packages/ui"]),
        (WORKSPACE, "packages/ui/b.ts", ["packages/ui"]),
        (WORKSPACE, "biome.json", ["packages/core", "packages/ui"]),
        (
            PYTHON | {"web/package.json": '{"scripts": {"test": "node check.js"}}', "web/check.js": ""},
            "web/a.js",
            ["web"],
        ),
        (PYTHON | {"api/Gemfile": "", "api/spec/a_spec.rb": ""}, "api/lib/a.rb", ["api"]),
    ],
)
def test_which_suites_can_see_a_file(files, path, suites):
    assert seeing(files, path) == suites


@pytest.mark.parametrize(
    ("step", "suites"),
    [
        ("pip install pytest jest", []),
        ("ruff check . # then pytest", []),
        ("uv run pytest", ["Python"]),
        (("web", "npm test"), ["JavaScript in web"]),
        ("cd web && npx jest", ["JavaScript in web"]),
        ("pytest && npm test --prefix web", ["Python", "JavaScript in web"]),
        ("pytest -m slow", ["Python", "ci.yml's job check"]),
        (("web", "npx playwright test"), ["JavaScript in web", "ci.yml's job check"]),
    ],
)
def test_which_suites_a_job_runs(step, suites):
    assert [suite.name for suite in suites_of(PYTHON | WEB | workflow(check=step)) if suite.jobs] == suites
