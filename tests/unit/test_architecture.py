"""The shape that the architecture page describes."""

import ast
import re
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from prj_core.languages.failing_code import failing_on_load
from prj_core.languages.registry import ECOSYSTEMS
from support.tools import SKILLS

CORE = SKILLS / "prj-orchestrator/scripts/prj_core"
# Each may import only from those before it.
ORDER = """errors clock files locks records workspace runlog pack payloads formats text model config queue state_io languages sandbox
git github agent policy environments testing review backlog mail context runtime claims launch""".split()  # noqa: SIM905
RAW_STATE = {"data", "raw_entries", "alerts"}
PARSERS = {"yaml", "markdown_it", "packaging", "tomlkit", "griffe", "tree_sitter"}
PARTS = {"install", "tests", "tasks", "lint", "load", "api", "snippets", "trace", "map", "probe", "mutate"}


def modules():
    for path in sorted(SKILLS.glob("*/scripts/prj_*/**/*.py")):
        if "python_hooks" not in path.parts:
            yield path.with_suffix("").relative_to(SKILLS).parts[2:], ast.parse(path.read_text())


def imports(parts, tree):
    """Those inside functions and those for type checking too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
            yield from ((*module.split("."), alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)


def against_the_order(parts, tree):
    rooms = {name[1] for name in imports(parts, tree) if name[0] == "prj_core" and name[1] in ORDER}
    return sorted(room for room in rooms if ORDER.index(room) > ORDER.index(parts[1]))


MODULES = list(modules())


def test_few_modules_are_loose_and_every_room_has_its_place():
    assert len(list(CORE.glob("*.py"))) <= 12
    assert {parts[1] for parts, _ in MODULES if parts[0] == "prj_core"} == {*ORDER, "__init__"}


def test_imports_between_rooms_run_one_way():
    in_core = [(parts, tree) for parts, tree in MODULES if parts[0] == "prj_core" and parts[1] != "__init__"]
    assert {parts: rooms for parts, tree in in_core if (rooms := against_the_order(parts, tree))} == {}
    assert against_the_order(("prj_core", "git", "x"), ast.parse("def f():\n from ..github import pulls")) == ["github"]


def test_no_files_import_each_other_in_a_cycle():
    names = {tuple(part for part in parts if part != "__init__"): (parts, tree) for parts, tree in MODULES}
    graph = {
        name: {each if each in names else each[:-1] for each in imports(*module)} - {name}
        for name, module in names.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) >= len(names)  # it raises, naming any cycle


def test_no_package_imports_another_but_the_core():
    crossing = [
        (parts, name)
        for parts, tree in MODULES
        for name in imports(parts, tree)
        if name[0].startswith("prj_") and name[0] not in ("prj_core", parts[0])
    ]
    assert crossing == []


def test_raw_state_and_queries_stay_in_their_rooms():
    leaks = []
    for parts, tree in MODULES:
        for node in (node for node in ast.walk(tree) if isinstance(node, ast.Attribute)):
            owner = ast.unparse(node.value)
            is_raw = node.attr in RAW_STATE and owner.endswith(("state", "current", ".read()"))
            is_query = node.attr in ("query", "mutate") and owner.endswith("github")
            if (is_raw and parts[1] not in ("queue", "state_io")) or (is_query and parts[1] != "github"):
                leaks.append((".".join(parts), node.lineno))
    assert leaks == []


def language_folder(parts):
    return parts[2] if parts[:2] == ("prj_core", "languages") and len(parts) > 2 and parts[2] in ECOSYSTEMS else None


def test_nothing_imports_a_language_but_the_registry_by_its_name():
    crossing = [
        (parts, name)
        for parts, tree in MODULES
        for name in imports(parts, tree)
        if language_folder(name) not in (None, language_folder(parts))
    ]
    assert crossing == []


def test_every_language_folder_is_registered_and_its_parts_load():
    assert {path.parent.name for path in CORE.glob("languages/*/__init__.py")} == ECOSYSTEMS.keys()
    for name, language in ECOSYSTEMS.items():
        files = {path.stem for path in (CORE / "languages" / name).iterdir()}
        assert language.ecosystem == name and all(getattr(language, part) for part in PARTS & files)
        assert {path.parent.name for path in CORE.glob(f"languages/{name}/*/__init__.py")} <= PARTS


def test_only_formats_and_the_languages_import_a_parser():
    importers = {
        ".".join(parts)
        for parts, tree in MODULES
        if parts[1] not in ("formats", "payloads") and not language_folder(parts)
        if any(name[0] in PARSERS for name in imports(parts, tree))
    }
    assert importers <= {
        "prj_core.languages.braces",  # names tree-sitter's node type, for three languages
        "prj_setup.toml_edit",  # edits the operator's own settings
        "prj_report_daily.prose",  # renders our own Markdown
    }


def test_policy_imports_nothing_that_does_io():
    io = {"os", "pathlib", "subprocess", "shutil", "socket", "time", "urllib", "tempfile", "sys", "io"}
    rooms = {"clock", "files", "locks", "workspace", "runlog", "state_io", "sandbox", "agent"}
    clients = {"GitHub", "Mirror", "State"}
    found = [
        (parts, name)
        for parts, tree in MODULES
        for name in (imports(parts, tree) if parts[1] == "policy" else ())
        if name[0] in io or (name[0] == "prj_core" and name[1] in rooms) or name[-1] in clients
    ]
    assert found == []


TOY = {
    "__init__.py": """
from ..language import FileNames, Language, Toolchain

LANGUAGE = Language(
    "Toy", "toy", suffixes=(".toy",), manifests="Toyfile", names=FileNames(tests=r".*_check\\.toy"),
    toolchain=Toolchain(("toyc",)), runners=("toyc",), test_commands="toyc check",
)
""",
    "tests.py": """
from ...model.recipes import Runner
from ..tests import Code, Reports, Tests

TESTS = Tests(
    runner=lambda source: Runner("toyc", "toyc check") if "Toyfile" in source.files else None,
    reports=Reports(read_console=lambda lines, _: [(line[4:], "passed", "") for line in lines if line[:4] == "yes "]),
    code=Code(r"check (\\w+)"),
)
""",
}
USES_THE_TOY = """
import sys
from pathlib import Path
from prj_core.formats.source import Source
from prj_core.languages import paths
from prj_core.languages.runners import plain_runner
from prj_core.languages.suite_list import find_suites, main_suite
from prj_core.sandbox.process import Completed
from prj_core.sandbox.toolchains import find_toolchains
from prj_core.testing.reports import read_run
from prj_core.testing.weakened_suite import defined_test

assert paths.is_product_code("sum.toy") and not paths.is_product_code("sum_check.toy")
assert read_run("toyc check", Completed(0, "yes adds", 0)).passed == [defined_test("check adds")] == ["adds"]
assert sys.argv[1] in find_toolchains(Path("."), (), ()).path
assert sys.modules.keys().isdisjoint(sys.argv[2:]), "a parser was imported before it was needed"

files = dict.fromkeys(["Toyfile", "sum.toy", "sum_check.toy"], "")
source = Source.of_texts(files, files.get)
runner = plain_runner(source, "")
suite = main_suite(find_suites(source), runner)
assert (runner.command, suite.name, suite.tests) == ("toyc check", "Toy", ("sum_check.toy",))
"""


def test_a_new_language_is_one_folder_and_one_line(tmp_path):
    languages = shutil.copytree(CORE, tmp_path / "prj_core") / "languages"
    (languages / "toy").mkdir()
    for name, text in TOY.items():
        (languages / "toy" / name).write_text(text)
    registry = languages / "registry.py"
    registry.write_text(registry.read_text().replace("_FOLDERS = (", '_FOLDERS = ("toy", '))
    (programs := tmp_path / "toys").mkdir()
    (programs / "toyc").touch(0o755)

    command = [sys.executable, "-c", USES_THE_TOY, programs, *PARSERS]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": str(programs)}, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("path", ["run.sh", "Calc.java"])
def test_a_script_that_exits_early_fails_once_broken_whether_or_not_we_know_its_language(path):
    assert subprocess.run(["sh"], input=failing_on_load(path, b"exit 0\n"), capture_output=True).returncode


def test_a_languages_suffixes_are_named_only_in_its_folder():
    suffixes = {suffix for language in ECOSYSTEMS.values() for suffix in language.suffixes}
    naming = {
        parts[-1]
        for parts, tree in MODULES
        if parts[1] not in ("formats", "payloads", "demo") and not language_folder(parts)
        if any(isinstance(node, ast.Constant) and node.value in suffixes for node in ast.walk(tree))
    }
    assert naming == set()


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as on Debian 12, matches `(?:x)*+` wrongly. `(?>(?:x)*)` means the same, and works."""
    texts = (node.value for _, tree in MODULES for node in ast.walk(tree) if isinstance(node, ast.Constant))
    assert [text for text in map(str, texts) if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", text)] == []
