"""Rendering the Jinja templates in a skill's assets/."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import text

if TYPE_CHECKING:
    from jinja2 import Environment


def assets_of(module_file: str) -> Path:
    """The assets/ of the skill that holds this module. Pass `__file__`."""
    return next(folder for folder in Path(module_file).resolve().parents if folder.name == "scripts").parent / "assets"


def render(assets: Path, template: str, /, **values: Any) -> str:
    """HTML templates escape by themselves. In Markdown, pass foreign text through `md`, `code` or `fenced`."""
    return _environment(assets).get_template(template).render(**values)


@cache
def _environment(assets: Path) -> Environment:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

    environment = Environment(
        loader=FileSystemLoader(assets),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        md=text.markdown,
        code=text.code,
        fenced=text.fenced,
        one_line=text.one_line,
        without_folders=text.without_folders,
        plural=text.plural,
        short=lambda sha: str(sha)[:7],
    )
    return environment
