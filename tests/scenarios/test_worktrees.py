"""What a run finds in its worktree: submodules, git metadata, and nothing that an earlier run left."""

import os

import pytest

from prj_core.config.values import repo
from prj_core.git import worktree_restore
from prj_core.git.layers import Layer
from prj_core.git.mirror import Mirror
from prj_core.git.submodules import https_address
from prj_core.workspace import Workspace
from support.environments import outcome, review_of, strangers_pull
from support.projects import PROJECT, feature
from support.standin.repositories import Repository
from support.worktrees import checkout

HEADER = "import os, subprocess, unittest\nclass T(unittest.TestCase):\n"
READS_DATA = {
    "tests/test_data.py": HEADER
    + "    def test_data(self):\n        self.assertEqual(open('data/inner/five').read(), '5')\n"
}


def modules(path, url):
    return {".gitmodules": f'[submodule "it"]\n\tpath = {path}\n\turl = {url}\n'}


def link(repository, branch, path, commit):
    """Commits a submodule's pointer."""
    rows = [
        row for row in repository.git("ls-tree", branch).stdout.decode().splitlines() if not row.endswith(f"\t{path}")
    ]
    tree = repository.git("mktree", "--missing", stdin="\n".join([*rows, f"160000 commit {commit}\t{path}"]).encode())
    made = repository.git("commit-tree", tree.stdout.decode().strip(), "-p", branch, "-m", "Link")
    repository.set_ref(f"refs/heads/{branch}", made.stdout.decode().strip())


def pointing_at(bench, commit, files=None):
    pull = strangers_pull(bench, files or {})
    link(pull.head_repo, pull.head_ref, "data", commit)
    bench.github.branch_moved(pull.head_repo, pull.head_ref)
    return pull


def test_submodules_are_checked_out_at_the_prs_commit_however_deep(make_bench):
    bench = make_bench(project=PROJECT | READS_DATA | modules("data", "git@github.com:other/data.git"))
    github = bench.github
    data, inner = (Repository(github.folder, "github.com", f"other/{name}") for name in ("data", "inner"))
    github.commit(modules("inner", "../inner.git"), repo=data)
    link(data, "main", "inner", github.commit({"five": "5"}, repo=inner))
    link(github.repo, "main", "data", data.tip("main"))
    link(data, "main", "inner", github.commit({"five": "6"}, repo=inner))
    pulls = [strangers_pull(bench, feature("one")), pointing_at(bench, data.tip("main")), pointing_at(bench, "1" * 40)]
    pulls.append(pointing_at(bench, "2" * 40, modules("data", "https://elsewhere.invalid/data.git")))
    pulls.append(strangers_pull(bench, modules("data", "https://github.com/other/nothing.git")))

    bench.drain()

    harmless, moved, gone, elsewhere, misdirected = (
        outcome(bench, bench.artifact(pull, "review.md")) for pull in pulls
    )
    assert (harmless, bench.artifact(pulls[0], "review.md")["tests"]["passed"]) == (("pass", ""), 3)
    assert moved[0] == "fail" and "test_data fails" in moved[1]
    assert (
        gone
        == misdirected
        == ("unknown", "its submodule data cannot be fetched (it is private, or its commit is gone)")
    )
    assert elsewhere == ("unknown", "its submodule data cannot be fetched (the base does not use elsewhere.invalid)")


def test_a_submodule_that_git_would_skip_is_not_missed(make_bench):
    optional = modules("data", "https://github.com/other/private.git")
    bench = make_bench(project=PROJECT | {".gitmodules": optional[".gitmodules"] + "\tupdate = none\n"})
    link(bench.github.repo, "main", "data", "1" * 40)
    pull = strangers_pull(bench, feature("one"))
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge" and "submodule" not in bench.verdict_comment(pull)


def test_what_cannot_be_had_is_named_in_the_verdict(make_bench):
    lfs = {
        ".gitattributes": "*.bin filter=lfs diff=lfs -text\n",
        "big.bin": "version https://git-lfs.github.com/spec/v1\n",
    }
    bench = make_bench(project=PROJECT | lfs | modules("data", "https://github.com/other/private.git"))
    link(bench.github.repo, "main", "data", "1" * 40)
    pull = strangers_pull(bench, feature("one"))
    bench.drain()
    first_line = bench.verdict_comment(pull).split("\n")[1]
    assert "without the submodule data" in first_line and "LFS content of \\*.bin" in first_line


def test_git_knows_the_tags_and_the_files_and_nothing_of_other_prs(make_bench):
    bench = make_bench()
    bench.github.repo.git("tag", "-a", "-m", "Release", "v1.2", "main")
    bench.github.commit(feature("later"))
    other = strangers_pull(bench, feature("other"))
    probe = f"""    def test_git(self):
        git = lambda line: subprocess.getoutput("git " + line)
        self.assertRegex(git("describe --dirty"), r"^v1.2-2-g[0-9a-f]+$")
        self.assertIn("def add", git("show HEAD:calc.py"))
        self.assertIn("tests/test_git.py", git("ls-files"))
        self.assertEqual(git("config remote.origin.url"), "https://github.com/{bench.github.repo.slug}")
        self.assertIn("fatal", git("cat-file -t {other.head_sha}"))
"""
    assert outcome(bench, review_of(bench, {"tests/test_git.py": HEADER + probe})) == ("pass", "")


@pytest.fixture
def opened(tmp_path):
    workspace = Workspace.at(tmp_path)
    mirror = Mirror(workspace, repo("example/project"))
    return lambda files: checkout(workspace, mirror, mirror.with_files(mirror.git("mktree"), files))


def test_a_used_worktree_is_restored_by_writing_only_what_differs(opened, tmp_path):
    if not worktree_restore.shows_every_change(tmp_path):
        pytest.skip("no worktree is kept on this file system")
    files = {"same": b"1", "edited": b"1", "changed": b"1", "linked/inner": b"1", "gone/inner": b"1"}
    (outside := tmp_path / "outside").mkdir()
    with opened(files) as worktree:
        code = worktree.code
        before, was = (code / "same").stat(), (code / "edited").stat()
        (code / "edited").write_bytes(b"2")
        os.utime(code / "edited", ns=(was.st_atime_ns, was.st_mtime_ns))
        (code / "linked").rename(outside / "moved")
        (code / "linked").symlink_to(outside)
        (code / "stray").write_text("")
    del files["gone/inner"]
    with opened(files := files | {"changed": b"2"}) as worktree:
        assert {str(path.relative_to(code)): path.read_bytes() for path in code.rglob("*") if path.is_file()} == files
        assert (code / "same").stat().st_mtime_ns == before.st_mtime_ns and not (code / "gone").exists()
    assert os.listdir(outside) == ["moved"]


def test_an_environments_files_are_never_written_through_a_prs_link():
    layer = Layer("", "", {"code/lib/a": 1, "code/own": 1, "code/other/b": 1}, ("code", "code/lib", "code/other"))
    assert layer.beside({"code/lib"}, {"code", "code/own"}).sizes == {"code/other/b": 1}


@pytest.mark.parametrize(
    "url", ["/etc", "file:///etc", "ext::sh -c x", "-u./x", "https://a@b/c", "https://github.com/../x", ""]
)
def test_a_submodule_is_only_ever_a_web_address(url):
    assert https_address(url, "https://github.com/a/b") == ""
