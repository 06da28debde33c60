"""Recording the episodes that an environment server plays."""
