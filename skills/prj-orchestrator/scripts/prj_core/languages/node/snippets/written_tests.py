"""Turns the JavaScript or TypeScript in a comment into a test file. Nothing here runs it."""

from __future__ import annotations

import json
import posixpath
import re
import textwrap
from collections.abc import Iterator

from ....formats.syntax import child, parse, text_of, type_of, walk
from ....formats.tables import Table, json_table
from ... import paths
from ...places import folders_around
from ...project import Project, Reproduction
from ..scripts import scripts_of
from ..typescript import suffix_for, without_types

JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
COMMANDS = {"vitest": "vitest run --reporter=verbose", "jest": "jest --verbose --runTestsByPath", "mocha": "mocha"}
DEFINES_TESTS = re.compile(r"^[ \t]{0,40}(?:test|it|describe)(?:\.\w{1,20})?\(", re.M)
CHECKS = re.compile(r"\b(?:assert(?:\.\w{1,30}){0,2}|expect)\(")
_IMPORT = re.compile(
    r"""^import\s(?:[\w\s{},*$]{1,500}\sfrom\s{1,9})?(['"])[^'"\n]{1,200}\1;?[ \t]*+(?://.*)?\n""", re.M
)
_SPECIFIER = re.compile(r"""(\b(?:require\(|import\(|from |import )['"])([^'"\n]{1,200})(?=['"])""")
_DECLARED = re.compile(r"\b(?:const|let|var|function|class|import)\s([\w\s{},:*$]{1,300})")
DEFINED = re.compile(
    r"^(?:export )?(?:async )?(?:function\*? |class |const |let )(\w+)|^(?:module\.)?exports\.(\w+)", re.M
)


def script_of(project: Project) -> str:
    """What `npm test` means on the base."""
    return scripts_of(project.base.whole or project.base, scripted_folder(project)).get("test", "")


def scripted_folder(project: Project) -> str:
    """The nearest folder with a `test` script. A workspace's package may rely on the root's script."""
    whole = project.base.whole or project.base
    return next((each for each in folders_around(project.folder) if "test" in scripts_of(whole, each)), project.folder)


def framework_of(project: Project) -> str:
    commands = f"{project.runner.command if project.runner else ''} {script_of(project)}"
    otherwise = "bun" if re.search(r"\bbun test\b", commands) else "node"
    return next((name for name in COMMANDS if re.search(rf"\b{name}\b", commands)), otherwise)


def test_file(code: str, name: str, project: Project, *, typed: bool, helper: str = "") -> Reproduction:
    framework = framework_of(project)
    has_tests, folder = bool(DEFINES_TESTS.search(code)), project.test_folder(JAVASCRIPT, "test")
    loads_types = bool(project.tests((".ts",))) and bool(
        typed or project.sources((".ts",)) or not project.tests((".js",))
    )
    loads_types = loads_types or (typed and framework in ("vitest", "bun"))
    code = (without_types(code) if typed and not loads_types else code) + "\n"
    code = _SPECIFIER.sub(lambda match: match[1] + _repointed(match[2], folder, project), code)
    in_modules = _manifest(project).get("type") == "module"
    if framework == "jest" and not (in_modules or loads_types):  # jest may have no transform for imports
        code = _IMPORT.sub(_as_require, code)
    prefers_modules = in_modules or loads_types or any(path.endswith(".mjs") for path in project.changed)
    is_module = bool(_IMPORT.search(code)) or framework in ("vitest", "bun")
    is_module = is_module or (prefers_modules and "require(" not in code)
    imports = "".join(match[0] for match in _IMPORT.finditer(code))
    body = _IMPORT.sub("", code).strip("\n") + "\n"
    if not has_tests:
        indented = body if "`" in body else textwrap.indent(body, "  ")
        body = f'{"it" if framework == "mocha" else "test"}("{name}", async () => {{\n{indented}}});\n'
    missing = list(_missing_imports(imports + body + ("assert.ok" if helper else ""), folder, project))
    if helper:
        missing.append(("{ format, inspect }" if ", format(" in body else "{ inspect }", "node:util"))
    header = "".join(_import_line(names, origin, is_module) for names, origin in missing)
    if loads_types:
        suffix, header = ".ts", f"// @ts-nocheck\n{header}"
    elif is_module == in_modules or framework in ("jest", "vitest", "bun"):
        suffix = ".js"
    else:
        suffix = ".mjs" if is_module else ".cjs"
    path = posixpath.join(folder, f"{name}.test{suffix}")
    source = f"{header}{imports}\n{body}{helper}".lstrip("\n")
    return Reproduction(path, source, project.command_for(path, source) or "", "test" if has_tests else "script")


def _as_require(statement: re.Match[str]) -> str:
    parts = re.match(r"""import (?:\* as )?(\w+|\{[^{}]*\}) from (['"][^'"]+['"])""", statement[0])
    return f"const {parts[1].replace(' as ', ': ')} = require({parts[2]});\n" if parts else statement[0]


def _manifest(project: Project) -> Table:
    return json_table(project.read("package.json") or "")


def _entry_points(project: Project) -> list[str]:
    """Returns the files that the package's name may resolve to. Sources follow, since built files are not committed."""
    manifest = _manifest(project)
    exports = manifest.get("exports")
    declared = json.dumps([exports.get(".", exports) if isinstance(exports, dict) else exports, manifest.get("main")])
    named = [path for path in re.findall(r'"([\w./-]+)"(?!:)', declared) if not re.search(r"\.d\.[cm]?ts$", path)]
    return [*named, "index", "src/index", "lib/index", *project.sources(JAVASCRIPT)]


def _file_at(target: str, project: Project) -> str | None:
    endings = ("", *JAVASCRIPT, "/index.js", "/index.ts")
    candidates = [*(target + ending for ending in endings), target.removesuffix(".js") + ".ts"]
    return next((path for path in map(posixpath.normpath, candidates) if path in project.file_set), None)


def _repointed(specifier: str, folder: str, project: Project) -> str:
    """Rewrites a pasted import path, which may start from the tests, the root, a changed file or the package name."""
    package = str(_manifest(project).get("name"))
    if specifier == package:
        targets = _entry_points(project)
    elif specifier.startswith(f"{package}/"):
        targets = [posixpath.join(start, specifier[len(package) + 1 :]) for start in ("", "src", "lib")]
    elif specifier.startswith("."):
        starts = (folder, "", *map(posixpath.dirname, project.sources(JAVASCRIPT)))
        targets = [posixpath.join(start, specifier) for start in starts]
        targets += _entry_points(project) if not specifier.strip("./") else []
    else:
        return specifier
    found = min(filter(None, (_file_at(target, project) for target in targets)), key=paths.is_test, default=None)
    return _relative(found, folder) if found else specifier


def _relative(path: str, folder: str) -> str:
    relative = posixpath.relpath(f"/{path}", f"/{folder}")
    return relative if relative.startswith("../") else f"./{relative}"


def _missing_imports(code: str, folder: str, project: Project) -> Iterator[tuple[str, str]]:
    """What to import, and from where, for the names that the code uses and does not declare."""
    root = parse(suffix_for(code), code)
    used = walk(root, "call_expression", "member_expression", "new_expression") if root else ()
    heads = (child(node, "function") or child(node, "object") or child(node, "constructor") for node in used)
    free = {text_of(node) for node in heads if type_of(node) == "identifier"}
    free -= {name for match in _DECLARED.finditer(code) for name in re.findall(r"\w+", match[1])}
    harness = {"node": "node:test", "vitest": "vitest", "bun": "bun:test"}.get(framework_of(project))
    offered = {"test", "it", "describe", *(["expect"] if harness in ("vitest", "bun:test") else [])}
    if harness and (names := free & offered):
        yield f"{{ {', '.join(sorted(names))} }}", harness
    if "assert" in free:
        yield "assert", "node:assert"
    free -= {*offered, "assert"}
    entries = filter(None, (_file_at(target, project) for target in _entry_points(project)))
    others = [path for path in project.files if path.endswith(JAVASCRIPT) and not paths.is_test(path)]
    for path in dict.fromkeys([*project.sources(JAVASCRIPT), *entries, *(others if len(others) <= 20 else ())]):
        names = free & {first or second for first, second in DEFINED.findall(project.read(path) or "")}
        if names:
            yield f"{{ {', '.join(sorted(names))} }}", _relative(path, folder)
        elif (stem := posixpath.basename(path).partition(".")[0]) in free:
            names = {stem}
            yield f"* as {stem}", _relative(path, folder)
        free -= names


def _import_line(names: str, origin: str, is_module: bool) -> str:
    if is_module:
        return f'import {names} from "{origin}";\n'
    return f'const {names.removeprefix("* as ")} = require("{origin}");\n'
