"""Which tools a CI job, a revision's files and the operator ask for, and which available version fits best."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..formats.source import Source
from ..formats.tables import items, strings, table
from ..formats.versions import allows, dotted, floors, version_in
from ..formats.workflows import Job, Leg
from ..model.recipes import Tool
from .language import Language, Toolchain
from .registry import LANGUAGES

SETTING = "prj_tools"
CHANNEL = r"(?:nightly|beta)(?:-\d{4}-\d\d-\d\d)?"  # these cannot be downloaded, so must be on the machine
TOOLCHAINS = [each for language in LANGUAGES for each in (language.toolchain, *language.toolchain.companions)]
_MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml", ".mise/config.toml")
_STABLE = re.compile(r"(?:[a-z]+-)?v?(\d{1,9}(?:\.\d{1,9}){0,2})(?:\.[x*])*(?:[-+](?!dev|rc|alpha|beta|ea)[\w.+-]+)?")
# Programs that CI often installs with apt. Debian's package -> conda-forge's package, and a program to look for.
_FROM_APT = {
    "gettext": ("gettext", "msgfmt"),
    "graphviz": ("graphviz", "dot"),
    "ffmpeg": ("ffmpeg", "ffmpeg"),
    "pandoc": ("pandoc", "pandoc"),
    "imagemagick": ("imagemagick", "convert"),
    "ghostscript": ("ghostscript", "gs"),
    "poppler-utils": ("poppler", "pdftotext"),
    "protobuf-compiler": ("libprotobuf", "protoc"),
    "ripgrep": ("ripgrep", "rg"),
    "jq": ("jq", "jq"),
    **{name: (name, name) for name in ("redis-server", "valkey-server", "memcached")},  # for tests that start their own
}
_FOR_COMPILERS = (
    'home=${program%/bin/*}; export CPATH="$home/include${CPATH:+:$CPATH}" LDFLAGS="$LDFLAGS -L$home/lib -Wl,-rpath,$home/lib" '
    'PKG_CONFIG_PATH="$home/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"'
)


def toolchain_named(name: str) -> Toolchain:
    known = (each for each in TOOLCHAINS if each.package and name in each.all_names)
    program = dict(_FROM_APT.values()).get(name)
    is_a_library = name.startswith("lib") and not program
    return next(known, _library(name) if is_a_library else Toolchain((program or name,), package=name))


def _library(name: str) -> Toolchain:
    """A C library that packages compile against. pkg-config finds it with or without the `lib` prefix."""
    option = f'--modversion {shlex.quote(name)} 2>/dev/null || "$program" --modversion {shlex.quote(name[3:])}'
    return Toolchain(("pkg-config",), package=name, version_option=option, activate=_FOR_COMPILERS)


def tools_of_job(job: Job, leg: Leg, source: Source) -> tuple[Tool, ...]:
    """Returns the tools that the matrix leg sets up. Each lists this leg's version first, then the other legs'."""
    tools = []
    for toolchain in TOOLCHAINS:
        if leg_versions := [*_versions_set_up(toolchain, leg, source)]:
            tried = (
                text for each in job.legs if each.is_on_linux for text in _versions_set_up(toolchain, each, source)
            )
            best = next(filter(None, (_ranges(toolchain, text) for text in reversed(leg_versions))), ())
            next_best = (each for text in tried for each in _ranges(toolchain, text)) if best else ()
            tools.append(Tool(toolchain.package, tuple(dict.fromkeys([*best, *next_best])), job.file))
    scripts = "\n".join(step.run for step in leg.steps).replace("\\\n", " ")
    words = " ".join(re.findall(r"\bapt(?:-get)? .*", scripts)).split()
    others = [package for name, (package, _) in _FROM_APT.items() if name in words]
    others += [word.removesuffix("-dev") for word in words if re.fullmatch(r"lib[a-z][a-z\d-]*-dev", word)]
    others += ["just"] if re.search(r"^ *just\b", scripts, re.M) else []
    return (*tools, *(Tool(package, (), job.file) for package in dict.fromkeys(others)))


def configured(settings: Iterable[str]) -> list[Tool]:
    parts = ((toolchain_named(name), version) for name, _, version in (each.partition(":") for each in settings))
    return [Tool(toolchain.package, (version,) if version else (), SETTING) for toolchain, version in parts]


def wanted(tool: Tool, source: Source, base: Source) -> Tool:
    """Applies the revision's version files and manifest limits to `tool`.

    A version file counts only if CI names no version, or if the revision changes that file.
    """
    toolchain = toolchain_named(tool.name)
    pinned = _pinned(toolchain, source)
    if pinned and (not tool.versions or pinned != _pinned(toolchain, base)):
        tool = pinned
    language = next((each for each in LANGUAGES if each.toolchain is toolchain), Language(""))
    limits = {file: text for file, text in language.install.limits(source).items() if text}
    fitting = tuple(each for each in tool.versions if all(_overlap(each, limit) for limit in limits.values()))
    return Tool(tool.name, fitting, tool.asked_by if fitting else " and ".join(limits), tuple(limits.values()))


def each_version(tool: Tool) -> list[Tool]:
    return [replace(tool, versions=(each,)) for each in tool.versions or ("",)]


def fits(tool: Tool, version: str) -> bool:
    is_named = any(allows(each, version) for each in tool.versions or ("",))
    return is_named and all(allows(limit, version) for limit in tool.limits)


def best_version(tool: Tool, versions: Iterable[str], usual: str, series: int) -> str | None:
    """Returns the newest match in the series nearest the machine's default, since the latest series may not work."""

    def rank(version: str) -> tuple[Sequence[int], ...]:
        pairs = zip(version_in(version)[:series], version_in(usual), strict=False)
        return [-abs(ours - theirs) for ours, theirs in pairs], version_in(version)

    return max((each for each in versions if fits(tool, each)), key=rank, default=None)


def request_in_words(tool: Tool) -> str:
    first = [re.sub(r" >=.*", "", each) for each in tool.versions[:1]] or tool.limits
    return f"{tool.asked_by or 'the project'} asks for {' '.join([tool.name, *first])[:100]}"


def _overlap(pin: str, limit: str) -> bool:
    lowest = max(floors(pin))
    return not lowest or any(
        allows(pin, each) and allows(limit, each) for each in map(dotted, (lowest, *floors(limit)))
    )


def _ranges(toolchain: Toolchain, text: str) -> tuple[str, ...]:
    """Turns a pinned version into ranges, best first: that release or later in its series, then any in the series."""
    text = toolchain.spelling(re.sub(rf"^(?:{'|'.join(toolchain.all_names)})@", "", text.strip()))
    if not (match := _STABLE.fullmatch(text)):
        return (text,) if re.match(r"[<>=^~]+ *\d", text) else ()
    series = dotted(version_in(match[1])[: toolchain.series])
    return (series,) if series == match[1] else (f"{series} >={match[1]}", series)


def _versions_set_up(toolchain: Toolchain, leg: Leg, source: Source) -> Iterator[str]:
    """Yields the version, as written, each time that the matrix leg sets the tool up. The last one takes effect."""
    image, _, tag = leg.image.rpartition("/")[2].partition(":")
    if image and image in toolchain.all_names:
        yield tag
    for step in leg.steps:
        if (name := toolchain.actions.get(step.uses)) is not None:
            file = posixpath.normpath(step.inputs.get(f"{name}-file", "."))
            text = step.inputs.get(name) or (step.version if step.uses in toolchain.versioned_actions else "")
            yield text.rpartition("\n")[2] or _version_in_file(file, toolchain, source)
        variables = (f"{name}={value}" for name, value in step.variables.items())
        yield from re.findall(toolchain.in_commands, "\n".join([*variables, step.run]))


def _pinned(toolchain: Toolchain, source: Source) -> Tool | None:
    """Reads the nearest version file, in the source's folder or above."""
    folder, whole = source.folder, source.whole or source
    while True:
        for name in (*toolchain.version_files, ".tool-versions", *_MISE_FILES):
            text = _version_in_file(path := posixpath.join(folder, name), toolchain, whole)
            channel = re.match(CHANNEL, text)
            if versions := (channel[0],) if channel else _ranges(toolchain, text):
                return Tool(toolchain.package, versions, path)
        if not folder:
            return None
        folder = posixpath.dirname(folder)


def _version_in_file(path: str, toolchain: Toolchain, source: Source) -> str:
    if path not in source.files:
        return ""
    lines = [words for line in source.text(path).splitlines()[:200] if (words := line.partition("#")[0].split())]
    if path.endswith(".tool-versions"):
        return next((words[1] for words in lines if words[0] in toolchain.all_names and words[1:]), "")
    if settings := source.toml(path):
        named = [table(settings, "tools").get(name) for name in toolchain.all_names]
        values = (
            each for value in (*named, table(settings, "toolchain").get("channel")) for each in (*items(value), value)
        )
        return next((text for each in values for text in strings(table(each).get("version", each))), "")
    return lines[0][0] if lines else ""
