"""Parsers for other people's files. Each format is read by its own library, into typed records."""
