"""Finds API breaks in JavaScript and TypeScript. The public API is what a published package.json exposes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from ....formats.tables import Table, leaves, strings, table
from ....text import code
from ... import paths
from ...api import ApiReader, Break, Harm, Sides
from .. import SUFFIXES
from .lookup import Declared, ScriptModules
from .modules import DEFAULT, Declaration

_MANIFEST = "package.json"
_MOST_FILES, _MOST_PACKAGES, _MOST_ENTRIES = 200, 20, 100
_BUILT = re.compile(r"^(?:\./)?(?:dist|distribution|lib|build|out)/(?:(?:esm?|cjs|mjs|commonjs|src)/)?")
_TYPED = (".ts", ".mts", ".cts", ".tsx")
_Keyed = Iterator[tuple[object, Break]]  # keyed, so that something exported under several names is reported once


def find_breaks(sides: Sides) -> list[Break]:
    changed = [path for path in sides.changed if path.endswith(API_READER.suffixes) and path in sides.base.files]
    changed = changed[:_MOST_FILES]
    base, head = ScriptModules(sides.base), ScriptModules(sides.head)
    above = {"/".join([*path.split("/")[:end], _MANIFEST]) for path in changed for end in range(path.count("/") + 1)}
    manifests = [path for path in sorted(above) if path in sides.base.files and path in sides.head.files]
    found: dict[object, Break] = {}
    for manifest in manifests[:_MOST_PACKAGES]:
        for key, each in _package_breaks(base, head, manifest):
            found.setdefault(key, each)
    words = {word for path in changed if path.endswith(SUFFIXES) for word in _lost_words(base, head, path)}
    for path in [path for path in sides.mentioning(words) if path.endswith(SUFFIXES)][:_MOST_FILES]:
        for key, each in _left_behind(base, head, path):
            found.setdefault(key, each)
    return list(found.values())


def _package_breaks(base: ScriptModules, head: ScriptModules, manifest: str) -> _Keyed:
    old, new = base.source.json(manifest), head.source.json(manifest)
    name = old.get("name")
    if not (isinstance(name, str) and new) or old.get("private") or not paths.is_product_code(f"{manifest}.js"):
        return
    lines = base.source.text(manifest).split("\n")

    def gone(key: str, sentence: str) -> tuple[object, Break]:
        line = next((number for number, text in enumerate(lines, 1) if f'"{key}"' in text), 1)
        return sentence, Break(Harm.MODULE_REMOVED, manifest, line, sentence, is_on_base=True)

    if not table(new, "directories").get("bin"):
        for command in sorted(_commands(old) - _commands(new))[:_MOST_ENTRIES]:
            yield gone("bin", f"The package no longer installs the command {code(command, 80)}.")
    before, after, folder = _entries(old), _entries(new), posixpath.dirname(manifest)
    for subpath, targets in list(before.items())[:_MOST_ENTRIES]:
        label = name + subpath[1:]
        if subpath in after:
            was, now = _sources(base, folder, targets), _sources(head, folder, after[subpath])
            pairs = [(path, path) for path in was if path in now]
            for pair in pairs or (zip(was, now, strict=True) if len(was) == len(now) == 1 else ()):
                yield from _export_breaks(base, head, label, *pair)
        elif "exports" in old and "exports" in new and not any(_may_cover(each, subpath) for each in after):
            yield gone(subpath, f"{code(label, 120)} is no longer among the package's `exports`.")


def _commands(manifest: Table) -> set[str]:
    is_single = isinstance(manifest.get("bin"), str)
    return {str(manifest.get("name")).rpartition("/")[2]} if is_single else set(table(manifest, "bin"))


def _entries(manifest: Table) -> dict[str, list[str]]:
    """Maps each importable subpath to its files under every export condition."""
    exports = manifest.get("exports")
    if exports is None:
        return {".": [*strings(manifest.get("main", "index.js")), *strings(manifest.get("module"))]}
    by_path = exports if any(key.startswith(".") for key in table(exports)) else {".": exports}
    return {subpath: targets for subpath, value in by_path.items() if (targets := _targets(value))}


def _targets(value: Any) -> list[str]:
    return [target for _, target in leaves(value)][:_MOST_ENTRIES]


def _may_cover(pattern: str, subpath: str) -> bool:
    start, star, _ = pattern.partition("*")
    is_open_ended = bool(star) or pattern.endswith("/")
    return is_open_ended and (subpath.startswith(start) or start.startswith(subpath.partition("*")[0]))


def _sources(project: ScriptModules, folder: str, targets: list[str]) -> list[str]:
    """Resolves targets to source files. A built file that is not committed maps to the source of the same name."""
    found = []
    for target in targets:
        guesses = (target, *(_BUILT.sub(source, target) for source in ("src/", "source/", "")))
        found.append(next(filter(None, (project.file(posixpath.join(folder, each)) for each in guesses)), ""))
    return [path for path in dict.fromkeys(found) if path.endswith(SUFFIXES) and not re.search(r"\.d\.\w+$", path)]


def _export_breaks(base: ScriptModules, head: ScriptModules, label: str, old_path: str, new_path: str) -> _Keyed:
    after = head.exports(new_path)
    for name, (module, link) in base.exports(old_path).names.items():
        if name.startswith("_"):
            continue
        if _is_lost(base, head, old_path, new_path, name):
            sentence = f"{code(label, 120)} no longer {_exports(name)}."
            yield sentence, Break(Harm.NAME_REMOVED, module.path, link.line, sentence, is_on_base=True, lost=(name,))
        elif name in after.names:
            was, now = base.declared(module, link), head.declared(*after.names[name])
            if was and now:
                yield from _declaration_breaks(head, (link.name or label) if name == DEFAULT else name, was, now)


def _is_lost(base: ScriptModules, head: ScriptModules, old_path: str, new_path: str, name: str) -> bool:
    """Whether the export is gone. A CommonJS file always has a default export: the module itself."""
    is_implied = name == DEFAULT and (base.read(old_path).is_commonjs or head.read(new_path).is_commonjs)
    return name in base.exports(old_path).names and head.exports(new_path).lacks(name) and not is_implied


def _exports(name: str) -> str:
    return "has a default export" if name == DEFAULT else f"exports {code(name, 80)}"


def _declaration_breaks(head: ScriptModules, label: str, was: Declared, now: Declared) -> _Keyed:
    pairs: list[tuple[str, Declaration, Declaration]] = [(label, was.declaration, now.declaration)]
    for name, method in (was.declaration.methods or {}).items():
        if kept := (now.declaration.methods or {}).get(name):
            pairs.append((f"new {label}" if name == "constructor" else f"{label}.{name}", method, kept))
        elif head.lacks_method(now, name):
            sentence = f"The class {code(label, 80)} no longer has {code(name, 80)}."
            yield (
                method,
                Break(
                    Harm.NAME_REMOVED, was.module.path, method.line, sentence, True, owner=code(label, 80), lost=(name,)
                ),
            )
    # Signatures are compared only in TypeScript, since JavaScript lets a caller omit any argument.
    for name, old, new in pairs if was.module.path.endswith(_TYPED) and now.module.path.endswith(_TYPED) else ():
        if old.required is not None and new.required is not None and len(new.required) > len(old.required):
            added = next((each for each in new.required[::-1] if each and each not in old.required), "")
            what = code(added, 80) if added and "" not in old.required else "more arguments"
            sentence = f"{code(name + '()', 120)} now requires {what}."
            yield (
                old,
                Break(
                    Harm.SIGNATURE_CHANGED, now.module.path, new.line, sentence, function=re.split(r"[. ]", name)[-1]
                ),
            )


def _lost_words(base: ScriptModules, head: ScriptModules, path: str) -> Iterator[str]:
    """Yields words to search for: an import that this file's change breaks must contain one of them."""
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0]
    is_gone = path not in head.source.files
    lost = [name for name in base.exports(path).names if is_gone or head.exports(path).lacks(name)]
    yield from (name for name in lost if name != DEFAULT)
    if is_gone or DEFAULT in lost:
        yield from (stem, folder.rpartition("/")[2]) if stem == "index" else (stem,)


def _left_behind(base: ScriptModules, head: ScriptModules, path: str) -> _Keyed:
    for line, name, specifier in sorted(head.read(path).uses):
        if not (was := base.imported(path, specifier)):
            continue
        now = head.imported(path, specifier)
        if now is None and paths.is_source(was) and not _may_be_built(head, was):
            sentence = f"This still imports {code(specifier, 120)}, which the PR removes."
        elif now and name and _is_lost(base, head, was, now, name):
            sentence = f"This still uses {code(name, 80)} from {code(specifier, 120)}, which no longer exports it."
        else:
            continue
        yield (path, sentence), Break(Harm.LEFT_BEHIND, path, line, sentence)


def _may_be_built(head: ScriptModules, path: str) -> bool:
    """Whether .gitignore covers the path, in which case the file may be generated rather than removed."""
    ignored = {line.strip("/* ") for line in head.source.text(".gitignore")[:20_000].split("\n")}
    return not ignored.isdisjoint((path, *path.split("/"), posixpath.splitext(path)[1]))


API_READER = ApiReader((*SUFFIXES, _MANIFEST), find_breaks)
