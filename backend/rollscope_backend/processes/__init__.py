"""Starting our own child processes, and what each does first."""
