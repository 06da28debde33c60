"""Renders images, video and Markdown. This package uses no HTTP or SQL."""
