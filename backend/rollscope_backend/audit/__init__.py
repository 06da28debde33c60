"""The reward audit: rules over a run's columns, each of which reports or stays silent."""
