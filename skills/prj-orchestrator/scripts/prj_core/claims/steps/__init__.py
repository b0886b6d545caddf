"""Verifying a claim, planning its fix and validating that. They need no queue, so the skills and the modes share them."""
