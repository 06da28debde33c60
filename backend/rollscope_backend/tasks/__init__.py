"""Tasks over training, and runs against each other."""
