"""Loading JavaScript, and parsing TypeScript, with the project's own tools."""

from ..load import Loader
from . import SUFFIXES

LOADER = Loader(SUFFIXES, interpreter="node", program="load.cjs", importable=(".js", ".mjs", ".cjs"))
