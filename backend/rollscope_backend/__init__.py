"""Readers, ingest, analysis and the HTTP API."""
