"""One module per kind of command. Each imports heavy libraries only when it runs."""
