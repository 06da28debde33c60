"""Answers about what is stored: runs, episodes and groups."""
