"""Java and the other languages of the JVM, built with Maven or Gradle."""

import re

from ..language import FileNames, Home, Language, Toolchain

_GOALS = r"(?:test|check|verify|build|package|install)"


def _in_sdkman(name: str) -> Home:
    return Home("SDKMAN_DIR", ".sdkman", (f"candidates/{name}/*/bin",))


LANGUAGE = Language(
    "Java",
    "java",
    suffixes=(".java", ".kt", ".scala", ".groovy"),
    free_form_suffixes=(".java",),
    manifests=r"pom\.xml|(?:build|settings)\.(?:gradle(?:\.kts)?|sbt)",
    markers=("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
    names=FileNames(dependency_lists=r"pom\.xml", tooling=r"(?:^|/)(?:buildSrc|build-logic)/"),
    toolchain=Toolchain(
        ("java", "javac"),
        package="openjdk",
        names=("java", "jdk", "eclipse-temurin"),
        version_option="-version",
        series=1,
        spelling=lambda text: re.sub(r"^1\.(?=\d)", "", text),
        version_files=(".java-version",),
        actions={"actions/setup-java": "java-version"},
        stores=(Home("", "/usr/lib/jvm", ("*/bin",)), _in_sdkman("java")),
        landmark="release",
        extra_parts=("conf", "jre", "jmods", "release"),
        activate='JAVA_HOME=$(readlink -f "$program"); export JAVA_HOME="${JAVA_HOME%/bin/java}"',
        companions=(
            Toolchain(
                ("mvn",),
                package="maven",
                stores=(_in_sdkman("maven"),),
                landmark="bin/m2.conf",
                extra_parts=("boot", "conf/logging"),
                conda_alone=True,
            ),
            Toolchain(("gradle",), package="gradle", series=1, stores=(_in_sdkman("gradle"),), conda_alone=True),
        ),
    ),
    test_commands=rf"\b(?:mvn|gradle)w? (?!.*(?:[sS]kipTests|test\.skip)(?!=false)|.*-x (?:test|check)\b).*(?<![^ :]){_GOALS}(?![^ ])",
    other_test_commands=r"\bsbt\b.*\btest\b",
    includes_nested=True,
)
