"""What several PR Jangler skills share. Import the submodules; this file stays small to keep start-up quick."""

__version__ = "0.1.0"
