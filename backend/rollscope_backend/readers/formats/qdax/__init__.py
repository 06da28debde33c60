"""QDax transitions, replay buffers and repertoires, read without jax."""
