"""Asking a model. Its answer is a hypothesis, and is checked before it counts."""
