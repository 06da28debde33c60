"""A filtered set of episodes as a file."""
