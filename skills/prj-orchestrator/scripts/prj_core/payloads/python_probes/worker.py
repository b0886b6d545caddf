"""Runs one side of the comparison. It answers JSON lines, and runs the scripts in disposable child processes.

It runs on the project's Python, 3.8 or later, and so do the modules that it imports.
"""

from __future__ import annotations

import builtins
import json
import os
import resource
import select
import signal
import sys
import tempfile
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType
from typing import Any, NoReturn

from ..probe_search.trials import LOST
from ..probe_search.workers import Options
from .outcomes import Marks, outcome_of
from .watch import intercept, marked

_MEMORY_BYTES = 1 << 30  # beyond what the imports take
_MOST_HANGS = 3  # in one batch; its remaining scripts are then skipped
_WRITES = (
    "os.remove",
    "os.rmdir",
    "os.rename",
    "os.mkdir",
    "os.chmod",
    "os.chown",
    "os.truncate",
    "os.symlink",
    "os.link",
)
_ESCAPES = (
    "subprocess.Popen",
    "os.system",
    "os.exec",
    "os.fork",
    "os.posix_spawn",
    "os.kill",
    "os.killpg",
    "socket.connect",
)


class Side:
    def __init__(self, name: str, files: list[dict[str, Any]]) -> None:
        self._marks = builtins.__prj__ = Marks()  # type: ignore[attr-defined]
        self._name = name
        self._imported: set[str] = set()
        self._gone = {file["old_module"]: file for file in files if file["is_gone"]}
        intercept([file for file in files if file["old"] or name == "head"], self._build)
        sys.meta_path += [self] if name == "base" else []
        self._was_refused = False
        # A change outside any function has no mark that would tell whether a call depends on it.
        self._is_all_marked = bool(files) and not any(file["changes_globals"] for file in files)

    def _build(self, text: str, filename: str, file: dict[str, Any]) -> CodeType:
        """Compiles a changed file. Both sides use the head's tree, so the base substitutes the file's old text."""
        if self._name == "base":
            return marked(file["old"], filename, {**file["old_marks"], "related": []})
        return marked(text, filename, {**file, "related": [], "branches": True})

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Lets the base import a module that the PR deletes or moves."""
        if not (file := self._gone.get(name)):
            return None
        loader = SourceFileLoader(name, filename := os.path.abspath(file["old_path"]))
        loader.get_code = lambda fullname: self._build("", filename, file)  # type: ignore[method-assign]
        return spec_from_file_location(name, filename, loader=loader)

    def answer(self, scripts: list[str], options: Options) -> list[bytes]:
        """Returns each script's outcome as JSON. The imports run here first, so that no child has to repeat them."""
        imports = [line for script in scripts for line in script.split("\n") if line.startswith(("import ", "from "))]
        for line in (line for line in dict.fromkeys(imports) if line not in self._imported):
            self._imported.add(line)
            outcome_of(f"{line}\n0", Options(seconds=5))
        found: list[bytes] = []
        while len(found) < len(scripts):
            found += self._in_a_child(scripts[len(found) :][: 1 if options.is_alone else None], options)
        return found

    def _in_a_child(self, scripts: list[str], options: Options) -> list[bytes]:
        """Returns the outcomes of the scripts that the child finishes, then `LOST` for the one that stopped it."""
        reading, writing = os.pipe()
        if not (child := os.fork()):
            self._run(scripts, options, writing)
        os.close(writing)
        data = b""
        while select.select([reading], [], [], 4 * options.seconds + 0.5)[0] and (more := os.read(reading, 1 << 16)):
            data += more
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(reading)
        return [*data.split(b"\n")[:-1], json.dumps(LOST._asdict()).encode()][: len(scripts)]

    def _run(self, scripts: list[str], options: Options, descriptor: int) -> NoReturn:
        dumps, pipe, leave = json.dumps, os.fdopen(descriptor, "w"), os._exit
        try:
            with suppress(OSError, ValueError):
                most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 + _MEMORY_BYTES
                resource.setrlimit(resource.RLIMIT_DATA, (most, most))
            sys.addaudithook(self._refuse)
            environment = dict(os.environ)
            marks, hangs = self._marks, 0
            for script in scripts:
                marks.lines, marks.states, self._was_refused = {}, set(), False
                outcome = LOST if hangs >= _MOST_HANGS else outcome_of(script, options, self._may_differ)
                outcome = outcome._replace(hits=tuple(marks.lines), states=list(map(hash, marks.states)))
                outcome = LOST._replace(seconds=0) if self._was_refused else outcome
                hangs += outcome.kind == "hangs"
                if "environ" in script:
                    os.environ.clear()
                    os.environ.update(environment)
                print(dumps(outcome._asdict()), file=pipe, flush=True)
        finally:
            leave(0)

    def _may_differ(self) -> bool:
        return bool(self._marks.lines) or not self._is_all_marked

    def _refuse(self, event: str, given: tuple[Any, ...]) -> None:
        """Blocks writes to the tree that both sides share. This is not a security boundary: the sandbox is."""
        is_write = event in _WRITES or (event == "open" and given[2] & (os.O_WRONLY | os.O_RDWR))
        if is_write and isinstance(given[0], (str, os.PathLike)):
            path = os.path.abspath(given[0])
            is_relative_to_a_folder = (
                event != "open" and isinstance(given[-1], int) and given[-1] >= 0 and event in _WRITES[:2]
            )
            is_write = not (path.startswith(tempfile.gettempdir()) or path == os.devnull or is_relative_to_a_folder)
        else:
            is_write = False
        if is_write or event in _ESCAPES:
            self._was_refused = True
            raise PermissionError(event)


def main() -> None:
    descriptor = int(sys.argv.pop())
    requests, answers = os.fdopen(descriptor, "rb"), os.fdopen(os.dup(descriptor), "wb")
    tempfile.tempdir = tempfile.mkdtemp()
    sys.dont_write_bytecode = True
    side = Side(*json.loads(requests.readline()))
    for request in map(json.loads, requests):
        answers.writelines(line + b"\n" for line in side.answer(request["scripts"], Options(**request["options"])))
        answers.flush()
