"""Languages that we only recognise: their suites are listed, and are run only as a workflow says."""

from __future__ import annotations

from .language import Language

# Source code that belongs to no suite.
OTHER_SOURCE_SUFFIXES = (".hxx", ".lua", ".pm", ".zig", ".hs", ".ml", ".clj", ".erl", ".jl", ".nim", ".cr")
RECOGNISED = (
    Language(
        ".NET",
        suffixes=(".cs", ".fs"),
        free_form_suffixes=(".cs",),
        manifests=r".+\.slnx?|.+\.[cf]sproj",
        test_commands=r"\bdotnet test\b",
        has_inline_tests=True,
        includes_nested=True,
    ),
    Language(
        "Elixir", suffixes=(".ex", ".exs"), manifests=r"mix\.exs", test_commands=r"\bmix test\b", includes_nested=True
    ),
    Language("Swift", suffixes=(".swift",), manifests=r"Package\.swift", test_commands=r"\bswift test\b"),
    Language(
        "Dart",
        suffixes=(".dart",),
        manifests=r"pubspec\.yaml",
        test_commands=r"\b(?:dart|flutter) test\b",
    ),
)
