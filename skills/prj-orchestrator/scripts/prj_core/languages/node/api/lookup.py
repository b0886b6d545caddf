"""Resolves import specifiers to files, and exports to their declarations, in one revision."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from ....formats.source import Source
from ...api import LARGEST_FILE, MOST_CHARACTERS, MOST_STEPS
from .. import SUFFIXES
from .modules import DEFAULT, Declaration, Link, Module, read_module

_DEEPEST = 20
_EMITTER = "on once off emit addListener removeListener removeAllListeners prependListener listeners listenerCount"
_OF_THE_PLATFORM = {"": "", "Error": "", "EventEmitter": f"{_EMITTER} eventNames setMaxListeners getMaxListeners"}
_OF_EVERY_OBJECT = ("constructor", "toString", "valueOf", "toLocaleString", "hasOwnProperty")


class Declared(NamedTuple):
    module: Module
    declaration: Declaration


class Exports(NamedTuple):
    names: dict[str, tuple[Module, Link]]
    is_open: bool

    def lacks(self, name: str) -> bool:
        return not self.is_open and name not in self.names


class ScriptModules:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._characters, self._steps = MOST_CHARACTERS // 4, MOST_STEPS
        self._modules: dict[str, Module] = {}
        self._exports: dict[str, Exports] = {}

    def read(self, path: str) -> Module:
        if path not in self._modules:
            text = self.source.text(path) if self._characters > 0 and path.endswith(SUFFIXES) else None
            self._characters -= len(text or "")
            # Skip a symlink, whose content is a path, and a declaration file, which has implicit exports.
            is_other = re.search(r"\.d\.[cm]?ts$", path) or (text or "").endswith(SUFFIXES)
            is_readable = text is not None and len(text) <= LARGEST_FILE and not is_other
            self._modules[path] = read_module(path, text or "") if is_readable else Module(path)
        return self._modules[path]

    def file(self, path: str) -> str | None:
        """Resolves a path to a file, trying the suffixes and index files that Node, TypeScript or a bundler would."""
        path = posixpath.normpath(path)
        stems = (path, re.sub(r"\.[cm]?jsx?$", "", path), posixpath.normpath(f"{path}/index"))
        endings = (*SUFFIXES, ".d.ts", ".json", ".vue", ".svelte", "/package.json")
        candidates = (path, *(stem + ending for stem in stems for ending in endings))
        return next((each for each in candidates if each in self.source.files), None)

    def imported(self, importer: str, specifier: str) -> str | None:
        is_relative = specifier.partition("/")[0] in (".", "..")
        return self.file(posixpath.join(posixpath.dirname(importer), specifier)) if is_relative else None

    def exports(self, path: str, depth: int = 0) -> Exports:
        if path not in self._exports:
            self._exports[path] = Exports({}, True)  # stops a cycle of `export *`
            module = self.read(path)
            names, is_open = {}, module.is_open
            for specifier in module.stars:
                other = self.imported(path, specifier) if depth < _DEEPEST and self._steps > 0 else None
                more = self.exports(other, depth + 1) if other else Exports({}, True)
                self._steps -= len(more.names)
                names.update({name: each for name, each in more.names.items() if name != DEFAULT})
                is_open |= more.is_open
            names.update({name: (module, link) for name, link in module.exports.items()})
            self._exports[path] = Exports(names, is_open)
        return self._exports[path]

    def declared(self, module: Module, link: Link) -> Declared | None:
        for _ in range(_DEEPEST):
            if link.specifier:
                path = self.imported(module.path, link.specifier)
                if not (found := path and self.exports(path).names.get(link.name or DEFAULT)):
                    return None
                module, link = found
            elif link.name in module.imported:
                link = module.imported[link.name]
            else:
                return Declared(module, module.declared[link.name]) if link.name in module.declared else None
        return None

    def lacks_method(self, owner: Declared, name: str) -> bool:
        """True only when it is certain that neither the class nor any of its bases has the method."""
        for _ in range(_DEEPEST):
            module, declaration = owner
            if (
                declaration.methods is None
                or module.makes_members
                or name in declaration.members
                or name in module.assigned
            ):
                return False
            base = self.declared(module, Link(0, declaration.base)) if declaration.base else None
            if not base:
                known = _OF_THE_PLATFORM.get(declaration.base)
                return known is not None and name not in (*known.split(), *_OF_EVERY_OBJECT)
            owner = base
        return False
