"""Pictures and video. Knows no HTTP or SQL."""
