"""Files that are sent to a server, from their first piece until a worker takes them."""
