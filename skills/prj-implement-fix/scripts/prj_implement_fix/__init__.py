"""Offering a proven fix."""
