"""Tracking a phrase over training, and saved trackers."""
