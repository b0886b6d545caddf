"""Repositories that report and refuse pushes, and can be renamed."""

from pathlib import Path

from prj_orchestrator.demo.standin import repositories

# Pushes bypass the API, so hooks report them. A test can drop a `before-push` or `after-push` script beside the log.
_HOOKS = {
    "pre-receive": """#!/bin/sh
[ ! -e refuse ] || { echo "Permission to push denied" >&2; exit 1; }
workflows() { git ls-tree -r "$1" .github/workflows; }
[ ! -e keep-workflows ] || while read -r _ new _; do
  known=$(git for-each-ref --format='%(objectname)' refs/heads | while read -r tip; do workflows "$tip"; done)
  if workflows "$new" | grep -qvxF -e "$known"; then
    echo 'refusing to allow a Personal Access Token to create or update workflow without `workflow` scope' >&2; exit 1
  fi
done
[ ! -e ../../before-push ] || sh ../../before-push
""",
    "post-receive": """#!/bin/sh
while read -r line; do echo "$(cat slug) $line" >>../../pushes.log; done
[ ! -e ../../after-push ] || sh ../../after-push
""",
}


class Repository(repositories.Repository):
    def __init__(self, folder: Path, host: str, slug: str) -> None:
        super().__init__(folder, host, slug)
        self.parent: Repository | None = None
        self.takes_pulls = True
        self.former_slugs: list[str] = []
        (self.path / "hooks").mkdir()
        (self.path / "slug").write_text(slug)
        for name, script in _HOOKS.items():
            (self.path / "hooks" / name).write_text(script)
            (self.path / "hooks" / name).chmod(0o755)

    def branches(self) -> list[str]:
        heads = self.path / "refs/heads"
        return sorted(str(ref.relative_to(heads)) for ref in heads.rglob("*") if ref.is_file())

    def read(self, revision: str, path: str) -> bytes | None:
        done = self.git("cat-file", "blob", f"{revision}:{path}", check=False)
        return done.stdout if done.returncode == 0 else None

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self.git("merge-base", "--is-ancestor", ancestor, descendant, check=False).returncode == 0

    def answers_to(self, slug: str) -> bool:
        return slug.lower() in map(str.lower, (self.slug, *self.former_slugs))

    def rename(self, slug: str) -> None:
        """As on GitHub, git still works with the old name."""
        old, self.path = self.path, self.path.parents[1] / f"{slug}.git"
        self.path.parent.mkdir(exist_ok=True)
        if self.path.is_symlink():
            self.path.unlink()
        old.rename(self.path)
        old.symlink_to(self.path)
        (self.path / "slug").write_text(slug)
        self.former_slugs.append(self.slug)
        self.slug = slug

    def keep_workflows(self) -> None:
        """Makes the repository refuse a push with a workflow file that is on none of its branches."""
        (self.path / "keep-workflows").touch()

    def refuse_pushes(self) -> None:
        (self.path / "refuse").touch()
