"""slime and its fork vime: the samples that `--save-debug-rollout-data` writes."""
