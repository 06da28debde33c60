"""The job that analyses a run, and stores its findings."""
