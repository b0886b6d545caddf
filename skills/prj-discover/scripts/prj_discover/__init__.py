"""Brings the queue in step with GitHub."""
