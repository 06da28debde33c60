"""Scans that the workers run: of source fields, and of patterns."""
