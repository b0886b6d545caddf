"""Turning the JavaScript, Go or Rust in a comment into a test file. Nothing here runs it."""

from __future__ import annotations

import posixpath
import re
import textwrap
from collections.abc import Iterator

from .project import JAVASCRIPT, Project, Reproduction

_DEFINES_TESTS = re.compile(r"^[ \t]{0,40}(?:test|it|describe)(?:\.\w{1,20})?\(", re.M)
_CHECKS = re.compile(r"\b(?:assert(?:\.\w{1,30}){0,2}|expect)\(")
_IMPORT = re.compile(r"""^import\s(?:[\w\s{},*$]{1,500}\sfrom\s{1,9})?(['"])[^'"\n]{1,200}\1;?[ \t]*\n""", re.M)
_RELATIVE = re.compile(r"""(\b(?:require\(|import\(|from |import )['"])(\.{1,2}(?:/[^'"\n]{0,200})?)(?=['"])""")
_DECLARED = re.compile(r"\b(?:const|let|var|function|class|import)\s([\w\s{},:*$]{1,300})")
_DEFINED = re.compile(
    r"^(?:export )?(?:async )?(?:function\*? |class |const |let )(\w+)|^(?:module\.)?exports\.(\w+)", re.M
)


def javascript_test(
    code: str, name: str, project: Project, *, may_just_crash: bool, typed: bool = False
) -> Reproduction | None:
    code = textwrap.dedent(code).strip("\n").replace("console.assert(", "assert(") + "\n"  # console.assert never throws
    has_tests = bool(_DEFINES_TESTS.search(code))
    calls = may_just_crash and re.search(r"^(?:await )?[\w.]{1,80}\(", code, re.M)
    if not (has_tests or _CHECKS.search(code) or calls):
        return None
    folder = project.test_folder(JAVASCRIPT, "test")
    code = _RELATIVE.sub(lambda match: match[1] + _repointed(match[2], folder, project), code)
    in_modules = bool(re.search(r'"type"\s*:\s*"module"', project.read("package.json") or ""))
    prefers_modules = (in_modules or any(path.endswith(".mjs") for path in project.changed)) and "require(" not in code
    is_module = bool(_IMPORT.search(code)) or prefers_modules or project.js_framework in ("vitest", "bun")
    imports = "".join(match[0] for match in _IMPORT.finditer(code))
    body = _IMPORT.sub("", code).strip("\n") + "\n"
    if not has_tests:
        indented = body if "`" in body else textwrap.indent(body, "  ")
        body = f'{"it" if project.js_framework == "mocha" else "test"}("{name}", async () => {{\n{indented}}});\n'
    header = "".join(
        _import_line(names, origin, is_module) for names, origin in _missing(imports + body, folder, project)
    )
    if typed and project.tests((".ts",)):
        suffix = ".ts"
    else:
        suffix = (
            ".js"
            if is_module == in_modules or project.js_framework in ("jest", "vitest", "bun")
            else ".mjs"
            if is_module
            else ".cjs"
        )
    path = posixpath.join(folder, f"{name}.test{suffix}")
    source = f"{header}{imports}\n{body}".lstrip("\n")
    form = "test" if has_tests else "script" if _CHECKS.search(code) else "call"
    return Reproduction(path, source, project.command_for(path, source) or "", form)


def go_test(code: str, name: str, project: Project) -> Reproduction | None:
    neighbour = next(iter(project.sources((".go",))), "")
    package = re.search(r"^package \w+", project.read(neighbour) or "", re.M) if neighbour else None
    if package is None:
        return None
    if not re.search(r"^package ", code, re.M):
        standard = ("bytes", "errors", "fmt", "math", "reflect", "strings", "testing", "time")
        imports = "".join(
            f'import "{each}"\n'
            for each in standard
            if re.search(rf"\b{each}\.[A-Z]", code) and f'"{each}"' not in code
        )
        code = f"{package[0]}\n\n{imports}\n{code}"
    return _as_written(posixpath.join(posixpath.dirname(neighbour), f"{name}_test.go"), code, project)


def rust_test(code: str, name: str, project: Project) -> Reproduction | None:
    crate = re.search(r'^name\s*=\s*"([\w-]+)"', project.read("Cargo.toml") or "", re.M)
    if crate is None or "#[test]" not in code:
        return None
    library = crate[1].replace("-", "_")
    return _as_written(f"tests/{name}.rs", code if f"{library}::" in code else f"use {library}::*;\n\n{code}", project)


def _as_written(path: str, source: str, project: Project) -> Reproduction | None:
    command = project.command_for(path, source)
    return Reproduction(path, source, command, "test") if command else None


def _repointed(specifier: str, folder: str, project: Project) -> str:
    """A comment's relative path may start from the tests, from the root or from the file that it is about."""
    for start in (folder, "", *map(posixpath.dirname, project.sources(JAVASCRIPT))):
        target = posixpath.normpath(posixpath.join(start, specifier))
        for ending in ("", *JAVASCRIPT, "/index.js"):
            if posixpath.normpath(target + ending) in project.file_set:
                return specifier if start == folder else _relative(posixpath.normpath(target + ending), folder)
    return specifier


def _relative(path: str, folder: str) -> str:
    relative = posixpath.relpath(f"/{path}", f"/{folder}")
    return relative if relative.startswith("../") else f"./{relative}"


def _missing(code: str, folder: str, project: Project) -> Iterator[tuple[str, str]]:
    """What to import, and from where, for the names that the code uses and does not declare."""
    free = set(re.findall(r"(?<![\w.$])([A-Za-z_]\w*)[.(]", code))
    free -= {name for match in _DECLARED.finditer(code) for name in re.findall(r"\w+", match[1])}
    harness = {"node": "node:test", "vitest": "vitest", "bun": "bun:test"}.get(project.js_framework)
    offered = {"test", "it", "describe", *(["expect"] if harness in ("vitest", "bun:test") else [])}
    if harness and (names := free & offered):
        yield f"{{ {', '.join(sorted(names))} }}", harness
    if "assert" in free:
        yield "assert", "node:assert"
    free -= {*offered, "assert"}
    for path in project.sources(JAVASCRIPT):
        names = free & {first or second for first, second in _DEFINED.findall(project.read(path) or "")}
        if names:
            yield f"{{ {', '.join(sorted(names))} }}", _relative(path, folder)
        elif (stem := posixpath.basename(path).partition(".")[0]) in free:
            names = {stem}
            yield f"* as {stem}", _relative(path, folder)
        free -= names


def _import_line(names: str, origin: str, is_module: bool) -> str:
    return (
        f'import {names} from "{origin}";\n'
        if is_module
        else f'const {names.removeprefix("* as ")} = require("{origin}");\n'
    )
