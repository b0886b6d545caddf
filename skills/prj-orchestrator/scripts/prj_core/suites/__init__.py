"""Detecting, running and comparing a project's test suite."""
