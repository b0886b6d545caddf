"""The modes' templates."""

from __future__ import annotations

from typing import Any

from prj_core.text import templates

ASSETS = templates.assets_of(__file__) / "modes"


def render(template: str, /, **values: Any) -> str:
    return templates.render(ASSETS, template, **values).strip()
