"""What is due, and running it: one heartbeat, or a drain."""
