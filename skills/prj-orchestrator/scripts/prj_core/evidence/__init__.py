"""What was run, in which environment, and what it showed."""
