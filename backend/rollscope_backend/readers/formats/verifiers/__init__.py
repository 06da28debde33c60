"""What verifiers and prime-rl write."""
