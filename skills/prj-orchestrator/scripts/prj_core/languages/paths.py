"""What kind of file a path names."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from .recognised import OTHER_SOURCE_SUFFIXES
from .registry import LANGUAGES, in_any_language

_PROSE_SUFFIXES = {".md", ".markdown", ".rst", ".adoc"}
_PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"}
_PROSE_NAME = re.compile(r"(readme|license|licence|copying|notice|authors|contributors|contributing)(\.txt)?")
_CHANGELOG = re.compile(r"(change(log|s)|history|news|release[-_]?notes)([.-].*\.|\.)?(md|rst|txt|adoc)?")
_TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "testdata"}
_FIXTURES = re.compile(r"(?:^|/)_*(?:testing|test[-_]?\w+|fixtures?|mocks?|snapshots|cassettes|e2e)_*/", re.I)
_EXAMPLES = re.compile(
    r"(?:^|/)(?:docs?|examples?|samples?|demos?)/|(?:^|[/._-])(?:example|sample|template|demo|dummy)(?:$|[._-])", re.I
)
_TEST_NAME = in_any_language(lambda language: language.names.tests)
_TEST_HELPER = in_any_language(lambda language: language.names.test_helpers)
_TEST_CONFIG = in_any_language(lambda language: language.names.test_settings)
_CI_PREFIXES = (".github/workflows/", ".github/actions/", ".circleci/", ".buildkite/", ".ci/", ".woodpecker/")
_CI_FILES = {".gitlab-ci.yml", ".travis.yml", "jenkinsfile", "azure-pipelines.yml", "appveyor.yml", ".drone.yml"}
_MANIFEST = in_any_language(lambda language: language.names.dependency_lists)
_INSTALL_SCRIPTS = tuple(name for language in LANGUAGES for name in language.names.install_scripts)
_SOURCE = (
    *(suffix for each in LANGUAGES for suffix in each.suffixes if suffix not in each.non_source_suffixes),
    *OTHER_SOURCE_SUFFIXES,
)
_BENCHMARKS = r"bench(?:marks?|es)?"
_NOT_PRODUCT_CODE = re.compile(
    rf"(?:^|/)(?:docs?|examples?|samples?|{_BENCHMARKS})/|^(?:scripts|tools|tasks|\.[\w-]+)/|(?:^|/)\.[^/]*$"
)
_TOOLING = in_any_language(lambda language: language.names.tooling)
_LOCK_FILE = in_any_language(lambda language: language.names.locks)


def _name(path: str) -> str:
    return path.rpartition("/")[2].lower()


def is_test_file(path: str) -> bool:
    """Judges by the file name alone, so a helper in a tests folder does not count."""
    return bool(_TEST_NAME.fullmatch(_name(path)))


def is_test(path: str) -> bool:
    return is_test_file(path) or not _TEST_FOLDERS.isdisjoint(path.lower().split("/")[:-1])


def is_test_material(path: str) -> bool:
    """Tests, and the data and helpers that are kept for them."""
    return is_test(path) or bool(_TEST_HELPER.fullmatch(_name(path)) or _FIXTURES.search(path))


def is_source(path: str) -> bool:
    return path.endswith(_SOURCE)


def is_product_code(path: str) -> bool:
    """Whether this is source code that users run, and that tests are therefore expected to cover."""
    return is_source(path) and not (is_test_material(path) or _NOT_PRODUCT_CODE.search(path) or _TOOLING.search(path))


def is_example(path: str) -> bool:
    return is_documentation(path) or bool(_EXAMPLES.search(path))


def is_benchmark(path: str) -> bool:
    return bool(re.search(rf"(?:^|/)(?:perf|{_BENCHMARKS})/", path))


def is_documentation(path: str) -> bool:
    """Prose and its pictures. A doubtful file counts as code."""
    suffix = PurePosixPath(path).suffix.lower()
    in_docs = path.lower().startswith(("docs/", "doc/")) and suffix in _PICTURE_SUFFIXES | {".txt"}
    is_prose = suffix in _PROSE_SUFFIXES or bool(_PROSE_NAME.fullmatch(_name(path))) or is_changelog(path)
    return (is_prose or in_docs) and not is_test(path) and "requirements" not in _name(path)


def is_changelog(path: str) -> bool:
    return bool(_CHANGELOG.fullmatch(_name(path)))


def is_lock_file(path: str) -> bool:
    return bool(_LOCK_FILE.fullmatch(_name(path))) or _name(path).endswith(".lock")


def lists_dependencies(path: str) -> bool:
    """Manifests, and the files that pin actions, hooks and images."""
    pins_tools = _name(path) == ".pre-commit-config.yaml" or path.startswith(".github/workflows/")
    return pins_tools or bool(_MANIFEST.fullmatch(_name(path)) or re.search(r"(?:^|/)requirements/[^/]+$", path))


def may_declare_dependencies(path: str) -> bool:
    return lists_dependencies(path) or path.endswith(_INSTALL_SCRIPTS)


def is_ci_config(path: str) -> bool:
    return path.lower().startswith(_CI_PREFIXES) or path.lower() in _CI_FILES


def is_test_config(path: str) -> bool:
    """Files that exist only to configure tests. `testing/weakened_suite.py` handles mixed ones like pyproject.toml."""
    return bool(_TEST_CONFIG.fullmatch(_name(path)))


def is_inside_tree(path: str) -> bool:
    """A plain relative path that stays out of `.git`."""
    parts = path.split("/")
    return not re.search(r"[\x00-\x1f\\]", path) and all(part.lower() not in ("", ".", "..", ".git") for part in parts)
