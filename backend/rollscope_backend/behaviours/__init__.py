"""Tracking a phrase, and discovering phrases that change or pay."""
