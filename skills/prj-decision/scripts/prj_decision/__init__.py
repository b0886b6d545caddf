"""Gives the verdict, from the cached evidence alone."""
