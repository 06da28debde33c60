"""Sign-in, roles, and protection against other web sites."""
