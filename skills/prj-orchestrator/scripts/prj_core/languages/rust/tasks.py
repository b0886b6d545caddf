"""Rust's published hooks and CI actions."""

from __future__ import annotations

import re
from typing import ClassVar

from ...formats.workflows import Job
from ..tasks import Tasks


class RustTasks(Tasks):
    actions: ClassVar = {
        "actions-rs/cargo": ("cargo {command} {args}", {"command": "", "args": ""}),
        "actions-rs/clippy-check": ("cargo clippy {args}", {"args": ""}),
        "actions-rust-lang/rustfmt": ("cargo fmt --all --check", {}),
    }
    hooks: ClassVar = {"fmt": "cargo fmt", "clippy": "cargo clippy"}

    def variables(self, job: Job) -> dict[str, str]:
        for step in job.steps:
            if re.search(r"rust-toolchain$|rs/toolchain$", step.uses):
                named = step.version if re.fullmatch(r"nightly|beta|1\.[\d.]+", step.version) else ""
                return {"RUSTUP_TOOLCHAIN": step.inputs.get("toolchain") or named}
        return {}


TASKS = RustTasks
