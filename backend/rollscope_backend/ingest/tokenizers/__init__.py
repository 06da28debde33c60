"""A run's tokenizer: fetching it, storing it, and decoding episodes with it."""
