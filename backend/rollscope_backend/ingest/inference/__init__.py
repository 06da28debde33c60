"""What is inferred from an episode's content, by the same rules for every format."""
