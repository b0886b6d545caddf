"""Requirements as PEP 508 lines, from wherever a revision declares them. No code of the project's is run for it."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterable
from email.parser import HeaderParser
from fnmatch import fnmatchcase

from ....formats.shell import plain
from ....formats.source import Source
from ....formats.tables import Table, items, strings, table
from ..syntax import parse
from . import poetry
from .indexes import PUBLIC_INDEX, declared_indexes
from .names import may_apply, normal, parse_requirement

_PLAIN_CHARACTERS = re.compile(r"[\w .,*+!=<>~()\[\];'\"-]+", re.ASCII)  # none can start a path or a variable
_LOCAL = re.compile(r"(?:file:)?(\.[^\[; ]*|[\w-]+/[^\[;: ]*)(?:\[([\w ,.-]*)\])? *(?:;(.*)|#.*)?")
_OF_EXTRA = re.compile(r"""extra *== *['"]([^'"]+)['"]""")
_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links")
_NOT_FOR_TESTS = re.compile(r"doc|lint|style|typing|bench|release|gpu|cuda")
_MOST_FILES = 200


def is_plain(line: str) -> bool:
    """Whether the line is a plain registry requirement, with no URL or path."""
    return bool(_PLAIN_CHARACTERS.fullmatch(line) and parse_requirement(line))


def name_of(line: str) -> str:
    return normal(requirement.name) if (requirement := parse_requirement(line)) else ""


def is_installable(source: Source, folder: str = ".") -> bool:
    project = source.toml(_inside(folder, "pyproject.toml"))
    is_declared = "project" in project or "build-system" in project or table(project, "tool", "poetry")
    is_refused = (
        (
            "uv.lock" in source.files
            and "build-system" not in project
            and _inside(folder, "setup.py") not in source.files
            and not table(project, "tool", "uv").get("package")
        )
        or table(project, "tool", "poetry").get("package-mode") is False
        or table(project, "tool", "uv").get("package") is False
    )
    return bool(is_declared or _inside(folder, "setup.py") in source.files) and not is_refused


def is_dynamic(source: Source) -> bool:
    """Whether only the build back end can tell the dependencies."""
    project = source.toml("pyproject.toml")
    if "project" in project and not table(project, "tool", "poetry", "dependencies"):
        return bool({"dependencies", "optional-dependencies"} & {*strings(table(project, "project").get("dynamic"))})
    return not table(project, "tool", "poetry") and is_installable(source)


def groups_of(project: Table) -> dict[str, list[object]]:
    """Returns the PEP 735 dependency groups, plus the older equivalents of uv, PDM, Rye and Poetry."""
    tool = table(project, "tool")
    declared = [*table(project, "dependency-groups").items(), *table(tool, "pdm", "dev-dependencies").items()]
    declared += [("dev", table(tool, name).get("dev-dependencies")) for name in ("uv", "rye")]
    groups: dict[str, list[object]] = {}
    for name, lines in (*declared, *poetry.groups(table(tool, "poetry"))):
        if items(lines):
            groups.setdefault(normal(name), []).extend(items(lines))
    return groups


def extras_of(project: Table) -> dict[str, list[str]]:
    declared = table(project, "project", "optional-dependencies") or poetry.extras(table(project, "tool", "poetry"))
    return {normal(name): strings(lines) for name, lines in declared.items()}


def setup_argument(source: Source, name: str) -> list[str]:
    """Returns the literal requirements in an argument of setup() that metadata omits, such as `tests_require`."""
    nodes = ast.walk(parse(source.text("setup.py")) or ast.Pass())
    argument = next((node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == name), ast.Pass())
    return list(filter(is_plain, _listed(argument)))


def _listed(node: ast.AST) -> list[str]:
    """Returns the string literals in a list expression. Strings in a call, an index or a condition are not packages."""
    match node:
        case ast.Constant(str(line)):
            return [line]
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
            return [line for part in parts for line in _listed(part)]
        case ast.BinOp(left, ast.Add(), right) | ast.IfExp(_, left, right):
            return _listed(left) + _listed(right)
    return []


def own_packages(source: Source) -> dict[str, str]:
    """Maps the names of the project, its workspace members and its path dependencies to their folders."""
    sources = table(source.toml("pyproject.toml"), "tool", "uv", "sources").values()
    paths = [posixpath.normpath(path) for each in sources for path in strings(table(each).get("path"))]
    folders = {}
    for folder in (".", *members(source), *paths):
        project = source.toml(_inside(folder, "pyproject.toml"))
        if name := table(project, "project").get("name") or table(project, "tool", "poetry").get("name"):
            folders[normal(str(name))] = folder
    return folders


def members(source: Source) -> list[str]:
    workspace = table(source.toml("pyproject.toml"), "tool", "uv", "workspace")
    wanted, unwanted = (
        [posixpath.normpath(each) for each in strings(workspace.get(key))] for key in ("members", "exclude")
    )
    folders = [posixpath.dirname(path) for path in source.named("pyproject.toml")] if wanted else []
    return [
        folder
        for folder in folders
        if any(fnmatchcase(folder, each) and folder.count("/") == each.count("/") for each in wanted)
        and not any(fnmatchcase(folder, each) for each in unwanted)
    ]


class Requirements:
    """Gathers lines to fetch, and the folders of the project's own packages, which are installed offline."""

    def __init__(self, source: Source, metadata: str = "") -> None:
        self.lines: dict[str, None] = {}
        self.constraints: dict[str, None] = {}
        self.options: dict[str, None] = {}  # other indexes
        self.folders: dict[str, None] = {}
        self._source = source
        self._project = source.toml("pyproject.toml")
        self._metadata = HeaderParser().parsestr(metadata)
        self._seen: set[tuple[str, str, tuple[str, ...]]] = set()
        self._own = own_packages(source) | ({normal(name): "."} if (name := self._metadata.get("Name")) else {})
        uv = table(self._project, "tool", "uv")
        self.overrides = strings(uv.get("override-dependencies"))
        self.constraints |= dict.fromkeys(strings(uv.get("constraint-dependencies")))
        self.options |= {
            f"--extra-index-url {index.url}": None for index in declared_indexes(self._project) if not index.is_explicit
        }

    @property
    def for_building(self) -> list[str]:
        """The build requirements, plus `editables` and `wheel`: an editable install asks for those when offline."""
        lines = ["editables", "wheel", *setup_argument(self._source, "setup_requires")]
        for folder in self.folders:
            project = self._source.toml(_inside(folder, "pyproject.toml"))
            system, hatch = table(project, "build-system"), table(project, "tool", "hatch", "build")
            hooks = (*table(hatch, "hooks").values(), *table(hatch, "targets", "wheel", "hooks").values())
            lines += [line for hook in hooks for line in strings(table(hook).get("dependencies"))]
            lines += [*strings(system.get("requires")), *([] if "build-backend" in system else ["setuptools"])]
        return list(dict.fromkeys(lines)) if self.folders else []

    def add_package(self, folder: str, extras: Iterable[str] = (), markers: tuple[str, ...] = ()) -> None:
        """`markers` come from the requirements that led here, and apply to everything that the package requires."""
        project = self._source.toml(_inside(folder, "pyproject.toml"))
        revealed = (
            [" ".join(line.split()) for line in self._metadata.get_all("Requires-Dist", [])] if folder == "." else []
        )
        if self._is_new("package", folder, markers):
            if is_installable(self._source, folder):
                self.folders[folder] = None
            declared = strings(table(project, "project").get("dependencies")) or poetry.main(
                table(project, "tool", "poetry")
            )
            self.add([*declared, *(line for line in revealed if not _OF_EXTRA.search(line))], folder, markers=markers)
        known = extras_of(project)
        for line in revealed:
            for extra in _OF_EXTRA.findall(line):
                known.setdefault(normal(extra), []).append(_OF_EXTRA.sub('python_version >= "0"', line))
        for extra in extras:
            for name in (
                [name for name in known if not _NOT_FOR_TESTS.search(name)] if extra == "*" else [normal(extra.strip())]
            ):
                if self._is_new(f"extra {name}", folder, markers):
                    self.add(known.get(name, ()), folder, markers=markers)

    def add_group(self, name: str, folder: str = ".") -> None:
        groups = groups_of(self._source.toml(_inside(folder, "pyproject.toml")))
        for entry in groups.get(normal(name), ()) if self._is_new(f"group {normal(name)}", folder) else ():
            if isinstance(entry, str):
                self.add([entry], folder)
            else:
                self.add_group(str(table(entry).get("include-group")), folder)

    def add_file(self, path: str, *, as_constraints: bool = False) -> None:
        if len(self._seen) < _MOST_FILES and self._is_new(f"file {as_constraints}", path := posixpath.normpath(path)):
            lines = self._source.text(path).replace("\\\n", " ").splitlines()
            if as_constraints:
                self.constraints |= dict.fromkeys(filter(is_plain, map(_without_remarks, lines)))
            else:
                self.add(lines, files_from=posixpath.dirname(path))

    def add(self, lines: Iterable[str], folder: str = ".", files_from: str = "", markers: tuple[str, ...] = ()) -> None:
        """Adds lines in requirements-file syntax."""
        for line in filter(None, map(_without_remarks, lines)):
            line = re.sub(
                r"^(?:-e|--editable)[ =]*|file:///\$\{PROJECT_ROOT\}|\{root:uri\}",
                lambda match: "" if match[0][0] == "-" else ".",
                line,
            )
            option = re.fullmatch(r"(-[a-z]|--[a-z-]+)[ =]*(.*)", line)
            if option and option[1] in ("-r", "--requirement", "-c", "--constraint"):
                path = posixpath.join(files_from, plain(option[2]))
                self.add_file(path, as_constraints="-c" in option[1])
            elif option:
                if option[1] in _INDEX_OPTIONS and "://" in option[2] and not PUBLIC_INDEX.search(option[2]):
                    self.options[line] = None
            else:
                self._add_requirement(line, folder, markers)

    def _add_requirement(self, line: str, folder: str, outer: tuple[str, ...]) -> None:
        parsed = parse_requirement(line)
        name, extras = (parsed.name, sorted(parsed.extras)) if parsed else ("", [])
        local = _LOCAL.fullmatch(parsed.url if parsed and parsed.url else line)
        line_marker = str(parsed.marker or "") if parsed else (local[3] or "").strip() if local else ""
        markers = tuple(dict.fromkeys(filter(None, (*outer, line_marker))))
        origin = table(self._project, "tool", "uv", "sources", name)
        if local or normal(name) in self._own:
            package_folder = _inside(folder, local[1]) if local else self._own[normal(name)]
            extras += (local[2] or "").split(",") if local else []
            if all(map(may_apply, markers)):
                self.add_package(package_folder, extras, markers)
        elif parsed and (outer or "git" in origin or "url" in origin):
            address = poetry.address(origin) if "git" in origin or "url" in origin else parsed.url
            marker = " and ".join(f"({each})" for each in markers)
            wanted = f"[{','.join(extras)}]" if extras else ""
            wanted += f" @ {address} " if address else str(parsed.specifier)
            self.lines[f"{name}{wanted}; {marker}" if marker else f"{name}{wanted}".strip()] = None
        else:
            self.lines[line] = None

    def _is_new(self, kind: str, name: str, markers: tuple[str, ...] = ()) -> bool:
        """Records an item, and returns whether it is new. An earlier sighting without markers covers all markers."""
        is_new = self._seen.isdisjoint({(kind, name, markers), (kind, name, ())})
        self._seen.add((kind, name, markers))
        return is_new and (not markers or len(self._seen) < _MOST_FILES)


def _without_remarks(line: str) -> str:
    return re.split(r"(?:^|\s)#|\s--(?:hash|config-settings|global-option)", " ".join(line.split()))[0].strip()


def _inside(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
