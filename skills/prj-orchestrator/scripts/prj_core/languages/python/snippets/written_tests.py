"""Turns the Python in a comment (test functions, or a script) into a test file. Nothing here runs it."""

from __future__ import annotations

import ast
import builtins
import posixpath
import re
import sys
import textwrap
from collections.abc import Iterator

from ... import paths
from ...project import Project, Reproduction
from ..syntax import parse

SUFFIXES = (".py",)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
CHECKS = re.compile(r"\bassert|\braises\(|\bpytest\.(?:fail|warns)\(")


def python_test(code: str, name: str, project: Project) -> Reproduction | None:
    """Returns None when the code checks nothing."""
    code = textwrap.dedent(code).strip("\n") + "\n"
    if (tree := parse(code)) is None:
        return None
    if any(map(is_test, tree.body)):
        return test_file(_from_tests(code, tree, project), name, "test", project)
    return (
        test_file(from_script(code, tree, name, project), name, "script", project) if _is_script(code, tree) else None
    )


def uses_unittest(project: Project) -> bool:
    return project.runner is not None and project.runner.kind in ("unittest", "django")


def test_path(name: str, project: Project) -> str:
    return posixpath.join(project.test_folder(SUFFIXES, "tests"), f"test_{name}.py")


def test_file(source: str, name: str, form: str, project: Project) -> Reproduction:
    source = with_imports(source, project)
    path = test_path(name, project)
    # `import *` may bring in a project function whose name begins with `test`, so select only ours.
    only = f"test_{name}" if "import *" in source and f"\ndef test_{name}(" in source else ""
    return Reproduction(path, source, project.command_for(path, source, only) or "", form)


def module_name(path: str, project: Project) -> str:
    """Returns a file's module name relative to the root or to src/, which the sandbox puts on the path."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return ".".join(parts[1:] if parts[0] == "src" and "src/__init__.py" not in project.file_set else parts)


def is_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(map(is_test, node.body))
    return isinstance(node, _FUNCTIONS) and node.name.startswith("test")


def _is_script(code: str, tree: ast.Module) -> bool:
    """Whether top-level code checks something. Definitions alone are a quote or a proposed fix, even with asserts."""
    run = [node for node in tree.body if not isinstance(node, (*_FUNCTIONS, ast.ClassDef))]
    parts = [part for node in run for part in ast.walk(node)]
    calls = any(isinstance(part, ast.Call) for part in parts)
    return any(isinstance(part, ast.Assert) for part in parts) or (calls and bool(CHECKS.search(code)))


def _from_tests(code: str, tree: ast.Module, project: Project) -> str:
    functions = [node for node in tree.body if isinstance(node, _FUNCTIONS) and is_test(node)]
    methods = [node for node in functions if [argument.arg for argument in node.args.args[:1]] == ["self"]]
    if methods:
        rest = "".join(_lines_of(code, node) + "\n" for node in tree.body if node not in methods)
        body = "\n".join(_indent(_lines_of(code, node)) for node in methods)
        if any(node.args.args[1:] for node in methods) and "self.assert" not in code:  # a TestCase gets no fixtures
            return f"{rest}\nclass TestClaim:\n{body}".lstrip("\n")
        base = (
            "IsolatedAsyncioTestCase" if any(isinstance(node, ast.AsyncFunctionDef) for node in methods) else "TestCase"
        )
        return f"{rest}\nclass ClaimTest(unittest.{base}):\n{body}".lstrip("\n")
    are_plain = all(isinstance(node, ast.FunctionDef) and not node.args.args for node in functions)
    if uses_unittest(project) and functions and are_plain and "pytest" not in code:
        calls = "\n".join(f"    def {node.name}(self):\n        {node.name}()\n" for node in functions)
        return f"{code}\n\nclass ClaimTest(unittest.TestCase):\n{calls}"
    return code


def from_script(code: str, tree: ast.Module, name: str, project: Project) -> str:
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    shared = {node.lineno for node in tree.body if node not in imports}  # as in `import x; assert x.y`
    # An import below other code may depend on it, so it stays in place. `import *` must go to module level.
    first = min(shared, default=sys.maxsize)
    # Importing a name again inside the test makes it local throughout, so its first import must stay there too.
    imported_later = {
        name for node in imports if node.lineno >= first for alias in node.names for name in _bound_by(alias)
    }
    leading = [node for node in imports if node.lineno < first]
    leading = [node for node in leading if imported_later.isdisjoint(_bound_by(alias)[0] for alias in node.names)]
    hoisted = [node for node in imports if node.lineno not in shared and (node in leading or node.names[0].name == "*")]
    lifted = {number for node in hoisted for number in range(node.lineno, (node.end_lineno or 0) + 1)}
    body = "\n".join(line for number, line in enumerate(code.split("\n"), 1) if number not in lifted).strip("\n") + "\n"
    body = re.sub(r"""^if __name__ == ["']__main__["']:""", "if True:", body, flags=re.M)
    head = "".join(f"{ast.unparse(node)}\n" for node in hoisted)
    return f"{head}\n\n{as_test(body, name, project)}".lstrip("\n")


def as_test(body: str, name: str, project: Project) -> str:
    """Wraps the body in a test, annotated if the project's own tests are, since its linters may insist."""
    nearest = (project.read(path) or "" for path in project.tests(SUFFIXES)[:3])
    returns = " -> None" if any(re.search(r"def test.*\) -> None:", text) for text in nearest) else ""
    if re.search(r"\bself\.assert", body) or (uses_unittest(project) and "pytest" not in body):
        return f"class ClaimTest(unittest.TestCase):\n    def test_{name}(self){returns}:\n{_indent(body, 2)}"
    return f"def test_{name}(){returns}:\n{_indent(body)}"


def appended(existing: str, test: str, about: str) -> str | None:
    """Returns the existing test file with the new test added, or None if the two could interfere."""
    name = about.strip("_").lower() or "reported"
    test = re.sub(r"\btest_claim_\w+", f"test_{name}_regression", test)
    test = re.sub(r"\b(?:ClaimTest|TestClaim)\b", f"Test{name.title().replace('_', '')}Regression", test)
    if (
        "import *" in test
        or "__future__" in test
        or "\r" in existing
        or not ((existing_tree := parse(existing)) and (new_tree := parse(test)))
    ):
        return None
    imports = [node for node in existing_tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    present = {pair for node in imports for pair in _imported(node)}
    wanted = [
        pair for node in new_tree.body if isinstance(node, ast.Import | ast.ImportFrom) for pair in _imported(node)
    ]
    rest = [node for node in new_tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]
    new = [pair for pair in wanted if pair not in present]
    taken = {name for name, _ in present} | {name for node in existing_tree.body for name in _defined_by(node)}
    if not (rest and imports) or not taken.isdisjoint(
        [*dict(new), *(name for node in rest for name in _defined_by(node))]
    ):
        return None
    lines = existing.rstrip("\n").split("\n")
    is_guarded = isinstance(existing_tree.body[-1], ast.If) and "__main__" in ast.unparse(existing_tree.body[-1].test)
    top, end = imports[-1].end_lineno or 0, existing_tree.body[-1].lineno - 1 if is_guarded else len(lines)
    before = "\n".join([*lines[:top], *(statement for _, statement in new), *lines[top:end]])
    parts = [before, *(_lines_of(test, node) for node in rest), *(["\n".join(lines[end:])] if is_guarded else [])]
    return "\n\n\n".join(part.rstrip("\n") for part in parts) + "\n"


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    """Yields each name that the import binds, with a statement that imports only that name."""
    origin = f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
    return ((_bound_by(alias)[0], f"{origin}import {ast.unparse(alias)}") for alias in node.names)


def _lines_of(code: str, node: ast.stmt) -> str:
    first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
    return "".join(f"{line}\n" for line in code.split("\n")[first - 1 : node.end_lineno])


def _indent(code: str, levels: int = 1) -> str:
    """Indents code, except inside multi-line strings, whose value would change."""
    nodes = ast.walk(parse(code) or ast.Module([], []))
    strings = (node for node in nodes if isinstance(node, ast.Constant | ast.JoinedStr))
    inside = {number for node in strings for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)}
    lines = enumerate(code.split("\n"), 1)
    return "\n".join("    " * levels + line if line and number not in inside else line for number, line in lines)


def with_imports(source: str, project: Project) -> str:
    """Adds the imports that people leave out because they are obvious from the PR."""
    nodes = list(ast.walk(tree)) if (tree := parse(source)) else []
    used = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    missing = used - {name for node in nodes for name in _bound_by(node)} - set(dir(builtins))
    found: dict[str, str] = {}
    standard = {name: f"import {name}" for name in missing if name in sys.stdlib_module_names or name == "pytest"}
    for name, statement in _importable(project) if missing - {"unittest", "doctest", "pytest"} else ():
        if name in missing:
            found.setdefault(name, statement)
    if "unittest" in missing and "unittest.mock." in source:  # `import unittest` does not load it
        found.pop("unittest", None)
        standard["unittest"] = "import unittest.mock"
    lines = sorted((standard | found).values(), key=lambda line: (line not in standard.values(), line))
    if missing - {*standard, *found} and "import *" not in source:  # the package may export them with `import *`
        lines = [f"from {package} import *" for package in list(_packages(project))[:1]] + lines
    if not lines:
        return source
    future = re.match(r"(?:from __future__ .*\n)*", source)
    cut = future.end() if future else 0
    gap = "" if source[cut:].startswith(("import ", "from ")) else "\n\n"
    return source[:cut] + "".join(f"{line}\n" for line in lines) + gap + source[cut:]


def _importable(project: Project) -> Iterator[tuple[str, str]]:
    """Yields (name, import) pairs from the changed modules, the nearest tests, the packages and the root modules."""
    modules = {path: module_name(path, project) for path in project.sources(SUFFIXES)}
    modules = {path: module for path, module in modules.items() if all(map(str.isidentifier, module.split(".")))}
    for path, module in modules.items():
        for node in _top_level(project, path):
            yield from ((name, f"from {module} import {name}") for name in _defined_by(node))
    for module in modules.values():
        package, _, last = module.rpartition(".")
        yield module.partition(".")[0], f"import {module}"
        if package:
            yield last, f"from {package} import {last}"
    for path in project.tests(SUFFIXES)[:3]:
        folder, file = posixpath.split(path)
        neighbour = ("." if f"{folder}/__init__.py" in project.file_set else "") + file.removesuffix(".py")
        for node in _top_level(project, path):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from _imported(node)
            elif folder == project.test_folder(SUFFIXES, "") and not is_test(node):
                yield from ((name, f"from {neighbour} import {name}") for name in _defined_by(node))
    for package, path in _packages(project).items():
        yield package, f"import {package}"
        for node in _top_level(project, path):
            names = [_bound_by(alias)[0] for alias in node.names] if isinstance(node, ast.ImportFrom) else []
            yield from ((name, f"from {package} import {name}") for name in names + _defined_by(node))
    for path in _root_modules(project):
        module = module_name(path, project)
        yield module, f"import {module}"
        for node in _top_level(project, path):
            yield from ((name, f"from {module} import {name}") for name in _defined_by(node))


def _packages(project: Project) -> dict[str, str]:
    """Maps each top-level package to its __init__.py, largest first."""
    found = [path for path in project.files if re.fullmatch(r"(?:src/|lib/)?[A-Za-z]\w*/__init__\.py", path)]
    found = [path for path in found[:20] if not paths.is_test(path)]
    found.sort(key=lambda path: -sum(each.startswith(path.removesuffix("__init__.py")) for each in project.files))
    return {path.split("/")[-2]: path for path in found}


def _root_modules(project: Project) -> list[str]:
    found = (path for path in project.files if re.fullmatch(r"(?:src/)?[A-Za-z]\w*\.py", path))
    tools = ("setup.py", "noxfile.py", "manage.py")
    return [path for path in found if not (path in tools or paths.is_test(path) or paths.is_test_config(path))][:20]


def _defined_by(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Assign):
        return [name for target in node.targets for name in _bound_by(target)]
    return _bound_by(node.target if isinstance(node, ast.AnnAssign) else node)


def _top_level(project: Project, path: str) -> list[ast.stmt]:
    tree = parse((project.read(path) or "").removeprefix("\ufeff"))
    return tree.body if tree else []


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(ctx=ast.Store()):
            return [node.id]
        case ast.alias():
            return [node.asname or node.name.partition(".")[0]]
        case ast.arg():
            return [node.arg]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
            return [node.name] if node.name else []
    return []
