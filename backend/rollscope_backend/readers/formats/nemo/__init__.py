"""What NeMo-RL and NeMo Gym write."""
