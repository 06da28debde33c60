"""From features to findings: behaviours, incidents, divergence and grader checks."""
