"""The SQL store and the blob store."""
