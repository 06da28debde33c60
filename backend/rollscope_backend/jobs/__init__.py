"""The worker, which takes jobs from the queue in the database, and its maintenance."""
