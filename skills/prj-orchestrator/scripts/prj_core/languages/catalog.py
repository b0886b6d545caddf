"""How to recognise each language's files and test commands, including languages that we cannot run."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .registry import ECOSYSTEMS

_TRAP = """#ifndef PRJ_{id}
#define PRJ_{id}
__attribute__((constructor)) static void prj_{id}(void) {{ __builtin_trap(); }}
#endif"""
NONSENSE = ")( garbled"  # a syntax error in every language


@dataclass(frozen=True)
class Language:
    name: str
    manifests: str  # a pattern for their file names
    suffixes: tuple[str, ...]
    test_commands: str
    ecosystem: str = ""  # the name of our ecosystem for it, if any
    other_files: str = "(?!)"  # the names of its lock files and settings
    fails_on_load: str = NONSENSE  # appended to break a file; if possible it still builds, and fails at run time
    is_linked: bool = False  # other languages can link to it, so their tests may run it too
    includes_nested: bool = False  # its build includes the manifests in its subfolders

    def owns(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return name.endswith(self.suffixes) or bool(re.fullmatch(f"{self.manifests}|{self.other_files}", name))


LANGUAGES = (
    Language(
        "Python",
        r"pyproject\.toml|setup\.(?:py|cfg)|Pipfile|manage\.py|requirements\.txt|pytest\.ini|tox\.ini",
        (".py", ".pyi", ".pyx"),
        ECOSYSTEMS["python"].test_commands,
        "python",
        r"(?:uv|poetry|pdm|Pipfile)\.lock|[\w.-]*requirements[\w.-]*",
        'raise RuntimeError("garbled")',
    ),
    Language(
        "JavaScript",
        r"package\.json|deno\.jsonc?",
        (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte"),
        rf"{ECOSYSTEMS['node'].test_commands}|\b(?:ava|jasmine|deno test)\b",
        "node",
        r"package-lock\.json|pnpm-[\w.]+|yarn\.lock|bun\.lockb?|tsconfig[\w.]*|\.npmrc",
        ';throw new Error("garbled");',
    ),
    Language(
        "Go",
        r"go\.mod",
        (".go",),
        ECOSYSTEMS["go"].test_commands,
        "go",
        r"go\.(?:sum|work)",
        "func init() {{ panic(0) }}",
    ),
    Language(
        "Rust", r"Cargo\.toml", (".rs",), ECOSYSTEMS["rust"].test_commands, "rust", r"Cargo\.lock", is_linked=True
    ),
    Language(
        "C",
        r"CMakeLists\.txt|meson\.build|configure\.ac",
        (".c", ".h", ".cc", ".cpp", ".hpp", ".cxx"),
        rf"{ECOSYSTEMS['cmake'].test_commands}|\bmeson test\b",
        "cmake",
        fails_on_load=_TRAP,
        is_linked=True,
        includes_nested=True,
    ),
    Language(
        "Java",
        r"pom\.xml|(?:build|settings)\.(?:gradle(?:\.kts)?|sbt)",
        (".java", ".kt", ".scala", ".groovy"),
        r"\b(?:mvnw?|gradlew?|sbt)\b.*\b(?:test|check|verify|build|package)\b",
        includes_nested=True,
    ),
    Language(
        "Ruby",
        r"Gemfile|.+\.gemspec",
        (".rb",),
        r"\b(?:rspec|rails test|rake(?: test| spec|$))",
        other_files=r"Gemfile\.lock",
    ),
    Language(
        "PHP",
        r"composer\.json",
        (".php",),
        r"\b(?:phpunit|pest|artisan test|composer (?:run )?test)\b",
        other_files=r"composer\.lock",
    ),
    Language(".NET", r".+\.slnx?|.+\.[cf]sproj", (".cs", ".fs"), r"\bdotnet test\b", includes_nested=True),
    Language("Elixir", r"mix\.exs", (".ex", ".exs"), r"\bmix test\b", includes_nested=True),
    Language("Swift", r"Package\.swift", (".swift",), r"\bswift test\b"),
    Language("Dart", r"pubspec\.yaml", (".dart",), r"\b(?:dart|flutter) test\b"),
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def language_of_source(path: str) -> Language | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :])


def language_of(path: str) -> Language | None:
    """Returns the language of a source file, manifest or lock file. Other files may be data for any language."""
    return next((language for language in LANGUAGES if language.owns(path)), None)
