"""Deciding which episodes are already stored.

An episode is (stream, hash of its first record, occurrence of that hash). So a repeated, renamed,
grown or repaired file adds nothing twice, while identical episodes all stay, in one file or many.
"""
