"""A small drawn desktop whose apps react to where an action lands."""
