"""The packages in a Python environment, and which of the operator's indexes are public."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ...model.recipes import Access
from ..packages import Packages, PublicRegistries
from . import access
from .names import normal


class PythonPackages(Packages):
    default_registries = """PATH="$PRJ_CACHE/uv/bin:$PATH" uv help pip install | grep -o '<https://[^>]*/simple>'"""

    def installed(self, folder: Path) -> set[str]:
        places = ("cache/*/lib/*/site-packages/*.dist-info", "cache/build/*.dist-info")
        return {normal(path.name.partition("-")[0]) for place in places for path in folder.glob(place)}

    def public_access(self, environ: Mapping[str, str], home: Path, public: PublicRegistries) -> Access | None:
        return access.public_access(environ, home, public)
