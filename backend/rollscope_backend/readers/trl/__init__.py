"""TRL's completions tables."""
