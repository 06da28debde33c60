"""Taking in a logger's batches."""
