"""Runs one script and describes its outcome."""

from __future__ import annotations

import ast
import dis
import inspect
import io
import os
import random
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from types import CodeType, ModuleType, TracebackType
from typing import Any

from ..probe_search.trials import Outcome
from ..probe_search.workers import Options
from .recorder import is_test_file
from .scaling import timed
from .scripts import REST, calls_in, names_in
from .views import attributes, is_made_by_the_project, is_the_projects, scrubbed, show, views

_SCRIPT = "<probe>"
_ROOT = os.getcwd() + os.sep
_PLAIN = (type(None), bool, int, float, str, bytes)


class Stopped(BaseException):
    """Raised inside a script when its time is up."""


class Marks:
    """Collects the lines that code compiled by `watch.marked` reports."""

    def __init__(self) -> None:
        self.lines: dict[str, None] = {}  # in the order in which they were first reached
        self.states: set[object] = set()

    def hit(self, path: str, line: int) -> None:
        if (place := f"{path}:{line}") not in self.lines:
            self.lines[place] = None
            frame = sys._getframe(1)
            self.states.update((frame.f_code.co_name, name, _kind_of(each)) for name, each in frame.f_locals.items())

    enter = hit

    def branch(self, path: str, line: int) -> None:
        self.states.add((path, line))

    def born(self, path: str, line: int) -> None:
        pass


def _kind_of(value: Any) -> tuple[str, int]:
    """Returns the value's type and rough size, without calling any of the project's code."""
    kind = type(value)
    size = len(value) if kind in (str, bytes, list, tuple, set, dict) else value if kind in (bool, int) else 0
    return kind.__name__, max(-1, min(size, 2))


def outcome_of(script: str, options: Options, is_worth_viewing: Callable[[], object] = lambda: True) -> Outcome:
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", "replace", write_through=True)
    random.seed(options.salt)
    started = time.process_time()
    unseen = io.TextIOWrapper(io.BytesIO())
    with warnings.catch_warnings(record=True) as warned, redirect_stdout(printed), redirect_stderr(unseen):
        warnings.simplefilter("always")
        try:
            with _limited(options.seconds):
                if options.is_timed:
                    value, seconds = timed(script, _SCRIPT)
                    return Outcome("returns", show(value), seconds=seconds)
                outcome = _result(script, options, lambda: _side_output(printed, warned), is_worth_viewing)
        except (Stopped, MemoryError):
            outcome = Outcome("hangs")
        except BaseException as error:
            outcome = _failure(error)
    return outcome._replace(seconds=time.process_time() - started)


def _result(
    script: str, options: Options, read_side_output: Callable[[], str], is_worth_viewing: Callable[[], object]
) -> Outcome:
    module = sys.modules["__main__"] = ModuleType("__main__")  # pickle looks for the script's own classes there
    scope = vars(module)
    tree: Any = ast.parse(script)
    variables = sorted(names_in(tree.body[-1]))
    callees: dict[int, Any] = {}
    calls = _note_callees(tree, scope, callees) if options.with_details else []
    last = compile(ast.Expression(tree.body.pop().value), _SCRIPT, "eval")
    exec(compile(tree, _SCRIPT, "exec"), scope)
    value = eval(last, scope)
    details: dict[str, Any] = {}
    if inspect.iscoroutine(value):
        value.close()
        details["is_coroutine"] = True
    aside, text = read_side_output(), show(value)  # in this order, since showing a value runs the project's code
    values = {"": value, **{name: scope[name] for name in variables if _is_data(scope.get(name))}}
    if options.with_details:
        details.update(options=list(_options(calls, callees)), objects=list(_objects(values)))
        details["makers"] = [at for at, each in callees.items() if isinstance(each, type) and is_the_projects(each)]
    viewed = values if options.with_views and is_worth_viewing() else {}
    found = {f"{name} {view}": shown for name, each in viewed.items() for view, shown in views(each).items()}
    return Outcome("returns", text, aside=aside, views=found, details=details)


@contextmanager
def _limited(seconds: float) -> Iterator[None]:
    """Limits CPU time, so that a busy machine changes nothing, and wall time, for a script that sleeps."""

    def stop(*_: object) -> None:
        raise Stopped

    timers = {signal.ITIMER_PROF: seconds, signal.ITIMER_REAL: 4 * seconds}
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, stop)
    for timer, limit in timers.items():
        signal.setitimer(timer, limit)
    try:
        yield
    finally:
        for timer in timers:
            signal.setitimer(timer, 0)


def _is_data(value: Any) -> bool:
    return type(value) in (list, dict, set) or (not isinstance(value, type) and is_made_by_the_project(value))


def _side_output(printed: Any, warned: list[warnings.WarningMessage]) -> str:
    with suppress(ValueError):
        if text := printed.buffer.getvalue().decode(errors="replace"):
            return f"prints {show(text)}"
    # These two are issued by garbage collection, so their timing is unpredictable.
    kinds = sorted({each.category.__name__ for each in warned} - {"ResourceWarning", "RuntimeWarning"})
    return f"warns {', '.join(kinds)}" if kinds else ""


def _failure(error: BaseException) -> Outcome:
    steps: list[TracebackType] = []
    step = error.__traceback__
    while step:
        steps.append(step)
        step = step.tb_next
    paths = [each.tb_frame.f_code.co_filename for each in steps]
    known = [each for each, path in zip(steps, paths) if path == _SCRIPT or _is_own(path)]  # noqa: B905
    is_inside = bool(known) and known[-1].tb_frame.f_code.co_filename != _SCRIPT
    # StopIteration is meant for the iterator's direct consumer. If it escapes further, it is an accident.
    is_meant = (
        is_inside
        and not (isinstance(error, StopIteration) and len(known) > 2)
        and (_is_a_raise(known[-1].tb_frame.f_code, known[-1].tb_lasti) or not isinstance(error, Exception))
    )
    message = ""
    with suppress(Exception):
        message = scrubbed(str(error))[:300]
    site = f"{known[-1].tb_frame.f_code.co_filename[len(_ROOT) :]}:{known[-1].tb_lineno}" if is_inside else ""
    details: dict[str, Any] = {"raised_in": known[-1].tb_frame.f_code.co_name} if is_inside else {}
    details["is_in_repr"] = any(each.tb_frame.f_code is show.__code__ for each in steps)
    is_accident = is_inside and not is_meant
    return Outcome("raises", type(error).__name__, message, is_accident, not is_inside, details=details, site=site)


def _is_own(path: str) -> bool:
    """Whether the file is the project's own code. A test's helper is rather a part of the script."""
    is_inside = path.startswith(_ROOT) and "site-packages" not in path and "prj_probes" not in path
    return is_inside and not is_test_file(path[len(_ROOT) :])


def _is_a_raise(code: CodeType, offset: int) -> bool:
    return dis.opname[code.co_code[offset]] in ("RAISE_VARARGS", "RERAISE")


def _note_callees(tree: ast.Module, scope: dict[str, Any], callees: dict[int, Any]) -> list[ast.Call]:
    def note(index: int, callee: object) -> object:
        callees[index] = callee
        return callee

    scope["__note__"] = note
    calls = list(calls_in(tree))
    for index, call in enumerate(calls):
        if getattr(call.func, "id", "") != "super":
            call.func = ast.Call(ast.Name("__note__", ast.Load()), [ast.Constant(index), call.func], [])
    ast.fix_missing_locations(tree)
    return calls


def _options(calls: list[ast.Call], callees: dict[int, Any]) -> Iterator[list[Any]]:
    for index, callee in callees.items():
        with suppress(TypeError, ValueError):
            call = calls[index]
            is_open = any(isinstance(each, (ast.Starred, ast.GeneratorExp)) for each in call.args)
            if is_the_projects(getattr(callee, "__func__", callee)) and not is_open:
                given = {each.arg for each in call.keywords}
                for position, each in enumerate(inspect.signature(callee).parameters.values()):
                    is_free = each.kind is each.KEYWORD_ONLY or (
                        each.kind is each.POSITIONAL_OR_KEYWORD and position >= len(call.args)
                    )
                    if is_free and each.name not in given and each.name[0] != "_":
                        yield [index, each.name, _literal(each.default), _annotation(each)]
                    elif each.kind is each.VAR_POSITIONAL and position < len(call.args):
                        yield [index, REST, position, ""]


def _literal(value: Any) -> str:
    return repr(value) if type(value) in _PLAIN and repr(value).lstrip("-") not in ("inf", "nan") else ""


def _annotation(parameter: inspect.Parameter) -> str:
    note = parameter.annotation
    return "" if note is parameter.empty else note.__name__ if type(note) is type else str(note)


def _objects(values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Describes the project's objects that the script ends with: classes, methods and settable properties."""
    for name, value in values.items():
        kind: Any = type(value)
        if is_the_projects(kind):
            methods = {}
            for method, function in inspect.getmembers(kind, inspect.isfunction):
                parameters = list(inspect.signature(function).parameters.values())[1:]
                required = (
                    each
                    for each in parameters
                    if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
                )
                methods[method] = list(map(_annotation, required))
            classes = [each.__name__ for each in kind.__mro__]
            yield {"variable": name, "classes": classes, "methods": methods, "settings": list(_settings("_", value, 2))}


def _settings(view: str, value: Any, depth: int) -> Iterator[list[str]]:
    for name in attributes(value):
        with suppress(Exception):
            inner = getattr(value, name)
            if getattr(inspect.getattr_static(type(value), name, None), "fset", None) and _literal(inner):
                yield [f"{view}.{name}", _literal(inner)]
            elif depth > 1 and is_made_by_the_project(inner):
                yield from _settings(f"{view}.{name}", inner, depth - 1)
