"""Languages that we only recognise: their suites are listed, and only CI can vouch for them."""

from __future__ import annotations

from .language import FileNames, Language

OTHER_SOURCE_SUFFIXES = (".hxx", ".lua")  # source code that belongs to no suite
RECOGNISED = (
    Language(
        "Java",
        suffixes=(".java", ".kt", ".scala", ".groovy"),
        free_form_suffixes=(".java",),
        manifests=r"pom\.xml|(?:build|settings)\.(?:gradle(?:\.kts)?|sbt)",
        names=FileNames(dependency_lists=r"pom\.xml"),
        test_commands=r"\b(?:mvnw?|gradlew?|sbt)\b.*\b(?:test|check|verify|build|package)\b",
        includes_nested=True,
    ),
    Language(
        "Ruby",
        suffixes=(".rb",),
        manifests=r"Gemfile|.+\.gemspec",
        other_files=r"Gemfile\.lock",
        names=FileNames(dependency_lists="gemfile"),
        test_commands=r"\b(?:rspec|rails test|rake(?: test| spec|$))",
    ),
    Language(
        "PHP",
        suffixes=(".php",),
        manifests=r"composer\.json",
        other_files=r"composer\.lock",
        names=FileNames(dependency_lists=r"composer\.json", package_files=("composer.json",)),
        test_commands=r"\b(?:phpunit|pest|artisan test|composer (?:run )?test)\b",
    ),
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
