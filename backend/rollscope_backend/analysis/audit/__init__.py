"""The reward audit's rules. A rule's function name is a public filter value."""
