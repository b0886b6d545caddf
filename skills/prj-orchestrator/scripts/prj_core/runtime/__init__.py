"""Starting a skill, and committing its outcome."""
