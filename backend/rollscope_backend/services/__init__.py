"""One function for each operation. Services own the transactions and the caches."""
