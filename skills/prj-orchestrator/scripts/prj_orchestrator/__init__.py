"""The heartbeat, the `prj` command, and the three workflows that a person starts."""

from prj_core import moved

_MOVED = {
    "ack": "commands.ack",
    "drain": "scheduler.drain",
    "heartbeat": "scheduler.heartbeat",
    "housekeeping": "scheduler.housekeeping",
    "own_actions": "scheduler.own_actions",
    "priorities": "scheduler.priorities",
    "show": "commands.show",
    "status": "commands.status",
}
moved.serve(__name__, _MOVED)
