"""The heartbeat, the `prj` command, and the three workflows that a person starts."""
