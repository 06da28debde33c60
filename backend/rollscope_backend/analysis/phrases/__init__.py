"""Finding the phrases that change over training or go with the reward."""
