"""Turning the Python in a comment (test functions, a script or a doctest) into a test file. Nothing here runs it."""

from __future__ import annotations

import ast
import builtins
import doctest
import posixpath
import re
import sys
import textwrap
import warnings
from collections.abc import Iterator

from .project import PYTHON, Project, Reproduction

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_CHECKS = re.compile(r"\bassert|\braises\(|\bpytest\.(?:fail|warns)\(")
_DOCTEST_BODY = """\
session = doctest.DocTestParser().get_doctest(SESSION, dict(globals()), "session", None, 0)
report = []
runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
assert not runner.run(session, out=report.append).failed, "the session gives another result\\n" + "".join(report)
"""


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def python_test(code: str, name: str, project: Project, *, may_just_crash: bool) -> Reproduction | None:
    """None when the code checks nothing. With `may_just_crash`, a bare call is a check too."""
    code = textwrap.dedent(code).strip("\n") + "\n"
    if re.search(r"^>>> ", code, re.M):
        form, source = "doctest", _from_doctest(code, name, project)
    elif (tree := parse(code)) is None:
        return None
    elif any(_is_test(node) for node in tree.body):
        form, source = "test", _from_tests(code, tree, project)
    elif _is_script(code, tree, may_just_crash=may_just_crash):
        form, source = "script" if _CHECKS.search(code) else "call", _from_script(code, tree, name, project)
    else:
        return None
    if not source:
        return None
    source = _with_imports(source, code, project)
    path = posixpath.join(project.test_folder(PYTHON, "tests"), f"test_{name}.py")
    return Reproduction(path, source, project.command_for(path, source) or "", form)


def module_name(path: str, project: Project) -> str:
    """From the outermost package, or from the root or src/, which the sandbox puts on the path."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return ".".join(parts[1:] if parts[0] == "src" and "src/__init__.py" not in project.file_set else parts)


def _is_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(map(_is_test, node.body))
    return isinstance(node, _FUNCTIONS) and node.name.startswith("test")


def _is_script(code: str, tree: ast.Module, *, may_just_crash: bool) -> bool:
    """A block that only defines things is quoted code or a proposed fix, whatever asserts it holds."""
    run = [node for node in tree.body if not isinstance(node, (*_FUNCTIONS, ast.ClassDef))]
    parts = [part for node in run for part in ast.walk(node)]
    calls = any(isinstance(part, ast.Call) for part in parts)
    return any(isinstance(part, ast.Assert) for part in parts) or (
        calls and (may_just_crash or bool(_CHECKS.search(code)))
    )


def _from_tests(code: str, tree: ast.Module, project: Project) -> str:
    functions = [node for node in tree.body if isinstance(node, _FUNCTIONS) and _is_test(node)]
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
    if project.uses_unittest and functions and are_plain and "pytest" not in code:
        calls = "\n".join(f"    def {node.name}(self):\n        {node.name}()\n" for node in functions)
        return f"{code}\n\nclass ClaimTest(unittest.TestCase):\n{calls}"
    return code


def _from_script(code: str, tree: ast.Module, name: str, project: Project) -> str:
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    shared = {node.lineno for node in tree.body if node not in imports}  # as in `import x; assert x.y`
    hoisted = [node for node in imports if node.lineno not in shared]
    lifted = {number for node in hoisted for number in range(node.lineno, (node.end_lineno or 0) + 1)}
    body = "\n".join(line for number, line in enumerate(code.split("\n"), 1) if number not in lifted).strip("\n")
    body = re.sub(r"""^if __name__ == ["']__main__["']:""", "if True:", body, flags=re.M)
    head = "".join(f"{ast.unparse(node)}\n" for node in hoisted)
    return f"{head}\n\n{_as_test(body + chr(10), name, project)}".lstrip("\n")


def _from_doctest(code: str, name: str, project: Project) -> str:
    if not examples(code):
        return ""
    is_plain = '"""' not in code
    literal = f'r"""\n{code}"""' if is_plain else repr(code)
    return f"SESSION = {literal}\n\n\n{_as_test(_DOCTEST_BODY, name, project)}"


def examples(code: str) -> list[doctest.Example]:
    try:
        return doctest.DocTestParser().get_examples(code)
    except ValueError:
        return []


def _as_test(body: str, name: str, project: Project) -> str:
    if re.search(r"\bself\.assert", body) or (project.uses_unittest and "pytest" not in body):
        return f"class ClaimTest(unittest.TestCase):\n    def test_{name}(self):\n{_indent(body, 2)}"
    return f"def test_{name}():\n{_indent(body)}"


def _lines_of(code: str, node: ast.stmt) -> str:
    first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
    return "".join(f"{line}\n" for line in code.split("\n")[first - 1 : node.end_lineno])


def _indent(code: str, levels: int = 1) -> str:
    """Leaves alone the inside of a string that spans lines, whose value would change."""
    nodes = ast.walk(parse(code) or ast.Module([], []))
    strings = (node for node in nodes if isinstance(node, ast.Constant | ast.JoinedStr))
    inside = {number for node in strings for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)}
    lines = enumerate(code.split("\n"), 1)
    return "\n".join("    " * levels + line if line and number not in inside else line for number, line in lines)


def _with_imports(source: str, code: str, project: Project) -> str:
    """People leave out the imports that are obvious from the PR."""
    session = "".join(example.source for example in examples(code))
    trees = [tree for text in (source, session) if (tree := parse(text))]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    used = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    missing = used - {name for node in nodes for name in _bound_by(node)} - set(dir(builtins))
    found: dict[str, str] = {}
    standard = {name: f"import {name}" for name in missing if name in sys.stdlib_module_names or name == "pytest"}
    for name, statement in _importable(project) if missing - {"unittest", "doctest", "pytest"} else ():
        if name in missing:
            found.setdefault(name, statement)
    if "unittest" in missing and "unittest.mock." in source:  # a submodule that its package does not load
        found.pop("unittest", None)
        standard["unittest"] = "import unittest.mock"
    lines = sorted((standard | found).values(), key=lambda line: (line not in standard.values(), line))
    if not lines:
        return source
    future = re.match(r"(?:from __future__ .*\n)*", source)
    cut = future.end() if future else 0
    gap = "" if source[cut:].startswith(("import ", "from ")) else "\n\n"
    return source[:cut] + "".join(f"{line}\n" for line in lines) + gap + source[cut:]


def _importable(project: Project) -> Iterator[tuple[str, str]]:
    """Names that the changed modules define, then those modules, then what the nearest tests import or define."""
    modules = {path: module_name(path, project) for path in project.sources(PYTHON)}
    modules = {path: module for path, module in modules.items() if all(map(str.isidentifier, module.split(".")))}
    for path, module in modules.items():
        for node in _top_level(project, path):
            yield from ((name, f"from {module} import {name}") for name in _defined_by(node))
    for module in modules.values():
        package, _, last = module.rpartition(".")
        yield module.partition(".")[0], f"import {module}"
        if package:
            yield last, f"from {package} import {last}"
    for path in project.tests(PYTHON)[:3]:
        folder, file = posixpath.split(path)
        neighbour = ("." if f"{folder}/__init__.py" in project.file_set else "") + file.removesuffix(".py")
        for node in _top_level(project, path):
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield _bound_by(alias)[0], f"{origin}import {ast.unparse(alias)}"
            elif folder == project.test_folder(PYTHON, "") and not _is_test(node):
                yield from ((name, f"from {neighbour} import {name}") for name in _defined_by(node))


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
