"""The feature bank: what is measured of every episode, the same for every run."""
