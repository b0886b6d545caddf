"""Tests a PR merged into its base, and inspects its diff."""
