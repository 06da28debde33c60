"""Rollscope."""
