"""Records the files and functions that a test run uses, and the state that it leaves. It needs Python 3.8 or later.

Each fact is written at once, since a worker may be killed. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import atexit
import builtins
import os
import sys
from functools import partial
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType, ModuleType
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_HERE = os.path.dirname(__file__)
_SPAWNS = {"subprocess.Popen": (1, 3), "os.exec": (1, 2), "os.posix_spawn": (1, 2)}  # indexes of argv and env
_USES = {"open": "reads", "os.listdir": "lists", "os.scandir": "lists"}
_HELPERS = ("prj_map", "os", "genericpath", "posixpath", "pathlib", "glob", "tokenize")  # skipped to find the caller
_RUNNERS = ("_pytest", "py", "unittest", "coverage")  # they look at every file, which affects no test's result
_OUR_VARIABLES = ("PYTEST_", "PRJ_", "PYTHONPATH")


class _Tracer:
    """Writes the trace. It keeps its own references to functions that tests may patch."""

    def __init__(self) -> None:
        with open(os.path.join(_HERE, "map-paths")) as paths:
            self._root, self._trace = paths.read().split("\n")
        self._os = os.open, os.write, os.close, os.getcwd, os.stat, os.path.normpath
        self._known: set[str] = set()
        self._ours: set[CodeType] = set()
        self._at_start = dict(os.environ), os.getcwd()

    def follow(self) -> None:
        original = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if not self._inside(loader.path):
                return original(loader, name)
            import ast

            return self._marked(ast.parse(loader.get_data(loader.path), loader.path), loader.path)

        def stat(path: Any, *arguments: Any, **options: Any) -> os.stat_result:
            self._used("asks", path)
            return self._os[4](path, *arguments, **options)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]
        os.stat = partial(stat)  # stat has no audit event. `partial` keeps old pathlib from binding it as a method
        builtins.__prj_map__ = self._enter  # type: ignore[attr-defined]
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self._note(f"imports {name.rpartition('.')[2]}")
        # pytest compiles tests and plug-ins itself. Keep our instrumented code out of its cache, which others read.
        if rewriter := sys.modules.get("_pytest.assertion.rewrite"):
            vars(rewriter).update(compile=self._marked, _write_pyc=lambda *_: False)

    def _marked(self, tree: Any, filename: str, mode: str = "exec", dont_inherit: bool = True) -> CodeType:
        """Compiles the tree, so that each of the project's functions says when it is called."""
        import ast

        if path := self._inside(filename):
            self._note(f"loads {path}")
        for node in list(ast.walk(tree)) if path else ():
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                mark = ast.parse(f"__prj_map__({f'calls {path}:{node.lineno}'!r})").body[0]
                for each in ast.walk(mark):
                    ast.copy_location(each, node.body[0])
                node.body.insert(1 if ast.get_docstring(node, clean=False) is not None else 0, mark)
        code: CodeType = compile(tree, filename, mode, dont_inherit=dont_inherit)
        self._ours.add(code)
        return code

    def _enter(self, fact: str) -> None:
        if fact not in self._known:
            self._note(fact, fact.rpartition(":")[0])
            if any("importlib" in name for name in _callers()):
                self._note(f"on import {fact}")

    def _audit(self, event: str, given: tuple[Any, ...]) -> None:
        if event in _USES:
            self._used(_USES[event], "." if given[0] is None else given[0])
        elif event == "exec" and isinstance(code := given[0], CodeType) and code not in self._ours:
            if path := self._inside(code.co_filename):  # compiled by another loader, so its calls are not marked
                self._note(f"loads {path}", f"reads {path}")
        elif event in _SPAWNS:
            words, variables = (given[index] for index in _SPAWNS[event])
            words = [str(word) for word in words] if isinstance(words, (list, tuple)) else [""]
            inherits_hook = _HERE in str((os.environ if variables is None else variables).get("PYTHONPATH"))
            if not (inherits_hook and words[:1] == [sys.executable]) or {"-I", "-E", "-S"} & set(words):
                self._note_untraced_process()
        elif event in ("os.system", "os.spawn"):
            self._note_untraced_process()

    def _note_untraced_process(self) -> None:
        """Notes `blind`, unless a pytest plug-in started the process outside any test, such as git for a report."""
        from traceback import walk_stack

        is_the_projects = any(self._inside(frame.f_code.co_filename).endswith(".py") for frame, _ in walk_stack(None))
        if is_the_projects or "PYTEST_CURRENT_TEST" in os.environ or "_pytest" not in sys.modules:
            self._note("blind")

    def _used(self, verb: str, file: Any) -> None:
        if (path := self._inside(file)) and "__pycache__" not in path:
            caller = next((name for name in _callers() if name not in _HELPERS), "")
            is_importing = "importlib" in caller and (verb != "reads" or path.endswith(".py"))
            if not (is_importing or caller in _RUNNERS):
                self._note(f"{verb} {path}")

    def _inside(self, file: Any) -> str:
        """The path from the project's root, or "" if it has none. An installed copy counts as its source."""
        *_, folder, stat, normalised = self._os
        try:
            path = normalised(os.path.join(folder(), os.fsdecode(file)))
        except (TypeError, OSError):
            return ""
        if "/site-packages/" not in path:
            return (path[len(self._root) + 1 :] or ".") if f"{path}/".startswith(f"{self._root}/") else ""
        for start in ("", "src/"):
            try:
                stat(f"{self._root}/{(source := start + path.rpartition('/site-packages/')[2])}")
                return source
            except (OSError, ValueError):
                continue
        return ""

    def note_state(self) -> None:
        """Notes the variables of the project's modules and classes, the environment and the working folder."""
        modules = [each for each in list(sys.modules.values()) if type(each) is ModuleType]
        ours = {each.__name__: (path, each) for each in modules if (path := self._inside(vars(each).get("__file__")))}
        variables, folder = self._at_start
        state = {
            f"{path} {name}": value for path, module in ours.values() for name, value in _variables(module, module)
        }
        state["(folder) moved"] = self._os[3]() != folder
        for name in {*variables, *os.environ}:
            if variables.get(name) != os.environ.get(name) and not name.startswith(_OUR_VARIABLES):
                state[f"(environment) {name}"] = os.environ.get(name)
        self._note(*(f"leaves {name} {crc32(ascii(_plain(value, ours)).encode())}" for name, value in state.items()))

    def _note(self, *facts: str) -> None:
        if new := [fact for fact in facts if fact not in self._known]:
            self._known.update(new)
            open_, write, close = self._os[:3]
            try:
                descriptor = open_(self._trace, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            except OSError:  # a test has used up the descriptors, so try again on the next call
                self._known.difference_update(new)
                return
            write(descriptor, "".join(f"{fact}\n" for fact in new).encode(errors="replace"))
            close(descriptor)


def _callers() -> Iterator[str]:
    """The package of each frame, innermost first."""
    frame: Any = sys._getframe()
    while frame:
        yield str(frame.f_globals.get("__name__")).partition(".")[0]
        frame = frame.f_back


def _variables(owner: object, module: ModuleType) -> Iterator[tuple[str, object]]:
    """Yields the variables of a module and its classes, but not modules or plain function and class definitions."""
    for name, value in list(vars(owner).items()):
        kind = type(value)  # `isinstance` would initialise a lazy object
        is_itself = issubclass(kind, (FunctionType, type)) and value.__name__ == name
        if is_itself and issubclass(kind, type) and owner is module and value.__module__ == module.__name__:
            yield from ((f"{name}.{inner}", each) for inner, each in _variables(value, module))
        elif not (is_itself or kind is ModuleType or str(name).startswith(("__", "@"))):
            yield name, value


def _plain(value: Any, ours: dict[str, Any], depth: int = 4) -> object:
    """Converts a value to plain data, which is the same for equal values in any process."""
    kind = type(value)
    if kind in (str, bytes, int, float, bool, type(None)):
        return value
    if depth and issubclass(kind, (list, tuple, set, frozenset, dict)):
        items = [_plain(each, ours, depth - 1) for each in list(dict.items(value) if issubclass(kind, dict) else value)]
        return sorted(items, key=ascii) if issubclass(kind, (set, frozenset)) else items
    if depth and kind.__module__ in ours and kind.__dictoffset__:
        return _plain(object.__getattribute__(value, "__dict__"), ours, depth)
    return value.__qualname__ if kind is FunctionType else kind.__name__


if __name__ == "prj_map":
    _tracer = _Tracer()
    atexit.register(_tracer.note_state)
    if os.path.exists(os.path.join(_HERE, "follow")):
        _tracer.follow()
