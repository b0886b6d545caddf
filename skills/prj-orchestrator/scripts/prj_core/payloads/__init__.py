"""Programs that run inside the project under test, with its interpreter."""
