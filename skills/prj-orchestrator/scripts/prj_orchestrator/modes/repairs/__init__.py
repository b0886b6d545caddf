"""Making proven commits in the mirror. Nothing here writes to GitHub."""
