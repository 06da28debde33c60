"""From the files of an import to rows in the store."""
