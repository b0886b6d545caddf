"""Takes over a pytest or unittest run once its tests are collected, and tries each mutant in a fork of it.

So the runner starts, and the project is imported, only once. The fork swaps the code of the mutated function.
PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType
    from typing import Any, NoReturn

_HERE = os.path.dirname(__file__)


def _same(old: Any, new: Any) -> Any:
    """Returns the original expression's value. Ends the fork if the mutated expression's value differs."""
    if not (bool(old) == new if isinstance(new, bool) else old is new or old == new):
        os._exit(1)
    return old


def _functions(code: CodeType) -> Iterator[tuple[tuple[str, str, int], CodeType]]:
    for each in code.co_consts:
        if isinstance(each, type(code)):
            yield (each.co_filename, each.co_name, each.co_firstlineno), each
            yield from _functions(each)


class _Screening:
    def __init__(self) -> None:
        import json

        with open(os.path.join(_HERE, "job.json")) as file:
            self._job = json.load(file)
        self._output = os.dup(1)  # before the runner captures it
        self._loaded: list[tuple[str, str, str]] = []  # each file's path, text and name here
        self._mutant: list[Any] = [""]  # a path, a range of bytes, and what replaces it
        builtins.__prj_same__ = _same  # type: ignore[attr-defined]
        __import__("prj_imports").intercept(self._job["files"], self._load)

    def _load(self, text: str, filename: str, file: dict[str, Any]) -> CodeType:
        self._loaded.append((file["path"], text, filename))
        return self._compile(*self._loaded[-1])

    def _compile(self, path: str, text: str, filename: str) -> CodeType:
        source = text.encode()
        if path == self._mutant[0]:
            source = source[: self._mutant[1]] + self._mutant[3].encode() + source[self._mutant[2] :]
        return compile(source.decode(), filename, "exec", dont_inherit=True)

    def serve(self, tests: dict[str, Any], passes: Callable[[list[Any]], Iterator[bool]]) -> NoReturn:
        import gc
        import select

        filenames, failing = {each[2] for each in self._loaded}, set(self._job["failing"])
        live = [
            each for each in gc.get_objects() if type(each) is type(_same) and each.__code__.co_filename in filenames
        ]
        for name, ours in (
            ("PYTHONPATH", _HERE + os.pathsep),
            ("PYTEST_PLUGINS", __name__),
        ):  # so that processes which a test starts do not load this hook
            os.environ[name] = os.environ.get(name, "").replace(ours, "").replace(_HERE, "").strip(",")
        gc.freeze()  # else each fork would copy all the memory that a collection visits
        for index, (*mutant, reached_by, has_more) in enumerate(self._job["mutants"]):
            self._mutant, reaching = mutant, set(reached_by)
            chosen = [test for name, test in tests.items() if name in reaching or (has_more and name not in failing)]
            if not chosen:
                continue
            reading, writing = os.pipe()
            child = os.fork()
            if not child:
                try:
                    self._try(live, passes(chosen), writing)
                finally:
                    os._exit(1)
            os.close(writing)
            has_passed = select.select([reading], [], [], 2 + 2 * self._job["seconds"])[0] and os.read(reading, 1)
            os.kill(child, 9)
            os.waitpid(child, 0)
            os.close(reading)
            os.write(self._output, f"\nmutant {index} {'unnoticed' if has_passed else 'noticed'}\n".encode())
        os._exit(1)  # a failure, so that a command chained after this one does not run

    def _try(self, live: list[Any], results: Iterator[bool], writing: int) -> None:
        from signal import ITIMER_PROF, setitimer

        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        mutated = (self._compile(*each) for each in self._loaded if each[0] == self._mutant[0])
        codes = dict(pair for code in mutated for pair in _functions(code))
        for function in live:
            old = function.__code__
            new = codes.get((old.co_filename, old.co_name, old.co_firstlineno), old)
            if new.co_freevars == old.co_freevars and old.co_name != "<lambda>":  # lambdas may share a line
                function.__code__ = new
        limit = 0.5 + self._job["seconds"] / 4  # of CPU time for one test, after which it counts as hanging
        setitimer(ITIMER_PROF, limit)
        for has_passed in results:
            if not has_passed:
                return
            setitimer(ITIMER_PROF, limit)
        os.write(writing, b"y")


def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> None:
    args += ["--tb=no", *(["-n0"] if early_config.pluginmanager.hasplugin("xdist") else [])]


def pytest_runtestloop(session: Any) -> None:
    def passes(items: list[Any]) -> Iterator[bool]:
        for index, item in enumerate(items, 1):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=items[index] if items[index:] else None)
            yield not session.testsfailed

    def name_of(item: Any) -> str:
        path, separator, rest = item.nodeid.partition("::")
        return str(path.rpartition("/")[2] + separator + rest)

    session.testsfailed = 0  # forget the files that could not be collected
    _SCREENING.serve({name_of(item): item for item in session.items}, passes)


def _serve_unittest(suite: Any, *_: object) -> None:
    import unittest

    def flat(test: Any) -> list[Any]:
        return [case for each in test for case in flat(each)] if isinstance(test, unittest.BaseTestSuite) else [test]

    def passes(cases: list[Any]) -> Iterator[bool]:
        result = unittest.TestResult()
        result._testRunEntered = True  # type: ignore[attr-defined]  # keeps a class's fixtures between its tests
        for case in cases:
            yield unittest.TestSuite([case]).run(result).wasSuccessful()

    del unittest.TestSuite.__call__
    _SCREENING.serve({case.id(): case for case in flat(suite)}, passes)


class _Watcher:
    """An import hook that notices pytest or unittest being imported. It loads nothing itself."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "_pytest.config":
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), __name__]))
        elif name == "unittest.loader" and "unittest.suite" in sys.modules and "_pytest" not in sys.modules:
            sys.modules["unittest.suite"].TestSuite.__call__ = _serve_unittest

    def invalidate_caches(self) -> None:
        pass


if __name__ == "prj_mutants":
    _SCREENING = _Screening()
    sys.meta_path.insert(0, _Watcher())
