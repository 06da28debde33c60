"""OpenAdapt: GRPO rollouts of a desktop agent, and benchmark folders."""
