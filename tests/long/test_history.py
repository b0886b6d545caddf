"""What git says inside a worktree."""

import errno
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest

from prj_core import clock
from prj_core.config.values import repo
from prj_core.environments.revisions import Revisions
from prj_core.errors import TestsDeferred
from prj_core.git import history, worktree_restore
from prj_core.git.layers import Layer
from prj_core.git.mirror import Mirror
from prj_core.workspace import Workspace
from support.projects import PROJECT, feature

pytestmark = pytest.mark.on_disk


class Project:
    def __init__(self, folder):
        self.workspace = Workspace.at(folder)
        self.mirror = Mirror(self.workspace, repo("example/project"))
        self.made = 0
        self.old = self.commit(None, {"a": b"old\n", "big": b"old" * 200_000}, "Start")
        self.mirror.git("-c", "user.name=x", "-c", "user.email=x@x", "tag", "-a", "-m", "One", "v1", self.old)
        self.base = self.commit(self.old, {"a": b"new\n", "big": b"new" * 200_000}, "Renew a")

    def commit(self, parent, files, subject, author="maintainer"):
        self.made += 1
        tree = self.mirror.with_files(parent or self.mirror.git("mktree"), files)
        return self.mirror.commit(tree, [parent] if parent else [], subject, author=author, date=f"@{self.made} +0000")

    @contextmanager
    def git_in(self, base, head=""):
        revisions = Revisions(self.workspace, self.mirror)
        layout = revisions.layout(self.mirror.merge(base, head).tree if head else base, base)
        with revisions.open(replace(layout, head=head)) as worktree:
            self.code = worktree.code
            yield lambda line: subprocess.getoutput(f"cd '{worktree.code}' && git {line}")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_head_is_the_real_commit_or_a_merge_under_its_name(project):
    head = project.commit(project.base, {"b": b"1"}, "feat: add b\n\nBecause.", "contributor")
    later = project.commit(project.base, {"c": b"1"}, "Add c")
    with project.git_in(project.base) as git:
        assert git("rev-parse HEAD") == project.base
    with project.git_in(project.base, head) as git:
        assert git("rev-parse HEAD") == head
    with project.git_in(later, head) as git:
        assert git("log -1 --format=%P,%an,%s,%b").strip() == f"{later} {head},contributor,feat: add b,Because."
        assert git("status --porcelain") == "" and git("diff --name-only HEAD~1") == "b"
        assert git("fsck --no-dangling --no-progress") == ""


def test_old_trees_and_files_can_be_read_and_checked_out(project, tmp_path):
    with project.git_in(project.base, project.commit(project.base, {"b": b"1"}, "Add b")) as git:
        assert git("log --format=%s -- a") == "Renew a\nStart"
        assert git("show HEAD~2:a") == "old" and git("describe").startswith("v1-2-g")
        git(f"worktree add '{tmp_path}/then' v1")
        assert (tmp_path / "then/a").read_text() == "old\n"


def test_nothing_of_another_pr_or_branch_is_there_and_damage_does_not_last(project):
    other = project.commit(project.base, {"secret": b"theirs"}, "Another")
    with project.git_in(other):  # as the base of a stacked PR, which makes a snapshot of it
        pass
    with project.git_in(project.base, other):
        for pack in project.code.glob(".git/objects/pack/*"):
            pack.chmod(0o644)
            pack.write_bytes(bytes(pack.stat().st_size))
    with project.git_in(project.base, project.commit(project.base, {"b": b"1"}, "Add b")) as git:
        assert git("fsck --no-progress") == ""
        everything = git("cat-file --batch-all-objects --batch-check")
        assert other not in everything and project.mirror.git("rev-parse", f"{other}:secret") not in everything


def test_the_bulk_of_history_is_packed_and_copied_once_as_the_base_moves(project, tmp_path):
    if not worktree_restore.shows_every_change(tmp_path):
        pytest.skip("no worktree is kept on this file system")

    def inodes():
        return {(path.name, path.stat().st_ino) for path in project.code.glob(".git/objects/pack/*")}

    with project.git_in(project.base):
        snapshot = inodes()
    later = project.commit(project.base, {"c": b"1"}, "Add c")
    project.mirror.git("-c", "user.name=x", "-c", "user.email=x@x", "tag", "-a", "-m", "Two", "v2", project.base)
    with project.git_in(later) as git:
        assert snapshot < inodes() and git("describe").startswith("v2-1-g")
    assert len(list(project.workspace.histories.iterdir())) == 1


def test_a_huge_history_keeps_its_trees_and_todays_files(project, monkeypatch):
    monkeypatch.setattr(history, "_MOST_SNAPSHOT_BYTES", 2000)
    with project.git_in(project.base) as git:
        assert git("log --format=%s -- big") == "Renew a\nStart"
        assert (git("cat-file -s HEAD:big"), git("show v1:a")) == ("600000", "old")
        assert git("cat-file -s v1:big").startswith("fatal")


def test_a_worktree_that_does_not_fit_defers_all_work_only_if_it_is_the_bases(project, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Layer, "copy", fail)
    head = project.commit(project.base, {"b": b"1"}, "Add b")
    with pytest.raises(OSError, match="No space"), project.git_in(project.base):
        pass
    with pytest.raises(TestsDeferred) as deferral, project.git_in(project.base, head):
        pass
    assert deferral.value.until > clock.stamp(3600)


def test_tests_that_read_the_history_judge_the_contributors_own_commit(make_bench):
    tests = """import subprocess, unittest
class History(unittest.TestCase):
    def test_subject(self):
        self.assertRegex(subprocess.getoutput("git log -1 --format=%s"), "^(Start|feat: )")
    def test_version(self):
        self.assertEqual(subprocess.getoutput("git log --format=%s -- calc.py"), "Start")
"""
    bench = make_bench(project=PROJECT | {"tests/test_history.py": tests})
    github = bench.github
    behind = github.open_pull("feat: add one", feature("one"))
    github.commit(feature("later"), message="feat: add later")
    current, sloppy = github.open_pull("feat: add two", feature("two")), github.open_pull("stuff", feature("three"))
    bench.drain()
    statuses = [bench.artifact(pull, "review.md")["tests_status"] for pull in (behind, current, sloppy)]
    assert statuses == ["pass", "pass", "fail"]
