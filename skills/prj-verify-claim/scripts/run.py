#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["filelock", "jinja2", "pytest", "tomli-w"]
# ///
"""Starts prj-verify-claim. The core is beside this file, in a sibling prj-orchestrator, or installed."""

import os
import sys

here = os.path.dirname(os.path.realpath(__file__))
sys.path[:0] = [here, os.path.normpath(f"{here}/../../prj-orchestrator/scripts")]
try:
    from prj_core.launch import launch
except ModuleNotFoundError:
    reason = "prj_core is missing. From a full copy of PR Jangler, run: prj setup --copy-skill prj-verify-claim"
    print(f'{{"status": "misconfigured", "reason": "{reason}"}}')
    print(f"prj: {reason}", file=sys.stderr)
    sys.exit(2)
sys.exit(launch("prj_verify_claim"))
