"""A `Place` says where a test command runs: a folder and its language, or one CI job."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from ..formats.source import Source
from ..formats.workflows import Job
from .language import Language


class Place(NamedTuple):
    language: Language | None = None  # at the root, None stands for the project's main language
    folder: str = ""
    job: Job | None = None  # if set, this CI job's tests are run instead of the folder's usual ones


ROOT = Place()


def is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def folders_around(folder: str) -> list[str]:
    """The folder, and those above it, nearest first."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def manifest_folder(source: Source, language: Language | None, folder: str) -> str | None:
    """The nearest folder, at or above this one, with a manifest of the language."""
    is_manifest = re.compile(rf"(?:.*/)?(?:{language.manifests if language else '(?!)'})").fullmatch
    around = folders_around(folder)
    with_manifest = {
        posixpath.dirname(path) for path in source.files if posixpath.dirname(path) in around and is_manifest(path)
    }
    return next((each for each in around if each in with_manifest), None)


def install_folder(source: Source, language: Language, folder: str) -> str:
    """The root of the workspace that this package belongs to, or else its own folder."""
    above = folders_around(folder)[1:]
    workspaces = (
        each for each in above if folder.removeprefix(each).lstrip("/") in language.install.members(source.under(each))
    )
    return next(workspaces, folder)
