"""The rules: what is ready, and who is blamed. No I/O."""
