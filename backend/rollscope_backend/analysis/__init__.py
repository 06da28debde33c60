"""Statistics over the columns of a run."""
