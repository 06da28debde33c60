"""Alerts about live runs: what raises one, and its delivery."""
