"""Helpers for built-in readers and plug-ins."""
