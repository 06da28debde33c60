"""Reading stored findings, asking for new ones, and keeping one as a column."""
