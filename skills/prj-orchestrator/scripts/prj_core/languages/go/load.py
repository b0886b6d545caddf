"""A Go file is only parsed here. Its package is built by the tests."""

from ..load import Loader

LOADER = Loader((".go",))
