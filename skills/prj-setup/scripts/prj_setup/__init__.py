"""Configuring a project, checking what it needs, and scheduling its heartbeat."""
