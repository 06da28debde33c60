"""Rendering video, frames and notebooks in worker processes, with a cache."""
