#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = []  # prj_core/launch.py lists them, and has uv install them
# ///
"""Starts prj-implement-fix. The core is beside this file, in a sibling prj-orchestrator, or installed."""

import os
import sys

here = os.path.dirname(os.path.realpath(__file__))
sys.path[:0] = [here, os.path.normpath(f"{here}/../../prj-orchestrator/scripts")]
try:
    from prj_core.launch import launch
except ModuleNotFoundError:
    remedy = "prj setup --copy-skill prj-implement-fix"
    reason = f"prj_core is missing. Install prj-orchestrator beside this skill, or from a full copy run: {remedy}"
    print(f'{{"status": "misconfigured", "reason": "{reason}"}}')
    print(f"prj: {reason}", file=sys.stderr)
    sys.exit(2)
sys.exit(launch("prj_implement_fix"))
