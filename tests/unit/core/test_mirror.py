import subprocess
from unittest import mock

import pytest

from prj_core.config.values import repo
from prj_core.errors import PrjError
from prj_core.git.mirror import Mirror
from prj_core.workspace import Workspace


@pytest.fixture
def mirror(tmp_path):
    return Mirror(Workspace.at(tmp_path), repo("example/project"))


def commit(mirror, files):
    return mirror.scratch_commit(mirror.with_files(mirror.git("mktree"), files))


def test_git_is_started_once_for_all_objects_and_once_for_a_listing(mirror):
    head = commit(mirror, {"a file": b"one", "b": b""})
    with mock.patch("subprocess.Popen", wraps=subprocess.Popen) as start:
        for _ in range(3):
            assert [mirror.read_file(head, name) for name in mirror.list_files(head)] == [b"one", b""]
            assert mirror.resolve([head, "refs/heads/none"]) == {head: head}
    assert start.call_count == 2


def test_a_tree_a_diff_and_a_merge_are_made_once(mirror):
    first = commit(mirror, {"a": b"one\n"})
    second = mirror.scratch_commit(mirror.with_files(first, {"a": b"two\n"}), first)

    def answers():
        trees = [mirror.with_files(first, {"a": content}) for content in (b"x", b"y", b"", None)]
        return *trees, mirror.diff_text(first, second), mirror.diff_text(second, first), mirror.merge(first, second)

    before = answers()
    with mock.patch("subprocess.Popen", wraps=subprocess.Popen) as start:
        assert (answers(), start.call_count, len(set(before))) == (before, 0, 7)


@pytest.mark.parametrize("name", ["none", "in", "two\nlines", "x\n" + "0" * 40 + " blob 3\n", "../up", "./a", "nul\0"])
def test_what_is_no_file_reads_as_none_and_does_not_disturb_the_next_read(mirror, name):
    head = commit(mirror, {"a": b"one", "in/side\nit": b"two\n"})
    assert mirror.read_file(head, name) is None
    assert (mirror.read_file(head, "a"), mirror.read_file(head, "in/side\nit")) == (b"one", b"two\n")


def test_objects_are_still_read_after_they_are_packed(mirror):
    for content in (b"one", b"two", b"three"):
        mirror.git("update-ref", "refs/heads/main", commit(mirror, {"a": content}))
        mirror.git("gc", "--quiet", "--prune=now")
        assert mirror.read_file("refs/heads/main", "a") == content


def test_a_reader_that_was_killed_is_an_error_and_not_a_missing_file(mirror):
    head = commit(mirror, {"a": b"one"})
    mirror.read_file(head, "a")
    (git,) = mirror.objects._running
    git.kill()
    git.wait()
    with pytest.raises(PrjError):
        mirror.read_file(head, "a")
    assert mirror.read_file(head, "a") == b"one"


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
