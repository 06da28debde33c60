"""Tokenizers: using one, fetching one, and keeping one with a run."""
