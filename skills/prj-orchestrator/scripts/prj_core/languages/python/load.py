"""Compiling and importing Python, with the project's own interpreter."""

from ..load import Loader
from .syntax import parse

LOADER = Loader(
    (".py",),
    looks_malformed=lambda path, text: parse(text) is None,
    interpreter='PYTHONPATH="$PYTHONPATH${PRJ_FOLDER:+:$PWD/$PRJ_FOLDER}" python3',
    program="load.py",
    importable=(".py",),
    is_syntax_certain=True,
    scripts=r"^setup\.py$|__main__",
)
