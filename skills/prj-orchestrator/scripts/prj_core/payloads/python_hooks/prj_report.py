"""Writes a JSON line for each pytest or unittest test. It runs inside the project's Python, 3.7 or later.

The first process to run tests removes the hook from its environment, since processes that those tests start are not
part of the suite. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import builtins
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_HERE = os.path.dirname(__file__)
_OUR_OPTIONS = "--continue-on-collection-errors --maxfail=0 --color=no"
_LINE_MARK = "\x1f"
_EXPECTED_FAILURE = "it is expected to fail"
_OUTCOMES = {
    "startTest": "started",
    "addSuccess": "passed",
    "addUnexpectedSuccess": "failed",
    "addFailure": "failed",
    "addError": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
_running: list[object] = []


def _drop(variable: str, ours: str, separator: str) -> None:
    rest = os.environ.pop(variable, "").replace(ours, "").strip(separator)
    if rest:
        os.environ[variable] = rest


class _Report:
    """The report file. It keeps its own references to library functions, since tests may patch those."""

    def __init__(self) -> None:
        from json import dumps

        _drop("PYTHONPATH", _HERE, os.pathsep)
        _drop("PYTEST_PLUGINS", __name__, ",")
        _drop("PYTEST_ADDOPTS", _OUR_OPTIONS, " ")
        path = os.path.join(_HERE, "reports", f"{time.time_ns()}.python.jsonl")
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self._dumps, self._pid, self._getpid = dumps, os.getpid(), os.getpid

    def write(self, test: str, status: str, message: str = "") -> None:
        if self._getpid() == self._pid:
            cause, mark, failing_line = message.partition(_LINE_MARK)
            self._file.write(self._dumps([test, status, cause[:1000] + mark + failing_line[:300]]).encode() + b"\n")

    def subtest(self, test: str, label: str, message: str) -> None:
        import re

        self.write(test, "subtest", re.sub(r"0x[0-9a-f]+|\s", " ", label[:300]).strip() + "\n" + message)

    def close(self) -> None:
        self._file.close()


class _PytestPlugin:
    def __init__(self, config: Any) -> None:
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)  # `rootpath` is new in pytest 6.1
        self._report = _Report()
        self._outcomes: dict[str, tuple[str, str]] = {}

    def _id(self, nodeid: str) -> str:
        path, separator, rest = nodeid.partition("::")
        return str(os.path.normpath(os.path.join(self._root, path)) + separator + rest)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed or report.skipped:
            self._report.write(self._id(report.nodeid), "unloadable" if report.failed else "skipped", _cause(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._report.write(self._id(nodeid), "started")

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = type(report).__name__.lower() == "subtestreport"
        if is_subtest and report.failed:
            self._report.subtest(self._id(report.nodeid), report.head_line.partition(" ")[2], _cause(report))
        if report.failed:
            if self._outcomes.get(report.nodeid, ("",))[0] != "failed":
                self._outcomes[report.nodeid] = "failed", _cause(report)
        elif not is_subtest and (report.skipped or (report.passed and report.when == "call")):
            self._outcomes.setdefault(report.nodeid, (report.outcome, _cause(report)))
        if report.when not in ("setup", "call") and report.nodeid in self._outcomes:
            self._report.write(self._id(report.nodeid), *self._outcomes.pop(report.nodeid))

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        status, cause = self._outcomes.get(report.nodeid, ("", ""))
        if status == "failed" and _LINE_MARK not in cause:
            failing_line = _failing_line(call.excinfo.type, call.excinfo.tb, getattr(node, "module", None))
            self._outcomes[report.nodeid] = status, cause + failing_line

    def pytest_unconfigure(self) -> None:
        self._report.close()


def _cause(report: Any) -> str:
    if report.skipped:
        reason = str(report.longrepr[2]) if isinstance(report.longrepr, tuple) else ""
        return _EXPECTED_FAILURE if hasattr(report, "wasxfail") else reason.replace("Skipped: ", "", 1)
    if not report.failed:
        return ""
    lines = str(report.longrepr).strip().split("\n")
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    return crash.partition("\n")[0] or (errors or lines)[-1]


def _failing_line(kind: type, traceback: Any, module: object) -> str:
    """Describes the test's failing line. Its number counts from the test's start, so edits above do not change it."""
    from linecache import getline

    while traceback and traceback.tb_frame.f_globals is not getattr(module, "__dict__", None):
        traceback = traceback.tb_next
    if not (traceback and traceback.tb_lineno):
        return ""
    code, line = traceback.tb_frame.f_code, traceback.tb_lineno
    text = getline(code.co_filename, line).strip()
    return f"{_LINE_MARK}{line - code.co_firstlineno} {kind.__name__} {text}" if text else ""


def pytest_configure(config: Any) -> None:
    if not _running:
        _running.append(config)
        config.add_cleanup(_running.clear)
        config.pluginmanager.register(_PytestPlugin(config), "prj-report")


class _UnittestListener:
    """Wraps the methods of a result object, whichever runner made it: unittest's, Django's, or one that writes XML."""

    def __init__(self, result: Any) -> None:
        self.report = _Report()
        self._outcomes: dict[str, tuple[str, str]] = {}
        self._result = result
        self._methods = [method for method in (*_OUTCOMES, "addSubTest", "stopTest") if hasattr(result, method)]
        for method in self._methods:
            setattr(result, method, self._listening(method, getattr(result, method)))

    def stop(self) -> None:
        for method in self._methods:
            vars(self._result).pop(method, None)
        self.report.close()

    def _listening(self, method: str, original: Callable[..., object]) -> Callable[..., object]:
        def listen(test: Any, *arguments: Any, **options: Any) -> object:
            self._note(method, test, (*arguments, *options.values()))
            return original(test, *arguments, **options)

        return listen

    def _note(self, method: str, test: Any, arguments: tuple[Any, ...]) -> None:
        if hasattr(test, "test_case") and method == "addSkip":  # only a subtest was skipped
            return
        name = test.id().replace("unittest.loader._FailedTest.", "")
        error = arguments[-1] if arguments and isinstance(arguments[-1], tuple) else None
        cause = _describe(error) if error else str(arguments[0]) if method == "addSkip" and arguments else ""
        if method in ("startTest", "stopTest") and hasattr(builtins, "__prj__"):  # tell the tracer, as pytest does
            os.environ["PRJ_CURRENT_TEST"] = f"{name} (call)" if method == "startTest" else ""
        if method == "startTest":
            self._outcomes[name] = "passed", ""
            self.report.write(name, "started")
        elif method == "stopTest":
            self.report.write(name, *self._outcomes.pop(name, ("skipped", "")))
        elif method == "addSubTest":
            if error:
                self.report.subtest(name, arguments[0].id()[len(name) :], cause)
                self._outcomes[name] = "failed", cause
        elif name not in self._outcomes:  # a class's or a module's set-up
            self.report.write(name, "unloadable" if error else "skipped", cause)
        elif self._outcomes[name][0] != "failed":
            cause += _failing_line(error[0], error[2], sys.modules.get(type(test).__module__)) if error else ""
            self._outcomes[name] = "unloadable" if name != test.id() else _OUTCOMES[method], cause


def _describe(error: tuple[Any, ...]) -> str:
    from traceback import format_exception_only

    lines = "".join(format_exception_only(error[0], error[1])).strip().split("\n")
    return lines[-1] if "Failed to import test module" in lines[0] else lines[0]


def _listen_to(suite: Any) -> None:
    original = suite.__call__

    def call(self: object, result: Any, *arguments: Any, **options: Any) -> Any:
        if _running:
            return original(self, result, *arguments, **options)
        _running.append(self)
        listener = _UnittestListener(result)
        try:
            return original(self, result, *arguments, **options)
        finally:
            listener.stop()
            _running.clear()

    suite.__call__ = call


class _Watcher:
    """An import hook that notices pytest or unittest being imported. It loads nothing itself."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "unittest.loader" and "unittest.suite" in sys.modules:
            _listen_to(sys.modules["unittest.suite"].BaseTestSuite)
        elif name == "_pytest.config" and not _running:
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), __name__]))
            os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "").replace("-rfEpxX ", "")

    def invalidate_caches(self) -> None:
        pass


sys.meta_path.insert(0, _Watcher())
