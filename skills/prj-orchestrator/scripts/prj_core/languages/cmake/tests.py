"""ctest, which writes JUnit XML."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from ...model.recipes import Runner
from ..tests import Reports, Tests

BUILD = "build-prj"  # in the tree, since tests often look for their data from there
COMMAND = f"ctest --test-dir {BUILD} --output-on-failure"


def _select(runner: Runner, tests: Sequence[str]) -> str | None:
    pattern = "|".join(f"^{re.escape(name)}$" for name in tests)
    return f"{COMMAND} -R {shlex.quote(pattern)}" if runner.command == COMMAND else None


def _with_report(command: str) -> str:
    return command.replace(COMMAND, f'{COMMAND} --output-junit "$PRJ_HOOKS/reports/ctest.xml"')


TESTS = Tests(select=_select, reports=Reports(with_report=_with_report))
