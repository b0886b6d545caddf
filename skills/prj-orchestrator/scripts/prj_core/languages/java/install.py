"""Maven and Gradle. Both download much during the build, so the fetch builds the base without running its tests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...formats.shell import in_folder
from ...formats.source import Source
from ...model.recipes import Access, Tool
from ...pack import PAYLOADS
from ..install import CiJob
from ..own_installers import Manager, operators_access, own_installer
from ..packages import Packages, read_setting_file

_FETCH_SCRIPTS = PAYLOADS / "java_fetch"
# The fetch has the network and the operator's credentials, so it must not publish, or change a database.
_MAY_REACH_OUT = re.compile(r"(?:site-)?deploy|\w[\w.:-]*\w:(?!(?:check|report|go-offline|resolve[\w-]*|jar)$)[\w@-]+")
_ONLY_BUILDS = re.compile(r"-[PD].*|(?:[\w:-]*:)?(?:build|assemble|\w*[cC]heck)")
# Default plugin versions differ by release, so the wrapper and the plain command must run the same release.
_ONE_RELEASE = """export PRJ_WRAPPER="$PWD/{0}w"
if [ -f {0}w ]; then chmod +x {0}w; [ -x "$HOME/bin/{0}" ] || printf '#!/bin/sh\\nexec {0} "$@"\\n' >{0}w; fi"""
_MAVEN_OFFLINE = """mkdir -p "$HOME/.m2"; echo '<settings><offline>true</offline></settings>' >"$HOME/.m2/settings.xml"
echo 'MAVEN_OPTS="$MAVEN_OPTS -Duser.home=$HOME"' >"$HOME/.mavenrc" """


def _maven_steps(source: Source, ci: CiJob) -> Iterator[str]:
    for call in (*ci.installs, *ci.prepares, *ci.calls):
        if call.words[0] == "mvn":
            arguments = [word for word in call.words[1:] if not _MAY_REACH_OUT.fullmatch(word)]
            if "clean" in arguments:  # run separately, since it would delete our placeholder test class
                yield in_folder(call.folder, "fetch_with_maven clean")
            if arguments := [word for word in arguments if word != "clean"]:
                yield in_folder(call.folder, f"fetch_with_maven {' '.join(arguments)}")
    yield "fetch_with_maven test"


def _gradle_steps(source: Source, ci: CiJob) -> Iterator[str]:
    words = (word for call in (*ci.prepares, *ci.calls) if call.words[0] == "gradle" for word in call.words[1:])
    yield " ".join(["fetch_with_gradle", *dict.fromkeys(filter(_ONLY_BUILDS.fullmatch, words))])


def _access(environ: Mapping[str, str], home: Path) -> Access:
    gradle = Path(environ.get("GRADLE_USER_HOME", home / ".gradle"))
    scripts = [path for pattern in ("gradle.properties", "init.gradle*", "init.d/*") for path in gradle.glob(pattern)]
    files = {f".m2/{name}": home / ".m2" / name for name in ("settings.xml", "settings-security.xml")}
    files |= {f".gradle/{path.relative_to(gradle)}": path for path in scripts}
    text = "".join(map(read_setting_file, files.values()))
    named = re.findall(r"""(?:\$\{env\.|getenv\(["'])(\w+)""", text)
    variables = {name: environ[name] for name in environ if name in named or name.startswith("ORG_GRADLE_PROJECT_")}
    access = operators_access(files, variables, r"(?i)(?:password|token)\w*[>=:\"' ]+([^\s<\"']+)")
    return replace(
        access, files={**access.files, **{f"prj/{path.name}": path.read_text() for path in _FETCH_SCRIPTS.iterdir()}}
    )


def _wrapper_tool(name: str, path: str, series: str, source: Source) -> tuple[Tool, ...]:
    """Returns the tool at the wrapper's version, for use if the wrapper cannot download it."""
    versions = re.findall(rf"^distributionUrl.*{name}-({series})", source.text(path), re.M)
    return (Tool(name, (*versions[:1], ""), path if versions else ""),)


def _fetch(tool: str) -> str:
    return f'tool={tool}; . "$HOME/prj/jvm.sh"; . "$HOME/prj/{tool}.sh"\n{{steps}} && keep_only_downloads'


_MAVEN = Manager(
    "mvn",
    ("pom.xml",),
    r"pom\.xml|mvnw|\.mvn/.*",
    lambda source: "mvn --batch-mode --fail-at-end test",
    _maven_steps,
    _fetch("mvn"),
    narrows=r" (?:-pl|--projects|-Dtest=)",
    activate=f"{_ONE_RELEASE.format('mvn')}\n{_MAVEN_OFFLINE}",
    keeps=r"\.mvn/wrapper/",
    wrapper="mvnw",
    tools=partial(_wrapper_tool, "maven", ".mvn/wrapper/maven-wrapper.properties", r"\d+\.\d+"),
)
_GRADLE = Manager(
    "gradle",
    ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"),
    r"[^/]*\.(?:gradle|gradle\.kts|versions\.toml|lockfile)|gradle\.properties|gradlew|gradle/wrapper/.*|(?:buildSrc|build-logic)/.*",
    lambda source: "gradle --continue test",
    _gradle_steps,
    _fetch("gradle"),
    narrows=r" --tests|\w:(?:test|check|build)\b",
    activate=f'{_ONE_RELEASE.format("gradle")}\nexport GRADLE_USER_HOME="$HOME/.gradle"',
    warm="gradle --no-daemon help",  # compiles the build scripts
    keeps="(?!)",
    wrapper="gradlew",
    tools=partial(_wrapper_tool, "gradle", "gradle/wrapper/gradle-wrapper.properties", r"\d+"),
)

INSTALLER = replace(
    own_installer(
        "java",
        _MAVEN,
        _GRADLE,
        probe="java -version 2>&1",
        commands=r"mvn .*dependency:(?:go-offline|resolve)|gradle dependencies",
        packages=Packages(("GRADLE_USER_HOME",), _access),
    ),
    too_old=r"release version \d+ not supported|invalid (?:target|source) release: \d+",
    not_fetched=r"in offline mode and the artifact \S+|No cached version (?:listing for|of) \S+|\.gradle/repository/\S+\.pom",
)
