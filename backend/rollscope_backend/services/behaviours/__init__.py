"""Tracking a phrase over training, and discovering phrases."""
