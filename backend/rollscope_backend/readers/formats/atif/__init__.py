"""Harbor's trials: an ATIF trajectory, and the `result.json` that holds its reward."""
