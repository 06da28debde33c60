"""`import --watch` and `serve PATH`: running the backend's follower, and printing its events."""
