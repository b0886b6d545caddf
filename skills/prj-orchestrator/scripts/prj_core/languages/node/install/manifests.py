"""Builds the files that a fetch sees: the base's, with only the revision's dependency declarations applied.

Settings files, plug-ins and scripts can all make a package manager run code, so those never come from a PR.
"""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import product
from urllib.parse import unquote

from ....formats.source import Source
from ....formats.tables import Table, leaves, table
from ..workspaces import WORKSPACE_FILE, members
from .managers import LOCK_FILES

DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_RANGES = (*DEPENDENCIES, "overrides", "resolutions", "catalog", "catalogs", "packageExtensions")
_OTHER_FIELDS = (
    "name",
    "bin",
    "workspaces",
    "peerDependenciesMeta",
    "dependenciesMeta",
    "patchedDependencies",
    "allowScripts",
)
_PNPM_FIELDS = (
    *_RANGES,
    "packages",
    "patchedDependencies",
    "onlyBuiltDependencies",
    "allowBuilds",
    "minimumReleaseAgeExclude",
)
_IN_A_REGISTRY = re.compile(
    r"(?:npm:(?:@[\w.-]+/)?[\w.-]+@?|workspace:|catalog:)?[\w .^~<>=|*+-]*|\$[\w@/.-]+", re.ASCII
)
_IN_THE_TREE = re.compile(r"(?:file:|link:|portal:|workspace:|(?=\.{1,2}/))([\w@./ -]+)", re.ASCII)
_ADDRESS = re.compile(
    r"(?:[\w+]{1,20}://|git@|(?:github|gitlab|bitbucket|gist|exec):(?! ))[^\s\"',}]+"
    r"|(?:file|directory|tarball|portal): ?[\"']?(?:[/~]|[^\s\"']{0,200}?\.\./)[^\s\"',}]*|\$\{\w*|\\[xuU/\n]\w*",
    re.I,
)
_PROSE = re.compile(r"""^ *"?(?:deprecated|url|funding|homepage)"?: (?:"[^"\\\n]*",?|[^"{}\n]*)$|^#.*""", re.M)
_FROM_A_REGISTRY = re.compile(r"(https?://[\w.:-]+)/(?:[\w@%.-]+/)+-/[\w@/.+-]+\.tgz(?:#\w+)?")
_TARBALL_OF = re.compile(r"/((?:@[\w.-]+/)?[\w.-]+)/-/")
_NAME = r"(?:@[\w.-]+/)?[A-Za-z_][\w.-]*"
_ALIAS = re.compile(rf"npm:({_NAME})")


def declared(source: Source) -> dict[str, Table]:
    """For each package.json of the workspace, the fields that decide what is installed."""
    folders = members(source)
    fields = (*_RANGES, *_OTHER_FIELDS, *(["version"] if folders else []))
    found = {}
    for path in ("package.json", *(f"{folder}/package.json" for folder in folders)):
        manifest = source.json(path)
        found[path] = _only(manifest, fields) | (
            {"pnpm": pnpm_fields} if (pnpm_fields := _only(table(manifest, "pnpm"), _PNPM_FIELDS)) else {}
        )
    return found


def from_elsewhere(source: Source) -> set[tuple[str, str]]:
    """The name and range of each dev dependency that comes from neither npm's registry nor the tree."""
    return {
        (name, spec)
        for path, name, spec in dependencies(declared(source), ["devDependencies"])
        if "@jsr/" in f"{name} {spec}" or not (_IN_A_REGISTRY.fullmatch(spec) or _path_in_tree(path, spec))
    }


def without(manifest: Table, packages: Collection[tuple[str, str]]) -> Table:
    kept = {
        name: spec for name, spec in table(manifest, "devDependencies").items() if (name, str(spec)) not in packages
    }
    return {**manifest, "devDependencies": kept}


def data_files(source: Source, manifests: dict[str, Table]) -> dict[str, bytes]:
    """Returns the lock files, the patches, and the files of dependencies that are installed from the tree."""
    paths = list(source.present(*LOCK_FILES))
    mentioned = json.dumps(manifests) + source.text(WORKSPACE_FILE)
    paths += [path for path in source.files if path.endswith(".patch") and path in mentioned]
    for path, manifest in manifests.items():
        for spec in _specs(manifest):
            if not spec.startswith("workspace:") and (local_path := _path_in_tree(path, spec)) not in (None, "."):
                paths += [each for each in source.files if each == local_path or each.startswith(f"{local_path}/")]
    return {path: source.content(path) or b"" for path in sorted(set(paths))}


def workspace_settings(source: Source) -> str:
    return "".join(block for key, block in _blocks(source.text(WORKSPACE_FILE)).items() if key in _PNPM_FIELDS)


def laid_over(base: Source, source: Source, manifests: dict[str, Table]) -> dict[str, bytes | None]:
    files: dict[str, bytes | None] = dict.fromkeys([*base.present(*LOCK_FILES), *declared(base)])
    files |= data_files(source, manifests)
    for path, new_fields in manifests.items():
        dropped = (*_RANGES, *_OTHER_FIELDS, "scripts", "engines", "devEngines", "packageManager")
        base_fields = {key: value for key, value in base.json(path).items() if key not in dropped}
        settings = {key: value for key, value in table(base_fields, "pnpm").items() if key not in _PNPM_FIELDS} | table(
            new_fields, "pnpm"
        )
        files[path] = json.dumps(base_fields | new_fields | ({"pnpm": settings} if settings else {})).encode()
    if WORKSPACE_FILE in base.files:
        kept = "".join(block for key, block in _blocks(base.text(WORKSPACE_FILE)).items() if key not in _PNPM_FIELDS)
        files[WORKSPACE_FILE] = (kept + workspace_settings(source)).encode()
    return files


def sources(source: Source, manifests: dict[str, Table]) -> Iterator[str]:
    """Yields every dependency source other than a plain package name. A registry's tarball counts as that registry."""
    for path, manifest in manifests.items():
        for spec in _specs(manifest):
            is_patch = re.fullmatch(r"patch:[\w@/.-]+@npm%3A[\w.^~-]+#~?[\w@/.-]+", spec) and ".." not in spec
            if local_path := _path_in_tree(path, spec):
                # Its files are copied into the fetch's tree, where they could replace the base's settings.
                yield from [] if spec.startswith("workspace:") else [f"./{local_path}"]
            elif not (_IN_A_REGISTRY.fullmatch(spec) or is_patch):
                yield spec
        path_settings = [
            holder.get(key)
            for holder in (manifest, table(manifest, "pnpm"))
            for key in ("workspaces", "patchedDependencies")
        ]
        yield from (each for _, each in leaves(path_settings) if ".." in each or each.startswith("/"))
    settings = re.sub(r"(?:^| )#.*", "", workspace_settings(source), flags=re.M)
    yield from re.findall(r""": +['"]?([\w.-]+/[\w.#-]+)(?<!\.patch)['"]?$""", settings, re.M)  # GitHub's short form
    for text in (settings, *map(source.text, source.present(*LOCK_FILES))):
        for address in _ADDRESS.findall(_PROSE.sub("", text)):
            yield registry[1] if (registry := _FROM_A_REGISTRY.fullmatch(address)) else address


def names(source: Source, manifests: dict[str, Table]) -> set[str]:
    """Returns the packages requested from a registry or locked to a tarball. Optional ones may never be fetched."""
    required = dependencies(manifests, ("dependencies", "devDependencies"))
    asked = {_real_name(name, spec) for path, name, spec in required if not _path_in_tree(path, spec)}
    workspace_names = {str(manifest.get("name")) for manifest in manifests.values()}
    locked = [
        table(each) for lock in source.present(*LOCK_FILES) for each in table(source.json(lock), "packages").values()
    ]
    tarballs = "\n".join(str(each.get("resolved")) for each in locked if not each.get("optional"))
    return (asked - workspace_names) | set(_TARBALL_OF.findall(unquote(tarballs)))


def realiased(base: Source, manifests: dict[str, Table]) -> list[str]:
    """Returns node_modules folders whose name now aliases another package. npm might keep the old one."""
    before = {name: _real_name(name, spec) for _, name, spec in dependencies(declared(base))}
    return [
        posixpath.join(folder, "node_modules", name)
        for path, name, spec in dependencies(manifests)
        if _real_name(name, spec) != before.get(name, name) and re.fullmatch(_NAME, name)
        for folder in dict.fromkeys(["", posixpath.dirname(path)])
    ]


def dependencies(manifests: dict[str, Table], fields: Iterable[str] = DEPENDENCIES) -> Iterator[tuple[str, str, str]]:
    """Yields each dependency's manifest, name and range."""
    for (path, manifest), field in product(manifests.items(), fields):
        yield from ((path, name, str(spec)) for name, spec in table(manifest, field).items())


def _real_name(name: str, spec: str) -> str:
    return alias[1] if (alias := _ALIAS.match(spec)) else name


def registries(base: Source, settings_files: Iterable[str]) -> Iterator[str]:
    """Yields the URLs in the base's settings, and the servers that its lock file takes tarballs from."""
    for text in map(base.text, settings_files):
        yield from re.findall(r"""https?://[^\s"',]+""", re.sub(r"(?:^|\s)[#;].*", "", text, flags=re.M))
    locked = "".join(map(base.text, base.present(*LOCK_FILES)))
    tarballs = (found[0] for found in _FROM_A_REGISTRY.finditer(locked))
    yield from sorted({_TARBALL_OF.split(tarball)[0] for tarball in tarballs})


def _only(manifest: Table, fields: tuple[str, ...]) -> Table:
    return {key: value for key, value in manifest.items() if key in fields}


def _specs(manifest: Table) -> Iterator[str]:
    for holder in (manifest, table(manifest, "pnpm"), table(manifest, "workspaces")):
        yield from (spec for _, spec in leaves([holder.get(key) for key in _RANGES]))


def _path_in_tree(manifest_path: str, spec: str) -> str | None:
    if not (match := _IN_THE_TREE.fullmatch(spec)):
        return None
    path = posixpath.normpath(posixpath.join(posixpath.dirname(manifest_path), match[1]))
    return None if path.startswith(("..", "/")) else path


def _blocks(text: str) -> dict[str, str]:
    """Maps a YAML file's top-level keys to their lines."""
    blocks: dict[str, str] = {}
    key = ""
    for line in text.splitlines():
        if line.strip() and not line.startswith((" ", "- ", "#")):
            key = line.partition(":")[0]
        blocks[key] = f"{blocks.get(key, '')}{line}\n"
    return blocks
