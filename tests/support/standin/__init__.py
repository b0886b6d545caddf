"""The demo's stand-in GitHub, extended with checks, reviews, merging, tokens, quotas and injected faults."""
