import pytest
from packaging.requirements import Requirement

from prj_core.formats.source import Source
from prj_core.formats.versions import allows
from prj_core.languages.python.install import poetry
from prj_core.languages.python.install.requirements import Requirements, is_plain


def installed(lines, python):
    """The names that an installer would take on this machine."""
    parsed = map(Requirement, lines)
    environment = {"python_version": python, "python_full_version": f"{python}.1"}
    return {each.name for each in parsed if not each.marker or each.marker.evaluate(environment)}


@pytest.mark.parametrize(
    ("constraint", "minors"),
    [
        ("^3.8 || ^2.7", [8, 9, 10, 11]),
        ("~3.8 | ~3.10", [8, 10]),
        (">=2.7 <2.8 || 3.9.* || >= 3.11", [9, 11]),
        ("*", [7, 8, 9, 10, 11]),
    ],
)
def test_the_pythons_that_poetry_allows(constraint, minors):
    assert [minor for minor in range(7, 12) if allows(constraint, f"3.{minor}.5")] == minors


@pytest.mark.parametrize(
    ("constraint", "allowed"),
    [("^2.0 || ^1.0", ["1.5", "2.5"]), ("1.5 || 2.*", ["1.5", "2.5"]), ("~=1.2 || >=3", ["1.5", "2.5", "3.5"])],
)
def test_a_package_may_come_from_any_of_poetrys_ranges(constraint, allowed):
    (line,) = poetry.main({"dependencies": {"a": constraint}})
    assert list(Requirement(line).specifier.filter(["0.5", "1.5", "2.5", "3.5"])) == allowed


def test_a_poetry_package_for_either_of_two_pythons():
    lines = poetry.main(
        {"dependencies": {"a": {"version": "*", "python": "~3.9 || ^3.11", "markers": "os_name != ''"}}}
    )
    assert [installed(lines, python) for python in ("3.9", "3.10", "3.12")] == [{"a"}, set(), {"a"}]


def test_a_marker_limits_all_that_its_extra_or_folder_brings():
    files = {
        "pyproject.toml": """[project]
name = "x"
[project.optional-dependencies]
test = ["x[win]; sys_platform == 'win32'", "X[old]; python_version < '3.10'", "./tool; os_name == 'nt'", "pytest"]
win = ["pywin32"]
old = ["tomli[fast]>=2; os_name == 'posix' or os_name == 'nt'", "x[test]"]
""",
        "tool/pyproject.toml": "[project]\nname = 'tool'\ndependencies = ['colorama']",
    }
    wanted = Requirements(Source.of_texts(files, files.get))
    wanted.add_package(".", ["test"])
    assert (installed(wanted.lines, "3.9"), installed(wanted.lines, "3.12")) == ({"pytest", "tomli"}, {"pytest"})
    assert list(wanted.folders) == ["."]


@pytest.mark.parametrize(
    "line",
    ["a @ https://example.org/a.zip", "a; os_name == '${TOKEN}'", "-e .", "a b", "a; " + "(" * 900],
    ids=range(5),
)
def test_only_a_requirement_from_a_registry_is_plain(line):
    assert is_plain("A.b[c] (>=1,<2) ; os_name == 'nt'") and not is_plain(line)
