import subprocess
from unittest import mock

import pytest

from prj_core.config.values import repo
from prj_core.git.mirror import Mirror
from prj_core.workspace import Workspace


@pytest.fixture
def mirror(tmp_path):
    return Mirror(Workspace.at(tmp_path), repo("example/project"))


def commit(mirror, files):
    return mirror.scratch_commit(mirror.with_files(mirror.git("mktree"), files))


def test_git_is_asked_once_about_an_object(mirror):
    head = commit(mirror, {"a file": b"one"})
    with mock.patch("subprocess.run", wraps=subprocess.run) as run:
        for _ in range(3):
            assert (mirror.read_file(head, "a file"), mirror.list_files(head)) == (b"one", ["a file"])
    assert run.call_count == 2


def test_a_ref_is_read_afresh(mirror):
    for content in (b"one", b"two"):
        mirror.git("update-ref", "refs/heads/main", commit(mirror, {"a": content}))
        assert mirror.read_file("refs/heads/main", "a") == content


def test_a_missing_object_is_found_once_it_has_arrived(mirror, tmp_path):
    head = commit(Mirror(Workspace.at(tmp_path / "other"), mirror.repo), {"a": b"one"})
    assert mirror.read_file(head, "a") is None
    assert commit(mirror, {"a": b"one"}) == head
    assert mirror.read_file(head, "a") == b"one"


@pytest.mark.parametrize("name", ['q"uote', "back\\slash", "tab\tand\nline", "\x01bell\a", 'é"', '\udcff"'])
def test_a_path_that_git_quotes_is_read_back(mirror, name):
    empty, first = commit(mirror, {}), commit(mirror, {name: b"one\n"})
    assert [file.path for file in mirror.diff(empty, first)] == [name]
    for padding in range(6):  # so that the middle of the header falls inside an escape
        new = name + "x" * padding + "\x02"
        (file,) = mirror.diff(first, commit(mirror, {new: b"one\n"}))
        assert (file.old_path, file.path) == (name, new)
