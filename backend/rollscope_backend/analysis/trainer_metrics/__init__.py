"""From the logs of a trainer's own metrics to one curve for each name."""
