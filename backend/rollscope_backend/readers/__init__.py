"""One module per format, and the pieces that they share."""
