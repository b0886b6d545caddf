"""Forms that each tool's own documentation allows, and that real projects seldom show."""

from prj_core.formats.source import Source
from prj_core.git.submodules import https_address
from prj_core.languages.install import CiJob
from prj_core.languages.junit import read_junit
from prj_core.languages.node.install import manifests
from prj_core.languages.node.tests.reports import points
from prj_core.languages.python.install import poetry
from prj_core.languages.python.install.requirements import Requirements
from prj_core.languages.registry import ECOSYSTEMS


def source(files):
    return Source.of_texts(files, files.get)


def test_a_tap_directive_needs_no_title_and_may_follow_a_hash():
    text = "ok 1 # skip no pressure\nnot ok 2 # TODO later\nok 3 - issue # 5 # SKIP\nok 4 - issue # 6\nnot ok 5 - a \\# skip"
    assert [row[1] for row in points(text)] == ["skipped", "skipped", "skipped", "passed", "failed"]
    assert [row[0] for row in points(text)][2:4] == ["issue # 5", "issue # 6"]


def test_what_ctest_lists_as_failed_is_no_skip():
    causes = ("Fixture dependency failed", "Required Files Missing", "SKIP_RETURN_CODE=1")
    cases = "".join(f'<testcase name="t" status="notrun"><skipped message="{each}"/></testcase>' for each in causes)
    assert [row[1] for row in read_junit(f"<testsuite>{cases}</testsuite>")] == ["failed", "failed", "skipped"]


def test_a_poetry_group_may_include_another():
    text = '[tool.poetry.group.dev]\ninclude-groups = ["test"]\n[tool.poetry.group.test.dependencies]\npytest = "*"\n'
    wanted = Requirements(source({"pyproject.toml": text}))
    wanted.add_group("dev")
    assert list(wanted.lines) == ["pytest"]


def test_a_poetry_bound_on_a_patch_release_is_compared_with_the_full_version():
    (line,) = poetry.main({"dependencies": {"a": {"version": "*", "python": ">=3.11.4,<3.13"}}})
    assert line == 'a; python_full_version >= "3.11.4" and python_version < "3.13"'


def test_a_requirements_file_may_be_utf_16_as_powershell_writes_it():
    wanted = Requirements(Source(["r.txt"], {"r.txt": "a==1\r\nb==2\r\n".encode("utf-16")}.get))
    wanted.add_file("r.txt")
    assert list(wanted.lines) == ["a==1", "b==2"]


def test_a_workspace_pattern_may_have_braces_and_an_exclusion_a_dot():
    files = dict.fromkeys((f"{folder}/package.json" for folder in ("apps/a", "libs/b", "libs/old", "other/c")), "{}")
    files["package.json"] = '{"workspaces": ["{apps,libs}/*", "!./libs/old"]}'
    assert manifests.members(source(files)) == ["apps/a", "libs/b"]


def test_cargos_older_tables_name_sources_too():
    rust, base = ECOSYSTEMS["rust"], source({"Cargo.toml": ""})
    for table in ('replace."a:1.0.0"', "dev_dependencies.a", "build_dependencies.a"):
        change = source({"Cargo.toml": f'[{table}]\ngit = "https://elsewhere.invalid/a"\n'})
        plan = rust.install.plan(next(rust.install.recipes(base, CiJob())), change, base, "rustc 1", None)
        assert plan.sources == {"https://elsewhere.invalid/a"}


def test_a_submodules_address_may_hold_a_space_or_use_githubs_other_ssh_host():
    assert https_address("https://host.example/org/My%20Lib", "") == "https://host.example/org/My%20Lib"
    assert https_address("ssh://git@ssh.github.com:443/a/b.git", "") == "https://github.com/a/b.git"
