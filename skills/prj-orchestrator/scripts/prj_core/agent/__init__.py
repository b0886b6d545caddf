"""Asking a model. An answer is checked before it counts."""
