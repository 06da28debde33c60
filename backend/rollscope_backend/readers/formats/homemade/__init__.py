"""Files that no trainer wrote: JSON, Parquet or CSV records under whatever names."""
