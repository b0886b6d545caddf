"""Runs a workflow's job as GitHub Actions would: its `run` steps for real, with stand-ins for the official actions."""

import shutil
import sys
from pathlib import Path

import yaml

from prj_core.formats.expressions import filled, holds

from .installers import install
from .installs import run_in
from .standin.tokens import ACTIONS, Token


class Runner:
    REF = "refs/heads/main"

    def __init__(self, bench, workflow):
        self.jobs = yaml.safe_load(workflow.read_text())["jobs"]
        self.checkout = bench.folder / "work"
        self._bench, self._runs = bench, 0

    def run(self, job):
        """Returns the `steps` context. Every step must succeed."""
        bench, self._runs = self._bench, self._runs + 1
        bench.github.use_token(Token(ACTIONS, permissions=self.jobs[job]["permissions"]))
        shutil.rmtree(self.checkout, ignore_errors=True)
        self.checkout.mkdir()
        github = {"token": bench.env["GH_TOKEN"], "run_id": self._runs, "run_attempt": 1}
        context = {"github": github, "secrets": {"PRJ_TOKEN": ""}, "steps": {}}
        for step in self.jobs[job]["steps"]:
            is_due = holds(step.get("if", "true"), context)
            assert is_due is not None, step
            outputs = {"cache-matched-key": "", "due": "", "kept": ""} | (self._step(step, context) if is_due else {})
            context["steps"][step.get("id")] = {"outcome": "success" if is_due else "skipped", "outputs": outputs}
        return context["steps"]

    def _step(self, step, context):
        bench, caches = self._bench, self._bench.github.caches
        given = {
            key: filled(str(value), context) for key, value in (step.get("with", {}) | step.get("env", {})).items()
        }
        action = step.get("uses", "").partition("@")[0]
        if action == "actions/checkout":
            install(bench, "git", "clone", "-q", bench.root, self.checkout)
        elif action == "actions/cache/save":
            paths = [
                path.relative_to(self.checkout) for line in given["path"].split() for path in self.checkout.glob(line)
            ]
            install(bench, "tar", "--posix", "-cf", bench.folder / given["key"], *paths, cwd=self.checkout)
            caches.append({"id": sum(map(ord, given["key"])), "key": given["key"], "ref": self.REF})
        elif action == "actions/cache/restore":
            for key in [each["key"] for each in caches if each["key"].startswith(given["restore-keys"])][-1:]:
                install(bench, "tar", "-xf", bench.folder / key, cwd=self.checkout)
                return {"cache-matched-key": key}
        elif "run" in step:
            return self._shell(step["run"], given)
        return {}

    def _shell(self, script, env):
        bench = self._bench
        is_installed = (bench.folder / "temp/prj").exists()  # once is enough, since it is slow
        if "sudo" in script or (is_installed and "pip" in script):
            return {}
        (output := bench.folder / "output").write_text("")
        env |= {
            "PATH": f"{bench.env['PATH']}:{Path(sys.executable).parent}",
            "RUNNER_TEMP": bench.folder / "temp",
            "GITHUB_OUTPUT": output,
            "GITHUB_REPOSITORY": bench.github.repo.slug,
            "GITHUB_REF": self.REF,
        }
        if "pip" in script:  # the bench's home points pip at the stand-in registry
            env["HOME"] = bench.folder
        words = ["env", *(f"{name}={value}" for name, value in env.items()), "bash", "-ec", script]
        # Only the install may reach beyond the stand-ins.
        done = (
            install(bench, *words, online=True, cwd=self.checkout)
            if "pip" in script
            else _locally(bench, words, self.checkout)
        )
        assert "Traceback" not in done, done
        return dict(line.split("=", 1) for line in output.read_text().splitlines())


def _locally(bench, words, folder):
    done = run_in(bench, *words, cwd=folder, is_json=False)
    assert done.code == 0, done.stdout + done.stderr
    return done.stderr
