"""Importing a logger's batches."""
