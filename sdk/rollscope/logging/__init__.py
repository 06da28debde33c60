"""Logging rollouts from a training loop."""
