"""Reading a large import's files on several cores."""
