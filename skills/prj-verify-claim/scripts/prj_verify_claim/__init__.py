"""Reproducing a claim."""
