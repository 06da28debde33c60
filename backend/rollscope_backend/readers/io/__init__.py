"""An import's files as streams and records: archives, compression, text and binary formats."""
