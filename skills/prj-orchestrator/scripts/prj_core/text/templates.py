"""Rendering the Jinja templates in a skill's assets/."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import text

if TYPE_CHECKING:
    from jinja2 import BytecodeCache, Environment
    from jinja2.bccache import Bucket


def assets_of(module_file: str) -> Path:
    """The assets/ of the skill that holds this module. Pass `__file__`."""
    return next(folder for folder in Path(module_file).resolve().parents if folder.name == "scripts").parent / "assets"


def render(assets: Path, template: str, /, **values: Any) -> str:
    """Renders a template. HTML is escaped automatically. In Markdown, escape with `md`, `code` or `fenced`."""
    return _environment(assets).get_template(template).render(**values)


@cache
def _environment(assets: Path) -> Environment:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
    from markupsafe import Markup

    environment = Environment(
        loader=FileSystemLoader(assets),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_bytecode_cache(),
    )
    environment.filters.update(
        md=text.markdown,
        md_code=text.markdown_with_code,
        html_code=lambda words: Markup(text.html_with_code(words)),
        code=text.code,
        fenced=text.fenced,
        one_line=text.one_line,
        without_folders=text.without_folders,
        plural=text.plural,
        short=lambda sha: str(sha)[:7],
    )
    return environment


def _bytecode_cache() -> BytecodeCache | None:
    """Caches compiled templates beside this module's bytecode. Compiling costs a short action a tenth of its time."""
    import jinja2

    folder = os.path.dirname(cache_from_source(__file__))
    if sys.dont_write_bytecode or not os.access(folder, os.W_OK):
        return None

    class Cache(jinja2.FileSystemBytecodeCache):
        def dump_bytecode(self, bucket: Bucket) -> None:
            with suppress(OSError):  # a full disk
                super().dump_bytecode(bucket)

    # Jinja notices a changed template, but not a Jinja upgrade or a change to the settings above.
    age = max(os.stat(file).st_mtime_ns for file in (__file__, jinja2.__file__))
    return Cache(folder, f"template-%s.{age:x}.{sys.implementation.cache_tag}")
