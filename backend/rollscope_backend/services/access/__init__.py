"""Access tokens, sessions and share links."""
