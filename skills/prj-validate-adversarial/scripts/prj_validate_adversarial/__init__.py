"""Trying to show that a planned fix is wrong."""
