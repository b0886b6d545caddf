"""The three workflows that only a person starts. Nothing that a heartbeat runs imports this package."""
