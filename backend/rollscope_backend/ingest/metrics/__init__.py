"""Importing the trainer's own metrics."""
