"""A contributor's clone, for `prj check`: no config, no token and no gh."""

import shutil
import subprocess

from . import tools
from .installs import LOGGED_OUT

_IDENTITY = ("-c", "user.name=contributor", "-c", "user.email=contributor@example.org")


class Clone:
    def __init__(self, bench, *options, is_logged_in=False):
        tools.need_bubblewrap()
        self.bench, self.top = bench, bench.folder / "my clone"
        self.cache = bench.folder / "home/.cache/pr-jangler"
        self.url = f"https://{bench.github.repo.host}/{bench.github.repo.slug}"
        self.top.mkdir()
        self.git("clone", "-q", "--no-local", *options, f"{self.url}.git", ".")
        bench.root = self.top
        bench.env["GITHUB_API_URL"] = (bench.folder / "public-api").as_uri()  # no test may reach the real one
        if not is_logged_in:
            bench.env |= LOGGED_OUT

    def git(self, *words, check=True):
        argv = ["git", *_IDENTITY, *map(str, words)]
        return subprocess.run(argv, cwd=self.top, env=self.bench.env, check=check, capture_output=True, text=True)

    def write(self, files):
        for path, text in files.items():
            (self.top / path).parent.mkdir(parents=True, exist_ok=True)
            (self.top / path).write_text(text)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def check(self, *words, **options):
        return self.bench.prj("check", *words, **options)

    def contents(self):
        """Every file, those of .git included."""
        return {path: path.read_bytes() for path in self.top.rglob("*") if path.is_file()}

    def forget_git(self):
        shutil.rmtree(self.top / ".git")
