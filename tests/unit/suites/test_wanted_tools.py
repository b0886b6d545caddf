"""Which toolchain a workflow and a revision's files ask for."""

import pytest

from prj_core.formats.source import Source
from prj_core.formats.versions import allows
from prj_core.formats.workflows import read_jobs
from prj_core.languages.toolchains import best_version, fits, tools_of_job, wanted
from prj_core.model.recipes import Tool


def source(files):
    return Source.of_texts(files, files.get)


@pytest.mark.parametrize(
    ("versions", "inside", "outside"),
    [
        (">=3.9.2, !=3.10.*, <3.13", "3.9.2 3.12.9", "3.9.1 3.10.4 3.13.0"),
        ("~=3.11.2", "3.11.9", "3.12.0"),
        ("==3.12.*", "3.12.1", "3.1.2"),
        (">=3.13.0rc1", "3.13.0", "3.12.9"),
        ("^20.19 || >= v22.12.0", "20.20.0 26.1.0", "20.1.0 21.7.0 22.11.0"),
        ("18 - 20.x", "18.0.0 20.9.1", "21.0.0"),
        ("~> 3.2", "3.4.1", "4.0.0"),
        ("nightly", "1.97.0-nightly", "1.97.0"),
    ],
)
def test_ranges(versions, inside, outside):
    assert [each for each in f"{inside} {outside}".split() if allows(versions, each)] == inside.split()


@pytest.mark.parametrize(
    ("name", "version", "file", "fitting", "other"),
    [
        ("nodejs", "22.5.1", "package.json", '{"engines": {"node": "18.x"}}', '{"engines": {"node": "^22.12 || >=24"}}'),
        ("nodejs", "22.5.1", "package.json", '{"engines": {"node": "<9"}}', '{"devEngines": {"runtime": {"name": "node", "version": "24"}}}'),
        ("nodejs", "22.5.1", ".nvmrc", "v22.99.0", "\ufeff24\r\n"),
        ("nodejs", "22.5.1", ".nvmrc", "lts/jod", "lts/iron"),
        ("nodejs", "22.5.1", ".nvmrc", "system", "lts/*"),
        ("nodejs", "22.5.1", ".node-version", "22", "latest"),
        ("nodejs", "40.0.0", ".nvmrc", "lts/*", "lts/krypton"),
        ("nodejs", "22.5.1", ".tool-versions", "nodejs 22.1.0\npython 99\n", "ruby 3\nnodejs 24.0.0\n"),
        ("go", "1.24.3", "go.mod", "go 1.24\ntoolchain go1.24.9\n", "go 1.24.9\n"),
        ("go", "1.24.3", "go.work", "go 1.9\n", "go 1.24\ntoolchain go1.25.0\n"),
        ("rust", "1.85.0", "rust-toolchain", "1.85\n", "nightly\n"),
        ("rust", "1.85.0-nightly-2025-01-01", "rust-toolchain", "nightly-2025-01-01\n", "nightly-2026-01-01\n"),
        ("rust", "1.85.0", "rust-toolchain.toml", '[toolchain]\nchannel = "stable"', '[toolchain]\nchannel = "1.100"'),
        ("python", "3.12.1", ".python-version", "3.12.9\n", "# The newest\n3.14\n"),
        ("python", "3.12.1", "mise.toml", '[tools]\npython = ["3.12", "3.9"]', '[tools]\npython = {version = "3.13.1"}'),
        ("python", "3.12.1", "pyproject.toml", '[project]\nrequires-python = ">=3.9"', '[tool.poetry.dependencies]\npython = "~3.11"'),
        ("cmake", "3.25.1", "CMakeLists.txt", "cmake_minimum_required(VERSION 3.5...4.1)", "cmake_minimum_required(VERSION 3.28)"),
    ],
)  # fmt: skip
def test_what_a_file_asks_for(name, version, file, fitting, other):
    first, second = (wanted(Tool(name), source({file: text}), source({})) for text in (fitting, other))
    assert fits(first, version) and not fits(second, version) and second.asked_by == file


def test_ci_outranks_a_version_file_until_a_pr_changes_it_or_the_manifest_forbids_it():
    in_ci, base = Tool("python", ("3.13", "3.12"), "ci.yml"), {".python-version": "3.10", "app/a.py": ""}

    def versions(change):
        return wanted(in_ci, source(base | change).under("app"), source(base).under("app")).versions

    assert versions({}) == ("3.13", "3.12")
    assert versions({".python-version": "3.14"}) == versions({"app/.python-version": "3.14"}) == ("3.14",)
    assert versions({"app/pyproject.toml": '[project]\nrequires-python = ">=3.13.2"'}) == ("3.13",)
    assert versions({"app/pyproject.toml": '[project]\nrequires-python = ">=3.14"'}) == ()


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        (
            "strategy: {matrix: {v: ['3.9', '3.14', 3.15-dev, pypy3.10, 3.14t]}}, "
            "steps: [{uses: actions/setup-python@v5, with: {python-version: '${{ matrix.v }}'}}]",
            {"python": ("3.14", "3.9")},
        ),
        ("steps: [{uses: astral-sh/setup-uv@v5}, {run: 'uv sync --locked -p 3.13 && make'}]", {"python": ("3.13",)}),
        ("env: {UV_PYTHON: '3.12'}, steps: [{run: make}]", {"python": ("3.12",)}),
        ("steps: [{uses: pnpm/setup@v1, with: {runtime: node@26}}]", {"nodejs": ("26",)}),
        ("steps: [{uses: pnpm/setup@v1, with: {runtime: bun@1.3}}]", {"nodejs": ()}),
        ("steps: [{uses: actions/setup-node@v4, with: {node-version-file: ./ci/node}}]", {"nodejs": ("22 >=22.3.0", "22")}),
        ("steps: [{uses: actions/setup-go@v5, with: {go-version-file: go.mod}}]", {"go": ()}),
        ("steps: [{uses: actions/setup-go@v5, with: {go-version: 1.24.x}}]", {"go": ("1.24",)}),
        ("steps: [{uses: dtolnay/rust-toolchain@1.80}]", {"rust": ("1.80",)}),
        ("steps: [{uses: dtolnay/rust-toolchain@v1}]", {"rust": ("1",)}),
        ("steps: [{uses: dtolnay/rust-toolchain@4305c38b25d97ef35a8ad1f985ccf2d2242004f2}]", {"rust": ()}),
        ("container: 'docker.io/library/node:22-alpine', steps: [{run: sudo apt-get install -y gettext libfoo}]", {"nodejs": ("22",), "gettext": ()}),
        ("steps: [{run: sudo apt-get install libbar-dev}]", {"libbar": ()}),
    ],
)  # fmt: skip
def test_what_a_job_sets_up(job, expected):
    files = source({"ci.yml": f"jobs: {{test: {{{job}}}}}", "ci/node": "v22.3.0\n", "go.mod": "module a\ngo 1.21\n"})
    (read,) = read_jobs("ci.yml", files.text)
    assert {tool.name: tool.versions for tool in tools_of_job(read, read.legs[0], files)} == expected


def test_the_series_nearest_to_the_machines_is_taken_or_else_the_newest():
    tool, listed = Tool("python", limits=(">=3.13",)), ["3.12.9", "3.13.2", "3.13.10", "3.15.1"]
    assert [best_version(tool, listed, usual, 2) for usual in ("3.11.7", "")] == ["3.13.10", "3.15.1"]
