"""Running a report's reproduction on two folders that stand for the base and the head."""

import os
import subprocess
import sys

from prj_core.claims import Claim, Report
from prj_core.claims.reports.reproductions import reproductions
from prj_core.claims.reports.trial import BASE, try_reproduction
from prj_core.formats.source import Source
from prj_core.languages.open_project import open_project
from prj_core.languages.runners import plain_runner
from prj_core.sandbox.process import Completed
from prj_core.testing.reports import read_run

from .projects import DROPS_GUARD, PROJECT


def project_of(files, changed=("calc.py",)):
    return open_project(list(files), files.get, plain_runner(Source.of_texts(files, files.get), ""), list(changed))


def found_in(text, project):
    return reproductions(Claim("d1", "head", report=Report("", text)), project)


def shown(tmp_path, text, base=PROJECT, change=DROPS_GUARD):
    (test,) = found_in(text, project_of(base | change, change))
    env = os.environ | {
        "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": ".",
    }

    def run(where):
        added = {} if test.form == "named" else {test.path: test.source}
        for path, content in (base | ({} if where == BASE else change) | added).items():
            (tmp_path / where / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / where / path).write_text(content)
        command = test.command.replace(" -q ", " -q -rfEp ")
        done = subprocess.run(
            command,
            shell=True,
            cwd=tmp_path / where,
            env=env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return read_run(command, Completed(done.returncode, done.stdout.replace(f"{tmp_path / where}/", ""), 0, ""))

    return try_reproduction(test, text.partition("```")[0], run).shown
