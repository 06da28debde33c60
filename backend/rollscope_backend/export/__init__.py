"""Writing a filtered set of episodes to a file."""
