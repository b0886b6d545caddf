"""Projects that only have `make test`."""
