"""SQL for each table. Most functions take the connection of an open transaction."""
