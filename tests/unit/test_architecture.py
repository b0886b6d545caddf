"""The shape that the architecture page describes."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from support.tools import SKILLS

CORE = SKILLS / "prj-orchestrator/scripts/prj_core"
# Each may import only from those before it.
ORDER = """errors clock files locks records workspace runlog pack payloads formats text model config queue state_io sandbox git
github languages agent policy environments testing review backlog mail context runtime claims launch""".split()  # noqa: SIM905
RAW_STATE = {"data", "raw_entries", "alerts"}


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
