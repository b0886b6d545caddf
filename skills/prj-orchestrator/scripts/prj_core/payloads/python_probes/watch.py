"""Instruments only the changed statements, at import time, so that the rest of the suite runs at its usual speed.

Each row of the trace is a JSON list. `blind` means that changed code may have run without instrumentation.
"""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

_HERE = os.path.dirname(__file__)
_LARGEST_TRACE = 1 << 20
_MOST_TESTS = 100  # recorded for each line
_SPAWNS = {"subprocess.Popen": (1, 3), "os.exec": (1, 2), "os.posix_spawn": (1, 2)}  # indexes of argv and env


def marked(text: str, filename: str, file: dict[str, Any]) -> CodeType:
    """Compiles a file with calls to `__prj__`: a statement reports its line, and a function entry its line negated.

    With `branches`, each block of a changed function reports too.
    """
    import ast

    lines, entries = set(file["lines"]), {*file["entries"], *file["related"]}

    def mark(method: str, line: int, place: ast.AST) -> ast.stmt:
        statement = ast.parse(f"__prj__.{method}({file['path']!r}, {line})").body[0]
        for node in ast.walk(statement):
            ast.copy_location(node, place)
        return statement

    tree = ast.parse(text, filename)
    statements = (each for each in ast.walk(tree) if isinstance(each, ast.stmt)) if file.get("branches") else ()
    inside = {node for each in statements if each.lineno in entries for node in ast.walk(each)}
    for node in list(ast.walk(tree)):
        for name in ("body", "orelse", "finalbody"):
            block = getattr(node, name, None)
            for index, statement in reversed(list(enumerate(block))) if isinstance(block, list) else ():
                is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
                if statement.lineno in lines and not is_docstring:
                    block.insert(index, mark("hit", statement.lineno, statement))  # type: ignore[union-attr]
            if node in inside and block and isinstance(block, list) and not hasattr(node, "decorator_list"):
                block.insert(0, mark("branch", block[0].lineno, block[0]))
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            start = int(ast.get_docstring(node, clean=False) is not None)
            methods = (["born"] if node.name == "__init__" else []) + (["enter"] if node.lineno in entries else [])
            node.body[start:start] = [mark(method, -node.lineno, node.body[-1 if start else 0]) for method in methods]
    return compile(tree, filename, "exec", dont_inherit=True)


def intercept(files: list[dict[str, Any]], build: Callable[[str, str, dict[str, Any]], CodeType]) -> None:
    """Makes imports compile these files with `build(text, filename, file)`, bypassing the bytecode cache."""
    from zlib import crc32

    original, names = SourceFileLoader.get_code, {os.path.basename(file["path"]) for file in files}

    def ours(path: str, *, is_a_plug_in: bool = False) -> CodeType | None:
        if os.path.basename(path) not in names:
            return None
        text = SourceFileLoader("", path).get_data(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")
        alike = [file for file in files if file["sum"] == crc32(text.encode())]
        if not alike or "\ufffd" in text or (is_a_plug_in and "assert " in text):
            return None
        return build(text, path, max(alike, key=lambda file: path.endswith(file["path"])))

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        # pytest compiles plug-ins itself, to rewrite asserts. If one has none, we supply our code as its cached copy.
        rewriter = getattr(sys.modules.get("_pytest.assertion.rewrite"), "__dict__", {})
        if (read := rewriter.get("_read_pyc")) and read.__globals__ is rewriter:
            rewriter["_read_pyc"] = lambda path, *rest: ours(str(path), is_a_plug_in=True) or read(path, *rest)
        return ours(self.path) or original(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


class _Watcher:
    """Writes the trace. It keeps its own references to functions that tests may patch, and it never raises."""

    def __init__(self) -> None:
        import json

        with open(os.path.join(_HERE, "marks.json")) as marks, open(os.path.join(_HERE, "trace")) as trace:
            self._files, self._trace = json.load(marks), trace.read()
        self._dumps, self._os = json.dumps, (os.open, os.write, os.close, os.fstat)
        self._related = {(file["path"], -line) for file in self._files for line in file["related"]}
        self._seen: set[object] = set()
        self._tests_by_line: dict[object, set[str]] = {}
        self._variable = os.environ.get
        self._ours: list[CodeType] = []
        self._endings = tuple("/" + "/".join(file["path"].split("/")[-2:]) for file in self._files)
        self._stems = {os.path.basename(file["path"])[:-3] for file in self._files}
        self._recorder = __import__("prj_recorder").Recorder(self._write)
        self.born = self._recorder.born

    def start(self) -> None:
        builtins.__prj__ = self  # type: ignore[attr-defined]
        intercept(self._files, self._build)
        sys.addaudithook(self._audit)

    def hit(self, path: str, line: int) -> None:
        test = self._variable("PYTEST_CURRENT_TEST") or self._variable("PRJ_CURRENT_TEST")
        tests = self._tests_by_line.setdefault((path, line), set())
        if test and test not in tests and len(tests) < _MOST_TESTS:
            tests.add(test)
            self._write((path, line, test.rpartition(" (")[0]), file=self._trace + ".tests.trace")
        if (path, line) not in self._seen:
            self._once("hit", path, line)
            self._seen.add((path, line))
            self._recorder.sight((path, line), is_first=True, is_changed=(path, line) not in self._related)

    def enter(self, path: str, line: int) -> None:
        self.hit(path, line)
        self._recorder.sight((path, line), is_first=False, is_changed=(path, line) not in self._related)

    def _build(self, text: str, filename: str, file: dict[str, Any]) -> CodeType:
        self._once("watching")
        self._ours.append(marked(text, filename, file))
        return self._ours[-1]

    def _audit(self, event: str, given: tuple[Any, ...]) -> None:
        if event == "exec":
            name = "/" + str(getattr(given[0], "co_filename", ""))
            if name.endswith(self._endings) and not any(given[0] is code for code in self._ours):
                self._once("blind")
        elif event == "import":
            if given[0] in ("_pytest", "unittest"):
                self._once("watching")
            elif given[1] and str(given[0]).rpartition(".")[2] in self._stems and "site-packages" not in str(given[1]):
                self._once("blind")  # a compiled extension module
        elif event in _SPAWNS:
            words, variables = (given[index] for index in _SPAWNS[event])
            words = [str(word) for word in words] if isinstance(words, (list, tuple)) else [str(words)]
            inherits_hook = _HERE in str((os.environ if variables is None else variables).get("PYTHONPATH"))
            if not inherits_hook or ("python" in "".join(words[:1]) and {"-I", "-E", "-S"} & set(words)):
                self._once("blind")

    def _once(self, *row: object) -> None:
        if row not in self._seen:
            self._seen.add(row)
            self._write(row, is_needed=True)

    def _write(self, row: object, is_needed: bool = False, file: str = "") -> None:
        open_, write, close, status = self._os
        try:
            descriptor = open_(file or self._trace, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                if is_needed or status(descriptor).st_size < _LARGEST_TRACE:
                    write(descriptor, self._dumps(row).encode() + b"\n")
            finally:
                close(descriptor)
        except Exception:
            pass


if __name__ == "prj_watch" and sys.hexversion >= 0x03080000:
    _Watcher().start()
