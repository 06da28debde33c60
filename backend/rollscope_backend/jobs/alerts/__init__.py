"""Delivering the alerts about live runs, and noticing their silence."""
