"""Following a repository that was renamed or transferred, whichever of its names prj_repo gives."""

from __future__ import annotations

from ..config import values
from ..config.values import Repo
from ..files import read_json
from ..records import write_json
from ..workspace import Workspace

_FILE = "repository-names.json"


def current_name(workspace: Workspace, repo: Repo) -> Repo:
    names = _names_of(workspace, repo)
    return values.repo(names[-1]) if names else repo


def note_move(workspace: Workspace, old: Repo, new: Repo) -> None:
    former = [name for name in _names_of(workspace, old) or [str(old)] if name.lower() != str(new).lower()]
    write_json(workspace.scratch / _FILE, [*former, str(new)])


def _names_of(workspace: Workspace, repo: Repo) -> list[str]:
    """Returns every name that the repository has had, oldest first. Empty unless it is known to have moved."""
    names: list[str] = read_json(workspace.scratch / _FILE) or read_json(workspace.tree / _FILE) or []
    return names if str(repo).lower() in map(str.lower, names) else []
