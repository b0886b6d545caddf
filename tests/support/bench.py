"""A project root, a stand-in GitHub, and the product: through run.py and real gh as cron starts it, or in this process."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import tomli_w

from prj_core.config import load_config
from prj_core.context import Context
from prj_core.files import read_lines
from prj_core.model import artifacts
from prj_core.model.pulls import FIX_BRANCH_PREFIX, marker_key
from prj_core.runlog import RunLog
from prj_core.workspace import Workspace
from prj_orchestrator.demo.standin.server import serve

from . import tools, transitions
from .in_process import environment, run_prj, run_skill
from .projects import PROJECT
from .standin.api import Api
from .standin.world import World

BYTECODE = Path(tempfile.gettempdir()) / "prj-test-bytecode"


class Run(dict):
    """The printed JSON object, with the rest of what the process did."""

    def __init__(self, done, is_json=True):
        assert "Traceback" not in done.stderr, done.stderr
        super().__init__(json.loads(done.stdout) if is_json else {})
        self.code, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr


@contextmanager
def open_bench(folder, *, project=PROJECT, host="github.com", gh=..., in_process=False, **settings):
    api = Api(World(folder / "github", host=host))
    api.check_query = tools.schema_problems
    # Every story begins at about one in the morning, so that the digest is due only where a test makes it so.
    api.world.advance(hours=(1 - api.world.now().hour) % 24)
    if project:
        api.world.commit(project, message="Start")
    with serve(api, folder / "home", gh=tools.gh_program() if gh is ... else gh) as env:
        yield Bench(folder, api, env, settings, in_process)


class Bench:
    def __init__(self, folder, api, env, settings, in_process):
        self.in_process = in_process
        self.folder, self.api, self.github = folder, api, api.world
        self.root = folder / "my project"
        self.tree = self.root / "_bmad-output/pr-workflow"
        self.env = env | {
            "TZ": "UTC",
            "PRJ_CLOCK_FILE": str(api.world.clock_file),
            "PYTHONPYCACHEPREFIX": str(BYTECODE),
        }
        self.may_push_to = set()  # branches that a person's command may add commits to
        self.expects_crashes = False
        self.timeout = 600
        (self.root / "_bmad").mkdir(parents=True)
        if tools.IN_CI:
            tools.need_bubblewrap()
        self.settings = {}
        sandbox = "auto" if tools.has_bubblewrap() else "env"
        self.configure(
            **{
                "repo": f"https://{api.world.repo.host}/{api.world.repo.slug}",
                "publish": True,
                "write_interval_seconds": 0,
                "sandbox": sandbox,
                "conda_channel": "off",  # no test may reach the real one
                "probe_seconds": 0,  # the stories that are about probes turn them on
                "batch_seconds": 10**6,  # else a busy machine would decide which suites are slow
            }
            | settings
        )

    def configure(self, **settings):
        """Keys go without their prj_ prefix."""
        self.settings |= {f"prj_{key}": value for key, value in settings.items()}
        (self.root / "_bmad/config.toml").write_text(tomli_w.dumps({"modules": {"prj": self.settings}}))

    def argv(self, skill, *args):
        return [sys.executable, str(tools.SKILLS / f"prj-{skill}/scripts/run.py"), *map(str, args)]

    def start(self, *args, skill="orchestrator", **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(self.argv(skill, *args), cwd=self.root, env=self.env, text=True, **pipes, **options)

    def _finish(self, argv, env=None):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": self.timeout}
        return subprocess.run(argv, cwd=self.root, env=self.env | (env or {}), **options)

    def run(self, skill, *args, env=None):
        if self.in_process:
            return Run(run_skill(skill, list(map(str, args)), **self._surroundings(env)))
        return Run(self._finish(self.argv(skill, *args), env))

    def _surroundings(self, env):
        return {"cwd": self.root, "env": self.env | (env or {}), "transport": self.api.send}

    def prj(self, *args, env=None):
        """The `prj` command. Its output is for people, unless --json is given."""
        if self.in_process:
            return Run(run_prj(list(map(str, args)), **self._surroundings(env)), "--json" in args)
        env = {"PYTHONPATH": str(tools.SKILLS / "prj-orchestrator/scripts")} | (env or {})
        return Run(self._finish([sys.executable, "-m", "prj_orchestrator", *map(str, args)], env), "--json" in args)

    @contextmanager
    def context(self):
        """For a test that calls the core itself."""
        workspace = Workspace.at(self.root)
        with environment(self.env):
            yield Context(workspace, load_config(self.root)[0], RunLog(workspace), transport=self.api.send)

    def heartbeat(self, *args):
        return self.run("orchestrator", *args)

    def drain(self, *args, troubled=False):
        run = self.heartbeat("--drain", *args)
        assert troubled or (run["status"], run["failed"], run["deferred"]) == ("ok", 0, 0), (
            run,
            run.stderr,
            self.log("crash"),
            self.api.complaints,
        )
        return run

    def state(self):
        return json.loads((self.tree / "state.json").read_text())

    def entry(self, pull):
        return self.state()["prs"][str(pull.number)]

    def artifact(self, pull, name):
        return artifacts.read(self.tree / f"prs/{pull.number}/{name}").fields

    def log(self, event):
        return [
            line
            for path in sorted(self.tree.glob("logs/*.jsonl"))
            for line in read_lines(path)
            if line["event"] == event
        ]

    def our_comments(self, pull):
        return [
            comment
            for comment in pull.all_comments
            if comment.author == self.github.viewer and marker_key(comment.body)
        ]

    def verdict_comment(self, pull):
        (comment,) = [comment for comment in self.our_comments(pull) if marker_key(comment.body) == "verdict"]
        return comment.body

    def verdict(self, pull):
        """As GitHub shows it: the decision label, please-advise, or None."""
        labels = [name for name in pull.labels if name.startswith("prj/decision:") or name == "prj/please-advise"]
        assert len(labels) <= 1
        return labels[0].replace(":", "/").rpartition("/")[2] if labels else None

    def check_invariants(self):
        github = self.github
        github.notice_pushes()
        assert not self.api.complaints, "\n".join(self.api.complaints)
        assert self.expects_crashes or not self.log("crash"), self.log("crash")[0]["traceback"]
        for push in github.pushes:
            branch, is_new = push.ref.removeprefix("refs/heads/"), not push.old.strip("0")
            assert is_new or github.repo.is_ancestor(push.old, push.new), f"forced: {push}"
            assert (is_new and branch.startswith(FIX_BRANCH_PREFIX)) or branch in self.may_push_to, (
                f"not ours to push: {push}"
            )
        for pull in github.pulls.values():
            keys = Counter(marker_key(comment.body) for comment in self.our_comments(pull))
            assert all(count == 1 for count in keys.values()), f"said twice on #{pull.number}: {keys}"
        by_hand = {action["run_id"] for action in self.log("action") if action.get("by_hand")}
        assert not transitions.illegal(self.log("transition"), by_hand)
        assert not list(self.tree.glob("worktrees/*"))
        assert not list(self.tree.glob("mirror.git/**/*.lock"))
