"""Parses and imports files, each in a process of its own. It runs on Python 3.7 or later.

For each file it prints `[path, outcome, line, message, missing package]`. See review/loading.py for the outcomes.
"""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
import traceback

_SECONDS = 30
_MARK = "[prj] "
# These errors point at a program's environment (its arguments, variables and files), and not at its code.
_ENVIRONMENT_ERRORS = (OSError, LookupError, EOFError, MemoryError)


def _module_names(path: str) -> list[tuple[str, str]]:
    """Returns each folder that the file may be imported from, with its module name there."""
    whole = os.path.abspath(path)
    top = os.path.dirname(whole)
    while os.path.exists(os.path.join(top, "__init__.py")):
        top = os.path.dirname(top)
    roots = [top, *(os.path.abspath(each) for each in ("src", ".", *sys.path[1:]))]
    inside = [root for root in dict.fromkeys(roots) if whole.startswith(root + os.sep)]
    names = [(root, whole[len(root) + 1 : -3].replace(os.sep, ".")) for root in inside]
    return [(root, name[:-9] if name.endswith(".__init__") else name) for root, name in names]


def _import(path: str, root: str, name: str) -> list[object]:
    sys.path[:1], sys.argv[:] = [root, os.getcwd()], [path]
    try:
        importlib.import_module(name)
    except BaseException as error:
        is_builtin = type(error).__module__ == "builtins" and isinstance(error, Exception)
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == os.path.abspath(path)]
        package = (error.name or "") if isinstance(error, ModuleNotFoundError) else ""
        is_of_another_platform = package in getattr(sys, "stdlib_module_names", ())
        is_code_error = is_builtin and not (isinstance(error, _ENVIRONMENT_ERRORS) or is_of_another_platform)
        line = frames[-1].lineno if frames else 1
        message = f"{type(error).__name__}: {error}"
        return ["load" if is_code_error else "unsure", line, message, "" if "." in package else package]
    return ["ok", 0, "", ""]


def _check(path: str, should_load: bool) -> list[object]:
    try:
        with open(path, "rb") as file:
            compile(file.read(), path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        return ["syntax", getattr(error, "lineno", 1) or 1, f"SyntaxError: {getattr(error, 'msg', error)}", ""]
    results = []
    for root, name in _module_names(path) * 2 if should_load else ():
        try:
            command = [sys.executable, __file__, path, root, name]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            return ["unsure", 1, "", ""]
        _, is_reported, report = done.stdout.decode(errors="replace").rpartition(_MARK)
        results.append(json.loads(report) if is_reported else ["load", 1, "Importing it ends the process", ""])
        if results[-1][0] != "load":
            return list(results[-1])
    return results[0] if results else ["ok", 0, "", ""]


if __name__ == "__main__":
    if len(sys.argv) == 4:
        os.write(1, (_MARK + json.dumps(_import(*sys.argv[1:]))).encode())
        os._exit(0)  # does not wait for threads that the import started
    with open(sys.argv[1]) as wanted:
        for each, should_load in json.load(wanted).items():
            print(json.dumps([each, *_check(each, should_load)]), flush=True)
