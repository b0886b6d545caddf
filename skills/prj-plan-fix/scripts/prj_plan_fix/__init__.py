"""Planning the fix for a verified claim."""
