"""The files in which trainers log their own metrics."""
