"""Java and the other languages of the JVM, built with Maven or Gradle."""

from ..language import FileNames, Language, Toolchain

_GOALS = r"(?:test|check|verify|build|package|install)"

LANGUAGE = Language(
    "Java",
    "java",
    suffixes=(".java", ".kt", ".scala", ".groovy"),
    free_form_suffixes=(".java",),
    manifests=r"pom\.xml|(?:build|settings)\.(?:gradle(?:\.kts)?|sbt)",
    markers=("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
    names=FileNames(dependency_lists=r"pom\.xml", tooling=r"(?:^|/)(?:buildSrc|build-logic)/"),
    toolchain=Toolchain(("java", "mvn", "gradle")),
    test_commands=rf"\b(?:mvn|gradle)w? (?!.*(?:[sS]kipTests|test\.skip)(?!=false)|.*-x (?:test|check)\b).*(?<![^ :]){_GOALS}(?![^ ])",
    other_test_commands=r"\bsbt\b.*\btest\b",
    includes_nested=True,
)
