"""One module for each part. Its `measure` takes the bench and yields rows."""
