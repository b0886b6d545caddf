"""What several PR Jangler skills share. Import the submodules; this file stays small to keep start-up quick."""

from . import moved

__version__ = "0.1.0"

moved.serve(__name__, moved.CORE)
