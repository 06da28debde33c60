"""Deciding which stream a file belongs to, and which of its episodes are already stored.

An episode is (stream, hash of its first record, occurrence of that hash). So a repeated, renamed,
grown or edited file adds nothing twice, while identical episodes all stay.
"""
