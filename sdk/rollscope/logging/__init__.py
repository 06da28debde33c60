"""Logging episodes from a training loop."""
