"""Helpers for built-in readers and plug-ins. docs/plugins.md describes them.

The public API is the modules listed here and, within each, the names in its own `__all__`.
Everything else serves the built-in readers and may change in any release.
"""

# Listed but not imported, so that a process loads only the modules that it uses.
__all__ = [
    "chat",
    "chat_templates",
    "control",
    "fields",
    "group_rules",
    "images",
    "loaders",
    "paths",
    "token_traces",
]
