"""Rollscope's own exports, as JSONL or as an archive."""
