"""Which release the Actions workflow installs."""

import json
import subprocess

import pytest

from prj_core import pack
from prj_core.errors import BadArgs
from prj_setup.release import pinned_release

URL, COMMIT = "https://example.org/ann/pr-jangler.git", "a" * 40
CORE = "prj-orchestrator/scripts/prj_core"


def git(folder, *words):
    identity = ["-c", "user.name=ann", "-c", "user.email=ann@example.org"]
    return subprocess.check_output(["git", "-C", folder, *identity, *words], text=True).strip()


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "my clone/skills" / CORE).mkdir(parents=True)
    git(folder := tmp_path / "my clone", "init", "-q", "-b", "main")
    git(folder, "commit", "-qm", "One", "--allow-empty")
    git(folder, "remote", "add", "origin", "git@example.org:ann/pr-jangler.git")
    git(folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    return folder


def test_it_is_worked_out_from_the_installers_record_or_the_clone(clone, tmp_path, monkeypatch):
    def installed_from(record):
        (info := tmp_path / "site/pr_jangler-1.dist-info").mkdir(parents=True, exist_ok=True)
        (info / "direct_url.json").write_text(json.dumps(record))
        monkeypatch.setattr(pack, "CORE", tmp_path / "site/prj_pack" / CORE)
        return pinned_release("", "")

    head = f"git+{URL}@{git(clone, 'rev-parse', 'HEAD')}"
    with_login = URL.replace("//", "//ann:a-token@")
    assert installed_from({"url": with_login, "vcs_info": {"commit_id": COMMIT}}) == f"git+{URL}@{COMMIT}"
    assert installed_from({"url": clone.as_uri(), "dir_info": {}}) == head
    monkeypatch.setattr(pack, "CORE", clone / "skills" / CORE)
    assert pinned_release("", "") == head

    git(clone, "commit", "-qm", "Not pushed", "--allow-empty")
    with pytest.raises(BadArgs, match="--release"):
        pinned_release("", "")


def test_a_copy_inside_a_project_keeps_the_workflows_release_and_never_takes_the_projects_commit(clone, monkeypatch):
    monkeypatch.setattr(pack, "CORE", clone / ".claude/skills" / CORE)
    assert pinned_release("", f'"$RUNNER_TEMP/prj/bin/pip" install -q "git+{URL}@{COMMIT}"') == f"git+{URL}@{COMMIT}"
    with pytest.raises(BadArgs, match="--release"):
        pinned_release("", "")


def test_a_tag_is_pinned_by_its_commit_and_a_branch_or_an_odd_address_is_refused(clone):
    git(clone, "tag", "-a", "-m", "One", "v1")
    assert pinned_release(f"{clone.as_uri()}@v1", "") == f"git+{clone.as_uri()}@{git(clone, 'rev-parse', 'HEAD')}"
    assert pinned_release(f"git+ssh://git@example.org/ann/pr-jangler.git@{COMMIT}", "") == f"git+{URL}@{COMMIT}"
    for given in (f"{clone.as_uri()}@main", f"{clone.as_uri()}@v*", clone.as_uri(), f"{URL}$(id)@{COMMIT}", "v1"):
        with pytest.raises(BadArgs, match="--release"):
            pinned_release(given, "")
