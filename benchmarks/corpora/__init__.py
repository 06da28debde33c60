"""Scripted input, the same on every machine."""
