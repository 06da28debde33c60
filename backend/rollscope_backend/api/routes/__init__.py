"""One module of routes for each subject. A route validates, calls a service and replies."""
